"""Pack calls for a Dask cluster, so that each large array travels only once.

They go as bytes, or the scheduler would open them, and the files that they map.
"""

import io
import os
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

SMALL_BYTES = 2**18
"""Sending this much again costs less than a task of its own."""


class Sender:
    """Submits calls whose arguments may share arrays, as the folds of one scene do."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, tuple[np.ndarray, Any]] = {}  # holding an array keeps its id its own

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The future of ``function(*arguments)``."""
        packer = _Packer(pickled := io.BytesIO(), self._future_of)
        packer.dump((function, arguments))
        return self._client.submit(_run, pickled.getvalue(), packer.futures, key=_key("task"))

    def _future_of(self, array: np.ndarray) -> Any:
        """None for an array that pickles as its place in a file."""
        if id(array) not in self._sent:
            pickled, future = cloudpickle.dumps(array), None
            if len(pickled) > SMALL_BYTES:
                future = self._client.submit(pickle.loads, pickled, key=_key("array"))
            self._sent[id(array)] = array, future
        return self._sent[id(array)][1]


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, future_of: Callable[[np.ndarray], Any]) -> None:
        super().__init__(file)
        self.futures: list[Any] = []
        self._future_of = future_of

    def persistent_id(self, value: Any) -> int | None:
        is_large = isinstance(value, np.ndarray) and value.nbytes > SMALL_BYTES
        if not is_large or (future := self._future_of(value)) is None:
            return None
        self.futures.append(future)
        return len(self.futures) - 1


def _run(pickled: bytes, arrays: list[np.ndarray]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> np.ndarray:
            return arrays[index]

    function, arguments = Unpacker(io.BytesIO(pickled)).load()
    return function(*arguments)


def _key(kind: str) -> str:
    return f"{kind}-{os.urandom(16).hex()}"
