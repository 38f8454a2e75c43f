"""The decision of an RBF support vector machine, by blocked matrix products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.arrays.device import Array, block_bytes, like, namespace, to_device
from cubefold.arrays.order import class_blocks
from cubefold.stages.protocol import saved_as


@saved_as("support_vectors")
@dataclass(frozen=True, eq=False)
class SupportVectorRule:
    """Each pair of classes has a contest, and the class that wins most is chosen.

    Attributes
    ----------
    vectors : array of shape (n, features), sorted by class
    classes : the index of each vector's class; every class has a vector
    weights : array of shape (classes, n)
        ``weights[j, v]`` is how much vector v speaks for its own class against class j.
    biases : array of shape (classes, classes)
        ``biases[i, j] = -biases[j, i]`` is the head start of class i against class j.
    gamma : float
        The kernel is exp(−gamma·‖x − v‖²).
    """

    vectors: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    gamma: float

    def decide(self, features: Array) -> np.ndarray:
        chosen = np.empty(len(features), np.intp)
        for block, margins in self.margins(features):
            chosen[block] = _winners(margins)
        return chosen

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is tanh of the winner's narrowest margin, and 0 if it lost a contest."""
        chosen, confidence = np.empty(len(features), np.intp), np.empty(len(features), np.float32)
        for block, margins in self.margins(features):
            winners = chosen[block] = _winners(margins)
            samples = np.arange(len(winners))
            contests = to_device(margins, "cpu")[winners, :, samples].T.copy()
            contests[winners, samples] = np.inf
            confidence[block] = np.tanh(np.maximum(contests.min(axis=0), 0))
        return chosen, confidence

    def margins(self, features: Array) -> Iterator[tuple[slice, Array]]:
        """For each block of samples, by how much class i beats class j: shape (i, j, samples)."""
        xp, count = namespace(features), len(self.biases)
        centre = np.median(self.vectors, axis=0)
        vectors = self.vectors - centre
        # With [x, ‖x‖², 1] for each sample, one product gives the kernel's whole exponent.
        lengths = np.square(vectors).sum(axis=1)
        exponents = self.gamma * np.column_stack([2 * vectors, -np.ones_like(lengths), -lengths])
        exponents, weights, centre, biases = (
            like(each, features)
            for each in (exponents, self.weights, centre[:, None], self.biases[..., None])
        )
        members = class_blocks(self.classes)
        sample_bytes = (2 * len(vectors) + count**2 + len(centre)) * features.itemsize
        budget = max(block_bytes(features), 256 * sample_bytes)
        for block in blocks(len(features), sample_bytes, budget):
            shape = (len(centre) + 2, block.stop - block.start)
            extended = xp.ones(shape, dtype=features.dtype, device=features.device)
            extended[:-2] = features[block].T
            extended[:-2] -= centre
            extended[-2] = xp.sum(extended[:-2] ** 2, axis=0)
            kernel = xp.exp(exponents @ extended)
            support = xp.stack([weights[:, own] @ kernel[own] for own in members])
            yield block, support - xp.permute_dims(support, (1, 0, 2)) + biases


def _winners(margins: Array) -> np.ndarray:
    xp = namespace(margins)
    if len(margins) == 2:
        return to_device(margins[0, 1] <= 0, "cpu").astype(np.intp)
    return to_device(xp.argmax(xp.sum(margins > 0, axis=1, dtype=xp.int16), axis=0), "cpu")
