import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.signal import savgol_filter
from scipy.spatial.distance import cdist
from sklearn.covariance import ledoit_wolf

from cubefold.auto import members, views
from cubefold.auto.members import Recipe, thin_classes
from cubefold.stages.ensemble import LEAST_SQUARE, View
from cubefold.stages.filter_bank import FilterBank


def fitted(kind, values, labels):
    recipe = Recipe(View("", 0, values.shape[1]), kind, (1,))
    return recipe.fit(values, labels, np.ones(len(labels)))


@pytest.mark.parametrize("bands", [5, 80])
def test_a_discriminant_ranks_classes_by_ledoit_and_wolfs_mahalanobis_distance(rng, bands):
    labels = np.repeat([0, 1, 2], 10)
    mixing = np.eye(bands) + rng.normal(0, 0.5, bands)
    values = (rng.normal(size=(30, bands)) + np.eye(bands)[labels]) @ mixing
    means = np.array([values[labels == k].mean(axis=0) for k in range(3)])
    spread = (values - means[labels]).std(axis=0)
    covariance = ledoit_wolf((values - means[labels]) / spread, assume_centered=True)[0]
    expected = cdist(means / spread, values / spread, "mahalanobis", VI=np.linalg.inv(covariance))
    squares = np.exp(fitted("discriminant", values, labels)(values)[0] / -2)
    assert_allclose(squares - squares[0], expected**2 - expected[0] ** 2, rtol=1e-3, atol=0.01)


def test_a_kernel_solves_its_ridge_regression_and_finds_the_nearest_label(rng):
    labels, new = np.repeat([0, 1, 2], 10), rng.normal(size=(7, 4))
    values = rng.normal(size=(30, 4)) + 2 * np.eye(4)[labels]
    member = fitted("standard kernel", values, labels)
    own, far = (cdist(values, each, "seuclidean", V=values.var(axis=0)) for each in (values, new))
    own, far = (np.sqrt(each**2 + LEAST_SQUARE) for each in (own, far))
    system = np.exp(-own / member.width) + members.RIDGE * np.eye(30)
    regression = np.linalg.solve(system, np.eye(3)[labels] - 1 / 3).T @ np.exp(-far / member.width)
    assert_allclose(member(new)[0], members.GAIN * regression, atol=2e-3)
    assert_allclose(member(new)[1], -2 * np.log(far.reshape(3, 10, 7).min(axis=1)), atol=2e-3)


def test_the_regression_by_references_is_near_the_exact_one(rng, monkeypatch):
    labels = np.repeat([0, 1, 2], 100)
    values = rng.normal(size=(300, 4)) + 2 * np.eye(4)[labels]
    thinned = fitted("kernel", values, labels)(values)[0]
    monkeypatch.setattr(members, "REFERENCES_A_CLASS", 100)
    exact = fitted("kernel", values, labels)(values)[0]
    assert np.corrcoef(exact.ravel(), thinned.ravel())[0, 1] > 0.9


def test_thinning_spares_small_classes():
    labels = np.repeat([0, 1, 2], [3, 500, 90])
    assert_array_equal(np.bincount(labels[thin_classes(labels, 103)]), [3, 50, 50])


@pytest.mark.parametrize("order", [1, 2])
def test_a_tables_derivatives_are_savitzky_and_golays(rng, order):
    spectra = rng.normal(size=(4, 60)).cumsum(axis=1)
    view = views.of_spectra(spectra, np.eye(60))[1 + order].view
    expected = savgol_filter(spectra, 11, 2, deriv=order)[:, 5:-5]
    expected -= expected.mean(axis=1, keepdims=True)
    assert_allclose(view(spectra), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-9)


def test_the_filter_bank_blurs_as_scipy_does_and_gaps_make_no_edges(rng):
    bank, image = FilterBank(1, (2.0,), (1.0,), np.ones(1)), rng.normal(size=(30, 30, 2))
    expected = gaussian_filter(image[..., 0], 2, truncate=2.5)
    assert_allclose(bank(image)[5:-5, 5:-5, 2], expected[5:-5, 5:-5], atol=1e-5)
    flat = np.ones((30, 30, 2))
    flat[10:14] = np.nan
    features = bank(flat)
    assert np.isnan(features[10:14]).all()
    assert_allclose(features[14], features[25], atol=1e-5)
