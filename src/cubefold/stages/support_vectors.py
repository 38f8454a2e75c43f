"""The decision of an RBF support vector machine, by blocked matrix products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.arrays.device import Array, like, namespace
from cubefold.stages.one_vs_one import OneVsOne
from cubefold.stages.protocol import saved_as

FEW_CLASSES = 20
"""Up to here, counting every vote is faster than searching for the winner."""


@saved_as("support_vectors")
@dataclass(frozen=True, eq=False)
class SupportVectorRule:
    """One against one, as in libsvm: each pair of classes votes, and the most votes win.

    Attributes
    ----------
    vectors : array of shape (n, features), sorted by class
    classes : the index of each vector's class; every class has a vector
    weights : array of shape (classes, n)
        ``weights[j, v]`` is the size of vector v's dual coefficient against class j.
    biases : array of shape (classes, classes)
        ``biases[i, j] = -biases[j, i]`` is the intercept of class i against class j.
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
        for block, winners, _ in self._vote(features, with_margins=False):
            chosen[block] = winners
        return chosen

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is tanh of the winner's narrowest margin, and 0 if that is negative."""
        chosen, confidence = np.empty(len(features), np.intp), np.empty(len(features), np.float32)
        for block, winners, narrowest in self._vote(features, with_margins=True):
            chosen[block], confidence[block] = winners, np.tanh(np.maximum(narrowest, 0))
        return chosen, confidence

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The "ovr" values of scikit-learn's ``SVC``; for two classes, the margin of each."""
        pairs = self._pairs(features)
        scores = np.empty((len(features), len(self.biases)))
        for block, kernel in self._kernels(features, pairs.batch_size(features.shape[1])):
            scores[block] = pairs.scores(kernel).T
        return scores

    def _pairs(self, features: Array) -> OneVsOne:
        weights, biases = like(self.weights, features), like(self.biases, features)
        return OneVsOne(weights, biases, self.classes)

    def _vote(
        self, features: Array, with_margins: bool
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        pairs = self._pairs(features)
        # A GPU is faster at the whole vote than at the search's many small steps.
        search = len(self.biases) > FEW_CLASSES and isinstance(features, np.ndarray)
        size = pairs.search_batch_size() if search else pairs.batch_size(features.shape[1])
        for block, kernel in self._kernels(features, size, by_sample=search):
            yield block, *(pairs.search(kernel) if search else pairs.count(kernel, with_margins))

    def _kernels(
        self, features: Array, size: int, by_sample: bool = False
    ) -> Iterator[tuple[slice, Array]]:
        """For each block of ``size`` samples, the kernel of shape (vectors, samples).

        ``by_sample`` keeps each sample's values together in memory.
        """
        xp = namespace(features)
        centre = np.median(self.vectors, axis=0)
        vectors = self.vectors - centre
        # With [x, ‖x‖², 1] for each sample, one product gives the kernel's whole exponent.
        lengths = np.square(vectors).sum(axis=1)
        exponents = self.gamma * np.column_stack([2 * vectors, -np.ones_like(lengths), -lengths])
        exponents, centre = like(exponents, features), like(centre[:, None], features)
        for block in blocks(len(features), 1, size):
            shape = (len(centre) + 2, block.stop - block.start)
            extended = xp.ones(shape, dtype=features.dtype, device=features.device)
            extended[:-2] = features[block].T
            extended[:-2] -= centre
            extended[-2] = xp.sum(extended[:-2] ** 2, axis=0)
            kernel = (extended.T @ exponents.T).T if by_sample else exponents @ extended
            yield block, xp.exp(kernel, out=kernel)
