"""Nearest neighbours from the distances between all pairs, for few rows or very long ones."""

from functools import reduce
from operator import iadd

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.lifting import middle_row
from cubefold.graphs.search import Neighbors, measure_pairs, ties

CLOSE = 1e-3
"""A squared distance below this share of the squared lengths has lost too many digits."""


def distances_to_others(rows: np.ndarray) -> np.ndarray:
    """The squared distances between rows, in float64, with infinity from a row to itself."""
    n, centre = len(rows), middle_row(rows)
    parts = (rows[:, block] - centre[block] for block in blocks(rows.shape[1], 8 * n))
    squared = reduce(iadd, (part @ part.T for part in parts))
    lengths = np.diag(squared).copy()
    np.fill_diagonal(squared, -np.inf)
    for block in blocks(n, 8 * n, CACHE_BYTES):
        sums, part = lengths[block, None] + lengths, squared[block]
        part *= -2
        part += sums
        first, second = np.divmod(np.flatnonzero(part < CLOSE * sums), n)
        part[first, second] = measure_pairs(rows, block.start + first, second)
    return squared


def least(squared: np.ndarray, k: int) -> Neighbors:
    """Each row's k least squared distances, as neighbours. Of tied ones, the earlier is first."""
    n, size = squared.shape
    found = Neighbors(np.empty((n, k), np.intp), np.empty((n, k)))
    for block in blocks(n, 8 * size, CACHE_BYTES):
        part = squared[block]
        order, starts = _rough_order(part), size * np.arange(len(part))[:, None]
        tied = np.flatnonzero(ties(part.take(starts + order[:, : k + 1])).any(axis=1))
        if len(tied):
            ranks = np.cumsum(~ties(part.take(starts[tied] + order[tied])), axis=1)
            order[tied] = np.sort(ranks * size + order[tied], axis=1) % size
        found.indices[block] = order[:, :k]
        found.distances[block] = np.sqrt(part.take(starts + order[:, :k]))
    return found


def _rough_order(squared: np.ndarray) -> np.ndarray:
    """Like ``argsort`` but for ties, and faster: the column rides in each value's last bits."""
    mask = 2 ** squared.shape[1].bit_length() - 1
    keys = squared.view(np.int64) & ~mask | np.arange(squared.shape[1])
    keys.sort(axis=1)
    return keys & mask
