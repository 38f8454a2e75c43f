"""Choose bands, or interpolate between them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cubefold.data.units import Spectral, converted
from cubefold.errors import CubefoldError

Bands = str | slice | Sequence[int] | np.ndarray

GAP = 3.5
"""A step this many times as wide as those around it is a gap: three bands or more are missing."""

_RANGE = re.compile(r"(\d+(?:\.\d*)?)(?:\s*[-–]\s*(\d+(?:\.\d*)?))?")
_UNIT = re.compile(r"(?P<nm>nm)|(?P<um>[uµμ]m)|(?P<cm>cm\^?[-−⁻][1¹]|/cm)|(?P<mz>m/z)")
_UNITS = {"nm": ("nm", 1), "um": ("nm", 1000), "cm": ("cm-1", 1), "mz": ("m/z", 1)}


def choose_bands(choice: Bands, count: int, axis: Spectral, name: str) -> np.ndarray:
    """The indices, in rising order, of the bands that a user's choice stands for."""
    index = np.arange(count)
    if isinstance(choice, str):
        chosen = _parse_bands(choice, count, axis, name)
    else:
        try:
            chosen = np.unique(index[choice if isinstance(choice, slice) else np.asarray(choice)])
        except IndexError:
            raise CubefoldError(
                f"The bands of {name} are whole numbers from 0 to {index[-1]}. "
                'Choose among those, or give wavelengths as text, such as "450-900nm".'
            ) from None
    if not chosen.size:
        raise CubefoldError(f"The choice of bands leaves none of {name}. Widen it.")
    return chosen


def _parse_bands(text: str, count: int, axis: Spectral, name: str) -> np.ndarray:
    units = {_UNITS[match.lastgroup or ""] for match in _UNIT.finditer(text.lower())}
    unit, factor = min(units, default=("", 1))
    places = np.round(converted(axis, name, unit) / factor, 9) if unit else np.arange(count)
    keep = np.zeros(len(places), bool)
    for part in re.split("[,;]", text.lower()):
        match = _RANGE.fullmatch(_UNIT.sub(" ", part).strip())
        if not match or len(units) > 1 or ("." in part and not unit):
            raise CubefoldError(
                f"Cannot read the bands {text!r}. Write indices from 0 as '0-102,108-148', "
                "or ranges in one unit as '450-900nm' or '900-1500cm-1'."
            )
        low, high = sorted((float(match[1]), float(match[2] or match[1])))
        if unit and low == high and places.min() <= low <= places.max():
            low = high = places[np.abs(places - low).argmin()]
        inside = (places >= low) & (places <= high)
        if not inside.any() or (not unit and high > places[-1]):
            raise CubefoldError(
                f"{name} has no bands {part.strip()}: they run from {places.min():g} to "
                f"{places.max():g}. "
                + (
                    "Choose among those."
                    if unit
                    else f"End wavelengths with '{axis.unit or 'nm'}'."
                )
            )
        keep |= inside
    return np.flatnonzero(keep)


def covered(known: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Whether each target lies among the known bands, and not beyond them or in a gap."""
    known = np.unique(known)
    if len(known) == 1:
        return targets == known[0]
    steps = np.diff(known)
    # Steps may grow along the axis, as those of wavenumbers do in nm.
    usual = np.median(sliding_window_view(np.pad(steps, 5, "symmetric"), 11), axis=1)
    left = np.clip(np.searchsorted(known, targets) - 1, 0, len(steps) - 1)
    between = (targets >= known[0]) & (targets <= known[-1]) & (steps <= GAP * usual)[left]
    # A band measures an interval, so it reaches half a step further.
    distance = np.minimum(np.abs(targets - known[left]), np.abs(targets - known[left + 1]))
    return between | (distance <= usual[left] / 2)


def interpolation(known: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear interpolation to new wavelengths: the bands that it uses, and their weights."""
    order = np.argsort(known)
    place = np.interp(targets, known[order], np.arange(len(known)))
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    used, rows = np.unique(order[np.stack([below, above])], return_inverse=True)
    weights = np.zeros((len(used), len(targets)))
    np.add.at(weights, (rows, np.arange(len(targets))), [1 - (place - below), place - below])
    return used, weights


def resampling(
    known: np.ndarray, has_data: np.ndarray, targets: np.ndarray, unit: str, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """As :func:`interpolation`, from a scene's bands with data to all of a model's.

    A straight line across a gap is nothing that the model has seen, so that is refused.
    """
    usable = np.flatnonzero(has_data)
    inside = covered(known[usable], targets)
    if not inside.all():
        shared = f"Fit on the shared bands: --bands {_ranges(targets, inside)}{unit}"
        raise CubefoldError(
            f"{name} has no data at {_ranges(targets, ~inside)}{unit}: its bands run from "
            f"{known.min():g} to {known.max():g}, and {targets.min():g} to {targets.max():g} are "
            f"needed. {shared if inside.any() else 'Check the units of both.'}"
        )
    used, weights = interpolation(known[usable], targets)
    return usable[used], weights


def _ranges(wavelengths: np.ndarray, chosen: np.ndarray) -> str:
    """Some of the bands, as ``--bands`` takes them before a unit."""
    order = np.argsort(wavelengths)
    runs = np.split(order, np.flatnonzero(np.diff(chosen[order])) + 1)
    ends = (wavelengths[run[[0, -1]]] * 1000 for run in runs if chosen[run[0]])
    return ",".join(f"{np.floor(a) / 1000:.10g}-{np.ceil(b) / 1000:.10g}" for a, b in ends)
