"""A scene from one array and those beside it, be they netCDF, HDF5, MATLAB or xarray's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.io.axes import BANDS_AT, Axes, axes_from_roles
from cubefold.io.cf_grid import dimension_roles, read_grid
from cubefold.io.cf_values import decoding
from cubefold.io.stored_array import Arrays, StoredArray, by_nearness, nearest, numbers
from cubefold.io.views import sliced
from cubefold.io.wavelengths import WAVELENGTH_NAME, in_nanometres, unit_of
from cubefold.messages import notice

_NOT_CENTRES = re.compile(r"good|bad|valid|flag|mask|fwhm|width|bo?u?nds|err|unc")
_UNITS = ("units", "Units", "unit", "wavelength_units", "wavelength_unit")


def stated_axes(arrays: Arrays, name: str) -> Axes | None:
    return axes_from_roles(dimension_roles(arrays, name))


def describe_cube(
    source: object, arrays: Arrays, name: str, axes: Axes, turn: bool
) -> dict[str, Any]:
    """The arguments of a Scene. With ``turn``, one that lies on a map is turned north-up."""
    array = arrays[name]
    axes, place, window = orient(source, arrays, name, axes, turn)
    values = array.source(axes)
    count = array.shape[axes[2]]
    band = array.dimensions[axes[2]] if array.dimensions else ""
    return (
        decoding(source, sliced(values, *window) if window else values, array.attributes)
        | spectral_axis(arrays, count, name, band)
        | {"georeference": place, "good_bands": _good_bands(arrays, name, count)}
    )


def orient(
    source: object, arrays: Arrays, name: str, axes: Axes, turn: bool
) -> tuple[Axes, Georeference | None, tuple[slice, ...]]:
    """The order of the axes, the georeference, and the slices, if any, that turn the array."""
    grid = read_grid(source, arrays, name, *axes[:2])
    if not (turn and grid.place):
        return axes, grid.place, ()
    if is_transposed := grid.is_transposed:
        axes = (axes[1], axes[0], *axes[2:])
        grid = read_grid(source, arrays, name, *axes[:2])
    place, *window = grid.north_up(*(arrays[name].shape[axis] for axis in axes[:2]))
    is_flipped = any(each.step == -1 for each in window)
    if is_transposed or is_flipped:
        notice(
            f"{source}: {name} was turned so that north is up. Labels that have no georeference "
            "must be north-up too."
        )
    return axes, place, tuple(window) if is_flipped else ()


def spectral_axis(
    arrays: Arrays, count: int, beside: str = "", dimension: str = ""
) -> dict[str, Any]:
    """A Scene's ``wavelengths`` and their unit, from a nearby vector of ``count``; or nothing."""
    own = arrays[beside].attributes if beside else {}
    for key in ("wavelength", "wavelengths"):
        if (values := numbers(own.get(key))).size == count:
            return _axis(values, _unit(own, _UNITS[::-1]))
    for name in by_nearness(arrays, beside):
        array, short = arrays[name], re.split(r"[./]", name)[-1].lower()
        if not (array.is_real and np.prod(array.shape) == count and count in array.shape):
            continue
        match = None if _NOT_CENTRES.search(short) else WAVELENGTH_NAME.fullmatch(short)
        unit = _unit(array.attributes) or (match and match["unit"]) or _unit(own, _UNITS[3:])
        standard = str(array.attributes.get("standard_name"))
        is_coordinate = short == dimension.lower() and (unit_of(unit) or (array.load() % 1).any())
        if match or is_coordinate or re.search(r"wave(length|number)$", standard):
            values = array.load() * array.attributes.get("scale_factor", 1)
            found = _axis(values + array.attributes.get("add_offset", 0), unit or short)
            return found | {"raman": "raman" in f"{short} {unit}".lower()}
    return {}


def with_cubes(arrays: dict[str, StoredArray]) -> dict[str, StoredArray]:
    """Drop named dimensions of length 1, such as one date, and join variables that are bands."""
    for name, array in arrays.items():
        if (
            len(array.shape) > 3
            and sum(size > 1 for size in array.shape) == 3
            and any(array.dimensions)
        ):
            kept = [axis for axis, size in enumerate(array.shape) if size > 1]
            part = partial(_squeezed, array.part, kept, len(array.shape))
            shape, names = (
                tuple(each[axis] for axis in kept) for each in (array.shape, array.dimensions)
            )
            arrays[name] = _derived(array, part, shape=shape, dimensions=names)
    if any(len(array.shape) == 3 for array in arrays.values()):
        return arrays
    # GDAL writes Band1, Band2, …; SNAP and ACOLITE write B2, B3, … or rhos_443, rhos_492, …
    series = defaultdict(list)
    for name, array in arrays.items():
        match = re.fullmatch(r"(.*?)(\d+)(A?)", name)
        is_band = "wavelength" in array.attributes or re.fullmatch(
            r"(.*/)?B(and)?_?\d+A?", name, re.I
        )
        if match and is_band and array.is_real and len(array.shape) == 2 and any(array.dimensions):
            series[match[1], array.dimensions].append((int(match[2]), match[3], name))
    for (prefix, _), members in series.items():
        if len(members) > 1:
            arrays[f"{prefix}*"] = _stack([arrays[name] for *_, name in sorted(members)])
    return arrays


def _stack(bands: Sequence[StoredArray]) -> StoredArray:
    """Each band has its own packing, so they are decoded as they are read."""
    first = bands[0]
    layers = [
        _derived(band, partial(_as_layer, band.part), shape=(1, *band.shape)) for band in bands
    ]
    decoded = [
        decoding(band.path, layer.source(BANDS_AT[0]), band.attributes)
        for band, layer in zip(bands, layers, strict=True)
    ]
    attributes = {
        key: first.attributes[key]
        for key in ("grid_mapping", *_UNITS[3:])
        if key in first.attributes
    }
    attributes["wavelength"] = np.concatenate(
        [numbers(band.attributes.get("wavelength")) for band in bands]
    )
    dtype = np.result_type(np.float32, *(band.dtype for band in bands))
    return _derived(
        first,
        partial(_read_stack, decoded, dtype),
        shape=(len(bands), *first.shape),
        dtype=dtype,
        dimensions=("band", *first.dimensions),
        attributes=attributes,
        chunks=(1, *(first.chunks or (1, 1))),
    )


def _derived(array: StoredArray, part: Any, **changes: Any) -> StoredArray:
    chunks = array.chunks and (1, 1, 1, *array.chunks)[-3:]
    whole = partial(part, (slice(None),) * 3)
    return replace(array, **{"read": whole, "lazy": None, "part": part, "chunks": chunks} | changes)


def _squeezed(part: Any, kept: list[int], count: int, index: tuple[slice, ...]) -> np.ndarray:
    return part(tuple(index[kept.index(axis)] if axis in kept else 0 for axis in range(count)))


def _as_layer(part: Any, index: tuple[slice, ...]) -> np.ndarray:
    return part(index[1:])[None]


def _read_stack(
    bands: list[dict[str, Any]], dtype: np.dtype, index: tuple[slice, ...]
) -> np.ndarray:
    layers = []
    for band in bands[index[0]]:
        stored = band["source"][index[1:]][:, :, 0]
        values = stored.astype(dtype) * (band["gain"] or 1) + (band["offset"] or 0)
        layers.append(np.where(stored == band["nodata"], np.nan, values))
    return np.stack(layers)


def _axis(values: np.ndarray, unit: str) -> dict[str, Any]:
    return {"wavelengths": in_nanometres(values, unit), "unit": unit_of(unit)}


def _unit(attributes: Any, keys: Sequence[str] = _UNITS) -> str:
    return next((str(attributes[key]) for key in keys if key in attributes), "")


def _good_bands(arrays: Arrays, name: str, count: int) -> np.ndarray | None:
    flags = nearest(arrays, name, r"good_?(wavelength|band)s|bbl", (count,))
    values = numbers(arrays[name].attributes.get("bbl")) if flags is None else flags.load()
    return values == 1 if values.size == count and np.isin(values, (0, 1)).all() else None
