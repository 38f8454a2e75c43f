"""Remove cosmic rays: spikes of one or two bands that have no shoulders."""

import numpy as np

from cubefold.data.preprocessing.runs import runs_of

SHARPNESS = 5.0
"""A spike's height over its shoulders'. A Gaussian peak of FWHM 2 bands reaches 3.2 at most."""


def despike(spectra: np.ndarray, axis: np.ndarray, threshold: float) -> np.ndarray:
    """Bridge what stands ``threshold`` times the noise above both neighbours, and is too sharp.

    Light passes through the optics, which spread even the narrowest line over a few bands. A ray
    hits the detector directly, so the bands beside it do not rise.
    """
    runs = [run for run in runs_of(axis) if run.stop - run.start >= 5]
    if not runs:
        return spectra
    least = threshold * _noise(np.hstack([np.diff(spectra[:, run]) for run in runs]))
    for run in runs:
        padded = np.pad(spectra[:, run], ((0, 0), (2, 2)), constant_values=np.nan)
        for width in (2, 1):
            _bridge(padded, np.pad(axis[run], 2, "reflect", reflect_type="odd"), width, least)
        spectra[:, run] = padded[:, 2:-2]
    return spectra


def _noise(differences: np.ndarray) -> np.ndarray:
    """Each spectrum's standard deviation, as neighbouring bands show it."""
    sizes, middle = np.abs(differences), differences.shape[1] // 2
    median = np.partition(sizes, middle)[:, middle]
    # In sparse photon counts most differences are 0.
    return np.where(median > 0, median, sizes.mean(axis=1)) / (0.6745 * np.sqrt(2))


def _bridge(padded: np.ndarray, axis: np.ndarray, width: int, least: np.ndarray) -> None:
    """Replace the spikes of one width by a line. Beyond the ends is NaN, which fmax passes over."""
    count = padded.shape[1] - 3 - width

    def at(offset: int) -> np.ndarray:
        return padded[:, 2 + offset : 2 + offset + count]

    heights = np.minimum(at(0), at(width - 1)) - np.fmax(at(-1), at(width))
    rows, starts = np.nonzero(heights > least[:, None])
    rises = [
        np.abs(at(near)[rows, starts] - at(far)[rows, starts])
        for near, far in ((-1, -2), (width, width + 1))
    ]
    is_spike = heights[rows, starts] > SHARPNESS * (np.fmin(*rises) + np.fmax(*rises)) / 2
    rows, before = rows[is_spike], starts[is_spike] + 1
    after = before + width + 1
    left, right = padded[rows, before], padded[rows, after]
    left, right = np.where(np.isnan(left), right, left), np.where(np.isnan(right), left, right)
    for offset in range(1, width + 1):
        share = (axis[before + offset] - axis[before]) / (axis[after] - axis[before])
        padded[rows, before + offset] = left + share * (right - left)
