"""The door: from whatever a user hands to a job, to one :class:`Dataset`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.bands import Bands
from cubefold.data.dataset import Dataset
from cubefold.data.labels import Labels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.answers import MoreLabels, add_labels
from cubefold.io.labels import LabelsLike, open_mask, open_study_labels
from cubefold.io.paths import exists
from cubefold.io.samples import is_sample_set, open_samples
from cubefold.io.scenes import SceneLike, open_reference, open_scene

DataLike = SceneLike | Samples


@dataclass(frozen=True)
class Reading:
    """The options, shared by all jobs, that say how input is read and prepared.

    Attributes
    ----------
    variable, label_variable : str
        Which array of a MATLAB, HDF5 or ``.npz`` file holds the cube, and which the labels.
    axes : str
        The order in which a cube is stored, such as "bands,rows,columns", if its file does not say.
    encoding : str
        Of tables, such as "gbk" or "cp1250".
    label_column, group_column : str
        Which columns of a table of spectra hold these.
    white, dark, bands, normalise
        As in :meth:`Scene.prepare`; a reference may be a path. For a set of spectra, ``bands``
        may be a cube, to whose bands they are interpolated.
    """

    variable: str | None = None
    label_variable: str | None = None
    axes: str | None = None
    encoding: str | None = None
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
        if is_frame(source) or is_sample_set(source, self.variable):
            return open_samples(
                source,
                self.variable,
                label_column=self.label_column,
                group_column=self.group_column,
                image_shape=image_shape if is_path(source) else None,
                encoding=self.encoding,
            )
        assert not isinstance(source, Samples)
        return self.prepare(open_scene(source, self.variable, axes=self.axes))

    def prepare(self, scene: Scene) -> Scene:
        if all(each is None for each in (self.white, self.dark, self.bands, self.normalise)):
            return scene
        white = open_reference(self.white, "white", axes=self.axes)
        dark = open_reference(self.dark, "dark", axes=self.axes)
        return scene.prepare(white=white, dark=dark, bands=self.bands, normalise=self.normalise)

    def mask(self, source: LabelsLike | None, scene: Scene) -> Labels | None:
        return None if source is None else open_mask(source, scene, encoding=self.encoding)


def open_dataset(
    data: DataLike | Sequence[DataLike],
    labels: LabelsLike | Sequence[LabelsLike] | None,
    reading: Reading,
    add: MoreLabels = None,
) -> Dataset:
    """From one input or a list. Without ``labels``, each input must hold its own.

    ``add`` are more labels for each scene.
    """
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
        if isinstance(like := reading.bands, Scene) or (is_path(like) and exists(Path(str(like)))):
            scene = open_scene(like, axes=reading.axes)  # type: ignore[arg-type]
            samples, reading = samples.at_bands_of(scene), replace(reading, bands=None)
        return Dataset.of_samples(samples, reading.prepare(samples.as_scene()))

    scenes = [each for each in opened if isinstance(each, Scene)]
    masks: Any = labels if several else [labels]
    if labels is None:
        masks = [_own_labels(scene) for scene in scenes]
    if not isinstance(masks, list | tuple) or len(masks) != len(scenes):
        raise CubefoldError(f"There are {len(scenes)} scenes. Give a list of as many labels.")
    maps = open_study_labels(masks, scenes, reading.label_variable, encoding=reading.encoding)
    maps = [add_labels(m, add, s, reading.encoding) for m, s in zip(maps, scenes, strict=True)]
    return Dataset.of_scenes(scenes, maps)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    # A DataArray has an attribute for each of its dimensions, which may be called "columns".
    return hasattr(type(source), "columns") and hasattr(source, "to_numpy")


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
    samples = open_samples(source)
    if labels.dtype.kind not in "iu":
        from cubefold.io.class_names import number_classes

        cells = (
            "" if each is None or str(each) == "<NA>" else str(each) for each in labels.tolist()
        )
        numbers, names = number_classes(cells, "the labels")
        return replace(samples, labels=numbers, names=names)
    if labels.min() < 1:
        raise CubefoldError(
            "Number the samples' classes from 1, as 0 would mean unlabelled. If that is meant, "
            "pass cubefold.Samples(values, labels)."
        )
    return replace(samples, labels=labels, names={})
