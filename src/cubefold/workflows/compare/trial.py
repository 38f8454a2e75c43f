"""One fit on one training set, and its predictions. No test label ever comes here."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.auto.settings import Settings
from cubefold.data.dataset import Dataset
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.evaluation.controls import Position
from cubefold.methods.raw import RawSpectra
from cubefold.model.candidate import Candidate
from cubefold.model.training import Trained, train
from cubefold.validation.choice import choose
from cubefold.validation.splits import DisjointSplit, GroupSplit, RandomSplit
from cubefold.workflows.auto import map_with_auto
from cubefold.workflows.compare.competitors import Competitor

MAP_PIXELS = 250_000
"""A larger scene's map is drawn from pixels at even steps."""

EMBEDDED_SAMPLES = 1500
TUNING_REPEATS = 5

Predict = Callable[[Pixels], np.ndarray]

_unpacked: dict[str, Scene] = {}


@dataclass(frozen=True)
class Fold:
    """What a method may see of one repeat.

    Attributes
    ----------
    data_hash : identifies the scene
    disjoint : whether tuning should hold out separate ground too
    """

    train: Dataset
    test: Pixels
    seed: int
    data_hash: str
    disjoint: bool


def run_trial(variants: Sequence[Competitor], fold: Fold, detailed: bool) -> list[dict[str, Any]]:
    """A result for each variant. They differ only in their classifiers and nested components."""
    fold = _on_resident_scene(fold)
    results: list[dict[str, Any]] = [{} for _ in variants]
    method = None
    for index in sorted(range(len(variants)), key=lambda i: -(nested_size(variants[i]) or 0)):
        try:
            (competitor, tuned), tuning = _timed(_tune, variants[index], fold)
            method = method or _Method(competitor, fold, shared=len(variants) > 1)
            (trained, predict), deciding = _timed(method.complete, competitor)
            predicted, predicting = _timed(predict, fold.test)
            predicted = _as_labels(predicted, fold)
            results[index] = {
                "predicted": predicted,
                "fit_seconds": tuning + method.fit_seconds + deciding,
                "predict_seconds": method.test_seconds + predicting,
                "tuned": tuned,
                "details": _details(trained, predict, predicted, fold) if detailed else {},
            }
        except CubefoldError as error:
            # Too many components for these samples; the smaller numbers may still be met.
            if len(variants) == 1:
                raise
            results[index] = {"error": str(error)}
    return results


def nested_size(competitor: Competitor) -> int | None:
    """Its number of components, if a larger fit holds them as its first features."""
    size = getattr(competitor.method, "n_components", None)
    nested = getattr(competitor.method, "nested_components", False) and not competitor.tuning
    return size if nested and not competitor.is_auto and type(size) is int and size > 0 else None


class _Method:
    """A fitted method. If several variants share it, it keeps the test samples' features too."""

    def __init__(self, competitor: Competitor, fold: Fold, shared: bool) -> None:
        self.fold, self.test_features, self.test_seconds = fold, None, 0.0
        fit: Any = partial(train, fold.train, Candidate(competitor.method), random_state=fold.seed)
        if competitor.maps_scene:
            settings = Settings.of(competitor.method.get_params())
            fit = partial(map_with_auto, fold.train, None, settings)
        self.fitted, self.fit_seconds = _timed(fit)
        if shared and competitor.classifier is not None:
            self.test_features, self.test_seconds = _timed(self.fitted.features, fold.test)

    def complete(self, competitor: Competitor) -> tuple[Trained | None, Predict]:
        """One variant, with its own classifier on its share of the features."""
        if competitor.maps_scene:
            return None, lambda pixels: self.fitted[pixels.rows, pixels.columns]
        if competitor.classifier is None:
            return self.fitted, self.fitted.predict
        size = nested_size(competitor)
        trained = self.fitted.with_classifier(competitor.classifier, self.fold.seed, size)
        if (known := self.test_features) is None:
            return trained, trained.predict
        return trained, lambda _: trained.classifier.predict(known[:, :size])


def _as_labels(predicted: np.ndarray, fold: Fold) -> np.ndarray:
    if predicted.shape != (len(fold.test),) or not np.isin(predicted, fold.train.labels).all():
        raise CubefoldError("It did not give each sample one of the training labels.")
    return predicted.astype(np.min_scalar_type(fold.train.labels.max()))


def _details(
    trained: Trained | None, predict: Predict, predicted: np.ndarray, fold: Fold
) -> dict[str, np.ndarray]:
    """What the report draws, given the test samples' classes."""
    details, shape = {}, fold.train.sample_shape
    if shape is None:
        details["map"] = _map(predict, fold.test, predicted)
    if trained is None:
        return details
    if trained.classifier is not None and not isinstance(trained.method, RawSpectra | Position):
        details["embedded"] = evenly(len(fold.test), EMBEDDED_SAMPLES)
        details["embedding"] = trained.features(fold.test[details["embedded"]])[:, :2]
    weights = np.asarray(getattr(trained.method, "components_", 0))
    if weights.shape[1:] == fold.test.shape[1:] and len(shape or ()) < 2:
        details["weights"] = weights[:3]
    if np.size(objective := getattr(trained.method, "objective_", ())) > 1:
        details["objective"] = np.asarray(objective, float)
    return details


def _map(predict: Predict, test: Pixels, predicted: np.ndarray) -> np.ndarray:
    scene = test.scenes[0]
    step = math.ceil(math.sqrt(scene.shape[0] * scene.shape[1] / MAP_PIXELS))
    rows, columns = np.mgrid[: scene.shape[0] : step, : scene.shape[1] : step]
    values = np.zeros(rows.shape, predicted.dtype)
    shown = (test.rows % step == 0) & (test.columns % step == 0)
    values[test.rows[shown] // step, test.columns[shown] // step] = predicted[shown]
    rest = Pixels((scene,), rows[values == 0], columns[values == 0])
    if len(rest := rest[rest.have_data()]):
        values[rest.rows // step, rest.columns // step] = predict(rest)
    return values


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def _tune(competitor: Competitor, fold: Fold) -> tuple[Competitor, dict[str, Any]]:
    """Choose among the settings by training samples that are held out in turn."""
    if not (tuning := competitor.tuning):
        return competitor, {}
    grid = [dict(zip(tuning, values, strict=True)) for values in product(*tuning.values())]
    inner = list(_inner_folds(fold, competitor.window))
    truth = np.concatenate([np.empty(0), *(labels for _, labels in inner)])
    errors = {}
    for index, settings in enumerate(grid if inner else ()):
        with suppress(CubefoldError):
            trials = [run_trial([competitor.adopting(settings)], each, False) for each, _ in inner]
            errors[index] = np.concatenate([result["predicted"] for (result,) in trials]) != truth
    best = grid[list(errors)[choose(np.array([*errors.values()]))] if errors else 0]
    return competitor.adopting(best), best


def _inner_folds(fold: Fold, window: int) -> Iterator[tuple[Fold, np.ndarray]]:
    """Held out as the test samples are, where the training samples allow that."""
    known, folds = fold.train, []
    common: dict[str, Any] = {"n_splits": TUNING_REPEATS, "random_state": fold.seed}
    splitter: Any = GroupSplit(**common)
    if known.groups is None:
        splitter = DisjointSplit(fraction=1 / 2, window=window, **common)
    if known.groups is not None or fold.disjoint:
        with suppress(CubefoldError):
            folds = list(splitter.split(known.pixels, known.labels, known.groups))
    at_random = RandomSplit(fraction=2 / 3, **common)
    for kept, held in folds or at_random.split(known.pixels, known.labels):
        if len(held):
            yield replace(fold, train=known[kept], test=known.pixels[held]), known.labels[held]


def _on_resident_scene(fold: Fold) -> Fold:
    """A compressed cube reaches a worker as its file's name. Unpack it once, not for each task."""
    if isinstance((scene := fold.train.scene).source, np.ndarray):
        return fold
    if fold.data_hash not in _unpacked:
        forget_scenes()
    scenes = (_unpacked.setdefault(fold.data_hash, scene),)
    known, test = (Pixels(scenes, s.rows, s.columns) for s in (fold.train.pixels, fold.test))
    return replace(fold, train=replace(fold.train, pixels=known), test=test)


def forget_scenes() -> None:
    _unpacked.clear()
