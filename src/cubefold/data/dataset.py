"""What every job learns from, whether it came from scenes, a table or a cohort."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from cubefold.data.labels import Colour, Labels
from cubefold.data.learned_steps import with_learned_steps
from cubefold.data.pixels import Pixels
from cubefold.data.preprocessing.steps import KINDS, parse_steps
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.messages import notice


@dataclass(frozen=True, eq=False)
class Dataset:
    """Prepared samples that all have data, with their labels. Indexing picks rows.

    Attributes
    ----------
    pixels : Pixels
        A sample set lies in a scene of one column.
    labels : whole numbers of shape (n,)
        0 marks a sample that only an unsupervised or semi-supervised method learns from.
    groups : array of shape (n,), optional
        What a split must keep together, such as a patient.
    names, colours : mappings from a label
    maps : the labels as they were given, one for each scene
    sample_shape, band_names, group_question : as in the sample set
        ``sample_shape`` is None for the pixels of scenes, which have surroundings.
    files : all that was read
    """

    pixels: Pixels
    labels: np.ndarray
    groups: np.ndarray | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, Colour] = field(default_factory=dict)
    maps: tuple[Labels, ...] = ()
    sample_shape: tuple[int, ...] | None = None
    band_names: tuple[str, ...] | None = None
    group_question: str = ""
    files: tuple[Path, ...] = ()

    @classmethod
    def of_scenes(cls, scenes: Sequence[Scene], maps: Sequence[Labels]) -> Dataset:
        """The labelled pixels. What is a class or an empty band in one scene is so in all."""
        pairs = list(zip(_with_common_bands(scenes), maps, strict=True))
        kept = tuple({value for scene, own in pairs for value in scene.flat_classes(own)})
        tables, labels = zip(*(s.keeping(kept).with_data(own) for s, own in pairs), strict=True)
        return cls(
            Pixels.concatenate(tables),
            np.concatenate(labels),
            names={value: name for own in maps for value, name in own.names.items()},
            colours={value: colour for own in maps for value, colour in own.colours.items()},
            maps=tuple(maps),
            files=tuple(chain(*(s.files for s in scenes), *(own.files for own in maps))),
        ).with_learned_steps()

    @classmethod
    def of_samples(cls, samples: Samples, prepared: Scene) -> Dataset:
        """All samples with data, labelled or not. ``prepared`` is from their ``as_scene``."""
        given = samples.as_labels()
        for step in parse_steps(prepared.preparation.steps) if samples.values.ndim > 2 else ():
            if KINDS[step.name].module not in ("normalisations", "absorbance"):
                raise CubefoldError(
                    f"{step.name} is for spectra, and {samples.name} holds images. Leave it out."
                )
        kept = prepared.flat_classes(given) if samples.values.ndim == 2 else None
        pixels, _ = prepared.keeping(kept).with_data(Labels(np.ones(given.shape, bool)))
        if not len(pixels):
            raise CubefoldError(f"Every sample of {samples.name} lacks a value. Fill them in.")
        labels = given.values[pixels.rows, 0].astype(np.int64)
        groups = None if samples.groups is None else samples.groups[pixels.rows]
        return cls(
            pixels,
            labels,
            groups,
            samples.names,
            maps=(given,),
            sample_shape=samples.shape[1:],
            band_names=samples.band_names,
            group_question=samples.group_question,
            files=prepared.files,
        ).with_learned_steps()

    def with_learned_steps(self, training: np.ndarray | None = None) -> Dataset:
        """With its preprocessing fitted to these rows: by default the labelled ones, or all."""
        if not self.scene.preparation.steps:
            return self
        if training is None:
            training = np.flatnonzero(self.labels) if self.labels.any() else np.arange(len(self))
        return replace(self, pixels=with_learned_steps(self.pixels, self.pixels[training]))

    @property
    def scene(self) -> Scene:
        """The first scene, and for most jobs the only one."""
        return self.pixels.scenes[0]

    def classes_to_learn(self) -> np.ndarray:
        """The labels other than 0, in rising order. No samples, or one class alone, is refused."""
        if not len(self):
            raise CubefoldError(
                f"No pixel with data is labelled in {self.maps[0].name}. "
                "Give each class a value above 0 at some pixels."
            )
        classes = np.unique(self.labels[self.labels != 0])
        if len(classes) == 1:
            raise CubefoldError(
                f"Every labelled pixel is of one class ({classes[0]}), and 0 means unlabelled. "
                "Label at least two classes; a background needs a value of its own."
            )
        return classes

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Dataset:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, pixels=self.pixels[rows], labels=self.labels[rows], groups=groups)


def _with_common_bands(scenes: Sequence[Scene]) -> Sequence[Scene]:
    """Scenes that differ only in their empty bands, each without those of the others."""
    if len(scenes) < 2 or len({int(scene.good_bands.sum()) for scene in scenes}) > 1:
        return scenes
    is_empty = np.any([scene.empty_bands for scene in scenes], axis=0)
    if not is_empty.any():
        return scenes
    notice(f"Left out of all scenes the {is_empty.sum()} bands that have no data in one of them.")
    everything = np.arange(len(is_empty))
    chosen = (everything if (own := s.preparation.bands) is None else own for s in scenes)
    return [s.prepare(bands=own[~is_empty[own]]) for s, own in zip(scenes, chosen, strict=True)]
