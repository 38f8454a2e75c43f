"""The decision of a linear classifier."""

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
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
        chosen = np.empty(len(features), np.intp)
        for block in self._blocks(features):
            chosen[block] = self.scores(features[block]).argmax(axis=1)
        return chosen

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is m / (1 + m), for the winner's lead m over the next class."""
        chosen, confidence = np.empty(len(features), np.intp), np.empty(len(features))
        for block in self._blocks(features):
            scores = self.scores(features[block])
            second, first = np.sort(scores)[:, -2:].T
            chosen[block], confidence[block] = scores.argmax(axis=1), 1 - 1 / (1 + first - second)
        return chosen, confidence

    def scores(self, features: Array) -> np.ndarray:
        """Each class's log-likelihood, up to a constant for each sample: shape (n, classes)."""
        return (to_device(features, "cpu") - self.centre) @ self.weights + self.biases

    def _blocks(self, features: Array) -> list[slice]:
        return blocks(len(features), 8 * sum(self.weights.shape), 4 * CACHE_BYTES)
