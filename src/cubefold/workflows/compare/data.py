"""The data of a comparison, and the splits that all its methods share."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cubefold import datasets
from cubefold.arrays.blocks import blocks
from cubefold.data.dataset import Dataset
from cubefold.data.labels import Labels
from cubefold.data.pixels import Pixels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.evaluation.metrics import MOST_CLASSES
from cubefold.evaluation.results import Split
from cubefold.io.dataset import Reading, is_path, open_dataset
from cubefold.io.labels import open_labels, open_study_labels
from cubefold.runner.tasks import fingerprint
from cubefold.validation import splits
from cubefold.workflows.compare.plan import Plan

KINDS = {"random": splits.RandomSplit, "disjoint": splits.DisjointSplit, "group": splits.GroupSplit}
MASKS = "masks"
SCENE_SIZE, SAMPLE_SIZE = {"per_class": 20}, {"fraction": 0.5}


@dataclass(frozen=True, eq=False)
class ComparisonData:
    """The labelled samples of one scene or sample set.

    Attributes
    ----------
    dataset : Dataset, with only the labelled samples
    masks : the user's training and test masks, if any
    """

    name: str
    credit: str
    dataset: Dataset
    masks: tuple[Any, Any] | None

    @classmethod
    def open(cls, plan: Plan) -> "ComparisonData":
        data, labels, credit = plan.data, plan.labels, public_credit(plan.data)
        if isinstance(data, list | tuple):
            raise CubefoldError("A comparison takes one scene or sample set. For many, see cohort.")
        if credit:
            data = datasets.load(data)
            if isinstance(data, tuple):
                data, labels = data[0], data[1] if labels is None else labels
        elif labels is None and plan.train is not None and plan.test is not None:
            data, labels = _labels_from_masks(plan)
        dataset = open_dataset(data, labels, plan.reading)
        if not 2 <= (count := len(np.unique(dataset.labels[dataset.labels != 0]))) <= MOST_CLASSES:
            raise CubefoldError(
                f"A comparison needs from 2 to {MOST_CLASSES:,} classes, and there are {count:,} "
                f"in {dataset.maps[0].name}. Check the labels; 0 means unlabelled."
            )
        scene, of_scene = dataset.scene, dataset.sample_shape is None
        if plan.groups is not None:
            groups = _groups_at(dataset.pixels, plan.groups, of_scene, plan.reading)
            dataset = replace(dataset, groups=groups, group_question="")
        masks = [
            _open_mask(each, scene, of_scene, plan.reading) for each in (plan.train, plan.test)
        ]
        others = plan.train, plan.test, plan.groups, plan.reading.white, plan.reading.dark
        files = [
            *dataset.files,
            *(Path(str(each)).expanduser() for each in others if is_path(each)),
        ]
        files += [path for mask in masks for path in getattr(mask, "files", ())]
        name = scene.files[0].name if scene.files else "the scene" if of_scene else "the samples"
        return cls(
            credit.partition(":")[0] or name,
            credit,
            replace(dataset[dataset.labels != 0], files=tuple(dict.fromkeys(files))),
            None if plan.train is None and plan.test is None else (masks[0], masks[1]),
        )

    @property
    def is_scene(self) -> bool:
        return self.dataset.sample_shape is None

    @cached_property
    def hashes(self) -> dict[str, str]:
        """SHA-256 of the values as they are read and prepared, whatever file they came from."""
        scene, preparation = self.dataset.scene, self.dataset.scene.preparation
        rows, columns, bands = scene.shape
        digest = hashlib.sha256(str((scene.shape, self.dataset.sample_shape)).encode())
        if preparation.steps:  # by name, as they take time and their rounding varies by machine
            digest.update(fingerprint([preparation.all_steps, preparation.axis]).encode())
            scene = scene.with_preparation(preparation.plain)
        for strip in blocks(rows, columns * bands * 8):
            digest.update(np.ascontiguousarray(scene.read(strip)).data)
        labelled = [
            self.dataset.pixels.rows,
            self.dataset.pixels.columns,
            self.dataset.labels,
            self.dataset.groups,
        ]
        hashes = {"data": digest.hexdigest(), "labels": fingerprint(labelled)}
        if self.masks:
            hashes["masks"] = fingerprint(
                [m if m is None else np.asarray(m) != 0 for m in self.masks]
            )
        return hashes

    def kinds(self, split: Any) -> list[Any]:
        """The splits that were asked for, or else those that these data need."""
        if self.dataset.group_question and not self.masks and split in (None, "group"):
            raise CubefoldError(self.dataset.group_question)
        if split is None:
            if self.masks or self.dataset.groups is not None:
                return [MASKS if self.masks else "group"]
            return ["random", "disjoint"] if self.is_scene else ["random"]
        asked = split.split(",") if isinstance(split, str) else split
        kinds = [
            kind.strip().lower() if isinstance(kind, str) else kind
            for kind in (asked if isinstance(asked, list | tuple) else [asked])
        ]
        for kind in kinds or [None]:
            if kind not in (*KINDS, MASKS) and (
                isinstance(kind, str) or not hasattr(kind, "split")
            ):
                raise CubefoldError(f"There is no split {kind!r}. Choose from: {', '.join(KINDS)}.")
        if "disjoint" in kinds and not self.is_scene:
            raise CubefoldError(
                f"{self.name} is a sample set, whose samples have no positions. "
                "Keep them apart by group instead."
            )
        kinds = list(dict.fromkeys([MASKS, *kinds] if self.masks else kinds))
        if len({_split_name(kind) for kind in kinds}) < len(kinds):
            raise CubefoldError("Two splitters are of one class. Give each its own comparison.")
        return kinds

    def split(self, kind: Any, plan: Plan, window: int) -> Split:
        """Draw the repeats of one kind of split, for methods with windows up to ``window``."""
        splitter, table = kind, self.dataset.pixels
        groups = self.dataset.groups
        if kind == MASKS:
            masks = [self._at_samples(mask) for mask in self.masks or (None, None)]
            splitter = splits.MaskSplit(*masks)
        elif isinstance(kind, str):
            size: Mapping[str, Any] = {"per_class": plan.per_class, "fraction": plan.fraction}
            if not any(size.values()) and kind != "group":
                size = SCENE_SIZE if self.is_scene else SAMPLE_SIZE
            splitter = KINDS[kind](
                **size,
                floor=plan.floor,
                cap=plan.cap,
                n_splits=plan.repeats,
                random_state=plan.random_state,
                **({"window": window} if kind == "disjoint" else {}),
            )
        folds = list(
            splitter.split(table if self.is_scene else table.rows, self.dataset.labels, groups)
        )
        if not all(len(test) for _, test in folds):
            raise CubefoldError("No sample is left to test on. Label at least two of a class.")
        name = _split_name(kind)
        if not self.is_scene:
            return Split(name, folds, self.dataset.labels, groups)
        overlap = np.mean([splits.window_overlap(table, a, b, window) for a, b in folds])
        return Split(name, folds, self.dataset.labels, groups, window, float(overlap))

    def _at_samples(self, mask: Any) -> Any:
        if mask is None or self.is_scene:
            return mask
        return _one_for_each(np.asarray(mask), self.dataset.scene, "mask values")[
            ..., self.dataset.pixels.rows
        ]


def public_credit(data: Any) -> str:
    """The credit line of the public data set that this names, if it names one and no file."""
    if not isinstance(data, str) or Path(data).exists():
        return ""
    try:
        return datasets.credit(data)
    except CubefoldError:
        return ""


def _split_name(kind: Any) -> str:
    return kind if isinstance(kind, str) else type(kind).__name__


def _labels_from_masks(plan: Plan) -> tuple[Scene | Samples, Labels | None]:
    """Training and test labels may come as two maps, with no map of both."""
    scene = plan.reading.open(plan.data)
    if isinstance(scene, Samples) or any(np.ndim(mask) == 3 for mask in (plan.train, plan.test)):
        return scene, None
    train, test = open_study_labels(
        [plan.train, plan.test], [scene, scene], encoding=plan.reading.encoding
    )
    if min(len(train.classes), len(test.classes)) < 2:
        return scene, None
    values = np.where(train.values != 0, train.values, test.values)
    return scene, Labels(values, train.names, train.colours, files=train.files + test.files)


def _open_mask(source: Any, scene: Scene, of_scene: bool, reading: Reading) -> Any:
    if is_path(source) and not of_scene:
        raise CubefoldError(
            f"{source}: a mask file needs a scene. For a sample set, give a column of groups, "
            "or arrays in Python."
        )
    if source is None or not of_scene or np.ndim(source) == 3:
        return source
    return reading.mask(source, scene)


def _groups_at(pixels: Pixels, source: Any, of_scene: bool, reading: Reading) -> np.ndarray:
    scene = pixels.scenes[0]
    if of_scene:
        regions = open_labels(source, scene, encoding=reading.encoding)
        return regions.values[pixels.rows, pixels.columns]
    return _one_for_each(np.asarray(source), scene, "groups")[pixels.rows]


def _one_for_each(values: np.ndarray, samples: Scene, what: str) -> np.ndarray:
    if values.shape[-1:] != samples.shape[:1]:
        raise CubefoldError(
            f"There are {samples.shape[0]:,} samples, and the {what} have shape {values.shape}. "
            "Give one for each sample."
        )
    return values
