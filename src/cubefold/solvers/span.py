"""Coordinates in the span of a few long samples, which keep all their lengths and angles."""

import numpy as np

from cubefold.arrays.copies import first_copies
from cubefold.arrays.threads import threads_for

MIN_PIVOT_RATIO = 1e-4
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
        factor = _trusted_cholesky(rows @ rows.T)
        self._rows, self._triangle = rows, factor
        if factor is None:
            basis, upper = np.linalg.qr(rows.T)
            self._rows, self._triangle, factor = basis.T, None, upper.T
        centred = np.vstack([factor[:-1], -factor[:-1].sum(axis=0)])
        # Rounding must not tell duplicates apart.
        self.coordinates = centred[first_copies(samples)] + factor[-1] * mean_weight

    def expand(self, coordinates: np.ndarray) -> np.ndarray:
        """The vectors of shape (k, n_features) that have these coordinates."""
        from scipy.linalg import solve_triangular

        if self._triangle is not None:
            with threads_for(len(self._triangle)):
                coordinates = solve_triangular(self._triangle, coordinates.T, "T", lower=True).T
        return coordinates @ self._rows


def _trusted_cholesky(gram: np.ndarray) -> np.ndarray | None:
    """The lower factor, or None if the rows are too nearly dependent for it."""
    try:
        with threads_for(len(gram)):
            factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    return factor if np.diag(factor).min() >= MIN_PIVOT_RATIO * np.diag(factor).max() else None
