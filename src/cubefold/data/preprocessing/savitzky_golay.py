"""Smooth and differentiate by a polynomial that is fitted around each band."""

import math
from functools import lru_cache

import numpy as np
from scipy import sparse

from cubefold.data.preprocessing.runs import runs_of


def smooth(spectra: np.ndarray, axis: np.ndarray, window: int, degree: int) -> np.ndarray:
    return derivative(spectra, axis, 0, window, degree)


def derivative(
    spectra: np.ndarray, axis: np.ndarray, order: int, window: int, degree: int
) -> np.ndarray:
    """With respect to the axis. On even steps, this is SciPy's ``savgol_filter`` on each run."""
    first = spectra[:, :1]  # taken out, so that rounding gives a flat spectrum no shape
    filtered = (_weights(axis.tobytes(), order, window, degree) @ (spectra - first).T).T
    return filtered if order else filtered + first


@lru_cache(maxsize=16)
def _weights(axis_bytes: bytes, order: int, window: int, degree: int) -> sparse.csr_array:
    """The filter as a banded matrix. ``savgol_filter`` cannot take uneven wavelengths."""
    axis = np.frombuffer(axis_bytes)
    parts = [_of_run(axis[run], order, window, degree) for run in runs_of(axis)]
    return sparse.csr_array(sparse.block_diag(parts))


def _of_run(axis: np.ndarray, order: int, window: int, degree: int) -> sparse.csr_array:
    count = len(axis)
    window = min(window, count)
    degree = min(degree, window - 1)
    if degree < order:
        return sparse.csr_array((count, count))
    starts = np.clip(np.arange(count) - window // 2, 0, count - window)
    members = starts[:, None] + np.arange(window)
    offsets = axis[members] - axis[:, None]
    reach = np.abs(offsets).max(axis=1, keepdims=True) if window > 1 else np.ones((count, 1))
    powers = (offsets / reach)[..., None] ** np.arange(degree + 1)
    weights = np.linalg.pinv(powers)[:, order] * math.factorial(order) / reach**order
    rows = window * np.arange(count + 1)
    return sparse.csr_array((weights.ravel(), members.ravel(), rows), (count, count))
