import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cubefold.arrays.threads import own_threads, threads_for, usable_cores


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
