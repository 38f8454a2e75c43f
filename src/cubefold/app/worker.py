"""Keep the map of the cube in view up to date, without ever making a stroke wait."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from cubefold.app.mapping import CubeMap, Stale
from cubefold.app.project import Project
from cubefold.arrays.blocks import out_of_memory_message
from cubefold.auto.memo import Memo
from cubefold.errors import CubefoldError
from cubefold.messages import collecting

if TYPE_CHECKING:
    from cubefold.model.model import Model


class Worker:
    """One thread does all the heavy work, so only one job's memory is in use at a time.

    Attributes
    ----------
    shown : the cube in view
    error : why the latest labels gave no map
    """

    def __init__(self, project: Project) -> None:
        self.project, self.maps = project, [CubeMap(cube) for cube in project.cubes]
        self.shown, self.wants_clusters = self.maps[0], False
        self.error, self._failed = "", None
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future]] = SimpleQueue()
        self._wake, self._stopped, self._memo = threading.Event(), False, Memo()
        threading.Thread(target=self._run, daemon=True).start()

    def task(self, cube: CubeMap) -> str:
        """What is left to do for a cube: "clusters", "map", or nothing."""
        if cube is self.shown and self._failed == self._wish():
            return ""
        if cube is self.shown and self.wants_clusters and not cube.is_clustered:
            return "clusters"
        return "map" if cube.mapped != self.project.painted else ""

    def wake(self) -> None:
        self._wake.set()

    def submit(self, job: Callable[[], Any]) -> Future:
        """Run a job between two parts of the map."""
        future: Future = Future()
        self._jobs.put((job, future))
        self.wake()
        return future

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _wish(self) -> Any:
        return self.shown, self.project.painted, self.wants_clusters

    def _run(self) -> None:
        while self._wake.wait() and not self._stopped:
            self._wake.clear()
            self._do_jobs()
            if not (task := self.task(shown := self.shown)):
                continue
            wish, self.error, self._failed = self._wish(), "", None
            try:
                with collecting(pass_on=False):  # or every stroke would repeat the notices
                    for _ in self._steps(task, shown):
                        self._do_jobs()
            except Stale:
                pass
            except Exception as error:  # the labels are safe, and the next ones may do
                self.error, self._failed = explain(error), wish
            self.wake()

    def _steps(self, task: str, shown: CubeMap) -> Iterator[None]:
        for other in self.maps:
            if other is not shown:
                other.rest()
        if task == "clusters":
            shown.cluster_a_part()
            return
        project = self.project
        with project.lock:
            painted, cubes = project.painted, project.labelled if project.can_map else []
            labels = [project.snapshot(cube) for cube in cubes]

        def check() -> None:
            if self._stopped or (project.painted, self.shown) != (painted, shown):
                raise Stale
            if self.task(shown) == "clusters":
                raise Stale

        def learn() -> Model:
            from cubefold.workflows.fitting import fit

            return fit([cube.scene for cube in cubes], labels)

        shown.progress = 0
        if not cubes:
            shown.clear()
        elif len(self.maps) == 1:
            yield from shown.map_alone(labels[0], check)
        else:
            shown.map_by(self._memo("model", painted, learn))
        shown.mapped = painted

    def _do_jobs(self) -> None:
        while not self._jobs.empty():
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(CubefoldError(explain(error)))


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return out_of_memory_message()
    if isinstance(error, CubefoldError | OSError):
        return str(error)
    logging.getLogger("cubefold").error("Unexpected error: %r", error, exc_info=error)
    return f"That failed unexpectedly, with {error!r}. The strokes are safe."
