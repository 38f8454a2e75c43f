"""A piece of work that can run anywhere, and what comes of it."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from cubefold.arrays.blocks import out_of_memory_message
from cubefold.arrays.threads import limit_blas
from cubefold.errors import CubefoldError
from cubefold.messages import Message, collecting


@dataclass(frozen=True)
class Task:
    """One call of a top-level function, whose arguments can be pickled.

    Attributes
    ----------
    identity : plain values and arrays
        All that the result depends on: the settings, and hashes of the inputs' contents.
    all_cores : whether it shares its own work out
        If not, it runs on one thread, so its numbers do not depend on the number of cores.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    identity: Any = None
    all_cores: bool = False

    @property
    def key(self) -> str:
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        return fingerprint([name, self.identity, versions()])[:32]


@dataclass(frozen=True)
class Outcome:
    """What a task returned, or else why it failed; and what it said, which nobody has heard yet."""

    value: Any = None
    error: str | None = None
    seconds: float = 0.0
    messages: Sequence[Message] = ()


def attempt(index: int, task: Task) -> tuple[int, Outcome]:
    """Run one task, wherever it has been sent."""
    with ExitStack() as stack:
        if not task.all_cores:
            # BLAS's limit is shared with a worker's other threads; OpenMP's is each thread's own.
            stack.enter_context(_openmp().limit(limits=1))
            stack.enter_context(limit_blas(1))
        heard, start = stack.enter_context(collecting(pass_on=False)), time.perf_counter()
        value, problem = None, None
        try:
            value = task.function(*task.arguments)
        except MemoryError:
            problem = out_of_memory_message()
        except Exception as error:
            kind = "" if isinstance(error, CubefoldError) else f"{type(error).__name__}: "
            problem = f"{kind}{error}"
        return index, Outcome(value, problem, time.perf_counter() - start, [*heard.values()])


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
    from importlib.metadata import version

    return {name: version(name) for name in ("cubefold", "numpy", "scipy", "scikit-learn")}


@cache
def _openmp() -> ThreadpoolController:
    # This and limit_blas see only the libraries that are already loaded.
    import sklearn.base  # noqa: F401
    from scipy import linalg  # noqa: F401

    return ThreadpoolController().select(user_api="openmp")
