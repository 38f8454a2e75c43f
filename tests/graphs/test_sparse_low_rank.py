import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import cubefold as cf
from benchmarks.plain.tlapslrg import algorithm_1, manifold_laplacian, objective
from benchmarks.tlapslrg import patches
from cubefold.graphs import sparse_low_rank_graph

penalties = st.sampled_from([1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100])


@pytest.fixture(scope="module")
def rows():
    return patches(*cf.datasets.indian_pines(), 80)


def distance(found, reference):
    return np.linalg.norm(found - reference) / max(np.linalg.norm(reference), 0.1)


@pytest.mark.parametrize(
    "setting", [(0.1, 0.1, 10), (10, 0.1, 10), (0.1, 10, 100), (0.1, 0.1, 0), (0, 0.1, 10)]
)
def test_within_one_percent_of_converged_algorithm_1(rows, setting):
    reference = algorithm_1(rows, *setting, tol=1e-7, max_iter=1000, max_mu=10 + 3 * max(setting))
    assert distance(sparse_low_rank_graph(rows, *setting), reference) < 0.01


@pytest.mark.parametrize(("kind", "pixels"), [(cf.TSLGDA, slice(None)), (cf.SLGDA, 40)])
def test_a_loose_default_stops_nearer_the_optimum_than_algorithm_1(kind, pixels):
    windows = patches(*cf.datasets.indian_pines(), 250).reshape(250, 81, -1)
    rows = windows[:, pixels].reshape(250, -1)
    best = sparse_low_rank_graph(rows, manifold_penalty=0, tol=1e-3)
    found = sparse_low_rank_graph(rows, manifold_penalty=0, tol=kind().tol)
    assert distance(found, best) < distance(algorithm_1(rows, manifold_penalty=0), best)


def test_little_weight_lies_on_entries_that_ought_to_be_zero(rows):
    spectra = rows[:, :200]
    support = np.abs(sparse_low_rank_graph(spectra, 0, 1, 1, tol=1e-7)) > 1e-6
    sizes = np.abs(sparse_low_rank_graph(spectra, 0, 1, 1))
    assert support.mean() < 0.8
    assert sizes[~support].sum() < 0.003 * sizes.sum()


def test_many_spectra_of_few_bands_meet_the_optimality_conditions(rng):
    spectra = rng.standard_normal((40, 10))
    W = sparse_low_rank_graph(spectra, 0, 3, 0, tol=1e-5)
    gradient = spectra @ spectra.T @ (W - np.eye(len(W)))
    np.fill_diagonal(gradient, 0)
    assert np.abs(gradient).max() < 3 * (1 + 1e-3)
    assert -np.sum(gradient * W) == pytest.approx(3 * np.abs(W).sum(), rel=1e-3)


def test_the_nuclear_norm_is_not_dropped(rows):
    assert distance(sparse_low_rank_graph(rows, 10), sparse_low_rank_graph(rows, 0)) > 0.1


@settings(max_examples=25)
@given(penalties, penalties, penalties, st.sampled_from([1e-3, 1, 1e4]))
def test_it_converges_for_any_scale_and_penalties(rows, rank, sparse, manifold, scale):
    few = rows[:20] * scale
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        found = sparse_low_rank_graph(few, rank, sparse, manifold)
    precise = sparse_low_rank_graph(few, rank, sparse, manifold, tol=1e-5, max_iter=20000)
    assert distance(found, precise) < 0.01
    assert not np.diag(found).any()


def test_without_the_nuclear_norm_it_meets_the_optimality_conditions(rows):
    W = sparse_low_rank_graph(rows, 0, 1, 10, tol=1e-9)
    gram = rows @ rows.T
    gradient = gram @ W - gram + 10 * manifold_laplacian(gram, 7) @ W
    free, active = ~np.eye(len(W), dtype=bool), np.abs(W) > 1e-6
    assert 0.1 < active.mean() < 0.9
    assert np.abs(gradient[free]).max() < 1 + 1e-3
    np.testing.assert_allclose(gradient[active], -np.sign(W[active]), atol=1e-3)


def test_no_nearby_matrix_has_a_lower_objective(rows, rng):
    W = sparse_low_rank_graph(rows, 10, tol=1e-8)
    for _ in range(10):
        step = 1e-4 * rng.standard_normal(W.shape) * (1 - np.eye(len(W)))
        assert objective(rows, W + step, 10) > objective(rows, W, 10)


def test_column_j_rebuilds_row_j(rng):
    rows = rng.standard_normal((6, 40))
    rows[0] = 2 * rows[1] - 3 * rows[2]
    W = sparse_low_rank_graph(rows, 1e-4, 1e-4, 0, tol=1e-6)
    np.testing.assert_allclose(W[:, 0], [0, 2, -3, 0, 0, 0], atol=1e-3)


def test_shuffling_the_rows_shuffles_the_graph(rows, rng):
    order = rng.permutation(len(rows))
    shuffled = sparse_low_rank_graph(rows[order])
    assert distance(shuffled, sparse_low_rank_graph(rows)[np.ix_(order, order)]) < 1e-3


@pytest.mark.parametrize("copies", [2, 12])
def test_duplicates_are_treated_alike(rows, copies):
    W = sparse_low_rank_graph(np.vstack([rows[:1].repeat(copies, axis=0), rows[1:10]]))
    assert np.isfinite(W).all()
    np.testing.assert_allclose(W[0, copies:], W[1, copies:], atol=1e-4)


def test_one_row_and_all_zero_rows_have_no_links():
    assert sparse_low_rank_graph(np.ones((1, 5))).tolist() == [[0]]
    np.testing.assert_allclose(sparse_low_rank_graph(np.zeros((4, 5))), 0, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("setting", [(1e30, 0.1), (0.1, 1e30)])
def test_an_enormous_penalty_leaves_no_links(rows, setting):
    np.testing.assert_allclose(sparse_low_rank_graph(rows[:20], *setting, 0), 0, atol=1e-3)


def test_it_warns_when_it_has_not_converged(rows):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        sparse_low_rank_graph(rows, max_iter=2)


def test_bad_input_is_refused():
    with pytest.raises(cf.CubefoldError, match="NaN"):
        sparse_low_rank_graph([[1, np.nan], [1, 2]])
    with pytest.raises(cf.CubefoldError, match="at least 0"):
        sparse_low_rank_graph(np.eye(3), -1)
    with pytest.raises(cf.CubefoldError, match="GB of memory"):
        sparse_low_rank_graph(np.zeros((1_000_000, 1)))


@pytest.mark.parametrize("brightness", [1e5, 1e6])
def test_a_hot_pixel_among_many_spectra_of_few_bands(rng, brightness):
    spectra = rng.random(8) + 0.3 * rng.random((60, 8))
    spectra[3] *= brightness
    rebuilt = sparse_low_rank_graph(spectra, manifold_penalty=0).T @ spectra
    errors = np.linalg.norm(rebuilt - spectra, axis=1) / np.linalg.norm(spectra, axis=1)
    assert errors[3] < 0.01
    assert np.median(errors) < 0.2
