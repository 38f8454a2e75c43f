"""From what the page asks for, or from a file of labels, to a checked edit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubefold.app import shapes
from cubefold.app.journal import Edit, LabelClass, Patch
from cubefold.app.mapping import CubeMap
from cubefold.app.project import Project, hex_colour
from cubefold.app.shapes import Region
from cubefold.data.display import class_colours
from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError

MOST_CLASSES, LARGEST_VALUE, LONGEST_NAME = 255, 2**16 - 1, 80
MOST_POINTS, WIDEST_BRUSH = 20_000, 200

MOST_PIXELS = 4_000_000
"""That one step may label. Learning from more would take more memory than mapping does."""


def starting_edit(project: Project, given: Sequence[Labels]) -> Edit:
    """From labels for each cube, in which a value means the same class."""
    names = {value: name for own in given for value, name in own.names.items()}
    values = sorted({*names, *(value for own in given for value in own.classes.tolist())} - {0})
    if len(values) > MOST_CLASSES or max(values, default=0) > LARGEST_VALUE:
        raise CubefoldError(
            f"{given[0].name} has {len(values):,} classes, with values up to {values[-1]:,}. The "
            f"page takes {MOST_CLASSES}, up to {LARGEST_VALUE:,}. Merge or renumber them."
        )
    colours = class_colours(values, {k: v for own in given for k, v in own.colours.items()})
    classes = (LabelClass(v, names.get(v, f"class {v}"), hex_colour(colours[v])) for v in values)
    patches = (
        Patch.of(cube.key, _whole(own.values), own.values)
        for cube, own in zip(project.cubes, given, strict=True)
    )
    return Edit(tuple(classes), tuple(patches))


def edit_for(project: Project, cube: CubeMap, asked: Mapping[str, Any]) -> Edit:
    action, classes = asked["action"], project.classes
    if action == "add":
        return Edit((*classes, _new_class(classes, asked.get("name"))))
    if action == "cluster":
        name = _name(asked["name"])
        named = next((each for each in classes if each.name == name), None)
        if named is None:
            classes = (*classes, named := _new_class(classes, name))
        region = shapes.cluster_dabs(cube.clusters, int(asked["cluster"]), cube.part_in_view())
        return Edit(classes, _paint(project, cube, region, named.value, keep=True))
    if action == "accept":
        if cube.mapped != project.painted:
            raise CubefoldError("The map is not finished. Wait for it, and try again.")
        region = Region(_whole(cube.values), cube.values != 0)
        return Edit(classes, _paint(project, cube, region, cube.values, keep=True))
    value = 0 if action == "erase" else _class(classes, asked["value"]).value
    others = tuple(each for each in classes if each.value != value)
    if action == "change":
        old = _class(classes, value)
        new = LabelClass(value, _name(asked.get("name", old.name)), asked.get("colour", old.colour))
        if not re.fullmatch("#[0-9a-f]{6}", new.colour):
            raise CubefoldError("A colour is written as #rrggbb.")
        if new.name != old.name:
            _refuse_twin(others, new.name)
        return Edit(tuple(new if each is old else each for each in classes))
    if action in ("merge", "delete"):
        into = _class(others, asked["into"]).value if action == "merge" else 0
        return Edit(others, _relabel(project, value, into))
    return Edit(classes, _paint(project, cube, _region(cube, asked), value))


def _region(cube: CubeMap, asked: Mapping[str, Any]) -> Region:
    points, size = np.array(asked["points"], float).reshape(-1, 2), cube.cube.scene.size
    if not 0 < len(points) <= MOST_POINTS or not (np.abs(points) < 100 * max(*size, 100)).all():
        raise CubefoldError("That stroke is too long, or far off the scene. Draw a shorter one.")
    if asked["action"] in ("brush", "erase"):
        return shapes.stroke(points, min(WIDEST_BRUSH, float(asked["width"])), size)
    if asked["action"] == "polygon" and len(points) > 2:
        return shapes.polygon(points, size)
    if asked["action"] == "fill" and ((points[0] >= 0) & (points[0] < size[::-1])).all():
        return shapes.like_spectra(cube.pictures, points[0], float(asked["tolerance"]))
    raise CubefoldError("That marks no part of the scene. Draw on the picture.")


def _paint(
    project: Project, cube: CubeMap, region: Region, new: int | np.ndarray, keep: bool = False
) -> tuple[Patch, ...]:
    """With ``keep``, only the pixels that have no label get one."""
    old = project.labels[cube.cube.key][region.box]
    changed = region.inside & (old != new) & ((old == 0) if keep else True)
    if np.any(new) and (count := np.count_nonzero(changed)) > MOST_PIXELS:
        raise CubefoldError(
            f"That would label {count:,} pixels, and one step may label {MOST_PIXELS:,}. "
            "Mark a smaller region."
        )
    if not changed.any():
        return ()
    values = old.copy()
    np.copyto(values, new, "unsafe", changed)
    return (Patch.of(cube.cube.key, region.box, values),)


def _relabel(project: Project, value: int, into: int) -> tuple[Patch, ...]:
    return tuple(
        Patch.of(key, _whole(old), np.where(old == value, into, old))
        for key, old in project.labels.items()
        if value in project.counts(key)
    )


def _whole(values: np.ndarray) -> tuple[slice, slice]:
    return slice(0, values.shape[0]), slice(0, values.shape[1])


def _class(classes: Sequence[LabelClass], value: object) -> LabelClass:
    for each in classes:
        if each.value == value:
            return each
    raise CubefoldError("There is no such class. Add or choose one first.")


def _new_class(classes: Sequence[LabelClass], name: object) -> LabelClass:
    if len(classes) >= MOST_CLASSES:
        raise CubefoldError(f"The page takes {MOST_CLASSES} classes. Merge or delete some.")
    values, names, colours = map(set, zip(*classes, strict=True)) if classes else ((), (), ())
    numbers = range(1, 2 * MOST_CLASSES + 1)
    value = next(n for n in numbers if n not in values and f"class {n}" not in names)
    palette = map(hex_colour, class_colours(numbers, {}).values())
    name = f"class {value}" if name is None else _name(name)
    _refuse_twin(classes, name)
    return LabelClass(value, name, next(each for each in palette if each not in colours))


def _name(given: Any) -> str:
    name = " ".join(given.split()) if isinstance(given, str) else ""
    if not 0 < len(name) <= LONGEST_NAME or re.search("[\0-\x1f\ud800-\udfff]", name):
        raise CubefoldError(f"A class needs a name of 1 to {LONGEST_NAME} printable characters.")
    return name


def _refuse_twin(others: Sequence[LabelClass], name: str) -> None:
    if any(each.name == name for each in others):
        raise CubefoldError(f"There is a class “{name}” already. Rename one, or merge them.")
