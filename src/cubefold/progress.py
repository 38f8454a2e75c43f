"""How far the work has come: status lines, and a bar that appears only if it is long."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 0.7
_one_bar = threading.Lock()


def status(text: str) -> None:
    """Say what is being done. The command prints these; in Python, they are logged."""
    logging.getLogger("cubefold").info(text)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield the items, with a bar on a terminal or in a notebook. The outermost loop gets it."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if total < 2 or not description or not watched or not _one_bar.acquire(blocking=False):
        yield from items
        return
    with ExitStack() as stack:
        stack.callback(_one_bar.release)
        start, bar = time.monotonic(), None
        for done, item in enumerate(items, start=1):
            yield item
            if bar is None and done < total and time.monotonic() - start > PATIENCE_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                task = stack.enter_context(bar).add_task(description, total=total)
            if bar is not None:
                bar.update(task, completed=done)
