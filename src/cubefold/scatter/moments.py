"""The mean and the scatter of many rows, in one pass that never holds them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import iadd
from typing import NamedTuple, TypeVar

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.lifting import middle_row
from cubefold.arrays.order import evenly
from cubefold.arrays.scale import row_peaks, typical_of, typical_peak
from cubefold.arrays.threads import thread_map
from cubefold.data.pixels import Pixels, require_data
from cubefold.scatter.classes import row_blocks

Part = TypeVar("Part")

TASKS = 8
"""The most shares of the work. It does not follow the cores, so neither does the rounding."""

READ_BYTES = 16 * CACHE_BYTES
"""A compressed file is best read in few large requests."""


class Moments(NamedTuple):
    """How many rows there are, their mean m, and Σ (x − m)(x − m)ᵀ."""

    n_rows: int
    mean: np.ndarray
    scatter: np.ndarray


def scaled_moments(table: Pixels | np.ndarray) -> tuple[Moments, float]:
    """The moments of the rows over their typical peak, and that peak."""
    n, size = table.shape
    if isinstance(table, Pixels):  # in the order of the files
        table = table[np.lexsort((table.columns, table.rows, table.scene_index))]
    some = np.asarray(table[evenly(n, 31)])
    require_data(n, some)
    # Roughly centred, the rows lose no digits to an offset. Only extreme units need scaling.
    centre, unit, peaks = middle_row(some), typical_peak(some), np.empty(n)
    unit = 1.0 if 1e-50 < unit < 1e50 else unit

    def deviations(part: slice) -> Iterator[np.ndarray]:
        rows = np.asarray(table[part])
        for block in row_blocks(rows):
            peaks[part][block] = row_peaks(rows[block])
            require_data(n, peaks[part][block])
            shifted = rows[block] - centre
            yield shifted if unit == 1 else shifted / unit

    share = -(-n // _count_tasks(n, size))
    parts = blocks(n, 1, min(share, max(READ_BYTES // (8 * size), 2 * size)))
    _, mean, scatter = pooled_moments(deviations, parts, n, size)
    scale = typical_of(peaks)
    return Moments(n, (centre + mean * unit) / scale, scatter * (unit / scale) ** 2), scale


def pooled_moments(
    read: Callable[[Part], Iterable[np.ndarray]], parts: Sequence[Part], n_rows: int, size: int
) -> Moments:
    """The moments of about ``n_rows`` rows near 0, which ``read`` yields from the parts."""

    def accumulate(own: Sequence[Part]) -> tuple[int, np.ndarray, np.ndarray]:
        count, sums, products = 0, np.zeros(size), np.zeros((size, size))
        for rows in (block for part in own for block in read(part)):
            count += len(rows)
            sums += np.ones(len(rows)) @ rows
            products += rows.T @ rows
        return count, sums, products

    tasks = _count_tasks(n_rows, size)
    totals = thread_map(accumulate, [parts[first::tasks] for first in range(tasks)])
    count, sums, products = (reduce(iadd, each) for each in zip(*totals, strict=True))
    mean = sums / max(1, count)
    return Moments(count, mean, products - count * np.outer(mean, mean))


def _count_tasks(n_rows: int, size: int) -> int:
    """A power of two, and so few that each task's rows outweigh its scatter and its start.

    One task leaves the cores to BLAS, which is faster for few rows.
    """
    return min(TASKS, 2 ** (n_rows // max(4 * size, READ_BYTES // (16 * size))).bit_length())
