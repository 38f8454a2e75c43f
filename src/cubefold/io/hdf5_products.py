"""Sensor products in HDF5 or netCDF that the CF conventions do not describe in full."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io.axes import BANDS_BETWEEN, BANDS_LAST
from cubefold.io.cf_grid import from_gdal_order, swath_place
from cubefold.io.cf_values import decoding
from cubefold.io.envi_header import Header
from cubefold.io.envi_map import read_georeference
from cubefold.io.named_cubes import describe_cube, spectral_axis
from cubefold.io.sources import Unpacked
from cubefold.io.stored_array import Arrays, nearest, numbers, plain
from cubefold.io.views import as_floats, joined, masked
from cubefold.messages import notice, warn

Described = dict[str, Any]


def describe_product(path: Path, arrays: Arrays, cubes: list[str], asked: bool) -> Described | None:
    """The arguments of a Scene, if some of these cubes are a known product's.

    ``asked`` says that the user named the cube.
    """
    for pattern, most, describe in _PRODUCTS:
        names = [name for name in cubes if re.fullmatch(pattern, name)]
        if 0 < len(names) <= most and (found := describe(path, arrays, names, asked)):
            return found
    return None


def _emit(path: Path, arrays: Arrays, names: list[str], asked: bool) -> Described | None:
    """A swath, with a table that gives the swath's pixel for each one of a map grid."""
    stated = arrays[names[0]].inherited
    transform = numbers(stated.get("geotransform"))
    if not {"location/glt_x", "location/glt_y"} <= arrays.keys() or transform.size != 6:
        return None
    if asked:
        notice(f"{path}: {names[0]} was left in the sensor's geometry, since it was named.")
        return None
    swath = decoding(path, arrays[names[0]].source(), arrays[names[0]].attributes)
    source, table = swath["source"], [arrays[f"location/glt_{axis}"] for axis in "yx"]
    shape = (*table[0].shape, source.shape[2])
    fill = partial(_fill_from_table, source, [each.part for each in table])
    notice(f"{path}: read as EMIT, and put on its map grid by the file's lookup table.")
    flags = nearest(arrays, names[0], "good_wavelengths", shape[2:])
    crs = str(stated.get("spatial_ref") or "EPSG:4326")
    return (
        swath
        | spectral_axis(arrays, shape[2], names[0])
        | {
            "source": Unpacked(path, shape, as_floats(source.dtype), 1, fill),
            "good_bands": None if flags is None else flags.load() == 1,
            "georeference": Georeference(from_gdal_order(transform), crs),
        }
    )


def _fill_from_table(swath: Source, table: list[Any], out: np.ndarray, strip: slice) -> None:
    rows, columns = (read((strip, slice(None))).astype(np.intp) - 1 for read in table)
    inside = (rows >= 0) & (rows < swath.shape[0]) & (columns >= 0) & (columns < swath.shape[1])
    out[~inside] = np.nan
    if inside.any():
        # Both kinds of source give a view, so only the pixels that are picked get copied.
        top, bottom = rows[inside].min(), rows[inside].max() + 1
        out[inside] = swath[top:bottom, :][rows[inside] - top, columns[inside]]


def _neon(path: Path, arrays: Arrays, names: list[str], asked: bool) -> Described:
    found = describe_cube(path, arrays, name := names[0], BANDS_LAST, turn=False)
    windows = [numbers(arrays[name].inherited.get(f"Band_Window_{n}_Nanometers")) for n in "12"]
    if "wavelengths" in found and all(window.size == 2 for window in windows):
        centres = found["wavelengths"]
        absorbed = [(centres >= low) & (centres <= high) for low, high in windows]
        found["good_bands"] = ~np.any(absorbed, axis=0)
    map_info, code = (
        "" if array is None else str(plain(array.load()))
        for array in (nearest(arrays, name, key, real=False) for key in ("Map_Info", "EPSG Code"))
    )
    if numbers(map_info.rpartition(",")[2]).any():
        warn(f"{path}: its Map_Info ends in a number other than 0, so it has no georeference.")
    elif map_info:
        system = (
            f"coordinate system string = EPSG:{int(numbers(code)[0])}" if numbers(code).size else ""
        )
        header = Header(f"map info = {{{map_info.strip('{}')}}}\n{system}", path)
        found["georeference"] = read_georeference(header, path)
    notice(
        f"{path}: read as NEON reflectance; bands in the windows that it calls bad are left out."
    )
    return found


def _prisma(path: Path, arrays: Arrays, names: list[str], asked: bool) -> Described | None:
    """Each detector is rows × bands × columns, from long waves to short; an unused band is at 0."""
    stated, columns = arrays[names[0]].inherited, []
    sources = [arrays[name].source(BANDS_BETWEEN) for name in names]
    for name, source in zip(names, sources, strict=True):
        detector = name[-len("VNIR_Cube") :][:4].title()
        centres = numbers(stated.get(f"List_Cw_{detector}"))
        if centres.size != source.shape[2] or source.shape[:2] != sources[0].shape[:2]:
            raise CubefoldError(
                f"{path} lacks the wavelengths of {name}, or its cubes differ in size. "
                "Use the PRISMA product as it was delivered."
            )
        flags = numbers(stated.get(f"List_Cw_{detector}_Flags"))
        good = flags != 0 if flags.size == centres.size else True
        scaling = _prisma_scaling(path, stated, detector)
        columns.append(np.broadcast_arrays(centres, good, *scaling))
    centres, good, gain, offset = np.concatenate(columns, axis=1)
    order = np.argsort(centres, kind="stable")[np.count_nonzero(centres <= 0) :]
    source = joined(sources, order)
    place = _prisma_grid(stated, source.shape) if "_L2D_" in names[0] else None
    notice(f"{path}: read as PRISMA, with its bands in the order of their wavelengths.")
    return {
        "source": masked(source, _is_blank),
        "wavelengths": centres[order],
        "unit": "nm",
        "good_bands": good[order],
        "gain": gain[order],
        "offset": offset[order],
        "georeference": place or swath_place(path, arrays, names[0], BANDS_BETWEEN[:2]),
    }


def _is_blank(stored: np.ndarray) -> np.ndarray:
    """A 0 in some bands is a dark value; in all, it is the margin."""
    return np.broadcast_to(~stored.any(axis=2, keepdims=True), stored.shape)


def _prisma_scaling(path: Path, stated: Any, detector: str) -> tuple[float, float]:
    if f"L2Scale{detector}Max" in stated:
        low, high = stated.get(f"L2Scale{detector}Min", 0), stated[f"L2Scale{detector}Max"]
        return (high - low) / 65535, low
    if stated.get(f"ScaleFactor_{detector}"):
        return 1 / stated[f"ScaleFactor_{detector}"], -stated.get(f"Offset_{detector}", 0)
    warn(f"{path} gives no scale for its {detector.upper()} bands; they were left as stored.")
    return 1, 0


def _prisma_grid(stated: Any, shape: tuple[int, ...]) -> Georeference | None:
    """The corners are the centres of the outermost pixels."""
    keys = [f"Product_{at}corner_{axis}" for at in ("UL", "LR") for axis in ("easting", "northing")]
    if not {*keys, "Epsg_Code"} <= stated.keys() or min(shape[:2]) < 2:
        return None
    west, north, east, south = (float(stated[key]) for key in keys)
    # They are float32, and so up to half a metre off.
    width, height = (
        round((east - west) / (shape[1] - 1), 2),
        round((south - north) / (shape[0] - 1), 2),
    )
    transform = (width, 0.0, west - width / 2, 0.0, height, north - height / 2)
    return Georeference(transform, f"EPSG:{int(stated['Epsg_Code'])}")


# The names of a product's cubes, how many it has at most, and what describes them.
_PRODUCTS = (
    (r"reflectance(_uncertainty)?|radiance", 1, _emit),
    (r"[^/]+/Reflectance/Reflectance_Data", 1, _neon),
    (r"HDFEOS/SWATHS/PRS_L\w+_HCO/Data Fields/(VNIR|SWIR)_Cube", 2, _prisma),
    (r"HDFEOS/SWATHS/PRS_L1_HRC/Data Fields/(VNIR|SWIR)_Cube", 1, _prisma),
)
