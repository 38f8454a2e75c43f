"""What an evaluation must be held against: chance, and models that know almost nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.cohort.checking import Check
from cubefold.cohort.novelty import merge_bands
from cubefold.cohort.patients import Patient
from cubefold.cohort.permutation import Scores, left_out_scores, permutation_test
from cubefold.cohort.protocol import Fold, has_roles
from cubefold.data.preparation import Preparation

SPECTRA_PER_PATIENT = 200


def permute_diagnoses(
    found: Check,
    tested: Sequence[Patient],
    normalisations: Sequence[str],
    count: int,
    random_state: int,
) -> dict[str, Any]:
    """The permutation test, as it goes into the summary."""
    models: list[Scores]
    if has_roles(found.cohort):
        # No test patient's diagnosis went into the model, so its own votes can be tested.
        names, labels = np.unique([each.diagnosis for each in tested], return_inverse=True)
        shares = np.array([[each.pooled.share_of(name) for name in names] for each in tested])
        models = [lambda members: np.broadcast_to(shares, members.shape)]
        described = "the trained model itself, which needs no refitting"
    else:
        # Grouped folds are dealt by diagnosis, so they could not stay put under a permutation.
        labels = _labels(found)
        models = [left_out_scores(_spectra(found, name)) for name in normalisations]
        described = "a linear discriminant of the mean spectra, refitted without each patient"
    result = permutation_test(models, labels, count, np.random.default_rng(random_state))
    return {
        "permutation_p": result.p,
        "permutation_model": described,
        "permutation_arrangements": result.arrangements,
        "permutation_exact": result.exact,
        "permutation_smallest_p": result.smallest_p,
    }


def run_controls(found: Check, folds: Sequence[Fold], normalise: str) -> dict[str, int]:
    """For how many tested patients each control's leading diagnosis is right."""
    cohort, labels = found.cohort, _labels(found)
    lengths = [np.linalg.norm(each, axis=1).mean(keepdims=True) for each in _spectra(found, "none")]
    sizes: Counter[str] = Counter()
    for region in found.regions.values():
        sizes[region.entry.patient] += len(region.positions)
    size = "Size of the regions alone" if cohort.has_images else "Number of spectra alone"
    features = {
        "Brightness alone": [length[:, None] for length in lengths],
        size: [np.log([[sizes[patient]]]) for patient in cohort.patients],
        "Single spectra, linear discriminant": _spectra(found, normalise),
    }
    tested = Counter(cohort.diagnosis[patient] for fold in folds for patient in fold.test)
    place = {patient: index for index, patient in enumerate(cohort.patients)}
    controls = {"Always the commonest diagnosis": max(tested.values())}
    for name, rows in features.items():
        controls[name] = 0
        for fold in folds:
            train = [place[patient] for patient in fold.train]
            owners = np.repeat(train, [len(rows[patient]) for patient in train])
            values = np.concatenate([rows[patient] for patient in train])
            rule = LinearDiscriminant().fit(values, labels[owners], owners).rule_
            for patient in map(place.__getitem__, fold.test):
                controls[name] += int(
                    np.bincount(rule.decide(rows[patient])).argmax() == labels[patient]
                )
    return controls


def _labels(found: Check) -> np.ndarray:
    return np.array([*map(found.cohort.diagnoses.index, found.cohort.diagnosis.values())])


def _spectra(found: Check, normalise: str) -> list[np.ndarray]:
    """Some prepared spectra of each patient."""
    preparation = Preparation(bands=found.bands, normalise=normalise)
    parts: dict[str, list[np.ndarray]] = {patient: [] for patient in found.cohort.patients}
    for sample in found.samples.values():
        parts[sample.region.entry.patient].append(sample.prepared(preparation))
    pooled = map(np.concatenate, parts.values())
    return [merge_bands(rows[evenly(len(rows), SPECTRA_PER_PATIENT)]) for rows in pooled]
