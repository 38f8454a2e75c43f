"""Files of shapes: GeoJSON, and through Fiona, shapefiles and GeoPackages."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rasterio.features import is_valid_geom

from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name
from cubefold.io.formats import reading
from cubefold.io.text import decode, decoding, encoding_of

DEGREES = "EPSG:4326"
_DRIVERS = {".shp": "ESRI Shapefile", ".gpkg": "GPKG"}
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
# How many lists lie around each point of a geometry.
_DEPTHS = {"Point": 0, "Polygon": 2, "MultiLineString": 2, "MultiPolygon": 3}


class Shape(NamedTuple):
    geometry: dict[str, Any]
    fields: dict[str, Any]


def read_shape_file(
    path: Path, field: str | None, encoding: str | None = None
) -> tuple[list[Shape], str | None]:
    """The shapes, and their coordinate system if the file states one."""
    is_layer = path.suffix.lower() in _DRIVERS
    shapes, crs = _read_layer(path, field, encoding) if is_layer else _read_json(path, encoding)
    if not shapes:
        raise CubefoldError(f"{path} holds no shapes. Export the annotations again.")
    return shapes, crs


def files_of(path: Path) -> tuple[Path, ...]:
    ends = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    parts = [path.with_suffix(form) for end in ends for form in (end.upper(), end)]
    return (path, *{part.suffix.lower(): part for part in parts if part.is_file()}.values())


def _read_json(path: Path, encoding: str | None) -> tuple[list[Shape], str | None]:
    with reading(path, "GeoJSON"):
        document = json.loads(decode(path.read_bytes(), path, encoding))
        if isinstance(document, list):  # QuPath's older export
            document = {"features": document}
        if "features" not in document and "type" not in document:
            raise CubefoldError(f"{path} is JSON, but not GeoJSON. Export the shapes as GeoJSON.")
        shapes = list(_shapes(document.get("features", [document])))
        if not document.get("crs"):
            return shapes, None
        name = str(document["crs"].get("properties", {}).get("name"))
    if code := re.search(r"EPSG\D.*?(\d+)$", name, re.IGNORECASE):
        return shapes, f"EPSG:{code[1]}"
    return shapes, DEGREES if name.upper().endswith("CRS84") else name


def _read_layer(
    path: Path, variable: str | None, asked: str | None
) -> tuple[list[Shape], str | None]:
    try:
        import fiona
    except ImportError:
        raise CubefoldError(
            f"Reading {path} needs Fiona. Run: pip install 'cubefold[vector]'"
        ) from None
    driver, name = _DRIVERS[path.suffix.lower()], str(path.absolute())
    with reading(path, driver), fiona.Env():
        with fiona.open(name, enabled_drivers=[driver]):  # listlayers would try any driver
            layers = [layer for layer in fiona.listlayers(name) if layer != "layer_styles"]
        wanted = (variable or "").partition("/")[0]
        if len(layers) > 1 and wanted not in layers:
            raise CubefoldError(
                f"{path} has the layers {', '.join(layers)}. Pick one with --label-variable "
                "LAYER/FIELD (--variable in `info`)."
            )
        chosen = wanted if wanted in layers else layers[0]
        encoding = _unstated_encoding(path, asked)
        with fiona.open(name, layer=chosen, enabled_drivers=[driver], encoding=encoding) as layer:
            crs = layer.crs_wkt if layer.crs_wkt and "Undefined" not in layer.crs_wkt else None
            return list(_shapes([feature.__geo_interface__ for feature in layer])), crs


def _unstated_encoding(path: Path, asked: str | None) -> str | None:
    """That of a shapefile's fields, where neither a .cpg nor the .dbf names a code page."""
    parts = {part.suffix.lower(): part for part in files_of(path)}
    data = parts[".dbf"].read_bytes() if ".dbf" in parts and ".cpg" not in parts else b""
    if data[29:30] not in (b"\0", b"\x57"):  # none, or "that of this computer"
        return None
    records = int.from_bytes(data[8:10], "little")
    names = [data[start : start + 11] for start in range(32, records - 1, 32)]
    text = b" ".join([*names, data[records:]])
    with decoding(path, asked):
        encoding = encoding_of(text, path, asked)
        text.decode(encoding)  # GDAL would drop what does not fit
    return encoding


def _shapes(features: Sequence[Mapping[str, Any]]) -> Iterator[Shape]:
    for feature in features:
        geometry = feature.get("geometry", feature)
        if not geometry or not (geometry.get("coordinates") or geometry.get("geometries")):
            continue
        if not is_valid_geom(geometry):
            raise ValueError("a shape is of an unknown type, or has too few points")
        fields = {
            fold_field(key): value for key, value in (feature.get("properties") or {}).items()
        }
        yield Shape(geometry, fields)


def bounding_boxes(geometries: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """West, south, east and north of each, of shape (geometries, 4).

    This also checks every coordinate, because rasterio crashes on one that is not a number.
    """
    points: list[Any] = []
    firsts = []
    for geometry in geometries:
        firsts.append(len(points))
        points += _points(geometry)
    try:
        lengths = np.fromiter(map(len, points), np.intp, len(points))
        numbers = np.frombuffer(array("d", list(chain.from_iterable(points))))
        if not (np.isfinite(numbers).all() and lengths.min() > 1):
            raise TypeError
    except TypeError:
        raise ValueError("a coordinate is missing, or is not a number") from None
    xy = numbers[(lengths.cumsum() - lengths)[:, None] + (0, 1)]
    return np.hstack([np.minimum.reduceat(xy, firsts), np.maximum.reduceat(xy, firsts)])


def _points(geometry: Mapping[str, Any]) -> Iterable[Any]:
    if geometry["type"] == "GeometryCollection":
        return chain.from_iterable(map(_points, geometry["geometries"]))
    points: Iterable[Any] = [geometry["coordinates"]]
    for _ in range(_DEPTHS.get(geometry["type"], 1)):
        points = chain.from_iterable(points)
    return points


@lru_cache(maxsize=2**10)
def fold_field(field: str) -> str:
    return fold_name(field.replace("_", " "))
