"""Let each pixel hear its neighbours, as far as its class comes in patches."""

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.auto.sweeps import Steps, smooth

ALIKE = 3
"""Half of a pixel's probabilities come from those around it, within this cost of path."""

OWN_VOTES = 10
"""More than its eight neighbours have together, so that they cannot overrule a sure pixel."""

PATCHY = 0.5
"""A class whose neighbours agree this much more than by chance hears them in full."""


def with_neighbours(
    chances: np.ndarray, decided: np.ndarray, costs: Steps, n_jobs: int | None
) -> np.ndarray:
    """From probabilities of shape (rows, columns, classes), which are 0 where not ``decided``."""
    classes = np.where(decided, chances.argmax(axis=2), -1)
    heed = np.clip(_agreement(classes, chances.shape[2]) / PATCHY, 0, 1).astype(np.float32)
    smooth(alike := chances.copy(), costs, ALIKE, n_jobs)
    alike += chances
    result = np.empty_like(chances)
    for strip in blocks(len(chances), chances[0].nbytes, CACHE_BYTES):
        around = alike[max(strip.start - 1, 0) : strip.stop + 1]
        edges = int(strip.start == 0), int(strip.stop == len(chances))
        around = np.pad(around, (edges, (1, 1), (0, 0)))
        down = around[:-2] + around[1:-1] + around[2:]
        votes = down[:, :-2] + down[:, 1:-1] + down[:, 2:] + (OWN_VOTES - 1) * alike[strip]
        votes /= np.maximum(votes @ np.ones((votes.shape[2], 1), np.float32), 1e-30)
        if heed.min() < 1:
            votes += (1 - heed[classes[strip], None]) * (chances[strip] - votes)
        result[strip] = votes
    return result


def _agreement(classes: np.ndarray, count: int) -> np.ndarray:
    """For each class, Cohen's kappa between its pixels and those diagonally next to them."""
    first, second = classes[:-1, :-1].ravel(), classes[1:, 1:].ravel()
    both = (first >= 0) & (second >= 0)
    totals = np.bincount(first[both], minlength=count)
    same = np.bincount(first[both & (first == second)], minlength=count) / np.maximum(totals, 1)
    chance = totals / max(totals.sum(), 1)
    return np.where(totals > 0, (same - chance) / np.maximum(1 - chance, 1e-9), 1)
