import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose

from benchmarks.plain import low_rank as plain
from cubefold.errors import CubefoldError
from cubefold.graphs.low_rank import distances, unit_spread
from cubefold.solvers.low_rank import LowRankSolver
from cubefold.solvers.robust_fit import RobustFit


@given(st.integers(0, 999), st.integers(1, 12), st.floats(0.01, 100))
def test_the_robust_fit_meets_its_optimality_condition(seed, n_features, t):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((15, n_features)) * np.geomspace(1, 0.01, n_features)
    start = rng.standard_normal((15, 15))
    Z = RobustFit(rows, 3 * t, start)(start.copy(), 3)
    # Z − V = t XᵀG, where G's columns are the errors' directions, or short where there is none.
    G = np.linalg.lstsq(t * rows, Z - start)[0]
    errors = rows.T - rows.T @ Z
    assert_allclose(t * rows @ G, Z - start, atol=1e-9)
    assert norm(G, axis=0).max() < 1 + 1e-6
    assert_allclose(G * norm(errors, axis=0), errors, atol=1e-6)


def test_without_costs_or_error_it_finds_the_shape_interaction_matrix(rng):
    rows = rng.standard_normal((120, 4)) @ rng.standard_normal((4, 9))
    V = np.linalg.svd(rows)[0][:, :4]
    Z = LowRankSolver(120, tol=1e-7).solve(rows, np.zeros((120, 120)), 100)
    assert_allclose(Z, V @ V.T, atol=1e-6)


@pytest.mark.parametrize("zero_diagonal", [False, True])
@pytest.mark.parametrize(("cost", "error_penalty"), [(0.02, 0.3), (0.2, 2)])
def test_it_agrees_with_the_papers_method(zero_diagonal, cost, error_penalty, rng):
    rows = unit_spread(rng.standard_normal((70, 6)) * np.geomspace(1, 0.1, 6))
    costs = cost * distances(rows)
    if zero_diagonal:
        np.fill_diagonal(costs, np.inf)
    expected = plain.representation(rows, costs, error_penalty, tol=1e-6, growth=1.02)
    best = plain.objective(rows, expected, costs, error_penalty)
    for tol, slack in ((1e-5, 1e-4), (5e-3, 1e-2)):
        solver = LowRankSolver(70, tol, max_iter=5000)
        Z = solver.solve(rows, costs, error_penalty)
        assert solver.converged
        assert plain.objective(rows, Z, costs, error_penalty) == pytest.approx(best, rel=slack)
        assert solver.nuclear_norm == pytest.approx(norm(Z, "nuc"), rel=1e-4)


def test_a_graph_too_large_for_memory_is_refused():
    with pytest.raises(CubefoldError, match="max_samples"):
        LowRankSolver(10**6)
