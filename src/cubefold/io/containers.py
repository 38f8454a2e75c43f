"""Files of named arrays, and the one rule that picks among them."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.axes import (
    BANDS_AT,
    BANDS_LAST,
    Axes,
    UserAxes,
    axes_from_names,
    choose_axes,
    spell,
    unknown_axes,
)
from cubefold.io.formats import SUFFIXES, file_format, reading
from cubefold.io.legend import LEGEND_KEY, mask_nodata, parse_legend
from cubefold.io.matlab import list_matlab
from cubefold.io.npy import list_npy, list_npz
from cubefold.io.stored_array import StoredArray
from cubefold.io.wavelengths import WAVELENGTH_NAME, in_nanometres
from cubefold.messages import notice

CONTAINER_FORMATS = ("matlab", "npy", "npz", "hdf5")
CONTAINER_SUFFIXES = tuple(end for kind in CONTAINER_FORMATS for end in SUFFIXES[kind])

_MAP_NAME = re.compile(r"(^|[^a-z])(gt|gnd|y|roi|map)([^a-z]|$)|label|mask|truth|class|annot")

Arrays = Mapping[str, StoredArray]


def list_arrays(source: PathLike) -> dict[str, StoredArray]:
    """The arrays of a MATLAB, NumPy or HDF5 file, by name, without their values."""
    path, kind = Path(source), file_format(source)
    if kind == "hdf5":
        from cubefold.io.hdf5 import list_hdf5

        return list_hdf5(path)
    if kind not in CONTAINER_FORMATS:
        raise CubefoldError(f"{path} is not a MATLAB, NumPy or HDF5 file. Save it as one.")
    return {"matlab": list_matlab, "npy": list_npy, "npz": list_npz}[kind](path)


def choose(
    path: Path, arrays: Arrays, fitting: Iterable[str], variable: str | None, wanted: str
) -> str:
    """The variable that was asked for, else the only one that fits; else list the choices."""
    if variable is not None and file_format(path) != "npy":
        for name in arrays:
            if name.replace("/", ".") == variable.strip("/").replace("/", "."):
                return name
        raise CubefoldError(f"{path} has no variable {variable!r}. It holds {_listed(arrays)}.")
    fits = {name: arrays[name] for name in fitting}
    if not fits:
        raise CubefoldError(f"{path} has no array that can be {wanted}, only {_listed(arrays)}.")
    if len(fits) > 1:
        option = "--label-variable (--variable in `info`)" if "labels" in wanted else "--variable"
        raise CubefoldError(
            f"{path} has several arrays that can be {wanted}: {_listed(fits)}. "
            f"Pick one with {option}, or variable= in Python."
        )
    return next(iter(fits))


def cube_names(arrays: Arrays) -> list[str]:
    """The arrays that can be a cube. One of a single band counts only if no other does."""
    names = [name for name, array in arrays.items() if array.is_real and len(array.shape) == 3]
    return [name for name in names if arrays[name].shape[2] > 1] or names


def read_cube(path: Path, variable: str | None = None, user: UserAxes | None = None) -> Scene:
    arrays = list_arrays(path)
    wanted = "a cube of real numbers (rows × columns × bands)"
    name = choose(path, arrays, cube_names(arrays), variable, wanted)
    cube = arrays[name]
    if not cube.is_real or len(cube.shape) != 3:
        raise CubefoldError(f"{path}: {_listed({name: cube})} is not {wanted}. Pick another.")
    spectral = [find_wavelengths(arrays, size, beside=name) for size in cube.shape]
    fitting = [axis for axis in range(3) if spectral[axis] is not None]
    axes = _cube_axes(path, arrays, name, fitting, user)
    scaling: dict[str, Any] = {
        role: cube.attributes.get(role) for role in ("nodata", "gain", "offset")
    }
    with reading(path, "a cube"):
        return Scene(cube.source(axes), spectral[axes[2]], files=(path,), **scaling)


def read_reference(path: Path, role: str, user: UserAxes | None = None) -> Scene:
    """The array that is named for its role, else the only one: a frame, a line or a spectrum."""
    arrays = list_arrays(path)
    real = [name for name, array in arrays.items() if array.is_real and math.prod(array.shape) > 1]
    fitting = (
        [name for name in real if role in name.lower()]
        or cube_names(arrays)
        or [name for name in real if not WAVELENGTH_NAME.fullmatch(name.lower())]
    )
    if len(fitting) != 1:
        raise CubefoldError(
            f"{path} holds {_listed(arrays)}. Save the reference alone, or call it {role!r}."
        )
    array = arrays[fitting[0]]
    if len(array.shape) > 2:
        return read_cube(path, fitting[0], user)
    return Scene(np.array(array.load().squeeze(), ndmin=3), files=(path,))


def read_labels(
    path: Path, shape: tuple[int, ...] | None = None, variable: str | None = None
) -> Labels:
    """The map in a container; a scene's ``shape`` narrows the choice."""
    arrays = list_arrays(path)
    flat = {
        name: array.shape[:2]
        for name, array in arrays.items()
        if array.is_real and len(array.shape) > 1 and array.shape[2:] in ((), (1,))
    }
    fitting = (
        [name for name in flat if shape and flat[name] == shape[:2]]
        or [name for name in flat if shape and flat[name] == shape[1::-1]]
        or [name for name in flat if min(flat[name]) > 1]
        or list(flat)
    )
    if variable is None and len(fitting) > 1:
        fitting = [name for name in fitting if is_whole(arrays[name])]
    array = arrays[
        choose(path, arrays, fitting, variable, "labels (rows × columns, whole numbers)")
    ]
    values = array.load()
    with reading(path, "labels"):
        values = mask_nodata(values, array.attributes.get("nodata"))
        legend = parse_legend(arrays[LEGEND_KEY].load().item()) if LEGEND_KEY in arrays else ()
    return Labels(values, *legend, files=(path,))


def find_wavelengths(arrays: Arrays, count: int, beside: str = "") -> np.ndarray | None:
    """A vector of ``count`` values that is named like wavelengths, the nearest to an array."""
    own = arrays[beside].attributes if beside else {}
    if np.size(own.get("wavelengths", ())) == count:
        return in_nanometres(own["wavelengths"], str(own.get("units", "")))
    group = re.split(r"[./]", beside)[:-1]
    for name in sorted(arrays, key=lambda name: re.split(r"[./]", name)[:-1] != group):
        array, match = arrays[name], WAVELENGTH_NAME.fullmatch(re.split(r"[./]", name)[-1].lower())
        if match and array.is_real and np.prod(array.shape) == count and count in array.shape:
            unit = array.attributes.get("units") or match["unit"] or ""
            return in_nanometres(array.load(), str(unit))
    return None


def is_whole(array: StoredArray) -> bool:
    if array.dtype.kind != "f":
        return True
    values = np.nan_to_num(array.load())
    return bool((values == np.round(values)).all())


def _cube_axes(
    path: Path, arrays: Arrays, name: str, fitting: list[int], user: UserAxes | None
) -> Axes:
    """The bands come last, unless the user or the file says otherwise.

    ``fitting`` are the axes that have as many entries as a vector of wavelengths.
    """
    shape = arrays[name].shape
    named = axes_from_names(arrays[name].attributes.get("dimensions", ()))
    stated = named or (BANDS_AT[fitting[0]] if len(fitting) == 1 else None)
    if axes := choose_axes(path, user, stated):
        if axes == stated != BANDS_LAST:
            evidence = "the names of its dimensions" if named else "the wavelengths"
            notice(f"{path}: {name} was read as {spell(axes)}, which {evidence} show.")
        return axes
    described = f"{path} does not name the axes of {_listed({name: arrays[name]})}"
    if fitting and 2 not in fitting:
        cause = f"{described}, and its wavelengths fit two of them"
        raise unknown_axes(cause, shape, [BANDS_AT[axis] for axis in fitting])
    maps = {
        array.shape: other
        for other, array in arrays.items()
        if len(array.shape) == 2 and (array.dtype == bool or _MAP_NAME.search(other.lower()))
    }
    for axes in BANDS_AT[:2]:
        if shape[:2] not in maps and (other := maps.get((shape[axes[0]], shape[axes[1]]))):
            cause = f"{described}, and the shape of {other} suggests that the bands are not last"
            raise unknown_axes(cause, shape, [axes, BANDS_LAST])
    if fitting and len(set(shape)) > 1:
        notice(f"{path}: the wavelengths fit several axes of {name}; the last was taken as bands.")
    return BANDS_LAST


def _listed(arrays: Arrays, at_most: int = 15) -> str:
    items = [
        f"{name} ({'×'.join(map(str, array.shape)) or 'one'} {array.dtype.name})"
        for name, array in arrays.items()
    ]
    more = f" and {len(items) - at_most} more" if len(items) > at_most else ""
    return ", ".join(items[:at_most]) + more or "nothing readable"
