"""The one way in which a job's tasks are run. One that fails stops no other."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubefold.arrays.threads import count_workers
from cubefold.errors import CubefoldError, CubefoldWarning
from cubefold.io.atomic import PathLike, atomic_output
from cubefold.messages import Message
from cubefold.model.archive import read_archive, write_archive
from cubefold.parameters import check_parameters
from cubefold.progress import status, track
from cubefold.runner.cluster import connect, on_cluster
from cubefold.runner.processes import in_processes
from cubefold.runner.tasks import Outcome, Task, attempt

START_SECONDS = 1.2
"""About how long worker processes take to start."""


@dataclass(frozen=True)
class Runner:
    """Where tasks run.

    Attributes
    ----------
    n_jobs : int, optional
        How many processes. By default, one on each core, unless the work proves short.
    client : ``distributed.Client``, optional
        Run on this Dask cluster instead.
    folder : path, optional
        Keeps each finished result, for a later run to reuse. Failures are tried again.
    """

    n_jobs: int | None = None
    client: Any = None
    folder: Path | None = None

    @classmethod
    @contextmanager
    def open(
        cls,
        n_jobs: int | None = None,
        scheduler: Any = None,
        files: Iterable[PathLike] = (),
        folder: Path | None = None,
    ) -> Iterator[Runner]:
        """With a ``scheduler``, connect to it, and check that its workers see the files."""
        check_parameters({"n_jobs": n_jobs}, {})
        with connect(scheduler, files) as client:
            yield cls(n_jobs, client, folder)

    @property
    def remote_threads(self) -> int:
        """How many tasks a cluster runs at once; 0 without one."""
        return 0 if self.client is None else sum(self.client.nthreads().values())

    def run(self, tasks: Sequence[Task], description: str = "Working") -> list[Outcome]:
        """The outcome of each task, in order. Tasks of one identity are run once."""
        keys = [task.key for task in tasks]
        distinct = dict(zip(keys, tasks, strict=True))
        outcomes = {key: found for key in distinct if (found := self._load(key))}
        if outcomes:
            status(f"Reusing {len(outcomes):,} of {len(distinct):,} results from {self.folder}.")
        pending = [key for key in distinct if key not in outcomes]
        with closing(self.stream([distinct[key] for key in pending])) as finished:
            for index, outcome in track(finished, description, len(pending)):
                outcomes[pending[index]] = outcome
                self._store(pending[index], outcome)
        return [outcomes[key] for key in keys]

    def stream(self, tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        """Each task's index and outcome, as they finish. Nothing is kept."""
        calls = list(enumerate(tasks))
        if self.client is not None:
            yield from on_cluster(self.client, calls)
            return
        workers = min(len(tasks), count_workers(self.n_jobs))
        done, seconds = 0, 0.0
        # Many tasks may all be quick, so begin here and see whether workers would earn their start.
        may_be_quick = self.n_jobs is None and len(calls) > 4 * workers
        while done < len(calls) and (workers == 1 or may_be_quick):
            index, outcome = attempt(*calls[done])
            yield index, outcome
            done, seconds = done + 1, seconds + outcome.seconds
            left = seconds / done * (len(calls) - done)
            if seconds > START_SECONDS / 4 and left - left / workers > START_SECONDS:
                break
        if done < len(calls):
            yield from in_processes(calls[done:], workers)

    def _store(self, key: str, outcome: Outcome) -> None:
        if self.folder is None or outcome.error is not None:
            return
        said = [(each.text, each.category is not None) for each in outcome.messages]
        # A result that holds another library's estimator is worked out again.
        with suppress(TypeError), atomic_output(self.folder / f"{key}.zip") as draft:
            write_archive(draft, (outcome.value, outcome.seconds, said), compress=True)

    def _load(self, key: str) -> Outcome | None:
        """None for a result that is missing or damaged, which is then computed again."""
        if self.folder is None:
            return None
        try:
            value, seconds, said = read_archive(self.folder / f"{key}.zip")
        except CubefoldError:
            return None
        messages = [Message(text, CubefoldWarning if warns else None) for text, warns in said]
        return Outcome(value, None, seconds, messages)
