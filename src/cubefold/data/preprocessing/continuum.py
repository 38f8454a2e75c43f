"""Continuum removal: each spectrum over its upper convex hull (Clark and Roush, 1984)."""

import numpy as np
from numba import njit


def continuum(spectra: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """1 on the hull and less in an absorption band; 1 too wherever the hull is not above 0."""
    spectra = np.ascontiguousarray(spectra)
    _divide_by_hulls(spectra, np.sort(axis), np.argsort(axis, kind="stable"))
    return spectra


@njit(nogil=True, cache=True, error_model="numpy")
def _divide_by_hulls(spectra: np.ndarray, x: np.ndarray, order: np.ndarray) -> None:
    """Andrew's monotone chain. Spectral Python takes over ten times as long, in Python's loops."""
    corners, y = np.empty(len(x), np.intp), np.empty(len(x))
    for spectrum in spectra:
        count = 0
        for new in range(len(x)):
            y[new] = spectrum[order[new]]
            if count and x[corners[count - 1]] == x[new]:
                if y[new] <= y[corners[count - 1]]:
                    continue
                count -= 1
            while count > 1:
                a, b = corners[count - 2], corners[count - 1]
                if (y[b] - y[a]) * (x[new] - x[a]) > (y[new] - y[a]) * (x[b] - x[a]):
                    break
                count -= 1
            corners[count] = new
            count += 1
        edge = 0
        for band in range(len(x)):
            while edge + 1 < count and x[corners[edge + 1]] <= x[band]:
                edge += 1
            a = corners[edge]
            hull = y[a]
            if edge + 1 < count:
                b = corners[edge + 1]
                hull += (y[b] - y[a]) * (x[band] - x[a]) / (x[b] - x[a])
            spectrum[order[band]] = y[band] / hull if hull > 0 else 1.0
