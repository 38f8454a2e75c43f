"""What a comparison found."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.pixels import Pixels
from cubefold.evaluation.metrics import Accuracy
from cubefold.evaluation.significance import holm, mcnemar, paired_t

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class MethodFacts:
    """What a reader must know of a method to weigh its score.

    Attributes
    ----------
    control : what it stands for, if it is a control
    window : the side of the ground that it looks at; None if that has no bound, or is too wide
        for a buffer
    uses_unlabelled : whether it learns from the test pixels' spectra
    """

    name: str
    classifier: str
    settings: Mapping[str, Any]
    control: str = ""
    window: int | None = 1
    uses_unlabelled: bool = False


class Spread(NamedTuple):
    """A mean and a standard deviation over the repeats; NaN where there are too few."""

    mean: float
    sd: float

    @classmethod
    def of(cls, values: Any) -> "Spread":
        known = np.asarray(values, float)
        known = known[~np.isnan(known)]
        return cls(
            float(known.mean()) if len(known) else np.nan,
            float(known.std(ddof=1)) if len(known) > 1 else np.nan,
        )


@dataclass(frozen=True, eq=False)
class Run:
    """One method on one repeat of a split: its accuracy, or else why it failed.

    Attributes
    ----------
    predicted : the label given to each test sample
    tuned : the settings that it chose within the training data
    """

    repeat: int
    n_train: int
    n_test: int
    accuracy: Accuracy | None = None
    predicted: np.ndarray | None = None
    error: str | None = None
    fit_seconds: float = np.nan
    predict_seconds: float = np.nan
    tuned: Mapping[str, Any] = field(default_factory=dict)
    messages: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scores:
    """One method on all repeats of a split. Accuracies are in percent.

    Attributes
    ----------
    details : arrays from the first repeat, as far as the method has them
        ``map``, ``embedding`` of the samples ``embedded``, ``weights`` and ``objective``.
    """

    method: MethodFacts
    runs: list[Run]
    details: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def accuracies(self) -> list[Accuracy]:
        return [run.accuracy for run in self.runs if run.accuracy]

    @property
    def errors(self) -> Counter[str]:
        return Counter(run.error for run in self.runs if run.error)

    @property
    def overall(self) -> Spread:
        return Spread.of([each.overall for each in self.accuracies])

    @property
    def average(self) -> Spread:
        return Spread.of([each.average for each in self.accuracies])

    @property
    def kappa(self) -> Spread:
        """Over the repeats that test several classes: on one class, kappa is 0 at best."""
        mixed = [each for each in self.accuracies if each.confusion.any(axis=1).sum() > 1]
        return Spread.of([each.kappa for each in mixed])

    @property
    def per_class(self) -> list[Spread]:
        """In the order of the comparison's classes; empty if every repeat failed."""
        return list(map(Spread.of, np.transpose([each.per_class for each in self.accuracies])))

    @property
    def confusion(self) -> np.ndarray:
        """Summed over the repeats. Rows are the true classes."""
        return np.sum([each.confusion for each in self.accuracies], axis=0)

    @property
    def seconds(self) -> tuple[float, float]:
        """The median time to fit, and to predict the test samples, on one core."""
        times = [(run.fit_seconds, run.predict_seconds) for run in self.runs if run.accuracy]
        fit, predict = np.median(times, axis=0) if times else (np.nan, np.nan)
        return float(fit), float(predict)


@dataclass(frozen=True, eq=False)
class Split:
    """The repeats of one kind of split, which all methods share.

    Attributes
    ----------
    folds : for each repeat, the indices of the training and the test samples
    labels, groups : of all the labelled samples
    window : the largest window among the methods; None for a sample set
    overlap : the mean percentage of test windows that overlap a training window
    """

    name: str
    folds: list[tuple[np.ndarray, np.ndarray]]
    labels: np.ndarray
    groups: np.ndarray | None = None
    window: int | None = None
    overlap: float = np.nan

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(self.labels)

    @cached_property
    def counts(self) -> np.ndarray:
        """Of shape (repeats, 2, classes): the training and the test samples of each class."""
        index, count = np.searchsorted(self.classes, self.labels), len(self.classes)
        return np.array([[np.bincount(index[s], minlength=count) for s in f] for f in self.folds])

    @property
    def untested(self) -> dict[int, int]:
        """The classes that lack test samples, each with the number of repeats in which it does."""
        return self._lacking(1)

    @property
    def untrained(self) -> dict[int, int]:
        """Likewise for training samples."""
        return self._lacking(0)

    @cached_property
    def mixes_groups(self) -> bool:
        groups = self.groups
        return groups is not None and any(
            np.isin(groups[a], groups[b]).any() for a, b in self.folds
        )

    def _lacking(self, side: int) -> dict[int, int]:
        repeats = (self.counts[:, side] == 0).sum(axis=0)
        return {int(c): int(n) for c, n in zip(self.classes, repeats, strict=True) if n}


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """All methods on one split. ``standings["lda"]`` gives a method's :class:`Scores`."""

    split: Split
    scores: dict[str, Scores]

    def __getitem__(self, method: str) -> Scores:
        return self.scores[method]

    @cached_property
    def ranking(self) -> list[Scores]:
        """The methods that finished every repeat, by falling mean OA."""
        finished = [each for each in self.scores.values() if not each.errors]
        return sorted(finished, key=lambda each: -each.overall.mean)

    @property
    def best(self) -> str | None:
        return self.ranking[0].method.name if self.ranking else None

    @cached_property
    def p_values(self) -> dict[str, float]:
        """Each other ranked method against the best, with Holm's correction.

        This is a paired t-test of OA over the repeats, or McNemar's test if there is only one.
        """
        return holm({each.method.name: self._against_best(each) for each in self.ranking[1:]})

    def _against_best(self, scores: Scores) -> float:
        pair, (train, test) = (self.ranking[0], scores), self.split.folds[0]
        if len(self.split.folds) == 1:
            return mcnemar(*(each.runs[0].predicted == self.split.labels[test] for each in pair))
        best, other = np.array([[each.overall for each in side.accuracies] for side in pair])
        ratio, groups = 0.0, self.split.groups
        if groups is not None and not self.split.mixes_groups:
            ratio = len(np.unique(groups[test])) / len(np.unique(groups[train]))
        return paired_t(best - other, ratio)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Scores along one or two parameters, on one kind of split.

    Attributes
    ----------
    grid : the values of each parameter
    points : for each method, its scores at each tuple of values
    """

    split: str
    grid: dict[str, list[Any]]
    points: dict[str, dict[tuple[Any, ...], Scores]]

    def overall(self, method: str) -> np.ndarray:
        """Mean OA, with an axis for each parameter. NaN where any repeat failed."""
        means = [np.nan if s.errors else s.overall.mean for s in self.points[method].values()]
        return np.reshape(means, [len(values) for values in self.grid.values()])


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResults:
    """All that a comparison measured.

    Attributes
    ----------
    pixels : the labelled samples, which the splits' indices refer to
    truth : the labels, with the classes' names and colours
    sample_shape : None for a scene
    tables : for each kind of split, the scores of all methods
    notes : what could not be done
    assumptions : whatever was assumed about the inputs
    record : the settings, seeds, versions and hashes
    """

    title: str
    credit: str
    pixels: Pixels
    truth: Labels
    sample_shape: tuple[int, ...] | None
    tables: dict[str, ScoreTable]
    sweeps: list[Sweep]
    notes: list[str]
    record: dict[str, Any]
    files: tuple[Path, ...]
    assumptions: tuple[str, ...] = ()

    def __getitem__(self, split: str) -> ScoreTable:
        return self.tables[split]

    @property
    def first(self) -> ScoreTable:
        return next(iter(self.tables.values()))

    @property
    def unit(self) -> str:
        return "pixel" if self.sample_shape is None else "sample"
