import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose

from cubefold.solvers.tracked_svd import TrackedThreshold


def capped(matrix, threshold):
    U, values, Vt = np.linalg.svd(matrix)
    return (U * np.minimum(values, threshold)) @ Vt


def with_values(values, rng):
    U, V = (np.linalg.qr(rng.standard_normal((len(values),) * 2)).Q for _ in range(2))
    return (U * values) @ V.T


@given(st.integers(0, 1000), st.floats(0.01, 8), st.integers(1, 6))
def test_the_excess_is_a_subgradient_of_the_nuclear_norm(seed, threshold, rank):
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((8, rank)) @ rng.standard_normal((rank, 8))
    excess = TrackedThreshold().excess(matrix, threshold)
    subgradient, result = excess / threshold, matrix - excess
    assert norm(subgradient, 2) <= 1 + 1e-7
    assert_allclose(np.sum(subgradient * result), norm(result, "nuc"), atol=1e-7)


@pytest.mark.parametrize("rank", [0, 5, 30, 150])
def test_tracking_from_zero_ends_at_the_exact_threshold(rank, rng):
    values = np.where(np.arange(200) < rank, np.linspace(3, 2, 200), 0.3)
    matrix, threshold = with_values(values, rng), TrackedThreshold()
    assert not threshold.excess(0 * matrix, 1.0).any()
    for _ in range(30):
        excess = threshold.excess(matrix, 1.0)
    assert_allclose(excess, capped(matrix, 1.0), atol=1e-8)
    assert threshold.nuclear_norm == pytest.approx(np.sum(values[:rank] - 1))


def error_after_a_change(size, rng):
    matrix, threshold = with_values(np.linspace(0.1, 3, 40), rng), TrackedThreshold()
    threshold.excess(matrix, 1.0)
    matrix += size * rng.standard_normal(matrix.shape)
    return norm(threshold.excess(matrix, 1.0) - capped(matrix, 1.0))


def test_kept_vectors_are_right_to_first_order(monkeypatch):
    eigh, calls = np.linalg.eigh, []
    monkeypatch.setattr(np.linalg, "eigh", lambda gram: calls.append(1) or eigh(gram))
    large, small = (error_after_a_change(size, np.random.default_rng(0)) for size in (1e-4, 1e-5))
    assert large / small == pytest.approx(100, rel=0.05)
    assert len(calls) == 2


def test_a_large_change_is_decomposed_anew(rng):
    assert error_after_a_change(0.3, rng) < 1e-10
