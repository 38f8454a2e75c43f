"""PLS-DA: partial least squares discriminant analysis."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cubefold.classifiers.base import RuleClassifier
from cubefold.errors import CubefoldError
from cubefold.parameters import COUNT
from cubefold.solvers.pls import latent_variables
from cubefold.stages.discriminant import DiscriminantRule
from cubefold.validation.choice import choose
from cubefold.validation.folds import deal_folds, held_out

USUAL, MOST = 10, 30


class PLSDA(RuleClassifier):
    """The class whose indicator a PLS regression predicts highest.

    Each indicator is divided by the root of its class's share, so that rare classes can win.
    The number of latent variables is chosen on held-out groups: of those up to 30 that come
    within a standard error of the best, the nearest to 10.

    Parameters
    ----------
    n_latent : int, optional
        How many latent variables. One that is given is met or refused.
    max_class_size : int or None
        A larger class is thinned evenly to this.

    Attributes
    ----------
    n_latent_ : int
        The number that was used.
    """

    rule_: DiscriminantRule
    allowed: ClassVar = {"n_latent": COUNT.or_(None)}

    def __init__(self, n_latent: int | None = None, *, max_class_size: int | None = None) -> None:
        self.n_latent = n_latent
        self.max_class_size = max_class_size

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The predicted indicators, of shape (n, classes); for two, the second's lead, (n,)."""
        features = self._features(X)
        scores = self.rule_.scores(features)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _learn(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> DiscriminantRule:
        count = self.n_latent or self._choose(features, labels, groups)
        found = latent_variables(features, labels, count)
        if self.n_latent and found.size < count:
            raise CubefoldError(
                f"n_latent={count} is more than these samples allow. Ask for at most {found.size}."
            )
        self.n_latent_ = found.size
        return DiscriminantRule(found.mean, found.weights(count), found.target_mean)

    def _choose(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> int:
        folds = held_out(deal_folds(labels, groups))
        if not folds:
            return USUAL
        counts = sorted(range(1, MOST + 1), key=lambda count: abs(count - USUAL))
        wrong = np.zeros((len(counts), len(labels)))
        for held in folds:
            found = latent_variables(features[~held], labels[~held], MOST)
            centred = features[held] - found.mean
            for own, count in zip(wrong, counts, strict=True):
                scores = centred @ found.weights(count) + found.target_mean
                own[held] = scores.argmax(axis=1) != labels[held]
        tested = np.any(folds, axis=0)
        if groups is None:
            return counts[choose(wrong[:, tested])]
        # A group's samples vouch for each other, so each group is one piece of evidence.
        _, members, sizes = np.unique(groups[tested], return_inverse=True, return_counts=True)
        losses = np.array([np.bincount(members, own[tested]) / sizes for own in wrong])
        return counts[choose(losses, resolution=0)]
