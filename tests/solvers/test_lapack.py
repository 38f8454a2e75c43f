import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from cubefold.arrays.threads import own_threads, usable_cores
from cubefold.solvers.lapack import cholesky, threads_for, top_eigenpairs


@given(st.integers(1, 90), st.integers(1, 100), st.booleans())
def test_the_top_eigenpairs_are_scipys(size, count, generalised):
    first, second = np.random.default_rng(size).standard_normal((2, 200, size))
    matrix, metric = first.T @ first, second.T @ second if generalised else np.eye(size)
    values, vectors = top_eigenpairs(matrix, count, cholesky(metric) if generalised else None)
    assert_allclose(values, scipy.linalg.eigvalsh(matrix, metric)[::-1][:count])
    assert_allclose(vectors @ matrix, values[:, None] * vectors @ metric, atol=1e-9)
    assert_allclose(vectors @ metric @ vectors.T, np.eye(len(values)), atol=1e-10)


def test_tied_vectors_do_not_depend_on_the_count(rng):
    axes = np.linalg.qr(rng.standard_normal((100, 6))).Q
    few, many = (top_eigenpairs(axes @ axes.T, count)[1] for count in (2, 40))
    assert_allclose(few, many[:2], atol=1e-12)


def test_a_matrix_that_is_not_positive_definite_has_no_factor():
    assert cholesky(np.ones((3, 3))) is None


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_gets_its_threads_back():
    with threadpool_limits(2):
        before = blas_threads()
        with pytest.raises(KeyError), threads_for(10):
            raise KeyError
        assert blas_threads() == before


def test_callers_on_several_threads_may_leave_in_any_order():
    with threadpool_limits(2):
        before = blas_threads()
        first, second = threads_for(10), own_threads(None)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert usable_cores() == 1
        second.__exit__(None, None, None)
        assert blas_threads() == before
