"""The scatters of samples about their mean, and about their classes' means."""

from collections.abc import Iterable
from functools import reduce
from operator import iadd

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import class_blocks
from cubefold.solvers.eigen import ScatterPair


def row_blocks(samples: np.ndarray) -> list[slice]:
    """Blocks that stay in the cache, yet outweigh the scatter that they are added to."""
    budget = max(2 * CACHE_BYTES, 32 * samples.shape[-1] ** 2)
    return blocks(len(samples), 8 * samples[0].size, budget)


def mean_row(samples: np.ndarray) -> np.ndarray:
    """The mean of samples of shape (n, features), by BLAS, which is several times faster."""
    return np.ones(len(samples)) @ samples / len(samples)


def total_scatter(samples: np.ndarray) -> np.ndarray:
    """Σ (x_i − m)(x_i − m)ᵀ, where m is the mean of the samples of shape (n, features)."""
    mean = mean_row(samples)
    return _outer_sum(samples[block] - mean for block in row_blocks(samples))


def class_scatters(samples: np.ndarray, sorted_labels: np.ndarray) -> ScatterPair:
    """Fisher's scatters: between the classes, to make large, and within them, to make small."""
    means, between = means_and_between(samples, sorted_labels)
    deviations = (samples[block] - means[sorted_labels[block]] for block in row_blocks(samples))
    return ScatterPair(large=between, small=_outer_sum(deviations))


def between_scatter(samples: np.ndarray, sorted_labels: np.ndarray) -> np.ndarray:
    """Σ n_c (m_c − m)(m_c − m)ᵀ over the classes, which are numbered from 0."""
    return means_and_between(samples, sorted_labels)[1]


def towards_diagonal(scatter: np.ndarray, share: float) -> np.ndarray:
    """(1 − share)·S + share·diag(S)."""
    drawn = (1 - share) * scatter
    np.fill_diagonal(drawn, np.diag(scatter))
    return drawn


def means_and_between(
    samples: np.ndarray, sorted_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The classes' means, and :func:`between_scatter`."""
    sizes = np.bincount(sorted_labels)
    means = np.array([mean_row(samples[block]) for block in class_blocks(sorted_labels)])
    apart = (means - sizes @ means / len(samples)) * np.sqrt(sizes)[:, None]
    return means, apart.T @ apart


def _outer_sum(parts: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(iadd, (rows.T @ rows for rows in parts))
