"""A method and its classifier before training: ours by name, or any of scikit-learn's kind."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from cubefold.auto.views import WINDOW
from cubefold.data.pixels import check_window
from cubefold.errors import CubefoldError
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.catalogue import CLASSIFIERS, METHODS, find, name_of, suggest_name

_UNSTATED_WINDOWS = {None: USUAL_WINDOW, "auto": WINDOW}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method, and the classifier of its features, which is None if the method classifies."""

    method: Any
    classifier: Any = None

    @classmethod
    def of(cls, method: Any, classifier: Any = None, *, has_positions: bool = True) -> Candidate:
        """From names or estimators. Samples without positions get a window of 1."""
        method = _method(method)
        if is_classifier(method):
            return Candidate(method)
        if not has_positions and takes_pixels(method) and "window" in method.get_params():
            method.set_params(window=1)
        return Candidate(method, _classifier("svm" if classifier is None else classifier))

    @property
    def estimators(self) -> list[Any]:
        return [each for each in (self.method, self.classifier) if each is not None]

    @property
    def parameters(self) -> dict[str, Any]:
        """Those of both. Of two with one name, the method's."""
        return {k: v for each in self.estimators[::-1] for k, v in each.get_params().items()}

    @property
    def identity(self) -> Any:
        return describe(self.estimators)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy in which each setting goes to whichever of the two has such a parameter."""
        if unknown := [key for key in settings if key not in self.parameters]:
            raise CubefoldError(
                f"{' and '.join(map(name_of, self.estimators))} have no setting {unknown[0]!r}. "
                + suggest_name(unknown[0], self.parameters)
            )
        changed = {}
        for role, estimator in zip(("method", "classifier"), self.estimators, strict=False):
            own = {key: settings[key] for key in settings if key in estimator.get_params()}
            changed[role] = clone(estimator).set_params(**own)
        return replace(self, **changed)


def parts_of(estimator: Any) -> list[Any]:
    """An estimator, and whatever it holds as a pipeline, a search or an ensemble."""
    return [estimator, *estimator.get_params().values()]


def takes_pixels(estimator: Any) -> bool:
    """Whether it wants ``Pixels``, and not a plain array."""
    return any(hasattr(part, "needs_positions") for part in parts_of(estimator))


def widest_window(parameters: Mapping[str, Any]) -> int:
    """The side of the ground that these parameters may look at, in a pipeline or a search too."""
    windows, filters = ([1, *_sides(parameters, key)] for key in ("window", "filter_window"))
    for window in windows + filters:
        check_window(window)
    return int(max(windows) + max(filters) - 1)


def describe(value: Any) -> Any:
    """Plain values that identify an estimator with its settings, from one run to the next.

    A user's own class or function may have been edited since, so it never matches again.
    """
    if isinstance(value, Mapping):
        return {str(key): describe(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if isinstance(value, str | int | float | np.ndarray | np.generic | None):
        return value
    kind = type(value)
    if isinstance(value, BaseEstimator) and kind.__module__.startswith(("cubefold.", "sklearn.")):
        return [kind.__module__, kind.__name__, describe(value.get_params(deep=False))]
    return os.urandom(16).hex()


def _method(choice: Any) -> Any:
    if isinstance(choice, str):
        return METHODS[find(choice, METHODS, "method")].load()()
    if not isinstance(choice, BaseEstimator) or not (
        is_classifier(choice) or hasattr(choice, "transform")
    ):
        raise CubefoldError(
            f"{choice!r} is not a method. Give a name from `cubefold methods`, or an instance "
            "of a scikit-learn transformer or classifier."
        )
    return clone(choice)


def _classifier(choice: Any) -> Any:
    if isinstance(choice, str):
        return CLASSIFIERS[find(choice, CLASSIFIERS, "classifier")].load()()
    if not (isinstance(choice, BaseEstimator) and is_classifier(choice)):
        raise CubefoldError(
            f"{choice!r} is not a classifier. Give {', '.join(CLASSIFIERS)}, or an instance of a "
            "scikit-learn classifier."
        )
    return clone(choice)


def _sides(parameters: Any, name: str) -> Iterator[Any]:
    """The values of every parameter of this name, in grids of a search too."""
    for grid in parameters if isinstance(parameters, list) else [parameters]:
        for key, value in grid.items() if isinstance(grid, Mapping) else ():
            if str(key).rpartition("__")[2] == name:
                values = value if np.ndim(value) else [value]
                yield from (_UNSTATED_WINDOWS.get(each, each) for each in values)
            else:
                yield from _sides(value, name)
