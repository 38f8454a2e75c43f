"""Coordinates in the span of a few long samples, which keep all their lengths and angles."""

import numpy as np

from cubefold.arrays.copies import first_copies
from cubefold.solvers.lapack import cholesky, divide_rows

WELL_APART = 1e-4
"""Cholesky-QR squares the condition number, so it is trusted only above this pivot ratio."""


class Span:
    """An orthonormal basis of a space that holds the samples, of which there are n ≤ features.

    Attributes
    ----------
    coordinates : array of shape (n, n)
        The last is the same for all samples.
    """

    def __init__(self, samples: np.ndarray) -> None:
        # Left in the samples, the mean would cancel their digits. It replaces the last centred
        # sample, which is minus the sum of the others.
        mean = samples.mean(axis=0)
        rows = samples - mean
        mean_weight = np.abs(mean).max() / np.abs(rows).max() or 1
        rows[-1] = mean / mean_weight
        factor = cholesky(rows @ rows.T)
        self._rows, self._triangle = rows, factor
        if factor is None or np.diag(factor).min() < WELL_APART * np.diag(factor).max():
            basis, upper = np.linalg.qr(rows.T)
            self._rows, self._triangle, factor = basis.T, None, upper.T
        centred = np.vstack([factor[:-1], -factor[:-1].sum(axis=0)])
        # Rounding must not tell duplicates apart.
        self.coordinates = centred[first_copies(samples)] + factor[-1] * mean_weight

    def expand(self, coordinates: np.ndarray) -> np.ndarray:
        """The vectors of shape (k, n_features) that have these coordinates."""
        if self._triangle is not None:
            coordinates = divide_rows(coordinates, self._triangle)
        return coordinates @ self._rows
