"""The one way from a data set to fitted estimators, and from those to a model."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from cubefold.arrays.blocks import blocks
from cubefold.arrays.order import cap_classes, order_by_value
from cubefold.data.dataset import Dataset
from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.messages import notice
from cubefold.methods.base import Embedding
from cubefold.model.adapters import as_stages_and_rule, dense, steps_of
from cubefold.model.candidate import Candidate, takes_pixels
from cubefold.model.catalogue import name_of
from cubefold.model.model import Model

UNLABELLED = -1
"""How scikit-learn, and so a semi-supervised method, marks a sample without a label."""


def train(
    dataset: Dataset, candidate: Candidate, *, random_state: int = 0, device: str = "cpu"
) -> Trained:
    """Fit a method, and then a classifier on its features if there are labels.

    ``random_state`` goes to every estimator that has none of its own.
    """
    has_labels = len(dataset.classes_to_learn()) > 0
    method = _seeded(candidate.method, random_state)
    if device != "cpu" and isinstance(method, Embedding) and "device" in method.get_params():
        method.set_params(device=device)
    learns_from_all = isinstance(method, Embedding) and not method.supervised
    if not has_labels and (is_classifier(method) or getattr(method, "supervised", False)):
        raise CubefoldError(f"{name_of(method)} needs labels. Give some, or use pca.")
    rows = dataset if learns_from_all or not has_labels else dataset[dataset.labels != 0]
    _fit(method, _table(method, rows.pixels, dataset), rows)
    trained = Trained(dataset, method)
    if candidate.classifier is None or not has_labels:
        return trained
    return trained.with_classifier(candidate.classifier, random_state)


@dataclass(frozen=True, eq=False)
class Trained:
    """Fitted estimators, which can be asked about any pixels. :meth:`model` freezes them.

    Attributes
    ----------
    classifier : None if the method classifies, or if there were no labels
    n_features : how many of the method's first features the classifier takes; None for all
    """

    dataset: Dataset
    method: Any
    classifier: Any = None
    n_features: int | None = None

    def with_classifier(
        self, classifier: Any, random_state: int = 0, n_features: int | None = None
    ) -> Trained:
        """The same fitted method, with a classifier that is fitted on its features."""
        trained = replace(self, classifier=_seeded(classifier, random_state), n_features=n_features)
        rows = _thinned(self.dataset[self.dataset.labels != 0], classifier)
        _fit(trained.classifier, trained.features(rows.pixels), rows)
        return trained

    def features(self, pixels: Pixels) -> np.ndarray:
        features = self.method.transform(_table(self.method, pixels, self.dataset))
        return dense(features)[:, : self.n_features]

    def predict(self, pixels: Pixels) -> np.ndarray:
        """The label of each pixel, all of which have data."""

        def labels_of(batch: Pixels) -> np.ndarray:
            if self.classifier is None:
                return self.method.predict(_table(self.method, batch, self.dataset))
            return self.classifier.predict(self.features(batch))

        batches = blocks(len(pixels), 8 * pixels.shape[1])
        return np.concatenate([labels_of(pixels[batch]) for batch in batches])

    def model(self) -> Model:
        """All that is needed to repeat this on other data."""
        assert self.n_features is None
        estimators = Candidate(self.method, self.classifier).estimators
        stages, rule = as_stages_and_rule(estimators)
        return Model.of(
            self.dataset,
            method=name_of(self.method),
            classifier="none" if self.classifier is None else name_of(self.classifier),
            settings={k: v for each in estimators[::-1] for k, v in _settings_of(each).items()},
            stages=stages,
            rule=rule,
        )


def _seeded(estimator: Any, random_state: int) -> Any:
    """A copy that neither depends on NumPy's global generator nor advances it."""
    parameters = estimator.get_params()
    unseeded = [k for k in parameters if k.endswith("random_state") and parameters[k] is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, random_state))


def _fit(estimator: Any, table: Any, rows: Dataset) -> None:
    wants_groups = "Group" in type(getattr(estimator, "cv", None)).__name__
    grouped = rows.groups is not None and (wants_groups or has_fit_parameter(estimator, "groups"))
    labels = np.where(rows.labels == 0, UNLABELLED, rows.labels)
    estimator.fit(table, labels, **({"groups": rows.groups} if grouped else {}))


def _table(method: Any, pixels: Pixels, dataset: Dataset) -> Any:
    """The samples in the form that the method takes: ``Pixels``, rows, or tensors."""
    shape = dataset.sample_shape
    if shape is None:
        return pixels if takes_pixels(method) else np.asarray(pixels)
    flat, first = np.asarray(pixels), next(steps_of(method), None)
    if getattr(first, "takes_tensors", False) and math.prod(shape) == flat.shape[1]:
        return flat.reshape(len(flat), *shape)
    return flat


def _thinned(rows: Dataset, classifier: Any) -> Dataset:
    """Before their features are worked out, and evenly over the ground where there is any."""
    at_most = getattr(classifier, "max_class_size", None)
    if not at_most or np.unique(rows.labels, return_counts=True)[1].max() <= at_most:
        return rows
    order = order_by_value(np.asarray(rows.pixels)) if rows.sample_shape else rows.pixels.order()
    kept = rows[cap_classes(order, rows.labels, at_most)]
    notice(
        f"The classifier uses {len(kept):,} of {len(rows):,} samples, spread evenly: "
        f"at most max_class_size={at_most} of each class."
    )
    return kept


def _settings_of(estimator: Any) -> dict[str, Any]:
    """Its parameters and the single numbers that it learned, as far as they are plain values."""
    learned = {key: value for key, value in vars(estimator).items() if key.endswith("_")}
    everything = {**estimator.get_params(deep=False), **learned}
    return {key: value for key, value in everything.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return len(value) <= 16 and all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.number | np.bool_ | None)
