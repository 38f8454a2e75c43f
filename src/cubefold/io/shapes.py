"""Labels from polygons, lines and points: where they lie, and which pixels they cover."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import shapely

from cubefold.data.labels import Labels, check_size
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.class_fields import classes_in
from cubefold.io.regrid import DEGREES, to_pixels
from cubefold.io.shape_files import Shapes, read_shape_file
from cubefold.messages import notice, warn


def burn_shapes(
    shapes: Shapes, scene: Scene, field: str | None = None, classes: bool = True
) -> tuple[Labels, str]:
    """Burn shapes into the pixels whose centres they cover, and say how they were placed.

    ``field`` names the attribute that holds the class. Without ``classes``, every shape is 1.
    """
    if shapes.size:
        check_size(shapes.size, f"the image of {shapes.name}", scene.shape, scene.name)
    values, names = _classes(shapes, field) if classes else (1 - shapes.ignored, {})
    geometries, reaches, how = _place(shapes, scene)
    if outside := np.count_nonzero(values[~reaches]):
        warn(
            f"{shapes.name}: left out {outside:,} of {np.count_nonzero(values):,} shapes, which "
            f"lie outside {scene.name}."
        )
    drawn = reaches & ((values > 0) | shapes.ignored)
    burnt = _burn(geometries[drawn], values[drawn], scene.size)
    if not burnt.any():
        but = ", but for those to be ignored" * bool(shapes.ignored.any())
        raise CubefoldError(
            f"{shapes.name}: no shape covers a pixel's centre{but}. Draw larger regions."
        )
    colours = {
        value: shapes.colours[name]
        for value, name in zip(values.tolist(), shapes.columns["classification"], strict=True)
        if value and name in shapes.colours
    }
    labels = Labels(burnt, names, colours, georeference=scene.georeference, files=shapes.files)
    if lost := sorted(set(values.tolist()) - {0, *labels.classes.tolist()}):
        missed = ", ".join(map(labels.class_name, lost))
        warn(f"{shapes.name}: no pixel of {scene.name} lies in {missed}.")
    return labels, f"shapes in {how}"


def shape_classes(path: Path, field: str | None = None, encoding: str | None = None) -> Labels:
    """The class of each shape, as one column of labels. No scene is needed for that."""
    values, names = _classes(read_shape_file(path, field, encoding), field)
    return Labels(values[:, None], names, files=(path,))


def _classes(shapes: Shapes, variable: str | None) -> tuple[np.ndarray, dict[int, str]]:
    used = ~shapes.ignored
    if not used.any():
        raise CubefoldError(f"{shapes.name}: every shape is of a class to ignore. Draw others.")
    if not used.all():
        notice(f"{shapes.name}: {shapes.ignored.sum():,} shapes of ignored classes are unlabelled.")
    columns = {key: list(compress(cells, used)) for key, cells in shapes.columns.items()}
    values, field = np.zeros(len(used), np.int64), (variable or "").rpartition("/")[2]
    values[used], names = classes_in(shapes.name, columns, int(used.sum()), field)
    return values, names


def _burn(geometries: np.ndarray, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The largest go first, so that a region drawn inside another keeps its class."""
    from rasterio.features import rasterize

    # Each part of a multipolygon or a collection competes with its own area.
    while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
        geometries, owners = shapely.get_parts(geometries, return_index=True)
        values = values[owners]
    # The two loops of an outline that crosses itself would cancel each other's area.
    areas = shapely.area(shapely.make_valid(geometries))
    order = np.lexsort((values, -shapely.length(geometries) * (areas == 0), -areas))
    order = order[~shapely.is_empty(geometries[order])]
    burnt = np.zeros(size, np.min_scalar_type(values.max(initial=0)))
    pairs = zip(geometries[order], values[order].tolist(), strict=True)
    return rasterize(pairs, out=burnt) if order.size else burnt


def _place(shapes: Shapes, scene: Scene) -> tuple[np.ndarray, np.ndarray, str]:
    """The shapes in pixels, under the first reading by which any reach the scene, and which do."""
    points, owners = shapely.get_coordinates(shapes.geometries, return_index=True)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    for pixels, how in _readings(shapes, points, scene):
        low, high = np.minimum.reduceat(pixels, firsts), np.maximum.reduceat(pixels, firsts)
        reaches = (((high > 0) | (low >= 0)) & (low < scene.size[::-1])).all(axis=1)
        if reaches.any():
            moved = shapely.set_coordinates(shapes.geometries.copy(), np.nan_to_num(pixels))
            return moved, np.asarray(reaches), how
    raise CubefoldError(
        f"No shape of {shapes.name} lies on {scene.name}. Check that they were drawn on this "
        "scene, and that both have the right coordinate system."
    )


def _readings(shapes: Shapes, points: np.ndarray, scene: Scene) -> Iterator[tuple[np.ndarray, str]]:
    """Each way to turn the coordinates into columns and rows, the likeliest first."""
    place, crs = scene.georeference or None, shapes.crs
    if shapes.in_pixels:
        yield points, "pixel coordinates"
        return
    if place is not None and crs:
        assumed = "" if place.crs else ", taken to be the scene's"
        yield to_pixels(points, crs, place), f"map coordinates{assumed}"
        return
    if place is not None:
        yield to_pixels(points, None, place), "the scene's map coordinates"
        if place.crs and (np.abs(points) <= (360, 90)).all():
            yield to_pixels(points, DEGREES, place), "map coordinates"
    # QGIS lays an image that has no georeference below the x axis, whatever system it names.
    if place is None and points[:, 1].mean() < 0 and (crs is None or points.max() < 10**5):
        yield points * (1, -1), "pixel coordinates, with y negative"
    elif crs is None:
        yield points, "pixel coordinates"
    else:
        raise CubefoldError(
            f"{shapes.name} has map coordinates, but {scene.name} has no georeference. "
            "Use a georeferenced scene, or draw on the image itself."
        )
