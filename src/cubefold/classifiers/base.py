"""What the classifiers share: checking the input, and predicting through a frozen rule."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cubefold.arrays.order import cap_classes, order_by_value
from cubefold.parameters import Allowed, check_parameters
from cubefold.stages.protocol import Rule


class RuleClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose result does not depend on the order of the training rows.

    Attributes
    ----------
    classes_ : array
    rule_ : Rule
        The fitted decision, as the model file stores it.
    """

    max_class_size: int | None
    allowed: ClassVar[Mapping[str, Allowed]] = {}

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features and labels. Any tuning keeps each of the ``groups`` on one side."""
        check_parameters(self.get_params(), self.allowed)
        features, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        check_consistent_length(features, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        rows = cap_classes(order_by_value(features), labels, self.max_class_size)
        kept_groups = None if groups is None else np.asarray(groups)[rows]
        self.rule_ = self._learn(features[rows], labels[rows], kept_groups)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        features = self._features(X)
        return self.classes_[self.rule_.decide(features)]

    def _features(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "rule_")
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32])

    @abstractmethod
    def _learn(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> Rule:
        """Takes samples sorted by class, with the classes numbered from 0."""
