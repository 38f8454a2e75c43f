"""Where a named array lies, from its coordinates and its CF grid mapping."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.io.axes import role_of
from cubefold.io.gdal import as_crs, from_control_points
from cubefold.io.stored_array import Arrays, StoredArray, nearest, numbers
from cubefold.messages import notice, warn

_DEGREES = r"(lat(itude)?|lon(gitude)?)|degrees?_?(north|east|n|e)"
_POINTS_ALONG = 12


class Grid(NamedTuple):
    """The georeference of the array as it is stored, and whether its rows are the map's x."""

    place: Georeference | None = None
    is_transposed: bool = False

    def north_up(self, rows: int, columns: int) -> tuple[Georeference | None, slice, slice]:
        """The georeference after these slices, which turn an array with y down its rows."""
        if not self.place or self.place.control_points:
            return self.place, slice(None), slice(None)
        a, b, c, d, e, f = self.place.transform
        down, across = (-1 if wrong and not (b or d) else 1 for wrong in (e > 0, a < 0))
        c, f = c + a * columns * (across < 0), f + e * rows * (down < 0)
        place = replace(self.place, transform=(a * across, b, c, d, e * down, f))
        return place, slice(None, None, down), slice(None, None, across)


def dimension_roles(arrays: Arrays, name: str) -> list[int | None]:
    """For each dimension: 0 for y, 1 for x, 2 for the bands, or None."""
    roles = []
    for dimension, size in zip(arrays[name].dimensions, arrays[name].shape, strict=False):
        stated = getattr(_coordinate(arrays, name, dimension, size), "attributes", {})
        words = " ".join(str(stated.get(key)) for key in ("axis", "standard_name", "units"))
        clues = (
            r"^Y |_y_coord|latitude|degrees?_?N",
            r"^X |_x_coord|longitude|degrees?_?E",
            "wave",
        )
        shown = [role for role, clue in enumerate(clues) if re.search(clue, words, re.IGNORECASE)]
        roles.append(shown[0] if shown else role_of(dimension))
    return roles


def read_grid(source: object, arrays: Arrays, name: str, rows: int, columns: int) -> Grid:
    """``rows`` and ``columns`` are the stored axes that hold them."""
    array = arrays[name]
    if not array.dimensions:
        return Grid()
    roles = dimension_roles(arrays, name)
    is_transposed = (roles[rows], roles[columns]) == (1, 0)
    axes = (rows, columns) if is_transposed else (columns, rows)
    x, y = (_coordinate(arrays, name, array.dimensions[axis], array.shape[axis]) for axis in axes)
    mapping = _grid_mapping(arrays, name)
    crs, stated = _crs(source, mapping), numbers(mapping.get("GeoTransform"))
    if "gcps" in mapping:
        notice(f"{source} was taken to be uncropped, since control points do not follow a crop.")
        place = from_control_points(source, _rioxarray_points(mapping["gcps"]), crs)
    elif x is not None and y is not None:
        marks = [str(y.attributes.get(key)).lower() for key in ("units", "standard_name")]
        in_degrees = any(re.fullmatch(_DEGREES, mark) for mark in marks)
        xs, ys = (_map_values(each, mapping, crs) for each in (x, y))
        if not (crs or in_degrees or "projection" in marks[1]):
            if _counts_pixels(xs) and _counts_pixels(ys):
                return Grid()
            in_degrees = bool(re.fullmatch(_DEGREES, array.dimensions[axes[1]].lower()))
            is_northing = ys[0] > ys[-1] and (stated.size == 6 or np.abs(ys).min() > 1e4)
            if not (in_degrees or is_northing):
                notice(f"{source}: its x and y have no coordinate system, and were not used.")
                return Grid()
        if in_degrees and not mapping:
            notice(f"{source} names no datum for its latitude and longitude; WGS 84 was assumed.")
            crs = "EPSG:4326"
        place = _from_centres(source, xs, ys, stated, crs)
    elif stated.size == 6:
        place = Georeference(from_gdal_order(stated), crs)
    else:
        return Grid(swath_place(source, arrays, name, (rows, columns)))
    return Grid(_transposed(place) if place and is_transposed else place, is_transposed)


def from_gdal_order(values: np.ndarray) -> tuple[float, float, float, float, float, float]:
    c, a, b, f, d, e = values.tolist()
    return a, b, c, d, e, f


def swath_place(
    source: object, arrays: Arrays, name: str, axes: tuple[int, ...]
) -> Georeference | None:
    """Control points from arrays that give each pixel's latitude and longitude."""
    cube = arrays[name]
    size = tuple(cube.shape[axis] for axis in axes)
    dimensions = tuple(cube.dimensions[axis] for axis in axes) if cube.dimensions else ()
    rows, columns = map(_spread, size)
    found = []
    for pattern, limit in ((r"lon(gitude)?(_vnir)?", 360), (r"lat(itude)?(_vnir)?", 90)):
        if (array := nearest(arrays, name, pattern, size, size[::-1])) is None:
            return None
        is_turned = array.shape != size or (
            any(dimensions) and array.dimensions == dimensions[::-1]
        )
        values = _unpacked(array, array.load().T if is_turned else array.load(), rows, columns)
        found.append(np.where(np.abs(values) <= limit, values, np.nan).ravel())
    longitude, latitude = found
    if (longitude > 170).any() and (longitude < -170).any():
        longitude %= 360
    across, down = np.meshgrid(columns + 0.5, rows + 0.5)
    table = np.column_stack([across.ravel(), down.ravel(), longitude, latitude])
    return from_control_points(source, table, "EPSG:4326")


def _spread(count: int) -> np.ndarray:
    """Some indices, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, _POINTS_ALONG).round().astype(int))


def _coordinate(arrays: Arrays, name: str, dimension: str, size: int) -> StoredArray | None:
    return nearest(arrays, name, re.escape(dimension), (size,)) if dimension else None


def _unpacked(array: StoredArray, values: np.ndarray, *index: np.ndarray) -> np.ndarray:
    values = values[np.ix_(*index)] if index else values
    gain, offset = array.attributes.get("scale_factor", 1), array.attributes.get("add_offset", 0)
    return values.astype(np.float64) * gain + offset


def _map_values(array: StoredArray, mapping: Mapping[str, Any], crs: str | None) -> np.ndarray:
    """A coordinate in the unit of its system."""
    values, unit = _unpacked(array, array.load()), str(array.attributes.get("units")).lower()
    if unit.startswith("rad"):  # a geostationary satellite's angles
        return values * mapping.get("perspective_point_height", 1)
    if crs and re.fullmatch(r"km|kilomet(er|re)s?", unit) and as_crs(crs).is_projected:
        return values * 1000 / as_crs(crs).linear_units_factor[1]
    return values


def _rioxarray_points(stated: Any) -> list[tuple[float, ...]]:
    features = (json.loads(stated) if isinstance(stated, str) else stated)["features"]
    return [
        (each["properties"]["col"], each["properties"]["row"], *each["geometry"]["coordinates"][:2])
        for each in features
    ]


def _counts_pixels(values: np.ndarray) -> bool:
    return bool(0 <= values[0] <= 1 and (np.diff(values) == 1).all())


def _grid_mapping(arrays: Arrays, name: str) -> Mapping[str, Any]:
    attributes = arrays[name].attributes
    called = re.split(r"[:\s]", str(attributes.get("grid_mapping", "")))[0].rpartition("/")[2]
    holder = nearest(arrays, name, re.escape(called) or "spatial_ref|crs", real=False)
    if holder is not None:
        return holder.attributes
    crs = attributes.get("crs")  # as odc-geo and stackstac have it
    return {} if crs is None else {"crs_wkt": str(crs)}


def _crs(source: object, mapping: Mapping[str, Any]) -> str | None:
    text = str(mapping.get("crs_wkt") or mapping.get("spatial_ref") or "")
    if code := re.fullmatch(r"(\+init=)?(EPSG:\d+)", text, re.IGNORECASE):
        return code[2].upper()
    if re.match(r"(PROJ|GEO[GD]|BOUND|COMP)\w+\[", text):
        return text
    if "grid_mapping_name" in mapping:
        import pyproj

        try:
            return pyproj.CRS.from_cf(dict(mapping)).to_wkt()
        except (pyproj.exceptions.CRSError, KeyError, ValueError, TypeError):
            warn(f"{source}: its grid mapping is not understood, so it has no coordinate system.")
    return None


def _from_centres(
    source: object, xs: np.ndarray, ys: np.ndarray, stated: np.ndarray, crs: str | None
) -> Georeference | None:
    """The coordinates count for more than a GeoTransform, which cropping leaves stale."""
    a, b, _, d, e, _ = from_gdal_order(stated) if stated.size == 6 else (np.nan, 0) * 3
    steps, starts = [], []
    for values, alone in ((xs, a), (ys, e)):
        step = (values[-1] - values[0]) / (len(values) - 1) if len(values) > 1 else alone
        error = np.abs(values[0] + step * np.arange(len(values)) - values).max()
        if error < 0.25 * abs(step):  # float32 rounds a northing to half a metre
            steps.append(float(step))
            starts.append(float(values[0] - step / 2))
    if b or d:
        return Georeference(from_gdal_order(stated), crs)
    if len(steps) == 2:
        return Georeference((steps[0], 0.0, starts[0], 0.0, steps[1], starts[1]), crs)
    columns, rows = _spread(len(xs)), _spread(len(ys))
    table = [(i + 0.5, j + 0.5, xs[i], ys[j]) for j in rows for i in columns]
    return from_control_points(source, table, crs)


def _transposed(place: Georeference) -> Georeference:
    a, b, c, d, e, f = place.transform
    points = tuple((row, column, x, y) for column, row, x, y in place.control_points)
    return Georeference((b, a, c, e, d, f), place.crs, points)
