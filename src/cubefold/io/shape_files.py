"""Shapes from GeoJSON, LabelMe, shapefiles, GeoPackages and GeoDataFrames, in one form."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely

from cubefold.data.labels import Colour
from cubefold.errors import CubefoldError
from cubefold.io import labelme, qupath
from cubefold.io.class_fields import fold_field
from cubefold.io.formats import first_bytes, reading
from cubefold.io.regrid import DEGREES
from cubefold.io.text import decode, decoding, encoding_of

# pyogrio cannot be held to one driver, and some of GDAL's follow a file's links to the network.
_LAYER_FORMATS = {
    ".shp": ("a shapefile", rb"\0\0\x27\x0a"),
    ".gpkg": ("a GeoPackage", rb"SQLite format 3\0.{52}GP"),
}
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")


@dataclass(frozen=True, eq=False)
class Shapes:
    """Geometries and their fields.

    Attributes
    ----------
    name : what messages call them
    geometries : array of Shapely geometries
    columns : each field's cells as text, under its folded name
    ignored : for each shape, whether it marks ground that has no class
    colours : by a class's name
    crs : the coordinate system, if one is stated
    in_pixels : whether the coordinates are pixels, whatever ``crs`` says
    size : the rows and columns of the image that they were drawn on, if that is stated
    """

    name: str
    geometries: np.ndarray
    columns: dict[str, list[str]]
    ignored: np.ndarray
    colours: dict[str, Colour] = field(default_factory=dict)
    crs: str | None = None
    in_pixels: bool = False
    size: tuple[int, int] | None = None
    files: tuple[Path, ...] = ()


def read_shape_file(path: Path, variable: str | None, encoding: str | None = None) -> Shapes:
    is_layer = path.suffix.lower() in _LAYER_FORMATS
    shapes = _read_layer(path, variable, encoding) if is_layer else _read_json(path, encoding)
    return replace(shapes, files=files_of(path))


def from_frame(frame: Any) -> Shapes:
    """The shapes of a GeoDataFrame, or of a GeoSeries, which has no fields."""
    others = [key for key in getattr(frame, "columns", ()) if frame[key].dtype.name != "geometry"]
    fields = {key: frame[key].astype(object).where(frame[key].notna()).tolist() for key in others}
    crs = frame.crs.to_wkt() if frame.crs else None
    try:
        return _gather(f"the {type(frame).__name__}", frame.geometry.to_numpy(), fields, crs)
    except ValueError as error:
        raise CubefoldError(f"Cannot use the {type(frame).__name__}: {error}. Mend it.") from None


def files_of(path: Path) -> tuple[Path, ...]:
    ends = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    parts = [path.with_suffix(form) for end in ends for form in (end.upper(), end)]
    return (path, *{part.suffix.lower(): part for part in parts if part.is_file()}.values())


def _gather(
    name: str, geometries: Any, fields: Mapping[Any, Sequence[Any]], crs: str | None = None
) -> Shapes:
    """Leave out empty shapes, turn the fields into text, and apply QuPath's conventions."""
    geometries = np.array(geometries, object)
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise ValueError("a coordinate is missing, or is not a number")
    fields = {fold_field(str(key)): cells for key, cells in fields.items()}
    stated = list(
        map(qupath.classification, fields.get("classification", [None] * len(geometries)))
    )
    classes = [_cell(given) for given, _ in stated]
    is_drawn = shapely.get_num_coordinates(geometries) > 0
    kept = [at for at in np.flatnonzero(is_drawn).tolist() if not qupath.is_frame(classes[at])]
    if not kept:
        remedy = "Export the annotations again."
        if is_drawn.any():
            remedy = "QuPath ignores Region*, so give the annotations another class, or none."
        raise CubefoldError(f"{name} holds no shapes to use. {remedy}")
    fields["classification"] = classes
    return Shapes(
        name,
        geometries[kept],
        {key: [_cell(cells[at]) for at in kept] for key, cells in fields.items()},
        np.array([qupath.is_ignored(classes[at]) for at in kept]),
        {text: colour for text, (_, colour) in zip(classes, stated, strict=True) if colour},
        crs,
        in_pixels=not qupath.OWN_FIELDS.isdisjoint(fields),
    )


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("name")
    return (
        "" if value is None or (isinstance(value, float) and value != value) else str(value).strip()
    )


def _read_json(path: Path, encoding: str | None) -> Shapes:
    with reading(path, "GeoJSON or LabelMe's JSON"), np.errstate(invalid="ignore"):
        document = json.loads(decode(path.read_bytes(), path, encoding))
        if isinstance(document, list):  # QuPath's older export
            document = {"features": document}
        if "root" in document:  # its whole hierarchy
            document = {"features": [document["root"]]}
        if "features" in document or "type" in document:
            return _from_geojson(str(path), document)
        if "shapes" in document:
            return _from_labelme(str(path), document)
    raise CubefoldError(
        f"{path} is JSON, but not GeoJSON or LabelMe's. Export the shapes as GeoJSON."
    )


def _from_geojson(name: str, document: Mapping[str, Any]) -> Shapes:
    geometries, rows = [], []
    for feature in qupath.with_descendants(document.get("features", [document])):
        geometry = feature.get("geometry", feature)
        if geometry and (geometry.get("coordinates") or geometry.get("geometries")):
            geometries.append(shapely.geometry.shape(geometry))
            rows.append({fold_field(k): v for k, v in (feature.get("properties") or {}).items()})
    keys = {key for row in rows for key in row} - {"childobjects", "children", "measurements"}
    crs = None
    if document.get("crs"):
        crs = str(document["crs"].get("properties", {}).get("name"))
        code = re.search(r"EPSG\D.*?(\d+)$", crs, re.IGNORECASE)
        crs = f"EPSG:{code[1]}" if code else DEGREES if crs.upper().endswith("CRS84") else crs
    return _gather(name, geometries, {key: [row.get(key) for row in rows] for key in keys}, crs)


def _from_labelme(name: str, document: Mapping[str, Any]) -> Shapes:
    drawn = document["shapes"]
    geometries = list(map(labelme.geometry_of, drawn))
    shapes = _gather(name, geometries, {"label": [shape["label"] for shape in drawn]})
    height, width = document.get("imageHeight"), document.get("imageWidth")
    return replace(
        shapes,
        ignored=np.isin(shapes.columns["label"], labelme.IGNORED),
        in_pixels=True,
        size=(int(height), int(width)) if height and width else None,
    )


def _read_layer(path: Path, variable: str | None, asked: str | None) -> Shapes:
    try:
        from pyogrio import list_layers, raw
    except ImportError:
        raise CubefoldError(
            f"Reading {path} needs pyogrio. Run: pip install 'cubefold[vector]'"
        ) from None
    kind, signature = _LAYER_FORMATS[path.suffix.lower()]
    with reading(path, kind), _plainly_named(path) as name:
        if not re.match(signature, first_bytes(path, 72), re.DOTALL):
            raise ValueError("it does not begin as one")
        layers = [layer for layer, geometry_type in list_layers(name) if geometry_type]
        wanted = (variable or "").partition("/")[0]
        if len(layers) != 1 and wanted not in layers:
            raise CubefoldError(
                f"{path} has the layers {', '.join(layers) or '(none)'}. Pick one with "
                "--label-variable LAYER/FIELD (--variable in `info`)."
            )
        about, _, geometries, columns = raw.read(
            name,
            layer=wanted if wanted in layers else layers[0],
            encoding=_unstated_encoding(path, asked),
            force_2d=True,
        )
        fields = {key: cells.tolist() for key, cells in zip(about["fields"], columns, strict=True)}
        crs = about["crs"] if "Undefined" not in (about["crs"] or "") else None
        return _gather(str(path), shapely.from_wkb(geometries), fields, crs)


@contextmanager
def _plainly_named(path: Path) -> Iterator[str]:
    """The file, or a copy if pyogrio would take its name for a URL or a part of an archive."""
    from pyogrio.util import vsi_path

    if vsi_path(name := str(path.absolute())) == name:
        yield name
        return
    with TemporaryDirectory() as folder:
        copies = [shutil.copyfile(p, Path(folder, f"a{p.suffix.lower()}")) for p in files_of(path)]
        yield str(copies[0])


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
