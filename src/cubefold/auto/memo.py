"""Results that are kept from one set of labels to the next."""

from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


class Memo:
    """The latest result of each step on one scene. With ``keeps`` false, it holds nothing."""

    def __init__(self, keeps: bool = True) -> None:
        self._keeps = keeps
        self._latest: dict[str, tuple[object, Any]] = {}

    def __call__(self, step: str, inputs: object, work: Callable[[], Result]) -> Result:
        """``inputs`` stands for all that the work depends on, apart from the scene."""
        if not self._keeps:
            return work()
        if step not in self._latest or self._latest[step][0] != inputs:
            self._latest.pop(step, None)  # first, so that the two are never in memory together
            self._latest[step] = inputs, work()
        return self._latest[step][1]


NO_MEMO = Memo(keeps=False)
