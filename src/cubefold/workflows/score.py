"""Score a map, from any tool, against the truth."""

from contextlib import suppress
from typing import Any

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.evaluation.metrics import MOST_CLASSES, Accuracy
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.io.gdal import as_crs
from cubefold.io.labels import (
    LabelsLike,
    needs_scene,
    open_from_zero,
    open_labels,
    open_study_labels,
)
from cubefold.messages import collecting, warn
from cubefold.report.score import Score


def score(
    class_map: LabelsLike,
    truth: LabelsLike,
    *,
    within: LabelsLike | None = None,
    exclude: LabelsLike | None = None,
    variable: str | None = None,
    label_variable: str | None = None,
    first_class: int | None = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
) -> Score:
    """OA, AA, kappa, the confusion matrix and each class's area.

    Only pixels that ``truth`` labels are scored. One of them that the map leaves 0 is an error.
    A georeferenced truth is brought onto the map's grid.
    Classes are matched by name, or else by colour, or else by number.

    Parameters
    ----------
    within : mask, optional
        Score, and measure areas, only where this is not 0.
    exclude : mask, optional
        Do not score where this is not 0. Give the training labels here.
    variable, label_variable : str, optional
        The arrays of the map and of the truth, in files that hold several.
    first_class : {0, 1}, optional
        0 says that the map numbers its classes from 0 where the truth starts at 1.
    encoding : str, optional
        Of a table of points.
    output : folder, optional
        Write a report and tables there.
    overwrite : bool
        Replace files even if they are not an unedited score of ours.
    """
    reading = Reading(variable, label_variable, encoding=encoding)
    with collecting() as heard:
        mapped, known = _open_alike(class_map, truth, reading, first_class)
        ground = _ground(mapped)
        known = open_labels(known, ground)
        inside, outside = (reading.mask(mask, ground) for mask in (within, exclude))
    if inside is not None:
        mapped, known = mapped.where(inside.values), known.where(inside.values)
    if outside is not None:
        known = known.where(outside.values == 0)
    scored = known.values != 0
    if not scored.any():
        raise CubefoldError(f"No pixel of {known.name} is left to score. Check it, and any masks.")

    true, predicted = (each.values[scored] for each in (known, mapped))
    counts = mapped.counts()
    unclassified = [] if predicted.all() else [0]
    classes = np.array(sorted({*known.counts(), *counts, *unclassified}), np.int64)
    if len(classes) > MOST_CLASSES:
        raise CubefoldError(
            f"{mapped.name} and {known.name} hold {len(classes):,} values, and the limit is "
            f"{MOST_CLASSES:,} classes. Give maps of classes, not pictures or object numbers."
        )
    accuracy = Accuracy.of(true, predicted, classes)
    if first_class is None and not mapped.names:
        _refuse_shifted(accuracy, mapped, known)
    result = Score(
        classes,
        accuracy.confusion,
        mapped,
        known,
        np.array([counts.get(value, 0) for value in classes.tolist()]),
        *_pixel_area(mapped.georeference or known.georeference),
        tuple(path for each in (mapped, known, inside, outside) if each for path in each.files),
        tuple(heard),
    )
    if output is not None:
        result.save(output, overwrite=overwrite)
    return result


def _open_alike(
    class_map: Any, truth: Any, reading: Reading, first: int | None
) -> tuple[Labels, Labels]:
    """The map and the truth, with one value for each class."""
    if first not in (None, 0, 1):
        raise CubefoldError(f"first_class must be 0 or 1; got {first!r}.")
    variable, label_variable, encoding = reading.variable, reading.label_variable, reading.encoding
    grounds: list[Any] = [None, None]
    if variable or needs_scene(truth) or first == 0:
        opened = (open_from_zero if first == 0 else open_labels)(class_map, variable=variable)
        grounds[0] = _ground(opened)
        class_map = opened if variable or first == 0 else class_map
    if label_variable:
        truth = open_labels(truth, grounds[0], label_variable, encoding=encoding)
    try:
        known, mapped = open_study_labels([truth, class_map], grounds, encoding=encoding)
    except CubefoldError:
        # One has bare numbers, and the other only names or colours. Any other fault recurs here.
        mapped = open_labels(class_map)
        known = open_labels(truth, _ground(mapped), encoding=encoding)
        if not _numbered_alike(mapped, known):
            raise
        warn(
            f"Of {mapped.name} and {known.name}, one has only numbers for its classes. "
            "The other's classes were numbered as `cubefold classify` numbers them."
        )
    return mapped, known


def _numbered_alike(mapped: Labels, truth: Labels) -> bool:
    """Whether both have the same values, and no other pairing of them plainly fits better."""
    from scipy.optimize import linear_sum_assignment

    classes = truth.classes
    if not np.array_equal(mapped.classes, classes) or len(classes) > MOST_CLASSES:
        return False
    both = (mapped.values != 0) & (truth.values != 0)
    counts = Accuracy.of(truth.values[both], mapped.values[both], classes).confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    own, best = linear_sum_assignment(shares, maximize=True)
    moved = shares[own, best][own != best]
    return not moved.size or moved.mean() <= 0.5


def _ground(labels: Labels) -> Scene:
    """A blank scene under a map, on which shapes, points and masks can be placed."""
    blank = np.broadcast_to(np.uint8(0), (*labels.shape, 1))
    return Scene(blank, georeference=labels.georeference, files=labels.files)


def _refuse_shifted(accuracy: Accuracy, mapped: Labels, truth: Labels) -> None:
    """Many tools number classes from 0, and such a map would seem to be almost all wrong."""
    classes, confusion = accuracy.classes, accuracy.confusion
    if_shifted = confusion[classes[:, None] == classes + 1].sum()
    if (
        if_shifted > max(np.trace(confusion), confusion.sum() / 2)
        and len(truth.classes) > 1
        and truth.classes[-1] not in mapped.classes
    ):
        raise CubefoldError(
            f"{mapped.name} seems to number its classes from 0, and {truth.name} from 1. "
            "If so, give --first-class 0 (first_class=0 in Python); if not, give 1."
        )


def _pixel_area(georeference: Georeference | None) -> tuple[float | None, str]:
    if not georeference:
        return None, ""
    a, b, _, d, e, _ = georeference.transform
    unit = "map units"
    if georeference.crs:
        from rasterio.errors import CRSError

        with suppress(CRSError, CubefoldError):
            unit = as_crs(georeference.crs).units_factor[0]
    return abs(a * e - b * d), f"{'m' if unit in ('metre', 'meter') else unit}²"
