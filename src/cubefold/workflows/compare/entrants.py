"""Who takes part in a comparison: methods by name, a user's own estimators, and the controls."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from cubefold.auto.estimator import WINDOWS, Auto
from cubefold.data.pixels import check_window
from cubefold.errors import CubefoldError
from cubefold.evaluation.controls import MeanFilterLDA, Position, UniformGraph
from cubefold.evaluation.results import MethodFacts
from cubefold.methods.base import Embedding
from cubefold.methods.mnf import MNF
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.catalogue import CLASSIFIERS, METHODS, find, name_of
from cubefold.workflows.compare.plan import Grid, Plan, frozen

SCENE_METHODS = ("auto", "tlapslrg", "ssrshe", "lfda", "pca")
SPECTRA_METHODS = ("pca", "lfda", "nwfe")
IMAGE_METHODS = ("tensor-lpp", "pca", "lpp")

CONTROLS = {
    "none": "raw data",
    "lda": "shrinkage LDA",
    "mean-lda": "a mean filter, then LDA",
    "position": "the nearest training pixel; no spectra",
}
_FOR_SCENES: Mapping[str, Any] = {
    "mean-lda": MeanFilterLDA,
    "position": Position,
    "uniform-graph": UniformGraph,
}
AUTO = "auto"
_UNSTATED_WINDOWS = {None: USUAL_WINDOW, "auto": max(WINDOWS)}


@dataclass(frozen=True, eq=False)
class Entrant:
    """A method and the classifier of its features, which is None if the method classifies.

    Attributes
    ----------
    tuning : the values to choose among, within the training data
    """

    name: str
    method: Any
    classifier: Any = None
    control: str = ""
    tuning: Grid = field(default_factory=dict)

    @property
    def is_auto(self) -> bool:
        return isinstance(self.method, Auto)

    @property
    def parameters(self) -> dict[str, Any]:
        parts = [each for each in (self.classifier, self.method) if each is not None]
        return {key: value for each in parts for key, value in each.get_params().items()}

    @property
    def parts(self) -> list[Any]:
        """The method, and whatever it holds as a pipeline or a search."""
        return [self.method, *self.method.get_params().values()]

    @property
    def takes_pixels(self) -> bool:
        return any(isinstance(part, Embedding | Position) for part in self.parts)

    @property
    def window(self) -> int:
        """The largest that it may use, in a pipeline or a search too."""
        settings = {} if self.is_auto else {**self.method.get_params(), **self.tuning}
        windows, filters = ([1, *_sides(settings, key)] for key in ("window", "filter_window"))
        for window in windows + filters:
            check_window(window)
        return int(max(windows) + max(filters) - 1)

    def takes(self, key: str) -> list[str]:
        """Its parameters that a key names. ``a+b`` names two, and ``pca.a`` is for pca alone.

        auto chooses for itself, so it takes only what is addressed to it.
        """
        owner, _, names = key.rpartition(".")
        if (owner or self.is_auto) and _letters(owner) != _letters(self.name):
            return []
        return [name for name in names.split("+") if name in self.parameters]

    def but(self, settings: Mapping[str, Any]) -> "Entrant":
        """A copy with those of the settings that it takes."""
        values = {name: frozen(settings[key]) for key in settings for name in self.takes(key)}
        parts = [None if each is None else clone(each) for each in (self.method, self.classifier)]
        for part in parts:
            if part is not None:
                part.set_params(**{k: v for k, v in values.items() if k in part.get_params()})
        tuning = {
            key: each for key, each in self.tuning.items() if key.rpartition(".")[2] not in values
        }
        return replace(self, method=parts[0], classifier=parts[1], tuning=tuning)

    @property
    def facts(self) -> MethodFacts:
        whole_scene = any(isinstance(p, Auto | MNF) and p.needs_positions for p in self.parts)
        control, shrinkage = self.control, self.parameters.get("shrinkage", "auto")
        if control and shrinkage != "auto":
            control = f"LDA with shrinkage={shrinkage}"
        return MethodFacts(
            self.name,
            "its own" if self.classifier is None else name_of(self.classifier),
            {**self.parameters, **self.tuning},
            control,
            None if self.is_auto else self.window,
            whole_scene or self.is_auto,
        )


def enter(plan: Plan, sample_shape: tuple[int, ...] | None) -> list[Entrant]:
    """The methods that were asked for, and then the controls."""
    choices = plan.methods
    if choices is None:
        by_modes = {0: SCENE_METHODS, 1: SPECTRA_METHODS}
        choices = by_modes.get(len(sample_shape or ()), IMAGE_METHODS)
    chosen: dict[str, Entrant] = {}
    for name, choice in _named(choices):
        entrant = _entrant(name, choice, plan, sample_shape is None)
        if entrant.name in chosen:
            raise CubefoldError(f"Two methods are called {entrant.name!r}. Give each its own name.")
        chosen[entrant.name] = entrant
    methods = [each for each in chosen.values() if not each.control]

    widest = max((each.window for each in methods), default=1)
    for name, control in CONTROLS.items():
        if name not in chosen and (sample_shape is None or name not in _FOR_SCENES):
            bare = _entrant(None, name, replace(plan, settings={}, tune={}), sample_shape is None)
            # A control follows the window and the classifier's settings, and keeps its other own.
            follows = {"window", *(bare.classifier.get_params())}
            shared = {k: v for k, v in plan.settings.items() if k in follows or "." in k}
            chosen[name] = bare.but({"window": widest} if widest > 1 else {}).but(shared)
        elif name in chosen and chosen[name].control != control:
            raise CubefoldError(f"{name!r} is the name of a control. Give your method another.")
    entrants = [*methods, *(chosen[name] for name in CONTROLS if name in chosen)]
    for key in (*plan.settings, *plan.tuning):
        require_taker(entrants, key)
    return entrants


def require_taker(entrants: list[Entrant], key: str) -> None:
    """Refuse a setting that no method has."""
    owner, dot, names = key.rpartition(".")
    for name in names.split("+"):
        if not any(entrant.takes(owner + dot + name) for entrant in entrants):
            known = sorted({parameter for each in entrants for parameter in each.parameters})
            raise CubefoldError(
                f"None of these methods has a setting {key!r}. Choose from: {', '.join(known)}."
            )


def describe(value: Any) -> Any:
    """Plain values that identify an estimator with its settings, from one run to the next.

    A user's own class or function may have been edited since, so it never matches again.
    """
    if isinstance(value, Mapping):
        return {str(key): describe(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if isinstance(value, str | int | float | None) or hasattr(value, "dtype"):
        return value
    kind = type(value)
    if isinstance(value, BaseEstimator) and kind.__module__.split(".")[0] in (
        "cubefold",
        "sklearn",
    ):
        return [kind.__module__, kind.__name__, describe(value.get_params(deep=False))]
    return os.urandom(16).hex()


def _named(choices: Any) -> list[tuple[str | None, Any]]:
    if isinstance(choices, Mapping):
        return [(str(name), choice) for name, choice in choices.items()]
    if isinstance(choices, str):
        choices = choices.replace(",", " ").split()
    return [(None, each) for each in (choices if isinstance(choices, list | tuple) else [choices])]


def _entrant(name: str | None, choice: Any, plan: Plan, of_scene: bool) -> Entrant:
    own = dict(choice) if isinstance(choice, Mapping) else {"method": choice}
    name, asked = own.pop("name", name), own.pop("method", None)
    method, classifier = _method(asked), own.pop("classifier", plan.classifier)
    kind = next((k for k, each in _FOR_SCENES.items() if type(method) is each), name_of(method))
    name = str(name or kind)
    if not of_scene and kind in (*_FOR_SCENES, AUTO):
        raise CubefoldError(f"{kind} needs a scene, and this is a sample set. Leave it out.")
    if kind == AUTO or is_classifier(method):
        classifier = None
    elif kind == "position" or isinstance(classifier, str):
        known = "1nn" if kind == "position" else find(classifier, CLASSIFIERS, "classifier")
        classifier = CLASSIFIERS[known].load()()
        if kind == "position":
            classifier.set_params(max_class_size=None)
    elif not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise CubefoldError(f"{classifier!r} is not a classifier. Give svm, 1nn or an estimator.")

    entrant = Entrant(name, method, classifier, CONTROLS.get(name, "") if name == kind else "")
    own = {f"{name}.{key}": value for key, value in own.items()}
    for key in own:
        require_taker([entrant], key)
    if isinstance(method, Embedding) and not of_scene:
        entrant = entrant.but({"window": 1})
    elif isinstance(method, Embedding) and getattr(method, "window", 1) is None:
        entrant = entrant.but({"window": USUAL_WINDOW})
    tuning = {
        f"{name}.{each}" if entrant.is_auto else each: values
        for key, values in plan.tuning.items()
        for each in entrant.takes(key)
    }
    general_first = dict(sorted(plan.settings.items(), key=lambda pair: "." in pair[0]))
    return replace(entrant.but(general_first), tuning=tuning).but(own)


def _method(choice: Any) -> Any:
    if isinstance(choice, str):
        name = find(choice, {**METHODS, **_FOR_SCENES}, "method")
        return (_FOR_SCENES.get(name) or METHODS[name].load())()
    usable = isinstance(choice, BaseEstimator)
    if not usable or not (is_classifier(choice) or hasattr(choice, "transform")):
        raise CubefoldError(
            f"{choice!r} is not a method. Give a name from `cubefold methods`, or an instance "
            "of a scikit-learn transformer or classifier."
        )
    return choice


def _sides(parameters: Any, name: str) -> Iterator[Any]:
    """The values of every parameter of this name, in grids of a search too."""
    for grid in parameters if isinstance(parameters, list) else [parameters]:
        for key, value in grid.items() if isinstance(grid, Mapping) else ():
            if str(key).rpartition("__")[2] == name:
                values = value if np.ndim(value) else [value]
                yield from (_UNSTATED_WINDOWS.get(each, each) for each in values)
            else:
                yield from _sides(value, name)


def _letters(name: str) -> str:
    return name.lower().replace("_", "-")
