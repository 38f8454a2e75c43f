"""Each spectrum to a common size. These work in place, in any shape, and leave zeros alone."""

import numpy as np

from cubefold.data.preprocessing.runs import runs_of


def unit(spectra: np.ndarray, axis: np.ndarray | None = None) -> np.ndarray:
    return _divided(spectra, _length(spectra))


def snv(spectra: np.ndarray, axis: np.ndarray | None = None) -> np.ndarray:
    spectra -= spectra[..., :1].copy()  # so that a flat spectrum becomes exactly zero
    spectra -= spectra.mean(axis=-1, keepdims=True)
    return _divided(spectra, _length(spectra) / np.sqrt(spectra.shape[-1]))


def area(spectra: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """To Σ width · |value| = 1, where the bands' widths average 1 and a gap counts for nothing."""
    widths = np.zeros(len(axis))
    for run in runs_of(axis):
        if run.stop - run.start > 1:
            widths[run] = np.abs(np.gradient(axis[run]))
    widths[widths == 0] = np.median(widths[widths > 0]) if widths.any() else 1
    return _divided(spectra, np.abs(spectra) @ (widths / widths.mean()))


def peak(spectra: np.ndarray, axis: np.ndarray | None = None) -> np.ndarray:
    return _divided(spectra, np.abs(spectra).max(axis=-1))


def minmax(spectra: np.ndarray, axis: np.ndarray | None = None) -> np.ndarray:
    spectra -= spectra.min(axis=-1, keepdims=True)
    return peak(spectra)


def _length(spectra: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...b,...b->...", spectra, spectra, dtype=np.float64))


def _divided(spectra: np.ndarray, size: np.ndarray) -> np.ndarray:
    spectra /= np.where(size > 0, size, 1).astype(spectra.dtype)[..., None]
    return spectra
