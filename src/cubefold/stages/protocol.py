"""What stages and decision rules have in common."""

from collections.abc import Callable
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np

from cubefold.arrays.device import Array

Part = TypeVar("Part", bound=type)

SAVED_KINDS: dict[str, type] = {}


def saved_as(kind: str) -> Callable[[Part], Part]:
    """Let a dataclass of arrays and plain values into model files, under a lasting name."""

    def register(part: Part) -> Part:
        SAVED_KINDS[kind] = part
        return part

    return register


class Stage(Protocol):
    """Turns an image of shape (rows, columns, features) into one of the same rows and columns.

    It keeps the image's dtype and leaves its input alone. A pixel with no data stays no-data,
    and spoils no other. It is given NumPy arrays, unless it has a true ``takes_any_device``.
    """

    @property
    def halo(self) -> int:
        """How many pixels it looks around. With 0 it takes any shape (..., features)."""

    def __call__(self, image: np.ndarray, /) -> np.ndarray: ...


class Rule(Protocol):
    """A fitted classifier."""

    def decide(self, features: Array, /) -> np.ndarray:
        """The index of each row's class, for finite features (n, features) on any device."""


@runtime_checkable
class ConfidentRule(Rule, Protocol):
    """A rule that can also say how sure it is."""

    def decide_with_confidence(self, features: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]:
        """What ``decide`` gives, and for each row a confidence from 0 to 1."""


def have_data(values: np.ndarray) -> np.ndarray:
    """Whether each vector along the last axis is finite."""
    # One product finds NaN and infinity several times faster than isfinite().all(axis=-1).
    with np.errstate(invalid="ignore"):
        return values @ np.zeros(values.shape[-1], values.dtype) == 0
