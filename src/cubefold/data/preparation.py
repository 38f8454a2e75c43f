"""What is done to each spectrum before any method sees it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cubefold.data.preprocessing import normalisations
from cubefold.data.preprocessing.pipeline import apply_steps, check_bands
from cubefold.data.preprocessing.steps import parse_steps, remove_gain
from cubefold.errors import CubefoldError

NORMALISATIONS = ("none", "unit", "snv")


@dataclass(frozen=True, eq=False)
class Preparation:
    """Calibration, then the choice of bands or resampling, then steps, then normalisation.

    Attributes
    ----------
    white, dark : arrays of shape (rows or 1, columns or 1, bands), optional
    bands : indices of the bands to keep, optional
    resampling : array of shape (bands, new bands), optional
        Applied to the bands that are kept.
    normalise : {"none", "unit", "snv"}
    steps : preprocessing steps in their order, each as text such as "smooth:11:2"
    axis : where the steps take the bands to lie: the wavelengths in training, or else indices
    emsc_reference : the training samples' mean, as it reaches that step
    gain : what the spectra are divided by before the steps, to be as bright as in training
    """

    white: np.ndarray | None = None
    dark: np.ndarray | None = None
    bands: np.ndarray | None = None
    resampling: np.ndarray | None = None
    normalise: str = "none"
    steps: tuple[str, ...] = ()
    axis: np.ndarray | None = None
    emsc_reference: np.ndarray | None = None
    gain: float = 1.0

    def __post_init__(self) -> None:
        if self.normalise not in NORMALISATIONS:
            raise CubefoldError(
                f"There is no normalisation {self.normalise!r}. "
                f"Choose from {', '.join(NORMALISATIONS)}."
            )
        parse_steps(self.steps)

    def replace(self, **changes: Any) -> Preparation:
        return replace(self, **changes)

    @property
    def plain(self) -> Preparation:
        """Its calibration and bands alone, after which a spectrum still looks as measured."""
        return self.replace(steps=(), axis=None, emsc_reference=None, normalise="none")

    @property
    def all_steps(self) -> tuple[str, ...]:
        """The steps, and then any normalisation."""
        return self.steps if self.normalise == "none" else (*self.steps, self.normalise)

    @property
    def removes_gain(self) -> bool:
        return remove_gain(parse_steps(self.all_steps))

    @property
    def learns(self) -> bool:
        """Whether a step depends on the training samples."""
        return any(step.name == "emsc" for step in parse_steps(self.steps))

    def along(
        self, wavelengths: np.ndarray | None, good_bands: np.ndarray, name: str
    ) -> Preparation:
        """With the axis of a scene that has these good bands, at these wavelengths if known."""
        if not self.steps:
            return self.replace(axis=None, emsc_reference=None)
        if wavelengths is None or not np.isfinite(wavelengths).all() or not np.ptp(wavelengths):
            wavelengths = np.flatnonzero(good_bands)  # which still shows where bands are left out
        axis = self._to_new_bands(wavelengths.astype(np.float64))
        check_bands(parse_steps(self.steps), axis, name)
        return self.replace(axis=axis, emsc_reference=None)

    def fitted_to(self, spectra: np.ndarray) -> Preparation:
        """With what its steps learn from these spectra (n, bands), as :attr:`plain` gives them."""
        if not self.learns:
            return self
        steps = parse_steps(self.steps)
        before = steps[: [step.name for step in steps].index("emsc")]
        assert self.axis is not None
        spectra = apply_steps(before, spectra.astype(np.float64), self.axis)
        spectra = spectra[np.isfinite(spectra[:, 0])]
        return self.replace(emsc_reference=spectra.sum(axis=0) / max(1, len(spectra)))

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
        if self.gain != 1:
            values /= self.gain
        return self.preprocess(self._to_new_bands(values))

    def preprocess(self, values: np.ndarray) -> np.ndarray:
        """The rest of the way, for spectra as :attr:`plain` gives them. They may be overwritten."""
        if self.steps:
            assert self.axis is not None
            values = apply_steps(parse_steps(self.steps), values, self.axis, self.emsc_reference)
        if self.normalise == "none":
            return values
        with np.errstate(invalid="ignore"):
            return getattr(normalisations, self.normalise)(values)

    def _to_new_bands(self, values: np.ndarray) -> np.ndarray:
        if self.bands is not None:
            values = values[..., self.bands]
        return values if self.resampling is None else values @ self.resampling.astype(values.dtype)


def _at(frame: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return frame[rows if frame.shape[0] > 1 else 0, columns if frame.shape[1] > 1 else 0]
