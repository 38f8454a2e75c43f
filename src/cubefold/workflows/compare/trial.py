"""One fit on one training set, and its predictions. No test label ever comes here."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from cubefold.arrays.blocks import blocks
from cubefold.arrays.order import evenly
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.evaluation.controls import Position
from cubefold.methods.raw import RawSpectra
from cubefold.validation.splits import DisjointSplit, GroupSplit, RandomSplit
from cubefold.workflows.compare.entrants import AUTO, Entrant
from cubefold.workflows.fitting import classify

MAP_PIXELS = 250_000
"""A larger scene's map is drawn from pixels at even steps."""

EMBEDDED_SAMPLES = 1500
TUNING_REPEATS = 5

_unpacked: dict[str, Scene] = {}


@dataclass(frozen=True)
class Fold:
    """What a method may see of one repeat.

    Attributes
    ----------
    labels, groups : of the training samples
    data_hash : identifies the scene
    disjoint : whether tuning should hold out separate ground too
    """

    train: Pixels
    labels: np.ndarray
    groups: np.ndarray | None
    test: Pixels
    sample_shape: tuple[int, ...] | None
    seed: int
    data_hash: str
    disjoint: bool


def run_trial(variants: Sequence[Entrant], fold: Fold, detailed: bool) -> list[dict[str, Any]]:
    """A result for each variant. They differ only in their classifiers and nested components."""
    fold = _on_resident_scene(fold)
    results: list[dict[str, Any]] = [{} for _ in variants]
    fitted = None
    for index in sorted(range(len(variants)), key=lambda i: -(nested_size(variants[i]) or 0)):
        try:
            (entrant, tuned), tuning = _timed(_tune, variants[index], fold)
            fitted = fitted or _Fitted(entrant, fold, shared=len(variants) > 1)
            predictor, deciding = _timed(_Predictor, entrant, fitted)
            predicted, predicting = _timed(predictor.predict, fold.test)
            results[index] = {
                "predicted": predicted,
                "fit_seconds": tuning + fitted.fit_seconds + deciding,
                "predict_seconds": fitted.test_seconds + predicting,
                "tuned": tuned,
                "details": predictor.details(predicted) if detailed else {},
            }
        except CubefoldError as error:
            # Too many components for these samples; the smaller numbers may still be met.
            if len(variants) == 1:
                raise
            results[index] = {"error": str(error)}
    return results


def nested_size(entrant: Entrant) -> int | None:
    """Its number of components, if a larger fit holds them as its first features."""
    size = getattr(entrant.method, "n_components", None)
    nested = getattr(entrant.method, "nested_components", False) and not entrant.tuning
    return size if nested and not entrant.is_auto and type(size) is int and size > 0 else None


class _Fitted:
    """A fitted method. If several variants share it, it keeps the test samples' features too."""

    def __init__(self, entrant: Entrant, fold: Fold, shared: bool) -> None:
        self.entrant, self.fold = entrant, fold
        self.method, self.fit_seconds = _timed(_fit_method, entrant, fold)
        self.test_features, self.test_seconds = None, 0.0
        if entrant.classifier is not None:
            self.train_features, seconds = _timed(self.features, fold.train)
            self.fit_seconds += seconds
            if shared:
                self.test_features, self.test_seconds = _timed(self.features, fold.test)

    def features(self, pixels: Pixels) -> np.ndarray:
        features = self.method.transform(_table(self.entrant, pixels, self.fold))
        return np.asarray(features.toarray() if hasattr(features, "toarray") else features)


class _Predictor:
    """One variant: its share of a fitted method's features, and its own classifier."""

    def __init__(self, entrant: Entrant, fitted: _Fitted) -> None:
        self.entrant, self.fitted, self.method, self.fold = (
            entrant,
            fitted,
            fitted.method,
            fitted.fold,
        )
        self.kept = slice(nested_size(entrant))
        self.classifier = None
        if entrant.classifier is not None:
            self.classifier = _fit(
                entrant.classifier, fitted.train_features[:, self.kept], self.fold
            )

    def features(self, pixels: Pixels) -> np.ndarray:
        return self.fitted.features(pixels)[:, self.kept]

    def predict(self, pixels: Pixels) -> np.ndarray:
        known = self.fitted.test_features if pixels is self.fold.test else None
        if known is not None and self.classifier is not None:
            predicted = self.classifier.predict(known[:, self.kept])
        else:
            batches = blocks(len(pixels), 8 * pixels.shape[1])
            predicted = np.concatenate([self._predict(pixels[batch]) for batch in batches])
        if predicted.shape != (len(pixels),) or not np.isin(predicted, self.fold.labels).all():
            raise CubefoldError("It did not give each sample one of the training labels.")
        return predicted.astype(np.min_scalar_type(self.fold.labels.max()))

    def _predict(self, pixels: Pixels) -> np.ndarray:
        if self.entrant.is_auto:
            return self.method[pixels.rows, pixels.columns]
        if self.classifier is None:
            return self.method.predict(_table(self.entrant, pixels, self.fold))
        return self.classifier.predict(self.features(pixels))

    def details(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """What the report draws, given the test samples' classes."""
        details = {}
        if self.fold.sample_shape is None:
            details["map"] = self._map(predicted)
        if self.classifier is not None and not isinstance(self.method, RawSpectra | Position):
            details["embedded"] = evenly(len(self.fold.test), EMBEDDED_SAMPLES)
            details["embedding"] = self.features(self.fold.test[details["embedded"]])[:, :2]
        weights = np.asarray(getattr(self.method, "components_", 0))
        if weights.shape[1:] == self.fold.test.shape[1:] and len(self.fold.sample_shape or ()) < 2:
            details["weights"] = weights[:3]
        if np.size(objective := getattr(self.method, "objective_", ())) > 1:
            details["objective"] = np.asarray(objective, float)
        return details

    def _map(self, predicted: np.ndarray) -> np.ndarray:
        test, scene = self.fold.test, self.fold.test.scenes[0]
        step = math.ceil(math.sqrt(scene.shape[0] * scene.shape[1] / MAP_PIXELS))
        rows, columns = np.mgrid[: scene.shape[0] : step, : scene.shape[1] : step]
        values = np.zeros(rows.shape, predicted.dtype)
        shown = (test.rows % step == 0) & (test.columns % step == 0)
        values[test.rows[shown] // step, test.columns[shown] // step] = predicted[shown]
        rest = Pixels((scene,), rows[values == 0], columns[values == 0])
        if len(rest := rest[rest.have_data()]):
            values[rest.rows // step, rest.columns // step] = self.predict(rest)
        return values


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def _fit_method(entrant: Entrant, fold: Fold) -> Any:
    """The fitted estimator; or for auto, its map."""
    if not entrant.is_auto:
        return _fit(entrant.method, _table(entrant, fold.train, fold), fold)
    scene = fold.train.scenes[0]
    labels = np.zeros(scene.shape[:2], fold.labels.dtype)
    labels[fold.train.rows, fold.train.columns] = fold.labels
    defaults = type(entrant.method)().get_params()
    settings = {k: v for k, v in entrant.method.get_params().items() if v != defaults[k]}
    return classify(scene, labels, AUTO, **settings)


def _fit(estimator: Any, table: Any, fold: Fold) -> Any:
    estimator = clone(estimator)
    parameters = estimator.get_params()
    unseeded = [k for k in parameters if k.endswith("random_state") and parameters[k] is None]
    estimator.set_params(**dict.fromkeys(unseeded, fold.seed))
    grouped = fold.groups is not None and has_fit_parameter(estimator, "groups")
    return estimator.fit(table, fold.labels, **({"groups": fold.groups} if grouped else {}))


def _table(entrant: Entrant, pixels: Pixels, fold: Fold) -> Any:
    if fold.sample_shape is None:
        return pixels if entrant.takes_pixels else np.asarray(pixels)
    first = getattr(entrant.method, "estimator", entrant.method)
    first = first.steps[0][1] if hasattr(first, "steps") else first
    flat = np.asarray(pixels)
    if getattr(first, "takes_tensors", False) and math.prod(fold.sample_shape) == flat.shape[1]:
        return flat.reshape(len(flat), *fold.sample_shape)
    return flat


def _tune(entrant: Entrant, fold: Fold) -> tuple[Entrant, dict[str, Any]]:
    """Choose the settings that do best on training samples that are held out in turn."""
    if not entrant.tuning:
        return entrant, {}
    grid = [dict(zip(entrant.tuning, v, strict=True)) for v in product(*entrant.tuning.values())]
    inner = list(_inner_folds(fold, entrant.window))

    def count_right(settings: dict[str, Any]) -> int:
        try:
            trials = [(run_trial([entrant.but(settings)], f, False)[0], y) for f, y in inner]
        except CubefoldError:
            return -1
        return int(np.sum([np.sum(result["predicted"] == truth) for result, truth in trials]))

    best = max(grid, key=count_right)
    return entrant.but(best), best


def _inner_folds(fold: Fold, window: int) -> Iterator[tuple[Fold, np.ndarray]]:
    """Held out as the test samples are, where the training samples allow that."""
    common: dict[str, Any] = {"n_splits": TUNING_REPEATS, "random_state": fold.seed}
    splitter: Any = GroupSplit(**common)
    if fold.groups is None:
        splitter = DisjointSplit(fraction=1 / 2, window=window, **common)
    folds = []
    if fold.groups is not None or fold.disjoint:
        with suppress(CubefoldError):
            folds = list(splitter.split(fold.train, fold.labels, fold.groups))
    for kept, held in folds or RandomSplit(fraction=2 / 3, **common).split(fold.train, fold.labels):
        groups = None if fold.groups is None else fold.groups[kept]
        sides = {"train": fold.train[kept], "test": fold.train[held]}
        if len(held):
            yield replace(fold, labels=fold.labels[kept], groups=groups, **sides), fold.labels[held]


def _on_resident_scene(fold: Fold) -> Fold:
    """A compressed cube reaches a worker as its file's name. Unpack it once, not for each task."""
    scene = fold.train.scenes[0]
    if isinstance(scene.source, np.ndarray):
        return fold
    if fold.data_hash not in _unpacked:
        forget_scenes()
    scenes = (_unpacked.setdefault(fold.data_hash, scene),)
    train, test = (Pixels(scenes, side.rows, side.columns) for side in (fold.train, fold.test))
    return replace(fold, train=train, test=test)


def forget_scenes() -> None:
    _unpacked.clear()
