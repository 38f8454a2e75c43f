import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cubefold.classifiers.discriminant import LinearDiscriminant


def test_without_shrinkage_it_is_scikit_learn_s(rng):
    labels = np.repeat([1, 2, 3], 40)
    X, new = rng.normal(size=(120, 5)) + rng.normal(size=(4, 5))[labels], rng.normal(size=(500, 5))
    expected = LinearDiscriminantAnalysis().fit(X, labels).predict(new)
    np.testing.assert_array_equal(LinearDiscriminant(0).fit(X, labels).predict(new), expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_without_shrinkage_its_probabilities_are_scikit_learn_s(rng, classes):
    labels = np.repeat(np.arange(classes), 40)
    X, new = rng.normal(size=(len(labels), 5)) + labels[:, None], rng.normal(size=(50, 5))
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, labels).predict_proba(new)
    found = LinearDiscriminant(0).fit(X, labels).predict_proba(new)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_neither_a_band_s_unit_nor_a_group_s_size_matters(rng):
    groups = np.repeat(np.arange(6), 5)
    labels, X, new = groups % 2, rng.normal(size=(30, 40)), rng.normal(size=(200, 40))
    X[:, 0] = 1
    expected = LinearDiscriminant(0.2).fit(X, labels, groups).predict(new)
    rows, units = np.r_[:30, :5, :5], np.r_[0, rng.uniform(0.1, 10, 39)]
    again = LinearDiscriminant(0.2).fit(X[rows] * units, labels[rows], groups[rows])
    np.testing.assert_array_equal(again.predict(new * units), expected)


def test_a_constant_tells_nothing():
    for sizes in ((2, 3), (3, 2), (7, 5)):
        labels = np.repeat([0, 1], sizes)
        X = np.full((len(labels), 1), np.log(40))
        assert not LinearDiscriminant().fit(X, labels).rule_.weights.any()
