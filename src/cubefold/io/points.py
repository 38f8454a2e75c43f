"""Labels from a list of points."""

from collections.abc import Mapping

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.class_names import are_whole_numbers, number_classes, pair_off, unify_spellings
from cubefold.io.spectra_table import LABEL_COLUMNS
from cubefold.io.tables import Table, read_table
from cubefold.messages import notice

# The names of the horizontal and of the vertical coordinate, most trusted first.
_COORDINATES = {
    "pixels": (("column", "col", "pixel x", "sample", "列"), ("row", "pixel y", "line", "行")),
    "map": (("easting", "map x"), ("northing", "map y")),
    "either": (("x",), ("y",)),
    "degrees": (("longitude", "lon", "long", "lng", "经度"), ("latitude", "lat", "纬度")),
}
_NAME_COLUMNS = ("class name", "label name", "name", "class")


def read_points(path: PathLike, scene: Scene, encoding: str | None = None) -> Labels:
    """Label the pixels that a table lists. Rows with an empty label are skipped.

    A point is ``row`` and ``column`` (from 0), ``easting`` and ``northing``, ``longitude`` and
    ``latitude``, or ``x`` and ``y``: in pixels or on the map, whichever falls inside the scene.
    """
    axes = [name for pair in _COORDINATES.values() for names in pair for name in names]
    table = read_table(path, [*axes, *LABEL_COLUMNS, *_NAME_COLUMNS], encoding=encoding)
    classes, names = _classes(table)
    labelled = np.flatnonzero(classes)
    if not labelled.size:
        raise CubefoldError(f"{table.path} has no labels. Fill in its label column.")
    if labelled.size < len(table):
        notice(f"{table.path}: skipped {len(table) - labelled.size:,} points with no label.")
    columns, rows = _pixels(table, labelled, scene).T
    values = np.zeros(scene.shape[:2], np.min_scalar_type(classes.max()))
    values[rows, columns] = classes[labelled]
    for point in np.flatnonzero(values[rows, columns] != classes[labelled])[:1]:
        last = labelled[(rows == rows[point]) & (columns == columns[point])][-1]
        raise CubefoldError(
            f"{table.place(labelled[point])}: line {table.lines[last]} gives the same pixel "
            "another class. Keep one of them."
        )
    return Labels(values, names, georeference=scene.georeference, files=(table.path,))


def _classes(table: Table) -> tuple[np.ndarray, Mapping[int, str]]:
    """The labels; where they are numbers, a column of text beside them names them."""
    found = [table.require(*LABEL_COLUMNS, "name"), *map(table.find, (*_NAME_COLUMNS, "class id"))]
    texts = [table.text(column) for column in dict.fromkeys(found) if column is not None]
    numbered = next((text for text in texts if any(text) and are_whole_numbers(text)), [])
    named = next((text for text in texts if not are_whole_numbers(text)), [])
    if not (numbered and named and pair_off(numbered, named)):  # numbers tell Co from CO
        named = unify_spellings(named)
    same_gaps = any(texts[0]) and list(map(bool, numbered)) == list(map(bool, named))
    if same_gaps and pair_off(numbered, named):
        classes, _ = number_classes(numbered, table.path)
        names = dict(zip(classes.tolist(), named, strict=True))
        return classes, {value: names[value] for value in sorted(names) if value}
    return number_classes(texts[0], table.path)


def _coordinates(table: Table, labelled: np.ndarray) -> tuple[str, np.ndarray]:
    for kind, (across, down) in _COORDINATES.items():
        x, y = table.find(*across), table.find(*down)
        if x is not None and y is not None:
            return kind, table.numbers([x, y])[labelled]
    raise CubefoldError(
        f"{table.path} needs the columns 'row' and 'column', or 'x' and 'y'; "
        f"its header has {table.list_columns()}."
    )


def _pixels(table: Table, labelled: np.ndarray, scene: Scene) -> np.ndarray:
    """The column and row of each labelled point, under the one reading that fits the scene."""
    kind, points = _coordinates(table, labelled)
    for point in np.flatnonzero(~np.isfinite(points).all(axis=1))[:1]:
        raise CubefoldError(f"{table.place(labelled[point])}: a coordinate is missing. Add it.")
    height, width, _ = scene.shape
    # The margin keeps a corner that went through the inverse transform in its own pixel.
    readings = [np.floor(found + 1e-6) for found in _readings(table, kind, points, scene)]
    inside = [((found >= 0) & (found < (width, height))).all(axis=1) for found in readings]
    fitting = [found for found, within in zip(readings, inside, strict=True) if within.all()]
    if not fitting:
        point = np.argmin(max(inside, key=np.sum))
        counted = "Pixels count from 0." if kind in ("pixels", "either") else ""
        raise CubefoldError(
            f"{table.place(labelled[point])}: the point lies outside {scene.name}, which has "
            f"{height} rows and {width} columns. Check the coordinates. {counted}".rstrip()
        )
    if any((other != fitting[0]).any() for other in fitting[1:]):
        raise CubefoldError(
            f"{table.path}: x and y fit {scene.name} both as pixels and as map coordinates. "
            "Call them column and row, easting and northing, or longitude and latitude."
        )
    return fitting[0].astype(np.intp)


def _readings(table: Table, kind: str, points: np.ndarray, scene: Scene) -> list[np.ndarray]:
    """Each way to turn coordinates of this kind into fractional columns and rows."""
    place = scene.georeference
    if kind == "pixels" or (kind == "either" and place is None):
        return [points]
    if place is None or (kind == "degrees" and place.crs is None):
        raise CubefoldError(
            f"{table.path} has map coordinates, but {scene.name} has no "
            f"{'coordinate system' if place else 'georeference'}. Give row and column instead."
        )
    readings = [points] if kind == "either" else []
    if kind != "degrees":
        readings.append(_from_map(points, place))
    on_earth = (np.abs(points) <= (360, 90)).all()
    if kind == "degrees" and not on_earth:
        raise CubefoldError(f"{table.path}: a longitude or latitude is not in degrees. Check them.")
    if kind == "degrees" or (kind == "either" and place.crs and on_earth and (points % 1).any()):
        readings.append(_from_map(_from_degrees(points, place), place))
    return readings


def _from_map(points: np.ndarray, place: Georeference) -> np.ndarray:
    affine = np.reshape(place.transform, (2, 3))
    return (points - affine[:, 2]) @ np.linalg.pinv(affine[:, :2]).T


def _from_degrees(points: np.ndarray, place: Georeference) -> np.ndarray:
    from rasterio.warp import transform

    try:
        return np.transpose(transform("EPSG:4326", place.crs, *points.T))
    except Exception:  # GDAL's error for a point beyond a projection's reach has no public class
        return np.full_like(points, -1e30)
