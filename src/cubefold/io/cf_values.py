"""How attributes pack and mask an array's values, by the CF conventions and their cousins."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cubefold.data.sources import Source
from cubefold.io.stored_array import numbers
from cubefold.io.views import View, masked
from cubefold.messages import warn

_FILLS = ("_fillvalue", "missing_value", "data_ignore_value", "nodata")


def decoding(name: object, source: Source, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """A Scene's ``source``, ``nodata``, ``gain`` and ``offset``."""
    loose = {key.lower().replace(" ", "_"): value for key, value in attributes.items()}
    gain, offset = _packing(name, attributes, loose)
    stored = source.dtype
    if stored.kind == "i" and str(loose.get("_unsigned")).lower() == "true":
        source = View(source.shape, np.dtype(f"u{stored.itemsize}"), partial(_unsigned, source))

    def as_stored(values: np.ndarray) -> np.ndarray:
        if stored.kind == "f":  # an attribute may have more digits than the values
            with np.errstate(over="ignore"):
                return values.astype(stored).astype(np.float64)
        wraps = source.dtype.kind != stored.kind
        return np.where(wraps & (values < 0), values + 2.0 ** (8 * stored.itemsize), values)

    fills = np.unique(as_stored(np.concatenate([numbers(loose.get(key)) for key in _FILLS])))
    fills = fills[~np.isnan(fills)] if len(fills) > 1 else fills
    bounds, are_floats = valid_range(loose)
    if are_floats and stored.kind != "f" and np.size(gain) == np.size(offset) == 1:
        # A range of another type than the packed values is in the unpacked ones' units.
        bounds = np.sort((bounds - (offset or 0)) / (gain or 1)).round(2)
    low, high = as_stored(bounds)
    limits = np.iinfo(source.dtype) if stored.kind in "iu" else np.finfo(np.float64)
    found = {"source": source, "nodata": None, "gain": gain, "offset": offset}
    if len(fills) > 1 or low > limits.min or high < limits.max:
        return found | {"source": masked(source, partial(_is_missing, fills, low, high))}
    return found | {"nodata": fills.item() if fills.size else None}


def valid_range(attributes: Mapping[str, Any]) -> tuple[np.ndarray, bool]:
    """The least and the greatest valid value, and whether they are given as floats."""
    stated = [attributes.get(f"valid_{key}") for key in ("range", "min", "max")]
    both, low, high = map(numbers, stated)
    bounds = both if both.size == 2 else np.array([[*low, -np.inf][0], [*high, np.inf][0]])
    return bounds, any(np.asarray(each).dtype.kind == "f" for each in stated)


def _packing(name: object, attributes: Mapping[str, Any], loose: dict[str, Any]) -> tuple[Any, Any]:
    def first(*values: Any) -> Any:
        found = next((each for each in map(numbers, values) if each.size), None)
        return found if found is None or found.size > 1 else found.item()

    # rioxarray has the plurals for bands that differ.
    gain = first(attributes.get("scales"), attributes.get("scale_factor"))
    offset = first(attributes.get("offsets"), attributes.get("add_offset"))
    divisor = first(loose.get("reflectance_scale_factor"))
    if gain is None and "scale_factor" in loose:
        if "data_ignore_value" in loose:  # NEON's, which is ENVI's reflectance scale factor
            divisor = first(loose["scale_factor"])
        else:
            warn(f"{name} has a scale factor that no convention explains; it was not applied.")
    if np.size(divisor) == 1 and divisor:
        return (1 if gain is None else gain) / divisor, None if offset is None else offset / divisor
    return gain, offset


def _unsigned(source: Source, rows: slice, columns: slice) -> np.ndarray:
    return np.asarray(source[rows, columns]).astype(f"u{source.dtype.itemsize}")


def _is_missing(fills: np.ndarray, low: float, high: float, stored: np.ndarray) -> np.ndarray:
    missing = (stored < low) | (stored > high)
    for fill in fills:
        missing |= stored == fill
    return missing
