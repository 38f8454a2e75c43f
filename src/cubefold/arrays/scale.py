"""The scale of data, measured so that a hot pixel cannot upset it."""

import numpy as np


def typical_peak(samples: np.ndarray) -> float:
    """The largest value of a bright sample: the 99th percentile of the samples' maxima."""
    return typical_of(row_peaks(samples))


def row_peaks(samples: np.ndarray) -> np.ndarray:
    """The largest size of a value in each sample; not finite where any value is not."""
    values = samples.ravel()
    starts = np.arange(len(samples)) * samples[0].size  # twice as fast as max(axis=1) on spectra
    with np.errstate(invalid="ignore"):
        return np.maximum(np.maximum.reduceat(values, starts), -np.minimum.reduceat(values, starts))


def typical_of(peaks: np.ndarray) -> float:
    """:func:`typical_peak`, from :func:`row_peaks`."""
    rising = np.sort(peaks)
    return float(rising[int(0.99 * (len(peaks) - 1))] or rising[-1] or 1)
