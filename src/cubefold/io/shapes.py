"""Labels from polygons, lines and points: which class each has, and which pixels it covers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.features import rasterize
from rasterio.warp import transform_geom

from cubefold.data.labels import Colour, Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.class_names import are_whole_numbers, number_classes, pair_off, whole_number
from cubefold.io.formats import reading
from cubefold.io.gdal import as_crs
from cubefold.io.shape_files import (
    DEGREES,
    Shape,
    bounding_boxes,
    files_of,
    fold_field,
    read_shape_file,
)
from cubefold.io.spectra_table import LABEL_COLUMNS
from cubefold.messages import notice, warn

_CLASS_FIELDS = ("classification", *LABEL_COLUMNS, "classname", "classid", "classvalue")
_NAME_FIELDS = ("class name", "classname", "label name", "name")
# Programs add these by themselves, so they never stand for a class.
_BOOKKEEPING = {"id", "fid", "objectid", "objecttype", "object type", "islocked", "measurements"}
_BOOKKEEPING |= {"area", "shape area", "shape leng", "shape length", "color", "isellipse"}

Reading = tuple[list[Any], np.ndarray, rasterio.Affine, str]
"""Geometries, their bounding boxes, the scene's grid in their coordinates, and that in words."""


def read_shapes(
    path: Path,
    scene: Scene,
    field: str | None = None,
    classes: bool = True,
    encoding: str | None = None,
) -> tuple[Labels, str]:
    """Burn shapes into the pixels whose centres they cover, and say how they were placed.

    ``field`` names the attribute that holds the class. Without ``classes``, every shape is 1.
    """
    shapes, crs = read_shape_file(path, field, encoding)
    with reading(path, "shapes"), rasterio.Env():
        values, names = (
            _classes(path, shapes, field) if classes else (np.ones(len(shapes), int), {})
        )
        geometries, boxes, grid, how = _place(path, shapes, crs, scene)
        # The largest go first, so that a region drawn inside another keeps its class.
        order = np.lexsort((values, -np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)))
        order = order[values[order] > 0]
        burnt = rasterize(
            zip(map(geometries.__getitem__, order.tolist()), values[order].tolist(), strict=True),
            scene.shape[:2],
            transform=grid,
            dtype=np.min_scalar_type(values.max()),
        )
        colours = {
            value: colour
            for value, shape in zip(values.tolist(), shapes, strict=True)
            if value and "classification" in shape.fields and (colour := _qupath_colour(shape))
        }
    if not burnt.any():
        raise CubefoldError(f"{path}: no shape covers a pixel's centre. Draw larger regions.")
    labels = Labels(burnt, names, colours, georeference=scene.georeference, files=files_of(path))
    if lost := sorted(set(values.tolist()) - {0, *labels.classes.tolist()}):
        warn(f"{path}: no pixel of {scene.name} lies in {', '.join(map(labels.class_name, lost))}.")
    return labels, f"shapes in {how}"


def shape_classes(path: Path, field: str | None = None, encoding: str | None = None) -> Labels:
    """The class of each shape, as one column of labels. No scene is needed for that."""
    values, names = _classes(path, read_shape_file(path, field, encoding)[0], field)
    return Labels(values[:, None], names, files=(path,))


def _classes(
    path: Path, shapes: list[Shape], variable: str | None
) -> tuple[np.ndarray, dict[int, str]]:
    fields = {key for shape in shapes for key in shape.fields}
    columns = {key: [_cell(shape.fields.get(key)) for shape in shapes] for key in sorted(fields)}
    columns = {key: cells for key, cells in columns.items() if any(cells)}
    field = _class_field(path, columns, variable)
    if field is None:
        return np.ones(len(shapes), int), {}
    values, names = number_classes(columns[field], path)
    if not values.any():
        raise CubefoldError(f"{path}: no shape has a class in '{field}'. Fill that field in.")
    if not values.all():
        notice(f"{path}: skipped {(values == 0).sum():,} shapes with nothing in '{field}'.")
    # Numbers and names in two fields are one legend, if they pair off.
    others = [key for key in (*_NAME_FIELDS, *_CLASS_FIELDS) if key in columns and key != field]
    for other in () if names else others:
        pairs = {pair for pair in zip(values.tolist(), columns[other], strict=True) if pair[0]}
        named = {value: name for value, name in pairs if name and whole_number(name) is None}
        if len(set(named.values())) == len(pairs):
            return values, dict(sorted(named.items()))
    return values, names


def _class_field(path: Path, columns: dict[str, list[str]], variable: str | None) -> str | None:
    asked = fold_field((variable or "").rpartition("/")[2])
    if asked in columns:
        return asked
    usual = [key for key in _CLASS_FIELDS if key in columns]
    if usual and not asked:
        numeric = [key for key in usual if are_whole_numbers(columns[key])]
        same = [key for key in numeric if pair_off(columns[key], columns[usual[0]])]
        return (same or usual)[0]
    others = [key for key in columns if key not in _BOOKKEEPING] or list({"id"} & set(columns))
    # A QGIS layer starts with one field, "id", which people fill with the class.
    if not asked and len(others) <= 1:
        return others[0] if others else None
    raise CubefoldError(
        f"{path} has the fields {', '.join(columns) or '(none)'}. Pick the one that holds the "
        "class with --label-variable (--variable in `info`), or call it 'class'."
    )


def _cell(value: Any) -> str:
    if isinstance(value, dict):  # QuPath's classification
        value = value.get("name") or ": ".join(value.get("names", ()))
    return "" if value is None else str(value).strip()


def _qupath_colour(shape: Shape) -> Colour | None:
    stated = shape.fields.get("classification")
    colour = stated.get("color", stated.get("colorRGB")) if isinstance(stated, dict) else None
    if isinstance(colour, int):
        colour = list((colour & 0xFFFFFF).to_bytes(3))
    if not isinstance(colour, list) or len(colour) < 3:
        return None
    red, green, blue = bytes(colour[:3])
    return red, green, blue


def _place(path: Path, shapes: list[Shape], crs: str | None, scene: Scene) -> Reading:
    """The first reading of the coordinates under which a shape reaches the scene."""
    height, width, _ = scene.shape
    for geometries, boxes, grid, how in _readings(path, shapes, crs, scene):
        inverse = np.reshape(tuple(~grid)[:6], (2, 3, 1, 1))
        x, y = boxes.T[[0, 0, 2, 2]], boxes.T[[1, 3, 1, 3]]
        corners = inverse[:, 0] * x + inverse[:, 1] * y + inverse[:, 2]
        reaches = (corners.max(axis=1) > 0) & (corners.min(axis=1) < [[width], [height]])
        if reaches.all(axis=0).any():
            return geometries, boxes, grid, how
    raise CubefoldError(
        f"No shape of {path} lies on {scene.name}. Check that they were drawn on this scene, and "
        "that both have the right coordinate system."
    )


def _readings(path: Path, shapes: list[Shape], crs: str | None, scene: Scene) -> Iterator[Reading]:
    geometries, place = [shape.geometry for shape in shapes], scene.georeference
    fields = {key for shape in shapes for key in shape.fields}
    from_qupath = bool(fields & {"objecttype", "object type", "islocked"})
    boxes = bounding_boxes(geometries)
    if place is not None and not from_qupath:
        grid = rasterio.Affine(*place.transform)
        if crs is None:
            yield geometries, boxes, grid, "the scene's map coordinates"
        in_degrees = (np.abs(boxes) <= (360, 90, 360, 90)).all()
        if crs and place.crs and as_crs(crs) == as_crs(place.crs):
            yield geometries, boxes, grid, "map coordinates"
        elif place.crs and (crs or in_degrees):
            if moved := _reproject(geometries, crs or DEGREES, place.crs):
                yield *moved, grid, "map coordinates"
        elif crs:
            yield geometries, boxes, grid, "map coordinates, taken to be the scene's"
        if crs:
            return
    # QGIS lays an image that has no georeference below the x axis, whatever system it names.
    if place is None and boxes[:, [1, 3]].mean() < 0 and (crs is None or boxes.max() < 10**5):
        yield geometries, boxes, rasterio.Affine.scale(1, -1), "pixel coordinates, with y negative"
    elif crs is None or from_qupath:
        yield geometries, boxes, rasterio.Affine.identity(), "pixel coordinates"
    else:
        raise CubefoldError(
            f"{path} has map coordinates, but {scene.name} has no georeference. "
            "Use a georeferenced scene, or draw on the image itself."
        )


def _reproject(
    geometries: list[Any], source: str, target: str
) -> tuple[list[Any], np.ndarray] | None:
    systems = as_crs(source), as_crs(target)
    try:
        moved = transform_geom(*systems, geometries)
        return moved, bounding_boxes(moved)
    except Exception:  # GDAL's error for a point beyond a projection's reach has no public class
        return None
