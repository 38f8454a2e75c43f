"""Labels from a list of points."""

from collections.abc import Iterator, Mapping

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.class_fields import fold_field, is_class_field, only_class_field
from cubefold.io.class_names import are_whole_numbers, number_classes, pair_off, unify_spellings
from cubefold.io.regrid import DEGREES, to_pixels
from cubefold.io.spectra_table import LABEL_COLUMNS
from cubefold.io.tables import Table, read_table
from cubefold.messages import notice, warn

# The names of the horizontal and of the vertical coordinate, most trusted first.
_COORDINATES = {
    "pixels": (("column", "col", "pixel x", "sample", "列"), ("row", "pixel y", "line", "行")),
    "map": (("easting", "map x"), ("northing", "map y")),
    "either": (("x",), ("y",)),
    "degrees": (("longitude", "lon", "long", "lng", "经度"), ("latitude", "lat", "纬度")),
}
_NAME_COLUMNS = ("class name", "label name", "name", "class")


def read_points(
    path: PathLike, scene: Scene, encoding: str | None = None, column: str | None = None
) -> Labels:
    """Label the pixels that a table lists. Rows with an empty label are skipped.

    A point is ``row`` and ``column`` (from 0), ``easting`` and ``northing``, ``longitude`` and
    ``latitude``, or ``x`` and ``y``: in pixels or on the map, whichever falls inside the scene.
    ``column`` names the one that holds the class.
    """
    axes = [name for pair in _COORDINATES.values() for names in pair for name in names]
    table = read_table(
        path, [*axes, *LABEL_COLUMNS, *_NAME_COLUMNS, column or "label"], encoding=encoding
    )
    classes, names = _classes(table, column)
    labelled = np.flatnonzero(classes)
    if not labelled.size:
        raise CubefoldError(f"{table.path} has no labels. Fill in its label column.")
    if labelled.size < len(table):
        notice(f"{table.path}: skipped {len(table) - labelled.size:,} points with no label.")
    pixels, inside = _pixels(table, labelled, scene)
    (columns, rows), labelled = pixels[inside].astype(np.intp).T, labelled[inside]
    values = np.zeros(scene.shape[:2], np.min_scalar_type(classes.max()))
    values[rows, columns] = classes[labelled]
    for point in np.flatnonzero(values[rows, columns] != classes[labelled])[:1]:
        last = labelled[(rows == rows[point]) & (columns == columns[point])][-1]
        raise CubefoldError(
            f"{table.place(labelled[point])}: line {table.lines[last]} gives the same pixel "
            "another class. Keep one of them."
        )
    return Labels(values, names, georeference=scene.georeference, files=(table.path,))


def _classes(table: Table, asked: str | None) -> tuple[np.ndarray, Mapping[int, str]]:
    """The labels; where they are numbers, a column of text beside them names them."""
    chosen = table.require(asked) if asked else _class_column(table)
    found = [chosen, *map(table.find, (*_NAME_COLUMNS, "class id"))]
    texts = [table.text(column) for column in dict.fromkeys(found) if column is not None]
    numbered = next((text for text in texts if any(text) and are_whole_numbers(text)), [])
    named = next((text for text in texts if not are_whole_numbers(text)), [])
    if not (numbered and named and pair_off(numbered, named)):  # numbers tell Co from CO
        named = unify_spellings(named)
    same_gaps = any(texts[0]) and list(map(bool, numbered)) == list(map(bool, named))
    is_legend = same_gaps and pair_off(numbered, named)
    if is_legend and any(pair_off(numbered, t) for t in (texts[0], unify_spellings(texts[0]))):
        classes, _ = number_classes(numbered, table.path)
        names = dict(zip(classes.tolist(), named, strict=True))
        return classes, {value: names[value] for value in sorted(names) if value}
    return number_classes(texts[0], table.path)


def _class_column(table: Table) -> int:
    first = table.require(*LABEL_COLUMNS, "name")
    likely = {
        key: at for at, key in enumerate(map(fold_field, table.header)) if is_class_field(key)
    }
    if not any(table.text(first)):  # it waits for answers, and no other column stands in for it
        return first
    filled = {key: table.text(at) for key, at in likely.items() if any(table.text(at))}
    chosen = only_class_field(str(table.path), filled) if first in likely.values() else None
    return likely[chosen] if chosen else first


def _coordinates(table: Table, labelled: np.ndarray) -> tuple[str, np.ndarray]:
    for kind, (across, down) in _COORDINATES.items():
        x, y = table.find(*across), table.find(*down)
        if x is not None and y is not None:
            return kind, table.numbers([x, y])[labelled]
    raise CubefoldError(
        f"{table.path} needs the columns 'row' and 'column', or 'x' and 'y'; "
        f"its header has {table.list_columns()}."
    )


def _pixels(table: Table, labelled: np.ndarray, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Each point's column and row under the one reading that fits, and whether it is inside."""
    kind, points = _coordinates(table, labelled)
    for point in np.flatnonzero(~np.isfinite(points).all(axis=1))[:1]:
        raise CubefoldError(f"{table.place(labelled[point])}: a coordinate is missing. Add it.")
    height, width = scene.size
    readings = {how: np.floor(found) for how, found in _readings(table, kind, points, scene)}
    within = {how: ((xy >= 0) & (xy < (width, height))).all(axis=1) for how, xy in readings.items()}
    fitting = [how for how in readings if within[how].all()]
    fitting = fitting or [how for how in readings if within[how].any()]
    best = max(readings, key=lambda how: within[how].sum())
    if any(not np.array_equal(readings[how], readings[best], equal_nan=True) for how in fitting):
        raise CubefoldError(
            f"{table.path}: x and y fit {scene.name} both as pixels and as map coordinates. "
            "Call them column and row, easting and northing, or longitude and latitude."
        )
    if (inside := within[best]).all():
        return readings[best], inside
    outside = (
        f"{table.place(labelled[inside.argmin()])}: {(~inside).sum():,} of {inside.size:,} points "
        f"lie outside {scene.name}, and this is the first"
    )
    # A survey may reach beyond the scene. Pixels that do are miscounted, and so are the others.
    if best == "pixels" or not fitting:
        counted = "Pixels count from 0." if "pixels" in readings else ""
        raise CubefoldError(
            f"{outside}. The scene has {height} rows and {width} columns. Check the coordinates. "
            f"{counted}".rstrip()
        )
    warn(f"{outside}. They were left out.")
    return readings[best], inside


def _readings(
    table: Table, kind: str, points: np.ndarray, scene: Scene
) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to turn coordinates of this kind into fractional columns and rows."""
    place = scene.georeference or None
    if kind in ("pixels", "either"):
        yield "pixels", points + 1e-6
    if kind == "pixels" or (kind == "either" and place is None):
        return
    if place is None or (kind == "degrees" and place.crs is None):
        raise CubefoldError(
            f"{table.path} has map coordinates, but {scene.name} has no "
            f"{'coordinate system' if place else 'georeference'}. Give row and column instead."
        )
    if kind != "degrees":
        yield "map", to_pixels(points, None, place)
    on_earth = (np.abs(points) <= (360, 90)).all()
    if kind == "degrees" and not on_earth:
        raise CubefoldError(f"{table.path}: a longitude or latitude is not in degrees. Check them.")
    if kind == "degrees" or (kind == "either" and place.crs and on_earth and (points % 1).any()):
        yield "degrees", to_pixels(points, DEGREES, place)
