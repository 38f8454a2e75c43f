"""An RBF support vector machine that chooses its own C and width."""

import warnings
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.svm import SVC

from cubefold.arrays.lifting import middle_row
from cubefold.arrays.order import class_blocks, evenly
from cubefold.arrays.threads import thread_map
from cubefold.classifiers.base import RuleClassifier
from cubefold.errors import CubefoldError
from cubefold.graphs.affinity import squared_distances
from cubefold.parameters import POSITIVE
from cubefold.stages.protocol import Rule
from cubefold.stages.support_vectors import SupportVectorRule
from cubefold.validation.choice import choose
from cubefold.validation.folds import deal_folds, held_out

COSTS = (100.0, 10.0, 1000.0, 1.0)
GAMMAS = (1.0, 1 / 4, 4.0, 1 / 16, 16.0)
"""The candidates, most plausible first. Gammas are multiples of 1 / the features' variance."""

FOLDS = 3
TUNING_SAMPLES = 900


class TunedSVC(RuleClassifier):
    """An RBF SVM, with C and gamma chosen by cross-validation within the training data.

    Of the settings within one standard error of the best, the most plausible is taken, since a
    few labels cannot tell them apart. Where the labels or groups are too few to hold any out,
    that is C = 100 and gamma = 1 / the features' total variance.

    Parameters
    ----------
    C, gamma : float, optional
        As in scikit-learn's ``SVC``. One that is given is not tuned.
    max_class_size : int or None
        A larger class is thinned evenly to this.

    Attributes
    ----------
    C_, gamma_ : float
        The settings that were used.
    """

    rule_: SupportVectorRule
    allowed: ClassVar = {"C": POSITIVE.or_(None), "gamma": POSITIVE.or_(None)}

    def __init__(
        self,
        C: float | None = None,
        gamma: float | None = None,
        *,
        max_class_size: int | None = 2000,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_class_size = max_class_size

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """``SVC``'s "ovr" values, of shape (n, classes); for two, the second's margin, (n,).

        As with ``SVC``, where the votes tie, ``predict`` takes the first of the tied classes,
        which need not have the highest value.
        """
        features = self._features(X)
        scores = self.rule_.scores(features)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _learn(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> Rule:
        if labels[-1] == 0:
            raise CubefoldError("The labels hold one class. Label at least two.")
        unit = 1 / _variance(features)
        costs = COSTS if self.C is None else (self.C,)
        gammas = [unit * each for each in GAMMAS] if self.gamma is None else [self.gamma]
        ranked = sorted(
            product(enumerate(costs), enumerate(gammas)), key=lambda p: p[0][0] + p[1][0]
        )
        candidates = [(cost, gamma) for (_, cost), (_, gamma) in ranked]
        self.C_, self.gamma_ = _choose(candidates, features, labels, groups)
        return support_vector_rule(features, labels, self.C_, self.gamma_)


def support_vector_rule(
    features: np.ndarray, labels: np.ndarray, cost: float, gamma: float
) -> SupportVectorRule:
    """Train libsvm, and lay its result out for prediction by matrix products."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # Without a seed, which only its probabilities use, SVC draws from NumPy's global generator.
        machine = SVC(C=cost, gamma=gamma, random_state=0)
        machine.fit(features - middle_row(features), labels)
    count = len(machine.classes_)
    classes = np.repeat(np.arange(count), machine.n_support_)
    weights, biases = np.zeros((count, len(classes))), np.zeros((count, count))
    # libsvm leaves out each vector's own class.
    weights.T[classes[:, None] != np.arange(count)] = np.abs(machine.dual_coef_).T.ravel()
    # scikit-learn flips the sign for two classes only.
    biases[np.triu_indices(count, 1)] = -machine.intercept_ if count == 2 else machine.intercept_
    biases -= biases.T
    return SupportVectorRule(features[machine.support_], classes, weights, biases, float(gamma))


def _variance(features: np.ndarray) -> float:
    """The total variance, with the farthest hundredth of the samples drawn in."""
    squares = np.square(features - np.median(features, axis=0)).sum(axis=1)
    limit = np.quantile(squares, 0.99, method="lower")
    return float(np.minimum(squares, limit).mean() or squares.mean() or 1)


def _choose(
    candidates: list[tuple[float, float]],
    features: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
) -> tuple[float, float]:
    if len(labels) > TUNING_SAMPLES:
        # Thin in proportion, which keeps the classes' shares, but leave each enough for the folds.
        share = TUNING_SAMPLES / len(labels)
        rows = np.concatenate([
            block.start + evenly(size, max(FOLDS, round(share * size)))
            for block in class_blocks(labels)
            for size in [block.stop - block.start]
        ])  # fmt: skip
        features, labels = features[rows], labels[rows]
        groups = None if groups is None else groups[rows]
    folds = held_out(deal_folds(labels, groups, FOLDS))
    if len(candidates) == 1 or not folds:
        return candidates[0]
    centred = features - middle_row(features)
    squares = squared_distances(centred @ centred.T)

    def trials_of(gamma: float) -> list[_Trial]:
        kernel = np.exp(-gamma * squares)
        return [_Trial(kernel, labels, held) for held in folds]

    first_trials = trials_of(candidates[0][1])
    first = sum(trial.errors(candidates[0][0]).sum() for trial in first_trials)
    if first <= 1:
        return candidates[0]
    wrong = np.zeros((len(candidates), len(labels)), bool)

    def try_width(gamma: float) -> None:
        for trial in first_trials if gamma == candidates[0][1] else trials_of(gamma):
            for own, setting in zip(wrong, candidates, strict=True):
                # One that has made as many errors as the first can no longer be chosen over it.
                if setting[1] == gamma and own.sum() < first:
                    own[trial.held] = trial.errors(setting[0])

    # scikit-learn's checks swap the process's warning filters, and on threads leave their own.
    with warnings.catch_warnings():
        thread_map(try_width, list(dict.fromkeys(g for _, g in candidates)), None, "Tuning the SVM")
    return candidates[choose(wrong[:, np.any(folds, axis=0)])]


class _Trial:
    """One kernel, with some samples held out."""

    def __init__(self, kernel: np.ndarray, labels: np.ndarray, held: np.ndarray) -> None:
        columns, self.held = kernel[:, ~held], held
        self._train, self._test = (columns[~held], labels[~held]), (columns[held], labels[held])
        self._errors: dict[float, np.ndarray] = {}
        self._largest_weight = np.inf

    def errors(self, cost: float) -> np.ndarray:
        # C only bounds the weights. If none reaches it, every C above them gives that solution.
        cost = np.inf if cost > self._largest_weight else cost
        if cost not in self._errors:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                machine = SVC(C=cost, kernel="precomputed", random_state=0).fit(*self._train)
                self._errors[cost] = machine.predict(self._test[0]) != self._test[1]
            if (largest := np.abs(machine.dual_coef_).max()) < cost:
                self._largest_weight, self._errors[np.inf] = largest, self._errors[cost]
        return self._errors[cost]
