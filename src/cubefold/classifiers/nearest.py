"""The nearest-neighbour classifier that the papers score their features with."""

import numpy as np
from numpy.typing import ArrayLike

from cubefold.classifiers.base import RuleClassifier
from cubefold.stages.nearest import NearestRule


class NearestNeighbor(RuleClassifier):
    """1-NN: each sample gets the class of the nearest training sample.

    Parameters
    ----------
    max_class_size : int or None
        A larger class is thinned evenly to this, which bounds the time that a map takes.
    """

    rule_: NearestRule

    def __init__(self, *, max_class_size: int | None = 5000) -> None:
        self.max_class_size = max_class_size

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Shares of shape (n, classes), in proportion to 1 / the squared distance to each class.

        They rank samples, but are not calibrated.
        """
        features = self._features(X)
        squares = self.rule_.squared_distances(features).astype(np.float64)
        shares = squares.min(axis=1, keepdims=True) / squares
        return shares / shares.sum(axis=1, keepdims=True)

    def _learn(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> NearestRule:
        return NearestRule(features, labels)
