"""Choose a normalisation and a classifier, by validation over the training patients alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.classifiers.svm import TunedSVC
from cubefold.cohort.novelty import merge_bands
from cubefold.cohort.patients import deal_folds

FOR_SPECTRA = ("snv", "unit", "none")
"""Thickness scales a spectrum and scattering shifts it: remove both, the first, or neither."""

FOR_IMAGES = ("unit", "snv", "none")
"""A window holds flat background too, whose noise "snv" would blow up."""

CLASSIFIERS = (LinearDiscriminant(), LinearDiscriminant(0.3), TunedSVC())
"""The field's standard, a stiffer one for noisy cohorts, and one that can bend."""

FOLDS = 5


def choose(
    spectra: Mapping[str, np.ndarray],
    labels: np.ndarray,
    patients: np.ndarray,
    classifiers: Sequence[Any],
    random_state: int,
) -> tuple[str, Any]:
    """The first normalisation and classifier that do about as well as the best.

    A few patients cannot tell close candidates apart, so a later one must win by more than a
    standard error. With too few patients to hold any out, the first is taken.

    Parameters
    ----------
    spectra : an array of shape (n, bands) for each normalisation to try
    labels, patients : arrays of shape (n,)
        Patients count from 0.
    """
    candidates = [(name, classifier) for classifier in classifiers for name in spectra]
    diagnoses = labels[np.unique(patients, return_index=True)[1]]
    folds = deal_folds(diagnoses, FOLDS, np.random.default_rng(random_state))
    tested = np.any(folds, axis=0)
    if len(candidates) == 1 or not folds or len(set(diagnoses[tested])) < 2:
        return candidates[0]
    merged = {name: merge_bands(values) for name, values in spectra.items()}
    weights = 1 / np.bincount(diagnoses)[diagnoses[tested]]
    weights /= weights.sum()

    def shares_right(name: str, classifier: Any) -> np.ndarray:
        # Given one group, the SVM keeps its fixed settings, which spares a third level of folds.
        groups = patients * (not isinstance(classifier, TunedSVC))
        right = np.zeros(len(labels))
        for held in (fold[patients] for fold in folds):
            fitted = clone(classifier).fit(merged[name][~held], labels[~held], groups[~held])
            right[held] = fitted.predict(merged[name][held]) == labels[held]
        return (np.bincount(patients, right) / np.bincount(patients))[tested]

    def holds_up(behind: np.ndarray) -> bool:
        mean = weights @ behind
        variance = np.square(weights * (behind - mean)).sum() * len(behind) / (len(behind) - 1)
        return mean <= max(np.sqrt(variance), 0.01)

    first = shares_right(*candidates[0])
    if weights @ first >= 0.99:
        return candidates[0]
    scores = np.array([first, *(shares_right(*candidate) for candidate in candidates[1:])])
    best = scores[np.argmax(scores @ weights)]
    return next(each for each, own in zip(candidates, scores, strict=True) if holds_up(best - own))
