"""Run independent tasks on several cores, survive their failures, and resume from a folder."""

import hashlib
import json
import os
import threading
import time
import warnings
import zipfile
import zlib
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from cubefold.arrays.threads import count_workers, limit_blas
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike, atomic_output
from cubefold.messages import collecting
from cubefold.parameters import check_parameters
from cubefold.progress import status, track
from cubefold.runner.cluster import connect, run_on_cluster

Finished = Generator[tuple[int, "Outcome"], None, None]

START_SECONDS = 1.2
"""About how long worker processes take to start."""


@dataclass(frozen=True)
class Task:
    """One call of a top-level function, whose arguments can be pickled.

    The function returns what JSON can hold, with NumPy arrays of numbers or text anywhere in it.

    Attributes
    ----------
    identity : plain values and arrays
        All that the result depends on: the settings, and hashes of the inputs' contents.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    identity: Any

    @property
    def key(self) -> str:
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        return fingerprint([name, self.identity, versions()])[:32]


@dataclass(frozen=True)
class Outcome:
    """What a task returned, with tuples as lists; or else why it failed.

    Attributes
    ----------
    remarks : the warnings and notices that it gave, which are kept and not shown
    doubts : those of them that are our own warnings
    """

    value: Any = None
    error: str | None = None
    seconds: float = 0.0
    remarks: Sequence[str] = ()
    doubts: Sequence[str] = ()


def run_tasks(
    tasks: Sequence[Task],
    *,
    folder: PathLike | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    description: str = "Working",
) -> list[Outcome]:
    """The outcome of each task, in order. Tasks of one identity are run once.

    Each runs on one BLAS thread, so its numbers do not depend on the number of cores.

    Parameters
    ----------
    folder : path, optional
        Keeps each finished result, for a later call to reuse. Failures are tried again.
    n_jobs : int, optional
        How many processes. By default, one on each core, unless the work proves short.
    scheduler : address or ``distributed.Client``, optional
        Run on this Dask cluster instead.
    """
    check_parameters({"n_jobs": n_jobs}, {})
    keys = [task.key for task in tasks]
    distinct = dict(zip(keys, tasks, strict=True))
    paths = {key: Path(folder) / f"{key}.npz" for key in distinct if folder is not None}
    outcomes = {key: found for key, path in paths.items() if (found := _load(path))}
    if outcomes:
        status(f"Reusing {len(outcomes):,} of {len(distinct):,} results from {folder}.")
    pending = [key for key in distinct if key not in outcomes]
    with closing(_execute([distinct[key] for key in pending], n_jobs, scheduler)) as finished:
        for index, outcome in track(finished, description, len(pending)):
            outcomes[pending[index]] = outcome
            if paths and outcome.error is None:
                with atomic_output(paths[pending[index]]) as draft:
                    np.savez_compressed(draft, **_pack(outcome))
    return [outcomes[key] for key in keys]


def fingerprint(value: Any) -> str:
    """The SHA-256 of plain values and arrays, however they are nested."""

    def describe(item: Any) -> Any:
        if not isinstance(item, np.ndarray | np.generic):
            raise TypeError(f"A {type(item).__name__} has no fingerprint.")
        if item.ndim == 0 or item.dtype.kind == "O":
            return item.tolist()
        return [item.dtype.str, item.shape, hashlib.sha256(item.tobytes()).hexdigest()]

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=describe).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    """The releases that the numbers depend on."""
    return {name: version(name) for name in ("cubefold", "numpy", "scipy", "scikit-learn")}


def _execute(tasks: list[Task], n_jobs: int | None, scheduler: Any) -> Finished:
    """Each task's index and outcome, as they finish."""
    calls = [(index, task.function, task.arguments) for index, task in enumerate(tasks)]
    if scheduler is not None:
        with connect(scheduler) as client:
            yield from run_on_cluster(client, attempt, calls)
        return
    workers = min(len(tasks), count_workers(n_jobs))
    done, seconds = 0, 0.0
    # Many tasks may all be quick, so begin here and see whether workers would earn their start.
    while done < len(calls) and (workers == 1 or (n_jobs is None and len(calls) > 4 * workers)):
        index, outcome = attempt(*calls[done])
        yield index, outcome
        done, seconds = done + 1, seconds + outcome.seconds
        left = seconds / done * (len(calls) - done)
        if seconds > START_SECONDS / 4 and left - left / workers > START_SECONDS:
            break
    if done < len(calls):
        yield from _in_processes(calls[done:], workers)


def _in_processes(calls: list[Any], workers: int) -> Finished:
    # Threads are about as quick, but they share their warnings and cannot be stopped at Ctrl-C.
    from joblib import Parallel, delayed, parallel_config
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_exit_with, initargs=(os.getpid(),)
    ):
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1, mmap_mode="c")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # about the tasks left at Ctrl-C
            yield from pool(delayed(attempt)(*call) for call in calls)
    except TerminatedWorkerError as error:
        raise CubefoldError(
            "A worker process died, perhaps for lack of memory. Run again with fewer jobs; "
            "the finished results in an output folder are reused."
        ) from error


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they watch it."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def attempt(
    index: int, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[int, Outcome]:
    """Run one task, wherever it has been sent."""
    # BLAS's limit is shared with a worker's other threads; OpenMP's is each thread's own.
    with _openmp().limit(limits=1), limit_blas(1), collecting(pass_on=False) as remarks:
        start = time.perf_counter()
        try:
            value = function(*arguments)
            doubts = [text for text, each in remarks.items() if each.category]
            outcome = Outcome(value, None, time.perf_counter() - start, [*remarks], doubts)
            return index, _unpack(_pack(outcome))  # so that it equals one that is reused
        except Exception as error:
            kind = "" if isinstance(error, CubefoldError) else f"{type(error).__name__}: "
            return index, Outcome(None, f"{kind}{error}", time.perf_counter() - start, [*remarks])


@cache
def _openmp() -> ThreadpoolController:
    # This and limit_blas see only the libraries that are already loaded.
    import sklearn.base  # noqa: F401
    from scipy import linalg  # noqa: F401

    return ThreadpoolController().select(user_api="openmp")


def _pack(outcome: Outcome) -> dict[str, Any]:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray) or item.dtype.hasobject:
            raise TypeError(f"A result cannot hold this {type(item).__name__}.")
        arrays[name := f"array_{len(arrays)}"] = np.asarray(item)
        return {"__array__": name}

    content = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
    text = json.dumps(content, default=set_aside)
    return {"outcome": np.frombuffer(text.encode(), np.uint8), **arrays}


def _unpack(arrays: Any) -> Outcome:
    def restore(item: dict[str, Any]) -> Any:
        return arrays[item["__array__"]] if "__array__" in item else item

    return Outcome(**json.loads(arrays["outcome"].tobytes(), object_hook=restore))


def _load(path: Path) -> Outcome | None:
    """None for a result that is missing or damaged, which is then computed again."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return _unpack(arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        return None
