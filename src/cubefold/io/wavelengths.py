"""Wavelengths, as files state them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

WAVELENGTH_NAME = re.compile(
    r"(.*wave_?(length|number)s?|wls?|wvl|wn|waves?|lambdas?|band_?cent(er|re)s?)(_(?P<unit>.+))?"
)

# A Greek mu survives few encodings, so any letter outside ASCII stands for it.
_NANOMETRES_IN = {
    r"um|[^\0-\x7f]+m|microns?|micromet(er|re)s?": 1e3,
    r"mm|millimet(er|re)s?": 1e6,
    r"cm|centimet(er|re)s?": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"å|angstroms?": 0.1,
}
_IN_NAME = re.compile(r"(\d+(?:\.\d+)?) ?(nm|[uµμ]m|(?:nano|micro)met(?:er|re)s?)\b", re.IGNORECASE)
_WHOLE_NAME = re.compile(r"X?(\d+(?:\.\d+)?)()(?: \([\d.]+\))?")


def in_nanometres(values: ArrayLike, unit: str) -> np.ndarray:
    """Convert a length. Wavenumbers, and values of an unknown unit, stay as given."""
    values = np.asarray(values, np.float64).ravel()
    for pattern, factor in _NANOMETRES_IN.items():
        if re.fullmatch(pattern, unit.strip().lower()):
            with np.errstate(over="ignore"):
                return np.round(values * factor, 9)
    return values


def unit_of(stated: str) -> str | None:
    """The unit that values in a stated one have after :func:`in_nanometres`."""
    stated = stated.strip().lower()
    if any(re.fullmatch(pattern, stated) for pattern in (*_NANOMETRES_IN, r"nm|nanomet(er|re)s?")):
        return "nm"
    if re.search(r"cm ?(\^|\*\*)?[{(]?[-−⁻][1¹]|(1 ?|^)/ ?cm|wave[ _]?numbers?|raman", stated):
        return "cm-1"
    return "m/z" if re.fullmatch(r"m ?[/_]? ?z", stated) else None


def unit_in_names(names: Sequence[str | None]) -> str | None:
    """That of :func:`from_band_names`."""
    return "nm" if names and all(_IN_NAME.search(name or "") for name in names) else None


def from_band_names(names: Sequence[str | None], count: int) -> np.ndarray | None:
    """The wavelengths in names such as ``560.8`` or ``Band 3 (0.56 um)``, if all have one."""
    matches = [_IN_NAME.search(name or "") or _WHOLE_NAME.fullmatch(name or "") for name in names]
    found = [match for match in matches if match]
    if not len(found) == len(names) == count:
        return None
    values = np.concatenate([in_nanometres(float(match[1]), match[2]) for match in found])
    only_counts = values[0] <= 1 and (values == values.round()).all()
    return None if only_counts else values
