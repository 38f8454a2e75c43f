"""What is done to each spectrum before any method sees it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cubefold.errors import CubefoldError

NORMALISATIONS = ("none", "unit", "snv")


@dataclass(frozen=True, eq=False)
class Preparation:
    """Calibration, then the choice of bands or resampling, then normalisation.

    Attributes
    ----------
    white, dark : arrays of shape (rows or 1, columns or 1, bands), optional
    bands : indices of the bands to keep, optional
    resampling : array of shape (bands, new bands), optional
        Applied to the bands that are kept.
    normalise : {"none", "unit", "snv"}
    """

    white: np.ndarray | None = None
    dark: np.ndarray | None = None
    bands: np.ndarray | None = None
    resampling: np.ndarray | None = None
    normalise: str = "none"

    def __post_init__(self) -> None:
        if self.normalise not in NORMALISATIONS:
            raise CubefoldError(
                f"There is no normalisation {self.normalise!r}. "
                f"Choose from {', '.join(NORMALISATIONS)}."
            )

    def replace(self, **changes: Any) -> Preparation:
        return replace(self, **changes)

    @property
    def references(self) -> tuple[str, ...]:
        """Which of "white" and "dark" there are."""
        return tuple(role for role in ("white", "dark") if getattr(self, role) is not None)

    def check_references(self, scene_name: str) -> None:
        if self.white is None or self.dark is None:
            return
        middle_lines = (frame[len(frame) // 2] for frame in (self.white, self.dark))
        if np.less_equal(*middle_lines).mean() > 0.5:
            raise CubefoldError(
                f"The white reference of {scene_name} is mostly no brighter than the dark one. "
                "Check that they are not swapped, or the same file."
            )

    def unlit(self) -> np.ndarray:
        """Where white is no brighter than dark, along the middle line: (columns, bands)."""
        white, dark = (0 if f is None else f[len(f) // 2] for f in (self.white, self.dark))
        return ~np.greater(white, dark)

    def count_bands(self, raw_count: int) -> int:
        if self.resampling is not None:
            return self.resampling.shape[1]
        return raw_count if self.bands is None else len(self.bands)

    def wavelengths_from(self, raw: np.ndarray | None) -> np.ndarray | None:
        return None if raw is None else self._to_new_bands(raw)

    def __call__(self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Prepare the spectra at the given positions. ``values`` may be overwritten."""
        # References laid out as the values are make the arithmetic run along memory.
        order: Literal["C", "F"] = "C" if values.strides[-1] == values.itemsize else "F"
        kind = values.dtype, order
        dark = 0 if self.dark is None else _at(self.dark, rows, columns).astype(*kind)
        if self.dark is not None:
            values -= dark
        if self.white is not None:
            span = _at(self.white, rows, columns).astype(*kind) - dark
            # Where white is no brighter than dark, the sensor measured nothing.
            values /= np.where(span > 0, span, np.nan)
        values = self._to_new_bands(values)
        if self.normalise == "none":
            return values
        with np.errstate(invalid="ignore"):
            if self.normalise == "snv":
                values -= values[..., :1].copy()  # so that a flat spectrum becomes exactly zero
                values -= values.mean(axis=-1, keepdims=True)
            size = np.sqrt(np.einsum("...b,...b->...", values, values, dtype=np.float64))
            if self.normalise == "snv":
                size /= np.sqrt(values.shape[-1])
            values /= np.where(size > 0, size, 1).astype(values.dtype)[..., None]
        return values

    def _to_new_bands(self, values: np.ndarray) -> np.ndarray:
        if self.bands is not None:
            values = values[..., self.bands]
        return values if self.resampling is None else values @ self.resampling.astype(values.dtype)


def _at(frame: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return frame[rows if frame.shape[0] > 1 else 0, columns if frame.shape[1] > 1 else 0]
