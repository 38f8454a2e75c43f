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
from cubefold.stages.protocol import have_data

SPECTRA_PER_PATIENT = 200
SPECTRA_CONTROL = "Single spectra, linear discriminant"


def permute_diagnoses(
    found: Check,
    tested: Sequence[Patient],
    preparations: Sequence[Preparation],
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
        # emsc's reference may be everyone's mean: it knows no diagnosis, so shuffles share it.
        models = [left_out_scores(_spectra(found, each)) for each in preparations]
        described = "a linear discriminant of the mean spectra, refitted without each patient"
    result = permutation_test(models, labels, count, np.random.default_rng(random_state))
    return {
        "permutation_p": result.p,
        "permutation_model": described,
        "permutation_arrangements": result.arrangements,
        "permutation_exact": result.exact,
        "permutation_smallest_p": result.smallest_p,
    }


def run_controls(found: Check, folds: Sequence[Fold], preparation: Preparation) -> dict[str, int]:
    """For how many tested patients each control's leading diagnosis is right."""
    cohort, labels = found.cohort, _labels(found)
    plain = _spectra(found, preparation.plain)
    lengths = [np.linalg.norm(each, axis=1).mean(keepdims=True) for each in plain]
    sizes: Counter[str] = Counter()
    for region in found.regions.values():
        sizes[region.entry.patient] += len(region.positions)
    size = "Size of the regions alone" if cohort.has_images else "Number of spectra alone"
    features = {
        "Brightness alone": [length[:, None] for length in lengths],
        size: [np.log([[sizes[patient]]]) for patient in cohort.patients],
        SPECTRA_CONTROL: _spectra(found, preparation),
    }
    tested = Counter(cohort.diagnosis[patient] for fold in folds for patient in fold.test)
    place = {patient: index for index, patient in enumerate(cohort.patients)}
    controls = {"Always the commonest diagnosis": max(tested.values())}
    for name, rows in features.items():
        controls[name] = 0
        for fold in folds:
            if name == SPECTRA_CONTROL and preparation.learns:
                rows = _spectra(found, preparation, fold.train)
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


def _spectra(
    found: Check, preparation: Preparation, training: Sequence[str] | None = None
) -> list[np.ndarray]:
    """Some prepared spectra of each patient. The steps learn from these patients, or from all."""
    parts: dict[str, list[np.ndarray]] = {patient: [] for patient in found.cohort.patients}
    for sample in found.samples.values():
        parts[sample.region.entry.patient].append(sample.prepared(preparation.plain))
    pooled = {patient: np.concatenate(own) for patient, own in parts.items()}
    some = {key: rows[evenly(len(rows), SPECTRA_PER_PATIENT)] for key, rows in pooled.items()}
    if preparation.learns:
        preparation = preparation.fitted_to(np.concatenate([some[key] for key in training or some]))
    spectra = map(preparation.preprocess, some.values())
    return [merge_bands(rows[have_data(rows)]) for rows in spectra]
