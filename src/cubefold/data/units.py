"""The unit of the spectral axis."""

from typing import Protocol

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.messages import notice

_TITLES = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)", "m/z": "m/z"}


class Spectral(Protocol):
    """Whatever has a spectral axis: a scene, a sample set, a model's input."""

    @property
    def wavelengths(self) -> np.ndarray | None: ...
    @property
    def unit(self) -> str | None: ...
    @property
    def raman(self) -> bool: ...


def checked_unit(unit: str | None, name: str) -> str | None:
    if unit is not None and unit not in _TITLES:
        raise CubefoldError(
            f"{name}: there is no unit {unit!r}. Give {', '.join(_TITLES)} or None."
        )
    return unit


def unit_name(axis: Spectral) -> str | None:
    return f"{axis.unit} (Raman shift)" if axis.raman else axis.unit


def axis_title(axis: Spectral) -> str:
    """What a plot calls it."""
    if axis.wavelengths is None:
        return "Band"
    return "Raman shift (cm⁻¹)" if axis.raman else _TITLES.get(axis.unit or "", "Wavelength")


def converted(axis: Spectral, name: str, unit: str | None, raman: bool = False) -> np.ndarray:
    """The wavelengths in another unit. Where either unit is unknown, they stay as they are."""
    values = axis.wavelengths
    if values is None:
        raise CubefoldError(f"{name} has no wavelengths. Add them, or use its bands by index.")
    if axis.unit is None or unit in (None, axis.unit):
        return values
    if {axis.unit, unit} != {"nm", "cm-1"} or axis.raman or raman or values.min() < 0:
        raise CubefoldError(
            f"The bands of {name} are in {unit_name(axis)}, which cannot be converted to "
            f"{unit}{' (Raman shift)' * raman}. Use one unit for both."
        )
    notice(f"{name}: converted {axis.unit} to {unit}, which would be wrong for a Raman shift.")
    return 1e7 / np.maximum(values, 1e-3)  # an FT spectrum may start at 0 cm-1
