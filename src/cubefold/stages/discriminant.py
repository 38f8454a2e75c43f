"""The decision of a linear classifier."""

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.device import Array, to_device
from cubefold.stages.protocol import saved_as


@saved_as("discriminant")
@dataclass(frozen=True, eq=False)
class DiscriminantRule:
    """Gives each sample the class with the highest score ``(x − centre) @ weights + biases``.

    Attributes
    ----------
    centre : array of shape (features,)
    weights : array of shape (features, classes)
    biases : array of shape (classes,)
    """

    centre: np.ndarray
    weights: np.ndarray
    biases: np.ndarray

    def decide(self, features: Array) -> np.ndarray:
        return self._scores(features).argmax(axis=1)

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is m / (1 + m), for the winner's lead m over the next class."""
        scores = self._scores(features)
        second, first = np.sort(scores)[:, -2:].T
        return scores.argmax(axis=1), 1 - 1 / (1 + first - second)

    def _scores(self, features: Array) -> np.ndarray:
        return (to_device(features, "cpu") - self.centre) @ self.weights + self.biases
