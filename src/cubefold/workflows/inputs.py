"""Open and prepare what a user hands to a job: cubes with labels, or sample sets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.order import cap_classes, evenly
from cubefold.data.labels import Labels
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Bands
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.labels import LabelsLike, open_study_labels
from cubefold.io.samples import is_sample_set, open_samples
from cubefold.io.scenes import SceneLike, open_reference, open_scene
from cubefold.messages import notice
from cubefold.model.fill import (
    OF_EACH_CLASS,
    empty_bands,
    spread_over,
    with_fill_as_no_data,
    with_zeros_as_data,
    with_zeros_as_no_data,
    zeros_are_data,
)

DataLike = SceneLike | Samples


@dataclass(frozen=True)
class Reading:
    """The options, shared by all jobs, that say how input is read and prepared.

    Attributes
    ----------
    variable, label_variable : str
        Which array of a MATLAB, HDF5 or ``.npz`` file holds the cube, and which the labels.
    label_column, group_column : str
        Which columns of a table of spectra hold these.
    white, dark, bands, normalise
        As in :meth:`Scene.prepare`; a reference may be a path.
    """

    variable: str | None = None
    label_variable: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    white: SceneLike | None = None
    dark: SceneLike | None = None
    bands: Bands | None = None
    normalise: str | None = None

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
        """Take these options out of a job's keywords; the rest are the estimators' settings."""
        own = {field.name for field in fields(cls)}
        rest = {key: value for key, value in options.items() if key not in own}
        return cls(**{key: options[key] for key in own & options.keys()}), rest

    def open(self, source: DataLike, image_shape: Any = "auto") -> Scene | Samples:
        """A prepared scene, or a sample set as :func:`open_samples` gives it."""
        if isinstance(source, Samples):
            return source
        if is_path(source) and is_sample_set(source, self.variable):
            return open_samples(
                source,
                self.variable,
                label_column=self.label_column,
                group_column=self.group_column,
                image_shape=image_shape,
            )
        return self.prepare(open_scene(source, self.variable))

    def prepare(self, scene: Scene) -> Scene:
        white, dark = open_reference(self.white, "white"), open_reference(self.dark, "dark")
        return scene.prepare(white=white, dark=dark, bands=self.bands, normalise=self.normalise)


@dataclass(frozen=True)
class Labelled:
    """Prepared scenes with their labels. A sample set is a scene of one column.

    Attributes
    ----------
    samples : the sample set, if the input was one
    """

    scenes: list[Scene]
    labels: list[Labels]
    samples: Samples | None = None

    @classmethod
    def open(
        cls,
        data: DataLike | Sequence[DataLike],
        labels: LabelsLike | Sequence[LabelsLike] | None,
        reading: Reading,
    ) -> Labelled:
        """From one input or a list. Without ``labels``, each input must hold its own."""
        several = isinstance(data, list | tuple)
        sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
        if not sources:
            raise CubefoldError("There is no scene to learn from. Give at least one.")
        if not several and _is_vector(labels):
            sources, labels = [_labelled_samples(sources[0], np.asarray(labels))], None
        opened = [reading.open(source) for source in sources]
        samples = next((each for each in opened if isinstance(each, Samples)), None)
        if samples is not None:
            if len(opened) > 1 or labels is not None:
                raise CubefoldError(
                    f"{samples.name} is a sample set, with its own labels. Give it alone."
                )
            return cls([reading.prepare(samples.as_scene())], [samples.as_labels()], samples)

        scenes = [each for each in opened if isinstance(each, Scene)]
        masks: Any = labels if several else [labels]
        if labels is None:
            masks = [_own_labels(scene) for scene in scenes]
        if not isinstance(masks, list | tuple) or len(masks) != len(scenes):
            raise CubefoldError(f"There are {len(scenes)} scenes. Give a list of as many labels.")
        return cls(scenes, open_study_labels(masks, scenes, reading.label_variable))

    @property
    def sample_shape(self) -> tuple[int, ...] | None:
        return None if self.samples is None else self.samples.shape[1:]

    @property
    def files(self) -> tuple[Path, ...]:
        inputs: list[Scene | Labels] = [*self.scenes, *self.labels]
        return tuple(path for each in inputs for path in each.files)

    def without_fills(self) -> Labelled:
        """Take an undeclared fill for no-data, and leave out the bands that have no data.

        A fill in a label's window would spoil the model.
        """
        scenes, drops_bands = [], len(self.sample_shape or ()) < 2
        marks = [_some_of_each_class(labels) for labels in self.labels]
        for scene, marked in zip(self.scenes, marks, strict=True):
            rows, columns = np.hstack([spread_over(scene, 997), marked])
            scenes.append(with_fill_as_no_data(scene, (rows, columns), drops_bands))
        scenes = Labelled(scenes, self.labels, self.samples)._without_empty_bands().scenes
        if self.samples is not None or any(
            zeros_are_data(scene.spectra(*marked), labels.values[*marked])
            for scene, labels, marked in zip(scenes, self.labels, marks, strict=True)
        ):
            scenes = [with_zeros_as_data(scene) for scene in scenes]
        scenes = [with_zeros_as_no_data(scene) for scene in scenes]
        return Labelled(scenes, self.labels, self.samples)

    def _without_empty_bands(self) -> Labelled:
        """Leave out bands that are mostly NaN, as water bands can be, lest every pixel be lost."""
        empty = np.zeros(self.scenes[0].shape[2], bool)
        for scene, labels in zip(self.scenes, self.labels, strict=True):
            plain = scene.prepare(normalise="none")
            pixels = plain.pixels(labels if self.samples is None else None)
            if scene.shape[2] == len(empty):
                empty |= empty_bands(np.asarray(pixels[evenly(len(pixels), 500)]))
        if not empty.any() or empty.all() or len(self.sample_shape or ()) > 1:
            return self
        chosen = self.scenes[0].preparation.bands
        bands = np.arange(len(empty)) if chosen is None else chosen
        notice(f"Left out the bands that have no data: {', '.join(map(str, bands[empty]))}.")
        scenes = [scene.prepare(bands=bands[~empty]) for scene in self.scenes]
        return Labelled(scenes, self.labels, self.samples)

    def training_set(self) -> tuple[Pixels, np.ndarray, np.ndarray | None]:
        """The labelled pixels with data, their labels, and their groups if any are known.

        A sample set's unlabelled samples come too, with the label 0.
        """
        if self.samples is None:
            tables = [
                s.labelled_pixels(mask) for s, mask in zip(self.scenes, self.labels, strict=True)
            ]
            pixels = Pixels.concatenate([table for table, _ in tables])
            if not len(pixels):
                raise CubefoldError(
                    f"No pixel with data is labelled in {self.labels[0].name}. "
                    "Give each class a value above 0 at some pixels."
                )
            return pixels, np.concatenate([y for _, y in tables]), None
        pixels, _ = self.scenes[0].labelled_pixels(np.ones((len(self.samples), 1), bool))
        if not len(pixels):
            raise CubefoldError(f"Every sample of {self.samples.name} lacks a value. Fill them in.")
        groups = None if self.samples.groups is None else self.samples.groups[pixels.rows]
        return pixels, self.labels[0].values[pixels.rows, 0].astype(np.int64), groups


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _some_of_each_class(labels: Labels) -> np.ndarray:
    """Their rows and their columns, of shape (2, n)."""
    marked = np.array(np.nonzero(labels.values))
    return marked[:, cap_classes(np.arange(marked.shape[1]), labels.values[*marked], OF_EACH_CLASS)]


def _is_vector(labels: Any) -> bool:
    if isinstance(labels, list | tuple):
        return len(labels) > 1 and all(map(np.isscalar, labels))
    return getattr(labels, "ndim", None) == 1


def _own_labels(scene: Scene) -> Path:
    from cubefold.io.containers import CONTAINER_SUFFIXES

    if not scene.files or scene.files[0].suffix.lower() not in {*CONTAINER_SUFFIXES} - {".npy"}:
        raise CubefoldError(f"There are no labels for {scene.name}. Give them after the cube.")
    return scene.files[0]


def _labelled_samples(source: Any, labels: np.ndarray) -> Samples:
    """An array of samples with a label each. Its 0 might be a class or no label, so refuse it."""
    if getattr(source, "ndim", 0) < 2 or len(source) != len(labels):
        raise CubefoldError(
            f"These labels have shape {labels.shape}. A scene needs labels of shape "
            "(rows, columns); an array of samples needs one label for each."
        )
    values = open_samples(source).values
    if labels.dtype.kind not in "iu":
        from cubefold.io.class_names import number_classes

        cells = (
            "" if each is None or str(each) == "<NA>" else str(each) for each in labels.tolist()
        )
        return Samples(values, *number_classes(cells, "the labels"))
    if labels.min() < 1:
        raise CubefoldError(
            "Number the samples' classes from 1, as 0 would mean unlabelled. If that is meant, "
            "pass cubefold.Samples(values, labels)."
        )
    return Samples(values, labels)
