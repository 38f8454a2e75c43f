"""What an evaluation must be held against: chance, and models that know almost nothing."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.cohort.batches import Batching, strata
from cubefold.cohort.checking import Check
from cubefold.cohort.novelty import merge_bands
from cubefold.cohort.patients import Patient
from cubefold.cohort.permutation import Permutation, Scores, left_out_scores, permutation_test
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
    """The permutation test, as it goes into the summary.

    It shuffles the diagnoses against the scores behind the calls. Without roles, each patient
    helped to train the others' models, which makes that test too ready. A simple model that is
    refitted for every shuffle is free of this, so the larger of the two p-values counts.
    """

    def test(models: list[Scores], labels: np.ndarray, patients: list[str]) -> Permutation:
        rng = np.random.default_rng(random_state)
        return permutation_test(models, labels, count, rng, strata(found.batchings, patients))

    names, labels = np.unique([each.diagnosis for each in tested], return_inverse=True)
    scores = np.array([[each.score(name) for name in names] for each in tested])
    own: Scores = partial(_fixed, scores)
    results = [test([own], labels, [each.patient for each in tested])]
    described = "the scores behind these calls"
    if not has_roles(found.cohort):
        # emsc's reference may be everyone's mean: it knows no diagnosis, so shuffles share it.
        models = [left_out_scores(_spectra(found, each)) for each in preparations]
        results.append(test(models, _labels(found), found.cohort.patients))
        described += ", and is no smaller than that of a linear model refitted for each shuffle"
    return {
        "permutation_p": max(each.p for each in results),
        "permutation_model": described,
        "permutation_arrangements": results[0].arrangements,
        "permutation_exact": results[0].exact,
        "permutation_smallest_p": max(each.smallest_p for each in results),
    }


def _fixed(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    return np.broadcast_to(scores, members.shape)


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
    for batching in found.batchings:
        controls[f"Batch alone, by {batching.name}"] = _batch_hits(found, folds, batching)
    return controls


def _batch_hits(found: Check, folds: Sequence[Fold], batching: Batching) -> int:
    """Each patient gets the commonest diagnosis of their batch's training patients."""
    diagnosis, batches, hits = found.cohort.diagnosis, batching.batches, 0
    for fold in folds:
        for patient in fold.test:
            peers = [each for each in fold.train if batches[each] == batches[patient]]
            counts = Counter(diagnosis[each] for each in peers or fold.train)
            hits += counts.most_common(1)[0][0] == diagnosis[patient]
    return hits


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
