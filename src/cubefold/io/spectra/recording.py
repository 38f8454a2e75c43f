"""What a spectrometer's file holds, and how spectra on different axes come onto one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubefold.arrays.blocks import require_memory
from cubefold.data.bands import covered
from cubefold.data.units import converted
from cubefold.errors import CubefoldError
from cubefold.io.wavelengths import in_nanometres, unit_of
from cubefold.messages import notice, one_notice_of_each_kind, warn


@dataclass(frozen=True, eq=False)
class Recording:
    """Spectra on one axis.

    Attributes
    ----------
    values : of shape (n, bands); or of a map, (rows, columns, bands), which may be lazy
    wavelengths, unit, raman : as in a Scene
    quantity : "absorbance", "transmittance" or "reflectance", if the file says
    """

    path: Path
    values: Any
    wavelengths: np.ndarray
    unit: str | None = None
    raman: bool = False
    quantity: str | None = None

    @classmethod
    def of(cls, path: Path, values: Any, axis: ArrayLike, x: str = "", y: str = "") -> "Recording":
        """``x`` and ``y`` are the file's own words for the axis and for the values."""
        wavelengths, unit = in_nanometres(axis, x), unit_of(x)
        if not (np.isfinite(wavelengths).all() and 0 < len(wavelengths) == values.shape[-1]):
            raise CubefoldError(f"{path}: the axis does not fit the spectra. Export it again.")
        kinds = {"absorb": "absorbance", "transmi": "transmittance", "reflect": "reflectance"}
        quantity = next((kinds[word] for word in kinds if word in y.lower()), None)
        is_shift = unit == "cm-1" and bool(re.search("(?i)raman", x + y))
        values = values[None] if len(values.shape) == 1 else values
        return cls(path, values, wavelengths, unit, is_shift, quantity)

    @property
    def is_map(self) -> bool:
        return len(self.values.shape) == 3

    def flat(self) -> "Recording":
        """With a spectrum in each row."""
        if not self.is_map:
            return self
        size = 8 * int(np.prod(self.values.shape))
        require_memory(size, f"Holding the spectra of {self.path}", "Open it as a cube.")
        return replace(self, values=self.values[:, :].reshape(-1, len(self.wavelengths)))


def join(parts: Sequence[Recording], source: Path) -> Recording:
    """All spectra on the commonest axis, within the range that they share."""
    parts = [part.flat() for part in parts]
    if len(measured := {part.quantity: part.path for part in parts if part.quantity}) > 1:
        both = " and ".join(f"{path} holds {quantity}" for quantity, path in measured.items())
        raise CubefoldError(f"{both}. Convert them to one quantity.")
    units = Counter(part.unit for part in parts if part.unit).most_common(1)
    unit, raman = units[0][0] if units else None, any(part.raman for part in parts)
    with one_notice_of_each_kind():
        axes = [converted(part, str(part.path), unit, raman) for part in parts]
    usual = np.frombuffer(Counter(axis.tobytes() for axis in axes).most_common(1)[0][0]).copy()
    if all(np.array_equal(axis, usual) for axis in axes):
        values = np.concatenate([part.values for part in parts])
    elif unit == "m/z" and not all(map(_is_curve, axes)):
        usual, values = _binned(parts, source)
    else:
        usual = _shared(usual, axes, parts, source)
        values = np.concatenate([_onto(usual, *pair) for pair in zip(axes, parts, strict=True)])
    return Recording(source, values, usual, unit, raman, next(iter(measured), None))


def _shared(
    usual: np.ndarray, axes: list[np.ndarray], parts: Sequence[Recording], source: Path
) -> np.ndarray:
    inside = [covered(axis, usual) & (usual >= axis.min()) & (usual <= axis.max()) for axis in axes]
    shared, odd = usual[np.all(inside, axis=0)], int(np.sum(inside, axis=1).argmin())
    narrowest = f"{parts[odd].path} runs from {axes[odd].min():g} to {axes[odd].max():g}"
    if len(shared) < 2:
        raise CubefoldError(
            f"The spectra of {source} share no range: {narrowest}, and most from "
            f"{usual.min():g} to {usual.max():g}. Remove it, or export all in one unit."
        )
    text = (
        f"{source}: the axes differ, so the spectra were interpolated to {len(shared):,} bands "
        f"from {shared.min():g} to {shared.max():g}."
    )
    if len(shared) < 0.9 * len(usual):
        warn(f"{text} That leaves out {len(usual) - len(shared):,}, as {narrowest}.")
    else:
        notice(text)
    return shared


def _onto(targets: np.ndarray, axis: np.ndarray, part: Recording) -> np.ndarray:
    order = np.argsort(axis)
    return np.array([np.interp(targets, axis[order], row[order]) for row in part.values])


def _is_curve(axis: np.ndarray) -> bool:
    """Whether its steps change smoothly, as those of a list of peaks do not."""
    steps = np.abs(np.diff(axis))
    return len(axis) > 50 and bool(np.mean(np.abs(np.diff(steps)) < steps[1:] / 10) > 0.9)


def _binned(parts: Sequence[Recording], source: Path) -> tuple[np.ndarray, np.ndarray]:
    """There is nothing between the peaks of a mass spectrum, so they are not interpolated."""
    masses = np.unique(np.concatenate([part.wavelengths.round() for part in parts]))
    warn(f"{source}: the lists of peaks differ, so they were summed at each whole m/z.")
    rows = [
        np.bincount(np.searchsorted(masses, part.wavelengths.round()), row, len(masses))
        for part in parts
        for row in part.values
    ]
    return masses, np.array(rows)
