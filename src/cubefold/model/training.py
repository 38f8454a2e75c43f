"""From training pixels to a frozen model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cubefold.arrays.order import cap_classes, evenly, order_by_value
from cubefold.arrays.scale import typical_peak
from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.messages import notice, warn
from cubefold.model.catalogue import make_estimators, name_of
from cubefold.model.fill import OF_EACH_CLASS
from cubefold.model.input_spec import OTHER_UNITS, InputSpec
from cubefold.model.model import Model

UNLABELLED = -1
"""How scikit-learn, and so a semi-supervised method, marks a sample without a label."""


def train(
    pixels: Pixels,
    labels: np.ndarray,
    method: Any,
    classifier: Any = "svm",
    settings: Mapping[str, Any] | None = None,
    *,
    groups: np.ndarray | None = None,
    sample_shape: tuple[int, ...] | None = None,
    device: str = "cpu",
) -> Model:
    """Fit a method and then a classifier on its features.

    Parameters
    ----------
    pixels : Pixels, all with data
    labels : whole numbers of shape (n,)
        0 marks a sample that only an unsupervised or semi-supervised method learns from.
    method, classifier : names from the catalogue, or estimators of this package's kind
    groups : array of shape (n,), optional
        What tuning must keep together.
    sample_shape : tuple, optional
        Says that the pixels are flattened samples of this shape, with no surroundings.
    """
    embedding, decider = make_estimators(method, classifier, settings or {})
    _check_can_be_frozen(embedding, decider)
    if device != "cpu" and "device" in embedding.get_params():
        embedding.set_params(device=device)
    order = pixels.order()
    of_each = cap_classes(order, labels, OF_EACH_CLASS)
    some = pixels[np.union1d(order[evenly(len(pixels), 1000)], of_each)]
    plain = tuple(scene.prepare(normalise="none") for scene in pixels.scenes)
    unnormalised = np.asarray(Pixels(plain, some.rows, some.columns, some.scene_index))
    intake = InputSpec.of(pixels.scenes, spectra := np.asarray(some), unnormalised)
    _check_units(some, spectra)
    labelled = np.flatnonzero(labels)
    classes = classes_to_learn(labels)

    table: Any = pixels
    if sample_shape is not None:
        table = np.asarray(pixels)
        if embedding.takes_tensors and math.prod(sample_shape) == table.shape[1]:
            table = table.reshape(len(table), *sample_shape)
        if "window" in embedding.get_params() and "window" not in (settings or {}):
            embedding.set_params(window=1)
    if embedding.supervised:
        embedding.fit(table[labelled], labels[labelled])
    else:
        embedding.fit(table, np.where(labels == 0, UNLABELLED, labels))

    rule = None
    if len(classes):
        order = table[labelled].order() if sample_shape is None else order_by_value(table[labelled])
        rows = labelled[cap_classes(order, labels[labelled], decider.max_class_size)]
        if len(rows) < len(labelled):
            notice(
                f"The classifier uses {len(rows):,} of {len(labelled):,} samples, spread evenly: "
                f"at most max_class_size={decider.max_class_size} of each class."
            )
        features = embedding.transform(table[rows])
        rule = decider.fit(features, labels[rows], None if groups is None else groups[rows]).rule_
    return Model(
        method=name_of(embedding),
        classifier=name_of(decider),
        settings={**_settings_of(decider), **_settings_of(embedding)},
        classes=classes,
        names={},
        colours={},
        intake=intake,
        stages=embedding.stages_,
        rule=rule,
        sample_shape=sample_shape,
    )


def classes_to_learn(labels: np.ndarray) -> np.ndarray:
    """The label values other than 0, in rising order. One class alone is refused."""
    classes = np.unique(labels[labels != 0])
    if len(classes) == 1:
        raise CubefoldError(
            f"Every labelled pixel is of one class ({classes[0]}), and 0 means unlabelled. "
            "Label at least two classes; a background needs a value of its own."
        )
    return classes


def _check_units(pixels: Pixels, spectra: np.ndarray) -> None:
    """Warn of training scenes that are nowhere near each other in brightness."""
    peaks = [
        (typical_peak(spectra[rows]), scene.name if scene.files else f"scene {number}")
        for number, (scene, rows) in enumerate(pixels.by_scene(), start=1)
    ]
    (low, darkest), (high, brightest) = min(peaks), max(peaks)
    if high > OTHER_UNITS * low:
        warn(
            f"The values of {brightest} are about {high / low:.2g} times those of {darkest}. If "
            "they are in other units, the model is meaningless: convert them, or normalise."
        )


def _check_can_be_frozen(embedding: Any, decider: Any) -> None:
    from cubefold.classifiers.base import RuleClassifier
    from cubefold.methods.base import Embedding

    for estimator, base in ((embedding, Embedding), (decider, RuleClassifier)):
        if not isinstance(estimator, base):
            raise CubefoldError(
                f"A model cannot hold a {type(estimator).__name__}, as it is not derived from "
                f"cubefold's {base.__name__}. Use it in a scikit-learn pipeline instead."
            )


def _settings_of(estimator: Any) -> dict[str, Any]:
    """Its parameters and the single numbers that it learned, as far as they are plain values."""
    learned = {key: value for key, value in vars(estimator).items() if key.endswith("_")}
    everything = {**estimator.get_params(deep=False), **learned}
    return {key: value for key, value in everything.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return len(value) <= 16 and all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.number | np.bool_ | None)
