"""Subtract a slowly varying background, such as fluorescence, from under the peaks."""

import warnings

import numpy as np

from cubefold.data.preprocessing.runs import runs_of

WIDTHS_PER_SPECTRUM = 35
"""The default baseline bends over about this part of the spectrum, however finely it is sampled.
On simulated peaks over fluorescence, 30 to 40 did best at every level of noise."""

SHORTEST_RUN = 5


def baseline(spectra: np.ndarray, axis: np.ndarray, method: str, value: float = 0) -> np.ndarray:
    """Each run of bands has a baseline of its own. ``value`` is the method's one parameter."""
    value = value or _default(method, len(axis))
    for run in runs_of(axis):
        own = spectra[:, run]
        own -= own.min(axis=1, keepdims=True)  # so that a flat spectrum becomes exactly zero
        if own.shape[1] < SHORTEST_RUN:
            continue
        # Most methods take the bands to be evenly spaced, so they are given such a grid.
        even = np.arange(own.shape[1], dtype=np.float64)
        places = (axis[run] - axis[run][0]) / (axis[run][-1] - axis[run][0]) * even[-1]
        if np.abs(places - even).max() < 0.01:
            own -= _fit(own, method, value)
        else:
            own -= _resampled(_fit(_resampled(own, places, even), method, value), even, places)
    return spectra


def _default(method: str, bands: int) -> float:
    if method == "imodpoly":
        return 5
    if method == "snip":
        return max(2, bands // 20)
    return max(1.0, bands / WIDTHS_PER_SPECTRUM) ** 4


def _fit(spectra: np.ndarray, method: str, value: float) -> np.ndarray:
    if method == "asls":
        from cubefold.data.preprocessing.asls import asls

        return asls(spectra, value)
    from pybaselines import Baseline
    from pybaselines.utils import ParameterWarning

    bands = spectra.shape[1]
    options = {
        "imodpoly": {"poly_order": min(int(value), bands - 2)},
        "snip": {"max_half_window": min(int(value), (bands - 1) // 2), "decreasing": True},
        "rubberband": {},
    }.get(method, {"lam": value})
    # For good, since threads cannot share catch_warnings. It only says that a fit ended early.
    warnings.filterwarnings("ignore", category=ParameterWarning, module="pybaselines")
    fit = getattr(Baseline(np.arange(bands), check_finite=False, assume_sorted=True), method)
    baselines = np.zeros_like(spectra)
    for row, peak in enumerate(spectra.max(axis=1)):
        if peak > 0:  # scaled, as some of their tolerances depend on the units
            baselines[row] = peak * fit(spectra[row] / peak, **options)[0]
    return baselines


def _resampled(spectra: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    after = np.clip(np.searchsorted(known, wanted), 1, len(known) - 1)
    share = (wanted - known[after - 1]) / (known[after] - known[after - 1])
    return spectra[:, after - 1] * (1 - share) + spectra[:, after] * share
