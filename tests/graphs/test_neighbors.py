"""The neighbour search is exact, whatever the data does to float32."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from cubefold.errors import CubefoldError
from cubefold.graphs import neighbors, search
from cubefold.graphs.neighbors import class_graphs, distance_graph, heat_graph, nearest_neighbors


def by_sorting(rows, k, among=None):
    distances = cdist(rows, rows if among is None else among)
    if among is None:
        np.fill_diagonal(distances, np.inf)
    indices = np.argsort(distances, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, axis=1)


def spectra(rng, n=700):
    return rng.standard_normal((n, 30)) * np.geomspace(1, 1e-3, 30)


KINDS = {
    "spectra": spectra,
    "white noise": lambda rng: rng.standard_normal((700, 90)),
    "one band": lambda rng: rng.standard_normal((700, 1)),
    "far from zero": lambda rng: spectra(rng) + 1e7,
    "tiny": lambda rng: spectra(rng) * 1e-40,
    "huge": lambda rng: spectra(rng) * 1e40,
    "a hot pixel": lambda rng: np.vstack([spectra(rng), np.full(30, 1e4)]),
    "tight clusters": lambda rng: spectra(rng, 3).repeat(250, axis=0) + 1e-6 * spectra(rng, 750),
    "counts": lambda rng: rng.integers(0, 4, (700, 6)).astype(float),
    "mostly zeros": lambda rng: spectra(rng) * (rng.random((700, 1)) < 0.3),
    "all alike": lambda rng: np.ones((700, 20)),
}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    """So that small tables take the paths of large ones."""
    monkeypatch.setattr(search, "TILE", 100)
    monkeypatch.setattr(search, "GROUP", 48)
    monkeypatch.setattr(neighbors, "FEW_ROWS", 30)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 7, 40])
def test_it_is_exact(kind, k, rng):
    rows = KINDS[kind](rng)
    for arguments in ((rows, k), (rows[::3], k, rows[1:])):
        found, (indices, distances) = nearest_neighbors(*arguments), by_sorting(*arguments)
        assert_array_equal(found.indices, indices)
        assert_allclose(found.distances, distances, rtol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("few", [30, 2000], ids=["searched", "all pairs"])
def test_it_is_exact_within_and_between_classes(kind, few, rng, monkeypatch):
    monkeypatch.setattr(neighbors, "FEW_ROWS", few)
    rows = KINDS[kind](rng)[::-3]
    labels = np.repeat(np.arange(5), [1, 3, 8, 150, len(rows) - 162])
    apart, same = cdist(rows, rows) + np.diag(np.full(len(rows), np.inf)), labels[:, None] == labels
    for graph, allowed, k in zip(
        class_graphs(rows, labels, 5, 90), (same, ~same), (5, 90), strict=True
    ):
        candidates, linked = np.where(allowed, apart, np.inf), np.zeros(same.shape, bool)
        np.put_along_axis(linked, np.argsort(candidates, kind="stable")[:, :k], True, axis=1)
        linked = (linked | linked.T) & np.isfinite(candidates)
        found = graph.sorted_indices().tocoo()
        assert_array_equal(found.coords, np.nonzero(linked))
        assert_allclose(found.data, apart[linked], rtol=1e-12)


def test_long_rows_of_float32_are_measured_in_float64(rng):
    rows = rng.random((40, 3000), np.float32) + 100
    rows[7] = rows[3]
    found = neighbors.same_class_neighbors(rows, np.zeros(40, int), 4)
    indices, distances = by_sorting(rows, 4)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.distances, distances, rtol=1e-12)


@given(
    arrays(np.int8, st.tuples(st.integers(1, 60), st.integers(1, 4)), elements=st.integers(-2, 2)),
    st.integers(1, 70),
    st.floats(1e-3, 1e3),
)
def test_ties_go_to_the_earlier_row_in_any_units(counts, k, gain):
    expected, _ = by_sorting(counts, min(k, len(counts) - 1))
    assert_array_equal(nearest_neighbors(counts * gain, k).indices, expected)


def test_pruning_rules_out_most_rows(rng, monkeypatch):
    compared, nearest = [], search.Search._nearest

    def counting(self, query_rows, among, k):
        compared.append(len(query_rows) * len(among))
        return nearest(self, query_rows, among, k)

    monkeypatch.setattr(search.Search, "_nearest", counting)
    nearest_neighbors(rng.random((3000, 3)) @ rng.random((3, 40)), 5)
    assert sum(compared) < 0.2 * 3000**2


def test_too_few_rows_give_all_there_are(rng):
    rows = rng.random((4, 3))
    assert nearest_neighbors(rows, 9).indices.shape == (4, 3)
    assert nearest_neighbors(rows, 9, among=rows[:0]).indices.shape == (4, 0)


def test_duplicates_stay_linked():
    rows = np.array([[0.0], [0.0], [3.0], [4.0]])
    graph = heat_graph(distance_graph(nearest_neighbors(rows, 1)), 1.0).toarray()
    assert_allclose(graph[[0, 1, 2, 0], [1, 0, 3, 2]], [1, 1, np.exp(-0.5), 0])


@pytest.mark.parametrize("rows", [np.ones(5), np.ones((0, 3)), np.full((4, 2), np.nan)])
def test_bad_rows_are_refused(rows):
    with pytest.raises(CubefoldError, match="finite numbers"):
        nearest_neighbors(rows, 2)
