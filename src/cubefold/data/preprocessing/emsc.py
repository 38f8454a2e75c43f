"""Extended multiplicative signal correction (Martens and Stark, 1991)."""

import numpy as np

ROUNDING = 1e-6
"""A part of a spectrum this small against the whole may be float32's rounding."""


def emsc(spectra: np.ndarray, axis: np.ndarray, degree: int, reference: np.ndarray) -> np.ndarray:
    """Fit x ≈ a · reference + polynomial by least squares, and give (x − polynomial) / a.

    A spectrum with nothing of the reference in it, such as a flat one, only loses the polynomial.
    """
    position = 2 * (axis - axis.min()) / (np.ptp(axis) or 1) - 1
    basis = np.linalg.qr(np.polynomial.legendre.legvander(position, degree))[0]
    trend = basis @ (basis.T @ reference)
    shape, detrended = reference - trend, spectra - (spectra @ basis) @ basis.T
    size = np.linalg.norm(shape)
    if size <= ROUNDING * np.linalg.norm(reference):
        return detrended + trend
    gains = detrended @ shape / size**2
    has_gain = np.abs(gains) * size > ROUNDING * np.sqrt(np.einsum("nb,nb->n", spectra, spectra))
    detrended /= np.where(has_gain, gains, 1)[:, None]
    detrended += has_gain[:, None] * trend
    return detrended
