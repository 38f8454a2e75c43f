"""Time a job of ours beside its peer, in one run.

A benchmark module defines ``jobs(size, folder)``, which yields :class:`Job`. ``size`` is "small"
or "large" (about ten times as much), and ``folder`` is an empty temporary folder.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import inf
from pathlib import Path
from subprocess import PIPE, TimeoutExpired

import psutil

TURN_SECONDS = 0.2
"""In its turn, a job runs again and again for this long. Its best time counts."""

TURNS, PATIENCE_SECONDS = 3, 3.0
"""A machine's speed drifts, so the sides take turns: this many, or fewer past this time."""

LONG_SECONDS = 10.0
"""A longer job of ours runs only once, with the tracing of its memory on the clock."""

Limit = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Job:
    """``check`` takes both results and says how well they agree.

    ``limit`` names and does the part that no implementation avoids, such as one matrix product.
    """

    name: str
    ours: Callable[[], object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None
    check: Callable[[object, object], str] | None = None
    limit: Limit | None = None
    patience: float = PATIENCE_SECONDS


class Process:
    """A job that runs Python in a new process, so that start-up counts."""

    peak = 0
    """The most resident memory beyond mapped files, in bytes, sampled every 20 ms."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = [sys.executable, *map(str, arguments)]

    def __call__(self) -> str:
        with psutil.Popen(self.arguments, stdout=PIPE, stderr=PIPE, text=True) as child:
            while child.returncode is None:
                try:
                    printed, complaints = child.communicate(timeout=0.02)
                except TimeoutExpired:
                    self._note_memory(child)
        if child.returncode:
            raise RuntimeError(complaints)
        return printed

    def _note_memory(self, child: psutil.Process) -> None:
        with suppress(psutil.Error):
            family = [each.memory_info() for each in (child, *child.children(True))]
            self.peak = max(self.peak, sum(m.rss - getattr(m, "shared", 0) for m in family))


class Afresh(Process):
    """A command with a new output folder each time, so that it cannot resume."""

    def __init__(self, folder: Path, *arguments: object) -> None:
        self._start = command(*arguments, "-o").arguments
        self._folder, self._runs = folder, count()

    @property
    def arguments(self) -> list[str]:
        return [*self._start, str(self._folder / str(next(self._runs)))]


def command(*arguments: object) -> Process:
    """The ``cubefold`` command with these arguments."""
    return Process("-m", "cubefold", *arguments)


def best_time(work: Callable[[], object]) -> tuple[float, object]:
    """The best time in one turn, and the result.

    A job's runs follow each other, because one library's idle threads spin for a while and slow
    whatever runs next in another. A job's ``prepare``, if it has one, is not timed.
    """
    if hasattr(work, "prepare"):
        work.prepare()
    times: list[float] = []
    # A first run may pay for fresh memory, so all but slow jobs get a second.
    while sum(times) < (TURN_SECONDS if len(times) > 1 else 5 * TURN_SECONDS):
        result = None
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def trace(work: Callable[[], object]) -> tuple[int, float, object]:
    """The most bytes that a call allocates, and its time and result under tracing."""
    tracemalloc.start()
    try:
        start, result = time.perf_counter(), work()
        return tracemalloc.get_traced_memory()[1], time.perf_counter() - start, result
    finally:
        tracemalloc.stop()


HEADER = (
    "| Job | cubefold, s | Peak MB | Peer | Peer, s | Times faster | Agreement, limit |\n"
    "|---|--:|--:|---|--:|--:|---|"
)


def run(job: Job) -> str:
    """One row of the table."""
    peak, seconds, result = (0, 0.0, None) if isinstance(job.ours, Process) else trace(job.ours)
    is_long, start = seconds > max(LONG_SECONDS, job.patience), time.perf_counter()
    seconds, peer_seconds, limit_seconds = seconds if is_long else inf, inf, inf
    for _ in range(TURNS):
        if not is_long:
            took, result = best_time(job.ours)
            seconds = min(seconds, took)
        if job.peer:
            try:
                took, peer_result = best_time(job.peer)
            except RuntimeError as error:  # tapkee's LPP fails after some other jobs
                return f"| {job.name} | | | {job.peer_name} | | | the peer failed: {error} |"
            peer_seconds = min(peer_seconds, took)
        if job.limit:
            limit_seconds = min(limit_seconds, best_time(job.limit[1])[0])
        if time.perf_counter() - start > job.patience:
            break
    remarks = [
        job.check and job.check(result, peer_result if job.peer else None),
        job.limit and f"{job.limit[0]} alone {limit_seconds:.3g} s",
    ]
    cells = [
        job.name,
        f"{seconds:.3g}",
        f"{getattr(job.ours, 'peak', peak) / 1e6:.0f}",
        job.peer_name,
        f"{peer_seconds:.3g}" if job.peer else "",
        f"{peer_seconds / seconds:.1f}" if job.peer else "",
        "; ".join(filter(None, remarks)),
    ]
    return f"| {' | '.join(cells)} |"
