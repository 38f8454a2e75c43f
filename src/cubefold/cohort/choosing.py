"""Choose a normalisation and a classifier, by validation over the training patients alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.classifiers.svm import TunedSVC
from cubefold.cohort.novelty import merge_bands
from cubefold.validation import choice
from cubefold.validation.folds import deal_folds, held_out

FOR_SPECTRA = ("snv", "unit", "none")
"""Thickness scales a spectrum and scattering shifts it: remove both, the first, or neither."""

FOR_IMAGES = ("unit", "snv", "none")
"""A window holds flat background too, whose noise "snv" would blow up."""

CLASSIFIERS = (LinearDiscriminant(), LinearDiscriminant(0.3), TunedSVC())
"""The field's standard, a stiffer one for noisy cohorts, and one that can bend."""

GOOD_ENOUGH = 0.01
"""With no greater share of spectra wrong, the first candidate needs no rival."""


def choose(
    spectra: Mapping[str, np.ndarray],
    labels: np.ndarray,
    patients: np.ndarray,
    classifiers: Sequence[Any],
    random_state: int,
) -> tuple[str, Any]:
    """The first normalisation and classifier that do about as well as the best.

    With too few patients to hold any out, the first is taken.

    Parameters
    ----------
    spectra : an array of shape (n, bands) for each normalisation to try
    labels, patients : arrays of shape (n,)
        Patients count from 0.
    """
    candidates = [(name, classifier) for classifier in classifiers for name in spectra]
    diagnoses = labels[np.unique(patients, return_index=True)[1]]
    folds = held_out(deal_folds(diagnoses, rng=np.random.default_rng(random_state)))
    tested = np.any(folds, axis=0)
    if len(candidates) == 1 or not folds or len(set(diagnoses[tested])) < 2:
        return candidates[0]
    merged = {name: merge_bands(values) for name, values in spectra.items()}
    weights = 1 / np.bincount(diagnoses)[diagnoses[tested]]
    weights *= len(weights) / weights.sum()

    def shares_wrong(name: str, classifier: Any) -> np.ndarray:
        # Given one group, the SVM keeps its fixed settings, which spares a third level of folds.
        groups = patients * (not isinstance(classifier, TunedSVC))
        wrong = np.zeros(len(labels))
        for held in (fold[patients] for fold in folds):
            fitted = clone(classifier).fit(merged[name][~held], labels[~held], groups[~held])
            wrong[held] = fitted.predict(merged[name][held]) != labels[held]
        return (np.bincount(patients, wrong) / np.bincount(patients))[tested]

    first, resolution = shares_wrong(*candidates[0]), GOOD_ENOUGH * len(weights)
    if weights @ first <= resolution:
        return candidates[0]
    losses = np.array([first, *(shares_wrong(*candidate) for candidate in candidates[1:])])
    return candidates[choice.choose(losses, weights, resolution)]
