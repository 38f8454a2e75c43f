"""Files of named arrays, and the one rule that picks among them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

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
    choose_axes,
    ignore_axes,
    spell,
    unknown_axes,
)
from cubefold.io.cf_values import decoding
from cubefold.io.formats import SUFFIXES, file_format, reading
from cubefold.io.legend import LEGEND_KEY, mask_nodata, parse_legend
from cubefold.io.matlab import list_matlab
from cubefold.io.named_cubes import describe_cube, orient, spectral_axis, stated_axes, with_cubes
from cubefold.io.npy import list_npy, list_npz
from cubefold.io.stored_array import Arrays, StoredArray
from cubefold.io.wavelengths import WAVELENGTH_NAME
from cubefold.messages import notice

CONTAINER_FORMATS = ("matlab", "npy", "npz", "hdf5", "netcdf")
CONTAINER_SUFFIXES = tuple(end for kind in CONTAINER_FORMATS for end in SUFFIXES[kind])

_MAP_NAME = re.compile(r"(^|[^a-z])(gt|gnd|y|roi|map)([^a-z]|$)|label|mask|truth|class|annot")


def list_arrays(source: PathLike) -> dict[str, StoredArray]:
    """The arrays of a MATLAB, NumPy or HDF5 file, by name, without their values."""
    path, kind = Path(source), file_format(source)
    if kind == "hdf5":
        from cubefold.io.hdf5 import list_hdf5

        return with_cubes(list_hdf5(path))
    if kind == "netcdf":
        from cubefold.io.netcdf3 import list_netcdf3

        return with_cubes(list_netcdf3(path))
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
    helpers = {
        word
        for array in arrays.values()
        for key in ("ancillary_variables", "bounds")
        for word in str(array.attributes.get(key, "")).split()
    }
    names = [name for name in names if name.rpartition("/")[2] not in helpers]
    return [name for name in names if arrays[name].shape[2] > 1] or names


def read_cube(path: Path, variable: str | None = None, user: UserAxes | None = None) -> Scene:
    arrays = list_arrays(path)
    wanted = "a cube of real numbers (rows × columns × bands)"
    cubes = cube_names(arrays)
    cubes = [choose(path, arrays, cubes, variable, wanted)] if variable else cubes
    if file_format(path) == "hdf5" and all(len(arrays[name].shape) == 3 for name in cubes):
        from cubefold.io.hdf5_products import describe_product

        with reading(path, "a cube"):
            if found := describe_product(path, arrays, cubes, asked=bool(variable)):
                ignore_axes(path, user)
                return Scene(**found, files=(path,))
    name = choose(path, arrays, cubes, variable, wanted)
    cube = arrays[name]
    if not cube.is_real or len(cube.shape) != 3:
        raise CubefoldError(f"{path}: {_listed({name: cube})} is not {wanted}. Pick another.")
    fitting = [axis for axis in range(3) if spectral_axis(arrays, cube.shape[axis], name)]
    axes = _cube_axes(path, arrays, name, fitting, user)
    with reading(path, "a cube"):
        return Scene(**describe_cube(path, arrays, name, axes, turn=True), files=(path,))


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
    planes = {name: axes for name in arrays if (axes := _plane(arrays, name))}
    flat = {
        name: tuple(arrays[name].shape[axis] for axis in axes[:2]) for name, axes in planes.items()
    }
    fitting = (
        [name for name in flat if shape and flat[name] == shape[:2]]
        or [name for name in flat if shape and flat[name] == shape[1::-1]]
        or [name for name in flat if min(flat[name]) > 1]
        or list(flat)
    )
    if variable is None and len(fitting) > 1:
        fitting = [name for name in fitting if is_whole(arrays[name])]
    name = choose(path, arrays, fitting, variable, "labels (rows × columns, whole numbers)")
    values, place = arrays[name].load(), None
    with reading(path, "labels"):
        if name in planes:
            axes, place, window = orient(path, arrays, name, planes[name], turn=True)
            values = np.atleast_3d(values.transpose(axes))[window]
            found = decoding(path, values, arrays[name].attributes)
            values = mask_nodata(found["source"][:, :][:, :, 0], found["nodata"])
        legend = parse_legend(arrays[LEGEND_KEY].load().item()) if LEGEND_KEY in arrays else ()
    return Labels(values, *legend, georeference=place, files=(path,))


def _plane(arrays: Arrays, name: str) -> Axes | None:
    """The order of the axes of an array that has one band."""
    shape = arrays[name].shape
    if not arrays[name].is_real or len(shape) not in (2, 3):
        return None
    axes = (0, 1) if len(shape) == 2 else stated_axes(arrays, name) or BANDS_LAST
    return axes if all(shape[axis] == 1 for axis in axes[2:]) else None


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
    named = stated_axes(arrays, name)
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
