"""What makes each of the methods that share SSRSHE's parts that method."""

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles

import cubefold as cf
from benchmarks.plain import rivals
from cubefold.spatial.windows import learn_weighted_mean


def assert_top_directions(method, large, small, count=3):
    expected = eigh(large, small)[1][:, -count:]
    assert np.degrees(subspace_angles(method.components_[:count].T, expected)).max() < 0.01


@pytest.fixture
def samples(rng):
    """Four classes, sorted."""
    y = np.repeat(np.arange(4), [12, 15, 9, 14])
    return 1 + rng.random((4, 8))[y] + 0.3 * rng.standard_normal((len(y), 8)), y


def test_rshe_is_ssrshe_without_its_windows(fields):
    pixels, y = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    np.testing.assert_allclose(
        cf.RSHE().fit(np.asarray(pixels), y).components_,
        cf.SSRSHE(hypergraph_weight=1).fit(pixels, y).components_,
        atol=1e-8,
    )


def test_lpsnpe_sets_the_total_scatter_against_the_windows(fields):
    pixels, y = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    method = cf.LPSNPE(window=5, shrinkage=0).fit(pixels)
    assert_top_directions(method, *rivals.lpsnpe(fields.cube, pixels.rows, pixels.columns, 5))
    np.testing.assert_allclose(
        cf.LPSNPE().fit(pixels).components_,
        cf.SSRSHE(hypergraph_weight=0).fit(pixels, y).components_,
        atol=1e-8,
    )


def test_lpsnpe_without_a_window_is_pca(samples):
    X, _ = samples
    assert_top_directions(cf.LPSNPE(window=1).fit(X), np.cov(X.T), np.eye(8))


def test_spp_solves_the_papers_eigenproblem(samples):
    X, _ = samples
    method = cf.SPP(shrinkage=0).fit(X)
    assert_top_directions(method, *rivals.spp(X / method.scale_, None, method.sparse_penalty))


def test_sgda_embeds_the_graph_of_codes_within_each_class(samples):
    X, y = samples
    method = cf.SGDA(shrinkage=0).fit(X, y)
    assert_top_directions(method, *rivals.sgda(X / method.scale_, y, method.sparse_penalty))


def test_dhlp_sets_the_class_means_against_the_normalised_hyper_laplacian(samples):
    X, y = samples
    method = cf.DHLP(n_neighbors=4, shrinkage=0).fit(X, y)
    assert len(method.components_) == 3
    assert_top_directions(method, *rivals.dhlp(X, y, 4), count=2)


def test_ssce_picks_neighbours_by_window_and_favours_nearby_ones(fields):
    pixels, _ = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    width = learn_weighted_mean(pixels, 5).width
    expected = rivals.ssce(fields.cube, pixels.rows, pixels.columns, 5, 5, width)
    assert_top_directions(cf.SSCE(shrinkage=0).fit(pixels), *expected)


def test_ssce_without_a_window_is_npe(samples):
    X, _ = samples
    np.testing.assert_allclose(cf.SSCE(window=1).fit(X).components_, cf.NPE().fit(X).components_)
