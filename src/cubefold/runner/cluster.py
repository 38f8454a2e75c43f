"""Send tasks to a Dask cluster that the user names. Its workers read the files themselves."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.runner.tasks import Outcome, Task, attempt

PATIENCE_SECONDS = 15
"""How long to wait for the scheduler, and then for its first worker."""


@contextmanager
def connect(scheduler: Any, files: Iterable[PathLike] = ()) -> Iterator[Any]:
    """A client whose workers all have this release and see the files; None for no scheduler.

    ``scheduler`` is an address or a ``distributed.Client``, which is left open.
    """
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise CubefoldError(
            "A scheduler needs Dask. Install cubefold with its dask extra."
        ) from None
    with ExitStack() as stack:
        # Given an empty address, Dask would start a cluster of its own, open to the network.
        if not isinstance(scheduler, Client) and not (isinstance(scheduler, str) and scheduler):
            raise CubefoldError(
                f"The scheduler must be a Dask client or an address such as tcp://host:8786; "
                f"got {scheduler!r}."
            )
        try:
            client: Any = scheduler
            if isinstance(scheduler, str):
                client = Client(scheduler, timeout=PATIENCE_SECONDS, set_as_default=False)
                stack.enter_context(client)
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            raise CubefoldError(
                f"Cannot work on the Dask scheduler {scheduler}: {error}. Check the address, and "
                "that it is running and has workers."
            ) from error
        _check_workers(client, files)
        yield client


def on_cluster(client: Any, calls: Sequence[tuple[int, Task]]) -> Iterator[tuple[int, Outcome]]:
    """Each task's index and outcome, as they finish.

    The scheduler keeps what is sent, so the work of a worker that dies is done again by another.
    """
    from distributed import KilledWorker, as_completed

    from cubefold.runner.shipping import Sender

    sender = Sender(client)
    futures = {sender.submit(attempt, *call) for call in calls}
    try:
        for future in as_completed(futures, loop=client.loop):
            futures.remove(future)  # so that the cluster lets go of its result
            yield future.result()
    except KilledWorker as error:
        raise CubefoldError(
            "One task brought down several workers in turn, perhaps for lack of memory. Give the "
            "workers more; the finished results in an output folder are reused."
        ) from error
    finally:
        if unfinished := [future for future in futures if not future.done()]:
            client.cancel(unfinished)


def _check_workers(client: Any, files: Iterable[PathLike]) -> None:
    from importlib.metadata import version

    sizes = {
        os.fspath(Path(f).absolute()): Path(f).stat().st_size for f in files if Path(f).is_file()
    }
    release = version("cubefold")

    # Nested, so that it is sent whole and runs even on a worker that lacks cubefold.
    def complaint() -> str | None:
        from importlib.metadata import distributions

        releases = [each.version for each in distributions(name="cubefold")]
        if release not in releases:
            return f"does not have cubefold {release}. Install it there"
        for name, size in sizes.items():
            if not os.access(name, os.R_OK) or Path(name).stat().st_size != size:
                return f"cannot see {name}. Workers read the files themselves: share that path"
        return None

    for worker, problem in client.run(complaint).items():
        if problem:
            raise CubefoldError(f"The Dask worker at {worker} {problem}.")
