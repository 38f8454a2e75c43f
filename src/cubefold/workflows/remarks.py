"""Keep each task's warnings and notices to itself, though a Dask worker runs several at once."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cubefold.errors import CubefoldWarning

_lock = threading.Lock()
_hooks = ExitStack()
_by_thread: dict[int, dict[str, bool]] = {}


@contextmanager
def collecting_remarks() -> Iterator[dict[str, bool]]:
    """What this thread says, each text with whether it is a warning of ours.

    The hooks are the whole process's, so the first thread sets them and the last takes them away.
    """
    own = threading.get_ident()
    try:
        with _lock:
            remarks = _by_thread[own] = {}
            if len(_by_thread) == 1:
                _set_hooks()
        yield remarks
    finally:
        with _lock:
            _by_thread.pop(own, None)
            if not _by_thread:
                _hooks.close()


def _set_hooks() -> None:
    logger, show = logging.getLogger("cubefold"), warnings.showwarning

    def passes(text: str, is_doubt: bool = False) -> bool:
        if (remarks := _by_thread.get(threading.get_ident())) is not None:
            remarks[text] = is_doubt
        return remarks is None

    def filter_notice(record: logging.LogRecord) -> bool:
        return passes(record.getMessage())

    def show_warning(text: Any, category: type[Warning], *rest: Any) -> None:
        if passes(str(text), category is CubefoldWarning):
            show(text, category, *rest)

    _hooks.enter_context(warnings.catch_warnings())
    warnings.simplefilter("always", append=True)  # or only the first task would hear each
    warnings.showwarning = show_warning  # type: ignore[assignment]
    _hooks.callback(logger.setLevel, logger.level)
    _hooks.callback(logger.removeFilter, filter_notice)
    logger.setLevel(logging.INFO)
    logger.addFilter(filter_notice)
