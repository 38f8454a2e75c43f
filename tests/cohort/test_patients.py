from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from cubefold.cohort.patients import Image, Patient
from cubefold.cohort.permutation import RIDGE, left_out_scores, permutation_test
from cubefold.cohort.scoring import proportion, score_patients
from cubefold.cohort.simulation import SimulatedPatient
from cubefold.validation.folds import deal_folds, held_out


def patient(diagnosis, *votes, threshold=0.85):
    images = tuple(Image("", dict(zip("AB", each, strict=True))) for each in votes)
    return Patient("", diagnosis, images, threshold)


def test_a_call_pools_the_pixels_of_all_images():
    assert patient("A", (85, 15)).call == "A"
    assert patient("A", (8499, 1501)).reason == "Only 84.9% agree, and a call needs 85%."
    assert patient("A", (0, 10), (90, 0)).call == "A"
    assert patient("A", (5, 5), threshold=0.5).call == "undecided"


def test_a_caveat_holds_a_call_back_if_it_covers_most_agreeing_pixels():
    def with_shaky(pixels):
        images = Image("", {"A": 50, "B": 0}), Image("", {"A": pixels, "B": 0}, caveat="it is odd")
        return Patient("", "A", images, 0.85)

    assert with_shaky(50).call == "A"
    assert with_shaky(51).reason == "The pixels point to A, but it is odd."
    assert with_shaky(51).cause == "could be another diagnosis"


def test_the_undecided_count_only_among_all():
    patients = [
        patient("A", (9, 1)),
        patient("A", (6, 4)),
        patient("B", (10, 0)),
        patient("B", (0, 10)),
    ]
    scores = score_patients(patients, ["A", "B"])
    assert [scores[key] for key in ("right", "wrong", "undecided", "leading_right")] == [2, 1, 1, 3]
    for rates, expected in ((scores, 1), (scores["among_all"], 0.5)):
        assert rates["sensitivity"]["A"]["value"] == rates["specificity"]["B"]["value"] == expected
    assert (scores["ppv"]["A"]["value"], scores["npv"]["A"]["value"]) == (0.5, 1)
    auc = scores["auc"]["A"]
    assert auc["low"] < auc["value"] == roc_auc_score([1, 1, 0, 0], [0.9, 0.6, 1, 0]) < auc["high"]
    assert scores["pixels"]["confusion"] == [[15, 5], [10, 10]]
    assert scores["pixels"]["kappa"] == pytest.approx(0.25)


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_intervals_are_scipy_s_exact_ones(counts):
    ours = proportion(*counts)
    assert (ours["low"], ours["high"]) == pytest.approx(binomtest(*counts).proportion_ci())


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.integers(2, 10))
def test_folds_test_everyone_once_and_keep_every_diagnosis_trained(labels, count):
    labels = np.array(labels)
    folds = held_out(deal_folds(labels, None, count, np.random.default_rng(0)))
    assert (sum(folds) == (np.bincount(labels)[labels] > 1)).all()
    assert all({*labels[~held]} == {*labels} for held in folds)


def test_the_quick_refit_is_a_plain_one(rng):
    patients = [rng.normal(rng.normal(size=5), 1, (count, 5)) for count in range(4, 11)]
    labels, means = np.array([0, 1, 2, 0, 1, 2, 0]), np.array([p.mean(axis=0) for p in patients])
    quick = left_out_scores(patients)(np.eye(3)[labels][None])[0]
    for held in range(7):
        kept = np.delete(np.arange(7), held)
        centre = means[kept].mean(axis=0)
        total = sum(
            (patients[p] - centre).T @ (patients[p] - centre) / len(patients[p]) for p in kept
        )
        total += RIDGE * np.trace(total) / 5 * np.eye(5)
        targets = [means[kept][labels[kept] == c].mean(axis=0) - centre for c in range(3)]
        plain = targets @ np.linalg.solve(total, means[held] - centre)
        ours = quick[held] - 0.5
        np.testing.assert_allclose(ours / np.linalg.norm(ours), plain / np.linalg.norm(plain))


def test_p_is_valid_over_all_arrangements(rng):
    """Whatever the data, at most a share α of the labellings gets p ≤ α."""
    models = [left_out_scores(list(rng.normal(size=(6, 4, 3)))) for _ in range(2)]
    labellings = set(permutations([0, 0, 0, 0, 1, 1]))
    results = [permutation_test(models, np.array(each), 99, rng) for each in labellings]
    assert all(each.exact and each.arrangements == 15 for each in results)
    p = np.array([each.p for each in results])
    assert all((p <= level).mean() <= level + 1e-12 for level in p)
    assert p.min() == results[0].smallest_p == pytest.approx(1 / 15)


@pytest.mark.parametrize("sizes", [(10, 9), (4, 12), (7, 5, 10)])
def test_significant_only_with_a_signal(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)

    def p(seed, signal):
        rng = np.random.default_rng(seed)
        patients = [
            SimulatedPatient.draw(d, 24, rng, signal).spectra(10, rng) * 1.0 for d in labels
        ]
        return permutation_test([left_out_scores(patients)], labels, 99, rng).p

    null = np.array([p(seed, 0) for seed in range(60)])
    assert (null <= 0.05).sum() <= 7  # the binomial's 99th percentile
    assert 0.4 < null.mean() < 0.6
    assert max(p(seed, 1) for seed in range(5)) <= 0.02
