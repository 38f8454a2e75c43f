"""The default baseline: asymmetric least squares (Eilers and Boelens, 2005).

pybaselines fits one spectrum at a time, holding the interpreter, so a scene of a million pixels
would take minutes on one core. This gives its results for many spectra at once, on any thread.
"""

import numpy as np
from numba import njit

ASYMMETRY = 0.01
"""The weight of a band above the baseline. One below has 1 minus this."""

MOST_ROUNDS = 50
LANES = 16
"""Spectra that are solved side by side. The recursion along one keeps the processor waiting."""


def asls(spectra: np.ndarray, stiffness: float) -> np.ndarray:
    """The z that minimise Σ w (y − z)² + stiffness · Σ (Δ²z)², for at least three even bands."""
    count, bands = spectra.shape
    ones = np.full(bands - 2, stiffness)
    penalty = np.zeros((3, bands))  # the diagonal of Δ²ᵀΔ², and the two below it
    for lag, products in enumerate(([1, 4, 1], [-2, -2], [1])):
        penalty[lag, lag:] = np.convolve(ones, products)
    lanes = np.pad(spectra, ((0, -count % LANES), (0, 0))).reshape(-1, LANES, bands)
    lanes = np.ascontiguousarray(lanes.swapaxes(1, 2))
    _replace_by_baselines(lanes, penalty)
    return lanes.swapaxes(1, 2).reshape(-1, bands)[:count]


@njit(nogil=True, cache=True, error_model="numpy")
def _replace_by_baselines(lanes: np.ndarray, penalty: np.ndarray) -> None:
    """Solve and reweight until no weight changes, so a finished spectrum stays as it is."""
    _, bands, width = lanes.shape
    weights, work = np.empty((bands, width)), np.zeros((4, bands + 4, width))
    for y in lanes:
        weights[:] = 1
        for _ in range(MOST_ROUNDS + 1):
            z, changes = _solve(y, weights, penalty, work), 0
            for band in range(bands):
                for lane in range(width):
                    weight = ASYMMETRY if y[band, lane] > z[band, lane] else 1 - ASYMMETRY
                    changes += weight != weights[band, lane]
                    weights[band, lane] = weight
            if not changes:
                break
        y[:] = z


@njit(nogil=True, cache=True, error_model="numpy")
def _solve(y: np.ndarray, weights: np.ndarray, penalty: np.ndarray, work: np.ndarray) -> np.ndarray:
    """(W + penalty) z = W y, by LDLᵀ. ``work`` has two rows of zeros beyond each end."""
    inverse, first, second, z = work[0], work[1], work[2], work[3]
    bands, width = y.shape
    for band in range(bands):
        i, own, near, far = band + 2, penalty[0, band], penalty[1, band], penalty[2, band]
        for lane in range(width):
            coupling = near - far * first[i - 1, lane]
            one, two = coupling * inverse[i - 1, lane], far * inverse[i - 2, lane]
            weight = weights[band, lane]
            first[i, lane], second[i, lane] = one, two
            inverse[i, lane] = 1 / (weight + own - one * coupling - two * far)
            z[i, lane] = weight * y[band, lane] - one * z[i - 1, lane] - two * z[i - 2, lane]
    for i in range(bands + 1, 1, -1):
        for lane in range(width):
            later = first[i + 1, lane] * z[i + 1, lane] + second[i + 2, lane] * z[i + 2, lane]
            z[i, lane] = z[i, lane] * inverse[i, lane] - later
    return z[2:-2]
