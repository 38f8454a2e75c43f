"""Squared distances as one matrix product: ‖x − y‖² = [x, ‖x‖², 1] · [−2y, 1, ‖y‖²]."""

import numpy as np
from numpy.typing import DTypeLike

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly


def middle_row(rows: np.ndarray) -> np.ndarray:
    """A centre that a hot pixel cannot move: the median of a few of the rows, in float64."""
    some = np.sort(rows[evenly(len(rows), 31)], axis=0)
    return some[len(some) // 2].astype(np.float64)


def lift(rows: np.ndarray, centre: np.ndarray | float, dtype: DTypeLike = np.float64) -> np.ndarray:
    """[x, ‖x‖², 1] for each x = row − centre. A centre near the rows saves digits."""
    lifted = np.empty((len(rows), rows.shape[1] + 2), dtype)
    for block in blocks(len(rows), rows[0].nbytes, CACHE_BYTES):
        centred = np.subtract(rows[block], centre, out=lifted[block, :-2])
        lifted[block, -2] = np.einsum("ij,ij->i", centred, centred)
    lifted[:, -1] = 1
    return lifted


def distance_columns(lifted: np.ndarray) -> np.ndarray:
    """The columns for which ``others @ distance_columns(lifted)`` holds the squared distances."""
    swapped = -2 * lifted
    swapped[:, -2], swapped[:, -1] = 1, lifted[:, -2]
    return swapped.T
