"""A linear discriminant in which every group, and every class, has the same weight."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage

from cubefold.arrays.order import class_blocks
from cubefold.classifiers.base import RuleClassifier
from cubefold.solvers.eigen import Shrinkage
from cubefold.stages.discriminant import DiscriminantRule

LEAST_SHRINKAGE = 1e-6


class LinearDiscriminant(RuleClassifier):
    """The nearest class mean, by the covariance within classes, with equal priors.

    Parameters
    ----------
    shrinkage : float from 0 to 1, or "auto"
        Of the covariance towards its diagonal. "auto" is Ledoit and Wolf's amount.
    max_class_size : int or None
        A larger class is thinned evenly to this.
    """

    rule_: DiscriminantRule

    def __init__(self, shrinkage: Shrinkage = "auto", *, max_class_size: int | None = None) -> None:
        self.shrinkage = shrinkage
        self.max_class_size = max_class_size

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape (n, classes); for two classes, the second's log-odds, of shape (n,)."""
        features = self._features(X)
        scores = self.rule_.scores(features)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior probabilities, of shape (n, classes)."""
        features = self._features(X)
        return softmax(self.rule_.scores(features), axis=1)

    def _learn(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> DiscriminantRule:
        _, units, sizes = np.unique(
            labels if groups is None else groups, return_inverse=True, return_counts=True
        )
        origin = features[0]
        features = features - origin  # so that rounding cannot make a constant band tell classes
        weights = 1 / sizes[units]
        weights /= weights.sum()
        means = np.array(
            [np.average(features[own], 0, weights[own]) for own in class_blocks(labels)]
        )
        residuals = features - means[labels]
        spread = np.sqrt(weights @ np.square(residuals))
        # Normalising to a peak leaves a band that never varies.
        spread = np.maximum(spread, 1e-3 * spread.mean()) if spread.any() else spread + 1
        residuals *= np.sqrt(weights * len(weights))[:, None] / spread

        shrinkage = self.shrinkage
        if shrinkage == "auto":
            shrinkage = ledoit_wolf_shrinkage(residuals, assume_centered=True)
        self.shrinkage_ = max(float(shrinkage), LEAST_SHRINKAGE)
        correlation = (1 - self.shrinkage_) / len(residuals) * (residuals.T @ residuals)
        correlation += self.shrinkage_ * np.eye(len(spread))

        centre = means.mean(axis=0)
        targets = ((means - centre) / spread).T
        directions = np.linalg.solve(correlation, targets)
        biases = -(directions * targets).sum(axis=0) / 2
        return DiscriminantRule(origin + centre, directions / spread[:, None], biases)
