"""The decision of a nearest-neighbour classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.arrays.device import Array, block_bytes, like, namespace, to_device
from cubefold.arrays.order import class_blocks
from cubefold.stages.protocol import saved_as


@saved_as("nearest")
@dataclass(frozen=True, eq=False)
class NearestRule:
    """Gives each sample the class of the nearest reference.

    Attributes
    ----------
    references : array of shape (n, features), sorted by class
    classes : the index of each reference's class
    """

    references: np.ndarray
    classes: np.ndarray

    def decide(self, features: Array) -> np.ndarray:
        xp, nearest = namespace(features), np.empty(len(features), np.intp)
        for block, _, closeness in self._compare(features):
            nearest[block] = to_device(xp.argmax(closeness, axis=1), "cpu")
        return self.classes[nearest]

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is 1 − the distance to the nearest class over that to the next."""
        chosen, confidence = np.empty(len(features), np.intp), np.empty(len(features), np.float32)
        for block, winners, squares in self._compare_classes(features):
            first, second = np.sqrt(np.sort(squares)[:, :2]).T
            chosen[block], confidence[block] = winners, 1 - first / second
        return chosen, confidence

    def squared_distances(self, features: np.ndarray) -> np.ndarray:
        """To the nearest reference of each class, and never quite 0: shape (n, classes)."""
        return np.concatenate([squares for *_, squares in self._compare_classes(features)])

    def _compare_classes(self, features: Array) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each block, the nearest class, and the squared distance to each class."""
        starts = [own.start for own in class_blocks(self.classes)]
        for block, *on_device in self._compare(features):
            samples, closeness = (to_device(each, "cpu") for each in on_device)
            best = np.maximum.reduceat(closeness, starts, axis=1)
            squares = np.square(samples).sum(axis=1, keepdims=True) - 2 * best
            yield block, best.argmax(axis=1), np.maximum(squares, np.finfo(squares.dtype).tiny)

    def _compare(self, features: Array) -> Iterator[tuple[slice, Array, Array]]:
        """For each block, the centred samples x, and xᵀr − ½‖r‖² for each reference r."""
        xp = namespace(features)
        # Centring keeps the digits that the expanded square would cancel.
        centre = np.median(self.references, axis=0)
        references = self.references - centre
        lengths = np.square(references).sum(axis=1)
        closeness = like(np.vstack([references.T, -lengths / 2]), features)
        centre = like(centre, features)
        row_bytes = len(references) * features.itemsize
        for block in blocks(len(features), row_bytes, max(block_bytes(features), 128 * row_bytes)):
            samples = features[block] - centre
            extended = xp.concat([samples, xp.ones_like(samples[:, :1])], axis=1)
            yield block, samples, extended @ closeness
