"""Open labels and masks, whatever their format."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.labels import Labels, as_labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.formats import recognise
from cubefold.io.scenes import SceneLike, open_scene
from cubefold.messages import notice, recall, warn, with_assumptions

# Every job imports this module, and `predict` seldom reads a mask, so those readers load late.
if TYPE_CHECKING:
    from cubefold.io.masks import Mask

LabelsLike = Labels | PathLike | ArrayLike


@with_assumptions
def open_labels(
    source: LabelsLike,
    scene: SceneLike | None = None,
    variable: str | None = None,
    *,
    like: Labels | None = None,
    encoding: str | None = None,
) -> Labels:
    """Open a file, wrap an array, or pass Labels through.

    Parameters
    ----------
    source : path, array of shape (rows, columns), DataArray, GeoDataFrame, or Labels
        An image, TIFF, ENVI, MATLAB, NumPy or HDF5 file, shapes, ENVI's regions of interest as
        text, or a table of points.
    scene : Scene, path or array, optional
        Checks the shape, and places shapes, points and georeferenced rasters.
    variable : str, optional
        Which array to take from a container, or which field or column holds the class.
    like : Labels, optional
        Labels, such as a map to be scored, whose values are used for the same names or colours.
    encoding : str, optional
        That of a table of points, or of shapes that state none; by default it is guessed.
    """
    from cubefold.io.numbering import number_like

    mask = _read(source, None if scene is None else open_scene(scene), variable, encoding)
    return _announce(mask, mask.labels if like is None else number_like(mask, like))


def open_study_labels(
    sources: Sequence[LabelsLike],
    scenes: Sequence[Scene],
    variable: str | None = None,
    *,
    encoding: str | None = None,
) -> list[Labels]:
    """Open the labels of several scenes, so that a value means the same class in all."""
    from cubefold.io.numbering import number_alike

    masks = [_read(*pair, variable, encoding) for pair in zip(sources, scenes, strict=True)]
    alike = number_alike(masks) if len(masks) > 1 else [mask.labels for mask in masks]
    return [_announce(*pair) for pair in zip(masks, alike, strict=True)]


def open_mask(source: LabelsLike, scene: Scene, *, encoding: str | None = None) -> Labels:
    """Open a region: 1 inside it and 0 outside. All that is labelled, in any class, is inside."""
    mask = _read(source, scene, None, encoding, classes=False)
    region = Labels(mask.labels.values != 0, files=mask.labels.files)
    if mask.how:
        inside = np.count_nonzero(region.values)
        notice(f"{region.name}: read as {mask.how}; {inside:,} pixels are inside the region.")
    return region


def open_from_zero(
    source: LabelsLike, variable: str | None, *, encoding: str | None = None
) -> Labels:
    """Open a map whose classes count from 0, and number them from 1. No-data stays unlabelled."""
    labels = _read(source, None, variable, encoding, classes=False).labels
    values = labels.values.astype(np.int64) + 1
    if labels.missing is not None:
        values[labels.missing] = 0
    return Labels(values, georeference=labels.georeference, files=labels.files)


def needs_scene(source: LabelsLike) -> bool:
    """Whether these are shapes or points, which take their grid from a scene."""
    if isinstance(source, str | os.PathLike):
        return recognise(Path(source).expanduser()).name in ("shapes", "table", "envi_roi")
    return _is_geoframe(source)


def _read(
    source: LabelsLike,
    scene: Scene | None,
    variable: str | None,
    encoding: str | None,
    classes: bool = True,
) -> Mask:
    from cubefold.io.masks import Mask
    from cubefold.io.regrid import onto_scene

    if isinstance(source, str | os.PathLike):
        mask = _read_file(Path(source).expanduser(), scene, variable, encoding, classes)
    elif _is_geoframe(source):
        mask = from_shapes(source, scene, variable, encoding, classes)
    elif hasattr(source, "expand_dims") and np.ndim(source) in (2, 3):
        mask = Mask(_from_data_array(source))
    else:
        recall(source)
        mask = Mask(as_labels(source))
    if classes and mask.labels is not source:
        _warn_of_zeros(mask.labels)
    return mask if scene is None else replace(mask, labels=onto_scene(mask.labels, scene))


def _from_data_array(array: Any) -> Labels:
    """As a cube of one band, so that its axes and its place mean what a scene's do."""
    from cubefold.io.legend import LEGEND_KEY, class_values, parse_legend

    cube = open_scene(array if array.ndim == 3 else array.expand_dims("band"))
    legend = parse_legend(array.attrs[LEGEND_KEY]) if LEGEND_KEY in array.attrs else ()
    return Labels(class_values(cube), *legend, georeference=cube.georeference)


def _is_geoframe(source: object) -> bool:
    return hasattr(source, "geom_type") and hasattr(source, "crs")


def _read_file(
    path: Path, scene: Scene | None, variable: str | None, encoding: str | None, classes: bool
) -> Mask:
    from cubefold.io.masks import Mask

    found = recognise(path).read(
        "labels",
        path,
        scene=scene,
        shape=scene.size if scene else None,
        variable=variable,
        encoding=encoding,
        classes=classes,
    )
    return found if isinstance(found, Mask) else Mask(found)


def from_shapes(
    source: Any, scene: Scene | None, variable: str | None, encoding: str | None, classes: bool
) -> Mask:
    from cubefold.io.shape_files import from_frame, read_shape_file
    from cubefold.io.shapes import burn_shapes

    is_file = isinstance(source, Path)
    shapes = read_shape_file(source, variable, encoding) if is_file else from_frame(source)
    return _from_list(*burn_shapes(shapes, _required(scene, shapes.name), variable, classes))


def from_points(
    path: Path, scene: Scene | None, variable: str | None, encoding: str | None
) -> Mask:
    from cubefold.io.points import read_points

    return _from_list(read_points(path, _required(scene, path), encoding, variable), "points")


def _required(scene: Scene | None, name: object) -> Scene:
    if scene is None:
        raise CubefoldError(
            f"{name} lists shapes or points, which become labels only on a scene. "
            "Give the cube too (scene= in Python)."
        )
    return scene


def _warn_of_zeros(labels: Labels) -> None:
    """Labels that have no-data as well may have meant their 0 as a class."""
    if labels.missing is None:
        return
    if zeros := np.count_nonzero((labels.values == 0) & ~labels.missing):
        warn(
            f"{labels.name} has no-data and also {zeros:,} pixels of 0, which are unlabelled too. "
            "If 0 is a class, number the classes from 1."
        )


def _from_list(labels: Labels, how: str) -> Mask:
    """Names that are merely numbered in alphabetical order have no claim to those numbers."""
    from cubefold.io.class_names import natural_order
    from cubefold.io.masks import Mask

    alphabetical = dict(enumerate(sorted(labels.names.values(), key=natural_order), start=1))
    return Mask(labels, how, numbered=not labels.names or labels.names != alphabetical)


def _announce(mask: Mask, labels: Labels, at_most: int = 20) -> Labels:
    renumbered = labels.values is not mask.labels.values
    if mask.how or renumbered:
        classes = [
            f"{value}{_describe(labels, value)}: {pixels:,}"
            for value, pixels in labels.counts().items()
        ]
        listed = ", ".join(classes[:at_most]) + (", …" if len(classes) > at_most else "")
        how = (mask.how or "classes") + (", numbered as in the other files" if renumbered else "")
        notice(f"{labels.name}: read as {how}. Pixels of class {listed or 'any value: 0'}.")
    return labels


def _describe(labels: Labels, value: int) -> str:
    if value in labels.names:
        return f" ({labels.names[value]})"
    return (
        " (#{:02x}{:02x}{:02x})".format(*labels.colours[value]) if value in labels.colours else ""
    )
