"""Which pixels hold no measurement, though the file does not say so.

A sample of the scene shows what its real values are like. Every pixel that is read is then held
against that, so a fill is found however rare it is, and whichever job reads it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubefold.arrays.order import evenly

SENTINELS = (-999, -9999, -99999, -999999, 1e20, float(np.float32(1e20)))
"""A pixel with one of these in any band has no data. NumPy's masked arrays are filled with 1e20."""

HUGE = 1e30
"""Nor has one beyond this, such as the least float32 or netCDF's 9.97e36."""

TYPE_LIMITS = (-(2**31), 1 - 2**31, -32768, -32767, 32767, 65535, 2**31 - 1, 2**32 - 1)
"""Nor has one with any of these in half of its bands. In fewer, they are spikes or saturation."""

MOST_SPIKES = 4
"""Nothing saturates below 0, so a negative limit in more bands is the gap of one detector."""

FEW_BANDS = 4
"""With no more than these, as in a photograph, a real pixel may well be the same in all."""

SAMPLE_SIDE = 32

Kept = tuple[float, ...] | None
"""The values of the flat spectra that are data. Only labels can tell, so without any, None: all."""


def sample_places(shape: tuple[int, ...], side: int = SAMPLE_SIDE) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a grid of about side² pixels. Few lines of a file hold them."""
    columns = evenly(shape[1], max(side, side**2 // shape[0]))
    rows = evenly(shape[0], max(side, side**2 // shape[1]))
    return np.repeat(rows, len(columns)), np.tile(columns, len(rows))


def empty_bands(gaps: np.ndarray) -> np.ndarray:
    """Given where spectra (n, bands) lack a value: the bands that most lack, of those with any."""
    gaps = gaps[~gaps.all(axis=1)]
    is_empty = 2 * gaps.sum(axis=0) > len(gaps)
    return is_empty & (not is_empty.all())


@dataclass(frozen=True, eq=False)
class Fills:
    """The values that stand for no data in one scene, as its file stores them.

    Attributes
    ----------
    sentinels, limits : those of the usual ones that lie far beyond the real values
    is_empty : for each band, whether most pixels lack it
    flat_range : the values that every band reaches
        A flat spectrum, with one value in all bands, is a fill if that is 0 or beyond this range.
    has_zeros : whether each band is 0 now and then, as in photon counts, so that all can be at once
    """

    sentinels: tuple[float, ...]
    limits: tuple[float, ...]
    is_empty: np.ndarray
    flat_range: tuple[float, float]
    has_zeros: bool

    @classmethod
    def of(cls, sample: np.ndarray) -> Fills:
        """From stored spectra of shape (n, bands), with NaN for what is declared no-data."""
        is_finite = np.abs(sample) < HUGE
        real = np.where(is_finite & ~_among(sample, SENTINELS + TYPE_LIMITS), sample, np.nan)
        if sample.shape[1] > FEW_BANDS:
            real[np.fmin.reduce(real, axis=1) == np.fmax.reduce(real, axis=1)] = np.nan
        low, high = np.fmin.reduce(real), np.fmax.reduce(real)
        least, most = 2 * np.fmin.reduce(low, initial=0), 2 * np.fmax.reduce(high, initial=0)
        sentinels, limits = (
            tuple(each for each in usual if not least <= each <= most)
            for usual in (SENTINELS, TYPE_LIMITS)
        )

        # A band of 65535 is saturated, not empty.
        gaps = ~is_finite | _among(sample, sentinels + tuple(each for each in limits if each < 0))
        is_measured = ~np.isnan(real).all(axis=1)
        is_empty = empty_bands(gaps[is_measured] if is_measured.any() else gaps)
        reached = np.fmax.reduce(low, initial=-np.inf), np.fmin.reduce(high, initial=np.inf)
        has_zeros = bool(((real == 0).any(axis=0) | is_empty).all())
        return cls(sentinels, limits, is_empty, reached, has_zeros)

    @cached_property
    def bands(self) -> np.ndarray:
        """The indices of the bands that are not empty."""
        return np.flatnonzero(~self.is_empty)

    def mark(self, stored: np.ndarray, values: np.ndarray, kept: Kept) -> list[str]:
        """Put NaN in ``values`` wherever ``stored`` has a fill, and say which fills there were."""
        found: list[str] = []
        if not values.size:
            return found

        def blank(where: np.ndarray, description: str) -> None:
            if where.any():
                found.append(description)
                values[where] = np.nan

        # Two quick passes show that most tiles hold none of the usual fills.
        is_whole = stored.dtype.kind != "f"
        is_signed = stored.dtype.kind not in "bu"
        low = float(stored.min() if is_whole else np.fmin.reduce(values, None)) if is_signed else 0
        high = float(stored.max() if is_whole else np.fmax.reduce(values, None))
        if max(-low, high) >= HUGE:
            blank(np.isfinite(values) & (np.abs(values) >= HUGE), f"values beyond ±{HUGE:g}")
        for value in self.sentinels:
            if low <= value <= high and (where := values == value).any():
                # Beside others as far out in its pixel, it is a measurement like them.
                where &= ~((values / value > 0.5) & ~where & ~self.is_empty).any(-1, keepdims=True)
                blank(where, f"{value:g}")
        for value in self.limits:
            if low <= value <= high and value not in (kept or ()):
                where = values == value
                is_fill = 2 * where.sum(axis=-1, keepdims=True) >= len(self.is_empty)
                if value < 0:
                    is_fill |= (where & ~self.is_empty).sum(axis=-1, keepdims=True) > MOST_SPIKES
                blank(where & (is_fill | self.is_empty), str(value))
        if kept is not None and len(self.bands) > FEW_BANDS:
            levels = self._flat_levels(values)
            is_fill = (levels == 0) | (levels < self.flat_range[0]) | (levels > self.flat_range[1])
            if is_fill.any():
                is_fill &= ~np.isin(levels, kept)
                blank(is_fill & (levels == 0), "the pixels that are 0 in every band")
                blank(is_fill & (levels != 0), "the pixels that have one value in every band")
        return found

    def flat_classes(self, labelled: np.ndarray, labels: np.ndarray) -> tuple[float, ...]:
        """The values of the flat spectra that are data, such as 0 for a black background.

        Labelled on purpose, they make up much of one class. A border that some strokes have run
        over is a part of several.
        """
        levels, kept = self._flat_levels(labelled), [0.0] * self.has_zeros
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        for level in np.unique(levels[np.abs(levels) < HUGE]).tolist():
            *_, second, first = 0, *np.sort(np.bincount(classes, levels == level) / sizes)
            is_class = first > (0.5 if level else 0.1) and second <= 0.1
            if level not in SENTINELS and (is_class or (first > 0.9 and second < first / 2)):
                kept.append(level)
        return tuple(kept)

    def _flat_levels(self, values: np.ndarray) -> np.ndarray:
        """The value of each flat spectrum, and NaN for the others."""
        first, middle, last = (values[..., self.bands[k]] for k in (0, len(self.bands) // 2, -1))
        is_flat = (first == middle) & (first == last)  # which rules out nearly every pixel
        if is_flat.any():
            is_flat[is_flat] = ((values[is_flat] == first[is_flat, None]) | self.is_empty).all(1)
        return np.where(is_flat, first, np.nan)


def _among(sample: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
    low, high = np.fmin.reduce(sample, None), np.fmax.reduce(sample, None)
    return np.isin(sample, np.array([v for v in values if low <= v <= high], sample.dtype))
