"""The rules with many classes: the same winners, for work that grows with the model's size."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

from cubefold.arrays.lifting import middle_row
from cubefold.classifiers.svm import support_vector_rule
from cubefold.stages.discriminant import DiscriminantRule
from cubefold.stages.one_vs_one import OneVsOne


def clusters(rng, classes, noise, n_new):
    centres = rng.normal(size=(classes, 6))
    labels = np.repeat(np.arange(classes), rng.integers(3, 7, classes))
    X, new = (
        centres[rows] + noise * rng.normal(size=(len(rows), 6))
        for rows in (labels, rng.integers(classes, size=n_new))
    )
    return X, labels, new


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("classes", [3, 16, 30, 70])
def test_the_winners_and_margins_are_libsvms_even_where_votes_tie(rng, classes):
    X, labels, new = clusters(rng, classes, 3, 1500)
    centre = middle_row(X)
    machine = SVC(C=10, gamma=0.02, decision_function_shape="ovo").fit(X - centre, labels)
    margins = np.zeros((len(new), classes, classes))
    first, second = np.array([*combinations(range(classes), 2)]).T
    margins[:, first, second] = machine.decision_function(new - centre)
    margins -= margins.swapaxes(1, 2)
    votes = np.sort((margins > 0).sum(axis=2))
    assert (votes[:, -1] == votes[:, -2]).any()

    rule, expected = support_vector_rule(X, labels, 10, 0.02), machine.predict(new - centre)
    winners, confidence = rule.decide_with_confidence(new)
    assert_array_equal(rule.decide(new), expected)
    assert_array_equal(winners, expected)
    margins[:, np.arange(classes), np.arange(classes)] = np.inf
    narrowest = margins[np.arange(len(new)), expected].min(axis=1)
    assert_allclose(confidence, np.tanh(np.maximum(narrowest, 0)), atol=1e-6)


@pytest.mark.parametrize("classes", [3, 4, 9, 100])
def test_the_search_finds_what_a_count_does_among_draws_and_cycles(rng, classes):
    # Small whole numbers make margins of exactly 0, and leave nothing to rounding.
    owners = np.repeat(np.arange(classes), 2)
    weights = rng.integers(1, 3, (classes, len(owners))) * (np.arange(classes)[:, None] != owners)
    biases = np.triu(rng.integers(-1, 2, (classes, classes)), 1)
    pairs = OneVsOne(weights.astype(float), (biases - biases.T).astype(float), owners)
    kernel = (rng.integers(0, 9, (len(owners), 400)) // rng.integers(1, 12, 400)).astype(float)
    kernel[0, 0] = np.nan  # as a hot pixel's overflow leaves
    assert_array_equal(pairs.search(kernel), pairs.count(kernel, with_margins=True))


def test_300_classes_need_neither_every_pairs_margin_nor_the_memory_for_them(rng, monkeypatch):
    X, labels, new = clusters(rng, 300, 0.1, 2000)
    rule, counted, margins = support_vector_rule(X, labels, 100, 0.2), [], OneVsOne.margins

    def watched(pairs, kernel):
        counted.append(kernel.shape[1])
        return margins(pairs, kernel)

    monkeypatch.setattr(OneVsOne, "margins", watched)
    assert peak_bytes(lambda: rule.decide(new)) < 50e6
    assert sum(counted) < 0.01 * len(new)


def test_a_linear_rule_never_holds_every_score(rng):
    rule = DiscriminantRule(np.zeros(5), rng.normal(size=(5, 300)), rng.normal(size=300))
    new = rng.normal(size=(40_000, 5))
    assert peak_bytes(lambda: rule.decide_with_confidence(new)) < 20e6
    assert_array_equal(rule.decide(new)[::50], (new[::50] @ rule.weights + rule.biases).argmax(1))
