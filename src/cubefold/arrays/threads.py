"""Share the cores between tasks and BLAS, so that neither oversubscribes them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401  (the controller sees only the libraries that are already loaded)
from threadpoolctl import ThreadpoolController

from cubefold.arrays.memory_limits import memory_limits
from cubefold.errors import CubefoldError
from cubefold.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")

WORTH_THREADS = 800
"""A smaller matrix is decomposed as fast on one thread."""

_lock = threading.Lock()
_limits: list[int] = []
_unlimited: dict[str, int] = {}
"""Each library's own number of threads, while any limit is in force."""


def _blas() -> list[Any]:
    """NumPy's BLAS, and SciPy's once that is loaded."""
    # A module is listed as soon as its import starts, but has the function only afterwards.
    return _find_blas(hasattr(sys.modules.get("scipy.linalg"), "eigh"))


@cache
def _find_blas(_has_scipy: bool) -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def limit_blas(threads: int) -> Iterator[None]:
    """Hold BLAS to at most so many threads.

    The setting is the whole process's, and callers on several threads may leave in any order. So
    the lowest limit holds, and the last to leave gives BLAS back what the first one found.
    """
    try:
        _change_limits(_limits.append, threads)
        yield
    finally:
        _change_limits(_limits.remove, threads)


def _change_limits(change: Callable[[int], None], threads: int) -> None:
    with _lock:
        change(threads)
        for library in _blas():
            now = library.num_threads
            if (wanted := min([_unlimited.setdefault(library.filepath, now), *_limits])) != now:
                library.set_num_threads(wanted)
        if not _limits:
            _unlimited.clear()


def threads_for(size: int) -> AbstractContextManager[None]:
    """Hold BLAS to one thread, unless square matrices of this size gain from more.

    NumPy and SciPy each have a BLAS. Once woken, its threads spin, and slow all other work.
    """
    return limit_blas(1) if size < WORTH_THREADS else nullcontext()


def usable_cores() -> int:
    """As many as BLAS may use now, which respects ``OMP_NUM_THREADS`` and any outer pool."""
    return min((library.num_threads for library in _blas()), default=os.cpu_count() or 1)


def count_workers(n_jobs: int | None) -> int:
    """``n_jobs`` of None or -1 takes all usable cores."""
    return n_jobs if n_jobs and n_jobs > 0 else usable_cores()


@contextmanager
def own_threads(n_jobs: int | None) -> Iterator[int]:
    """Hold BLAS to one thread, and give the ``n_jobs`` for work that shares itself out.

    BLAS's idle threads spin for a while, and would slow the next :func:`thread_map`.
    """
    workers = count_workers(n_jobs)
    with limit_blas(1):
        yield workers


def thread_map(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    description: str = "",
) -> list[Result]:
    """Run the tasks on threads, and return their results in order."""
    workers = min(len(tasks), count_workers(n_jobs))
    if workers <= 1:
        return list(track(map(work, tasks), description, len(tasks)))
    with limit_blas(max(1, usable_cores() // workers)):
        pool, context = ThreadPoolExecutor(workers), copy_context()
        try:
            try:
                # In the caller's context, a task's messages reach the caller's listener.
                results = pool.map(lambda task: context.copy().run(work, task), tasks)
            except RuntimeError as error:  # not a task's: those come with the results
                under = "".join(f" under {limit}" for limit in memory_limits()[:1])
                raise CubefoldError(
                    f"Cannot start {workers} threads{under}. Allow the process more memory or "
                    "threads, or set OMP_NUM_THREADS=1."
                ) from error
            return list(track(results, description, len(tasks)))
        finally:
            pool.shutdown(cancel_futures=True)
