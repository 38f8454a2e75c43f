"""The one-against-one vote of a kernel machine, from a kernel of shape (vectors, samples)."""

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES, blocks
from cubefold.arrays.device import Array, block_bytes, namespace, to_device
from cubefold.arrays.order import class_blocks

CLASSES_PER_ROUND = 24
"""A round of the search takes about as long as counting the votes of this many classes."""


class OneVsOne:
    """A class gets a vote for each margin above 0. Of those with most votes, the first wins.

    The arguments are those of :class:`SupportVectorRule`, in the kernel's dtype and on its device.
    """

    def __init__(self, weights: Array, biases: Array, classes: np.ndarray) -> None:
        self.weights, self.biases = weights, biases
        self.members = class_blocks(classes)

    def batch_size(self, n_features: int) -> int:
        """How many samples to give :meth:`count` or :meth:`scores` at once."""
        count, vectors = self.weights.shape
        sample_bytes = (2 * vectors + count**2 + n_features) * self.weights.itemsize
        # Matrix products want a few hundred columns, even if those do not fit the cache.
        budget = max(block_bytes(self.weights), min(256 * sample_bytes, BATCH_BYTES))
        return max(1, budget // sample_bytes)

    def search_batch_size(self) -> int:
        """How many samples to give :meth:`search` at once."""
        return max(1, min(1024, BATCH_BYTES // 4 // self.weights[0].nbytes))

    def margins(self, kernel: Array) -> Array:
        """By how much class i beats class j: shape (i, j, samples)."""
        xp = namespace(kernel)
        support = xp.stack([self.weights[:, own] @ kernel[own] for own in self.members])
        margins = support - xp.permute_dims(support, (1, 0, 2))
        margins += self.biases[..., None]
        return margins

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """Each class's votes, plus its summed margins squeezed to within a third of a vote."""
        margins = self.margins(kernel)
        sums = margins.sum(axis=1)
        if len(margins) == 2:
            return sums
        # As in scikit-learn, a margin of exactly 0 is a vote for the first of the pair.
        is_first = np.triu(np.ones(self.biases.shape, bool), 1)[..., None]
        votes = ((margins > 0) | (is_first & (margins == 0))).sum(axis=1)
        return votes + sums / (3 * (np.abs(sums) + 1))

    def count(self, kernel: Array, with_margins: bool) -> tuple[np.ndarray, np.ndarray]:
        """The winners by every pair's vote, and their narrowest margins if those are wanted."""
        xp, margins = namespace(kernel), self.margins(kernel)
        if len(margins) == 2:
            winners = to_device(margins[0, 1] <= 0, "cpu").astype(np.intp)
        else:
            votes = xp.sum(margins > 0, axis=1, dtype=xp.int16)
            winners = to_device(xp.argmax(votes, axis=0), "cpu")
        if not with_margins:
            return winners, np.empty(0)
        samples = np.arange(len(winners))
        own = to_device(margins, "cpu")[winners, :, samples].T.copy()
        own[winners, samples] = np.inf
        return winners, own.min(axis=0)

    def search(self, kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What :meth:`count` gives, from the margins of only a few classes for each sample.

        Each round sets one candidate against all the others. That tells how many votes it
        misses, and adds to the least that each of them misses. Once the class that may miss
        fewest is one that has been counted, no other can overtake it.
        """
        count, size = len(self.biases), kernel.shape[1]
        winners, narrowest = np.empty(size, np.intp), np.empty(size, kernel.dtype)
        rows, undecided = kernel.T, np.arange(size)
        starts = [own.start for own in self.members]
        missed = np.zeros((size, count), np.int16)
        least_margins = np.full((size, count), np.nan, kernel.dtype)  # NaN: not yet a candidate
        candidates = np.searchsorted(starts, rows.argmax(axis=1), "right") - 1
        for _ in range(2 + count // CLASSES_PER_ROUND):
            samples = np.arange(len(rows))
            margins = self._margins_of(candidates, rows, starts)
            missed += (margins >= 0) & np.isnan(least_margins)
            missed[samples, candidates] = count - (margins > 0).sum(axis=1)
            least_margins[samples, candidates] = margins.min(axis=1)

            leaders = missed.argmin(axis=1)
            winners[undecided], narrowest[undecided] = leaders, least_margins[samples, leaders]
            still = np.isnan(narrowest[undecided])
            undecided, rows, missed = undecided[still], rows[still], missed[still]
            if not still.any():
                break
            least_margins, margins = least_margins[still], margins[still]
            # Next, of those that may miss fewest, the one that did best against this candidate.
            hopeful = (missed == missed.min(axis=1, keepdims=True)) & np.isnan(least_margins)
            candidates = np.where(hopeful, margins, np.inf).argmin(axis=1)
        for block in blocks(len(rows), 1, self.batch_size(0)):
            winners[undecided[block]], narrowest[undecided[block]] = self.count(rows[block].T, True)
        return winners, narrowest

    def _margins_of(
        self, candidates: np.ndarray, rows: np.ndarray, starts: list[int]
    ) -> np.ndarray:
        """By how much each row's candidate beats each class, and itself by infinity."""
        against = self.weights[candidates]
        against *= rows
        margins = -np.add.reduceat(against, starts, axis=1)
        order = np.argsort(candidates)
        for block in class_blocks(candidates[order]):
            alike, own = order[block], self.members[candidates[order[block.start]]]
            margins[alike] += rows[alike, own] @ self.weights[:, own].T
        margins += self.biases[candidates]
        margins[np.arange(len(rows)), candidates] = np.inf
        return margins
