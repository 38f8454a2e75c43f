"""Run tasks in worker processes on this machine."""

import os
import threading
import time
import warnings
from collections.abc import Iterator, Sequence

from cubefold.errors import CubefoldError
from cubefold.runner.tasks import Outcome, Task, attempt


def in_processes(calls: Sequence[tuple[int, Task]], workers: int) -> Iterator[tuple[int, Outcome]]:
    # Threads are about as quick, but they cannot be stopped at Ctrl-C.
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
