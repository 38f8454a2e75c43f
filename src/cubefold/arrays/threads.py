"""Share the cores between tasks and BLAS, so that neither oversubscribes them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy  # noqa: F401  (the controller sees only the libraries that are already loaded)
from threadpoolctl import ThreadpoolController

from cubefold.arrays.allocator import raise_threshold
from cubefold.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def usable_cores() -> int:
    """As many as BLAS may use now, which respects ``OMP_NUM_THREADS`` and any outer pool."""
    counts = [library["num_threads"] for library in _blas().info()]
    return min(counts, default=os.cpu_count() or 1)


def count_workers(n_jobs: int | None) -> int:
    """``n_jobs`` of None or -1 takes all usable cores."""
    return n_jobs if n_jobs and n_jobs > 0 else usable_cores()


@contextmanager
def own_threads(n_jobs: int | None) -> Iterator[int]:
    """Hold BLAS to one thread, and give the ``n_jobs`` for work that shares itself out.

    BLAS's idle threads spin for a while, and would slow the next :func:`thread_map`.
    """
    workers = count_workers(n_jobs)
    with _blas().limit(limits=1):
        yield workers


def thread_map(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    description: str = "",
) -> list[Result]:
    """Run the tasks on threads, and return their results in order."""
    raise_threshold()
    workers = min(len(tasks), count_workers(n_jobs))
    if workers <= 1:
        return list(track(map(work, tasks), description, len(tasks)))
    with _blas().limit(limits=max(1, usable_cores() // workers)):
        pool = ThreadPoolExecutor(workers)
        try:
            return list(track(pool.map(work, tasks), description, len(tasks)))
        finally:
            pool.shutdown(cancel_futures=True)
