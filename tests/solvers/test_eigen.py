import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from cubefold import CubefoldError
from cubefold.solvers.eigen import ScatterPair, automatic_shrinkage, top_directions, top_eigenpairs


def random_pair(rng, n=40, size=8):
    first, second = rng.standard_normal((2, n, size)) * np.geomspace(1, 0.01, size)
    return ScatterPair(first.T @ first, second.T @ second)


@given(st.integers(0, 1000), st.sampled_from([0, 0.01, 0.5]))
def test_directions_solve_the_shrunk_generalised_problem(seed, shrinkage):
    large, small = pair = random_pair(np.random.default_rng(seed))
    shrunk = (1 - shrinkage) * small + shrinkage * np.trace(small) / 8 * np.eye(8)
    values, vectors = scipy.linalg.eigh(large, shrunk)
    expected = vectors[:, ::-1][:, :3].T
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    found = top_directions(pair, 3, n_samples=40, shrinkage=shrinkage)

    np.testing.assert_allclose(np.abs(np.sum(found.components * expected, axis=1)), 1, atol=1e-8)
    np.testing.assert_allclose(found.ratios, values[::-1][:3], rtol=1e-7)


@given(st.integers(1, 90), st.integers(1, 100), st.booleans())
def test_the_top_eigenpairs_solve_the_eigenproblem(size, count, generalised):
    first, second = np.random.default_rng(size).standard_normal((2, 200, size))
    matrix, metric = first.T @ first, second.T @ second if generalised else np.eye(size)
    values, vectors = top_eigenpairs(matrix, count, metric if generalised else None)
    np.testing.assert_allclose(values, scipy.linalg.eigvalsh(matrix, metric)[::-1][:count])
    np.testing.assert_allclose(vectors @ matrix, values[:, None] * vectors @ metric, atol=1e-9)
    np.testing.assert_allclose(vectors @ metric @ vectors.T, np.eye(len(values)), atol=1e-10)


def test_tied_vectors_do_not_depend_on_the_count(rng):
    axes = np.linalg.qr(rng.standard_normal((100, 6))).Q
    few, many = (top_eigenpairs(axes @ axes.T, count)[1] for count in (2, 40))
    np.testing.assert_allclose(few, many[:2], atol=1e-12)


def test_sign_is_fixed_and_neither_scatters_scale_matters(rng):
    pair = random_pair(rng)
    found = top_directions(pair, 4, n_samples=40).components
    scaled = top_directions(ScatterPair(pair.large * 1e9, pair.small * 1e3), 4, n_samples=40)
    np.testing.assert_allclose(scaled.components, found, atol=1e-8)
    assert (found[np.arange(4), np.abs(found).argmax(axis=1)] > 0).all()


@pytest.mark.parametrize("shrinkage", ["auto", 0])
def test_with_fewer_samples_than_features_directions_stay_in_the_span(rng, shrinkage):
    samples = rng.standard_normal((6, 30))
    differences = np.diff(samples[:4], axis=0)
    pair = ScatterPair(samples.T @ samples, differences.T @ differences)
    found = top_directions(pair, None, n_samples=6, shrinkage=shrinkage).components
    assert found.shape == (6, 30)
    np.testing.assert_allclose(found @ scipy.linalg.null_space(samples), 0, atol=1e-8)


def test_a_number_of_components_is_met_or_refused(rng):
    with pytest.raises(CubefoldError, match="at most 8"):
        top_directions(random_pair(rng), 9, n_samples=40)


def test_with_nothing_to_make_small_it_is_pca(rng):
    large = random_pair(rng).large
    found = top_directions(ScatterPair(large, 0 * large), 1, n_samples=40).components[0]
    assert abs(found @ np.linalg.eigh(large).eigenvectors[:, -1]) == pytest.approx(1)


def test_samples_that_do_not_vary_are_refused():
    with pytest.raises(CubefoldError, match="do not vary"):
        top_directions(ScatterPair(*np.zeros((2, 3, 3))), 1, n_samples=5)


def test_automatic_shrinkage_falls_with_more_samples():
    scatter = np.diag(np.geomspace(1, 1e-4, 50))
    amounts = [automatic_shrinkage(scatter, n) for n in (10, 100, 1000, 10000)]
    assert 1 >= amounts[0] > amounts[1] > amounts[2] > amounts[3] > 0


def test_a_hot_pixel_does_not_inflate_the_ridge():
    def ridge(spectrum):
        amount = automatic_shrinkage(np.diag(spectrum), 100)
        return amount / (1 - amount) * spectrum.mean()

    spectrum = np.geomspace(1, 1e-4, 50)
    assert ridge(np.r_[1e8, spectrum[1:]]) == pytest.approx(ridge(spectrum), rel=1e-3)
