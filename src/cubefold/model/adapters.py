"""Fitted estimators as a model's stages and rule. Ours come down to arrays; others are wrapped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from cubefold.arrays.device import Array, to_device
from cubefold.classifiers.base import RuleClassifier
from cubefold.data.scene import Scene
from cubefold.methods.base import Embedding
from cubefold.model.candidate import takes_pixels, widest_window
from cubefold.stages.protocol import Rule, Stage, have_data


def steps_of(estimator: Any) -> Iterator[Any]:
    """What the samples pass through in turn: a pipeline's steps, and a search's best."""
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        yield from steps_of(getattr(estimator, "best_estimator_", estimator.estimator))
    elif type(estimator) is Pipeline:
        for _, step in estimator.steps:
            yield from steps_of(step)
    elif estimator is not None and not isinstance(estimator, str):
        yield estimator


def foreign_steps(estimators: list[Any]) -> list[str]:
    """The names of the steps that do not come down to arrays, and so cannot be saved."""
    steps = (step for estimator in estimators for step in steps_of(estimator))
    return [type(s).__name__ for s in steps if not isinstance(s, Embedding | RuleClassifier)]


def as_stages_and_rule(estimators: list[Any]) -> tuple[tuple[Stage, ...], Rule | None]:
    steps = [step for estimator in estimators for step in steps_of(estimator)]
    last = steps.pop() if is_classifier(estimators[-1]) else None
    stages: list[Stage] = []
    for step in steps:
        own = isinstance(step, Embedding)
        stages += step.stages_ if own else [EstimatorStage(step, step.transform, _halo(step))]
    if last is None or isinstance(last, RuleClassifier):
        return tuple(stages), None if last is None else last.rule_
    scores = hasattr(last, "predict_proba") or hasattr(last, "decision_function")
    rule = (ScoringRule if scores else EstimatorRule)(last)
    if halo := _halo(last):
        # A rule sees no surroundings, so this one decides as a stage.
        return (*stages, EstimatorStage(last, rule.decide, halo)), _Decided()
    return tuple(stages), rule


def dense(features: Any) -> np.ndarray:
    return np.asarray(features.toarray() if hasattr(features, "toarray") else features)


def _halo(estimator: Any) -> int:
    return widest_window(estimator.get_params()) // 2 if takes_pixels(estimator) else 0


@dataclass(frozen=True, eq=False)
class EstimatorStage:
    """Hands an estimator the pixels of a tile that have data."""

    estimator: Any
    apply: Callable[[Any], Any]
    halo: int

    def __call__(self, image: np.ndarray) -> np.ndarray:
        if not (present := have_data(image)).any():
            width = self(np.ones((1, 1, image.shape[-1]), image.dtype)).shape[-1]
            return np.full((*present.shape, width), np.nan, image.dtype)
        table = Scene(image, find_fills=False).pixels(present) if self.halo else image[present]
        found = dense(self.apply(table))
        features = np.full((*present.shape, found[0].size), np.nan, image.dtype)
        features[present] = found.reshape(len(found), -1)
        return features


@dataclass(frozen=True, eq=False)
class EstimatorRule:
    """Any classifier's decision."""

    estimator: Any

    def decide(self, features: Array) -> np.ndarray:
        if not len(features):
            return np.empty(0, np.intp)
        return np.searchsorted(self.estimator.classes_, self.estimator.predict(_on_cpu(features)))


class ScoringRule(EstimatorRule):
    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is the class's probability, or else m / (1 + m) for its lead m."""
        estimator, table, chosen = self.estimator, _on_cpu(features), self.decide(features)
        if not len(chosen):
            return chosen, np.empty(0)
        if hasattr(estimator, "predict_proba"):
            return chosen, estimator.predict_proba(table)[np.arange(len(chosen)), chosen]
        scores = estimator.decision_function(table)
        lead = abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        return chosen, lead / (1 + lead)


class _Decided:
    """Reads the class that the last stage gave."""

    def decide(self, features: Array) -> np.ndarray:
        return _on_cpu(features)[:, 0].astype(np.intp)


def _on_cpu(features: Any) -> Any:
    return to_device(features, "cpu") if hasattr(features, "device") else features
