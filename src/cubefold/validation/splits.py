"""Ways to set labelled samples apart for training and testing, as scikit-learn splitters.

Each repeat depends on the seed and on its own number alone, so more repeats add to the first.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.parameters import COUNT, Allowed, check_parameters
from cubefold.validation.fields import find_fields, positions, touched, training_ground

__all__ = ["DisjointSplit", "GroupSplit", "MaskSplit", "RandomSplit", "window_overlap"]

Folds = Iterator[tuple[np.ndarray, np.ndarray]]

ALLOWED = {
    "per_class": COUNT.or_(None),
    "fraction": Allowed(
        "between 0 and 1, such as 0.05 for 5%", lambda v: isinstance(v, Real) and 0 < float(v) < 1
    ).or_(None),
    "floor": COUNT,
    "cap": Allowed("above 0 and at most 1", lambda v: isinstance(v, Real) and 0 < float(v) <= 1),
    "n_splits": COUNT,
    "random_state": Allowed(
        "a whole number of at least 0", lambda v: isinstance(v, Integral) and int(v) >= 0
    ),
}


@dataclass(eq=False)
class _Drawn(BaseCrossValidator, ABC):
    per_class: int | None = None
    _: KW_ONLY
    fraction: float | None = None
    floor: int = 1
    cap: float = 0.5
    n_splits: int = 10
    random_state: int = 0

    needs_size: ClassVar[bool] = True

    def split(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Folds:
        """Yield the indices of the training and the test samples, for each repeat."""
        check_parameters(vars(self), ALLOWED)
        given = (self.per_class is not None) + (self.fraction is not None)
        if given > 1 or given < self.needs_size:
            raise CubefoldError("Give one training size: per_class or fraction.")
        if y is None or np.shape(y) != (len(X),):
            raise CubefoldError(f"{type(self).__name__} needs y, with one label for each sample.")
        labels = np.unique(y, return_inverse=True)[1]
        generators = (np.random.default_rng([self.random_state, n]) for n in range(self.n_splits))
        return self._folds(X, labels, groups, generators)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def training_size(self, class_size: int) -> int:
        """How many samples of a class go to training. One is always left, if there are two."""
        at_most = int(self.cap * class_size)
        size = min(max(self.per_class or 0, self.floor), at_most)
        if self.fraction is not None:
            size = max(size, int(self.fraction * class_size + 0.5))
        return max(1, min(size, class_size - 1))

    @abstractmethod
    def _folds(
        self, X: Any, labels: np.ndarray, groups: Any, generators: Iterator[np.random.Generator]
    ) -> Folds: ...


class RandomSplit(_Drawn):
    """Some samples of each class train, and all the others test. Most papers do this.

    Parameters
    ----------
    per_class : int
        The number of training samples of each class. Or else:
    fraction : float
        The share of each class, rounded to the nearest sample.
    floor : int
        The least number of each class.
    cap : float
        ``per_class`` and ``floor`` take at most this share of a class.
    n_splits, random_state : int
    """

    def _folds(
        self, X: Any, labels: np.ndarray, groups: Any, generators: Iterator[np.random.Generator]
    ) -> Folds:
        members = _members(labels)
        sizes = [self.training_size(len(rows)) for rows in members]
        for rng in generators:
            train = _draw(members, sizes, rng)
            yield train, np.delete(np.arange(len(labels)), train)


@dataclass(eq=False)
class DisjointSplit(_Drawn):
    """Training and test pixels on separate ground, so that no two of their windows overlap.

    Each repeat picks a direction. The fields of each class on the near side supply its training
    pixels, and those on the far side its test pixels; a class of one field is cut in two. Of a
    few tries, the first that tests the most classes is kept. ``X`` must be ``Pixels``.

    Parameters
    ----------
    window : odd int
        The largest window that a method uses.

    The other parameters are those of :class:`RandomSplit`.
    """

    _: KW_ONLY
    window: int = 9

    DIRECTIONS: ClassVar[int] = 6
    ENOUGH: ClassVar[int] = 5
    """With this many test pixels, a class counts as tested in full."""

    def _folds(
        self, X: Any, labels: np.ndarray, groups: Any, generators: Iterator[np.random.Generator]
    ) -> Folds:
        places, members = positions(X, self.window), _members(labels)
        fields = find_fields(X, labels)
        sizes = [self.training_size(len(rows)) for rows in members]

        def attempts(rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
            """Along each direction: with room for all, then with less for the untested classes."""
            for _ in range(self.DIRECTIONS):
                direction = rng.standard_normal(2)
                depths = (places * direction).sum(axis=1)
                buffer = self.window * abs(direction).sum()
                short = np.zeros(len(members), bool)
                for _ in range(2):
                    pools = [
                        rows[training_ground(depths[rows], fields[rows], size, buffer, tight)]
                        for rows, size, tight in zip(members, sizes, short, strict=True)
                    ]
                    train = _draw(pools, sizes, rng)
                    barred = touched(places, train, self.window)
                    barred[np.concatenate(pools)] = True
                    tested = np.bincount(labels[~barred], minlength=len(members))
                    yield np.minimum(tested, self.ENOUGH).sum(), train, np.flatnonzero(~barred)
                    short = tested < self.ENOUGH

        for rng in generators:
            best = 0
            for coverage, train, test in attempts(rng):
                if coverage > best:
                    best, fold = coverage, (train, test)
                if best == self.ENOUGH * len(members):
                    break
            if not best:
                raise CubefoldError(
                    f"With {self.window}×{self.window} windows, no test pixel is clear of the "
                    "training pixels. Use a smaller window or fewer training pixels, or label "
                    "ground that lies farther apart."
                )
            yield fold


class GroupSplit(_Drawn):
    """Whole groups, such as patients, either train or test.

    Each repeat holds out about a third of each class's groups, and keeps every class trained.
    With a size as in :class:`RandomSplit`, the training groups' samples are thinned to it.
    """

    needs_size = False
    __metadata_request__split: ClassVar = {"groups": True}

    def _folds(
        self, X: Any, labels: np.ndarray, groups: Any, generators: Iterator[np.random.Generator]
    ) -> Folds:
        if groups is None or np.shape(groups) != labels.shape:
            raise CubefoldError("A split by group needs a group for each sample. Give the groups.")
        groups = np.unique(groups, return_inverse=True)[1]
        counts = np.zeros((groups.max() + 1, labels.max() + 1), int)
        np.add.at(counts, (groups, labels), 1)
        members = _members(labels)
        for rng in generators:
            held = _hold_out(counts, rng)[groups]
            if not held.any():
                raise CubefoldError(
                    "No group can be held out without losing a class from training. "
                    "Each class needs samples from at least two groups."
                )
            train = np.flatnonzero(~held)
            if self.per_class or self.fraction:
                sizes = [self.training_size(len(rows)) for rows in members]
                train = _draw([rows[~held[rows]] for rows in members], sizes, rng)
            yield train, np.flatnonzero(held)


@dataclass(eq=False)
class MaskSplit(BaseCrossValidator):
    """Your own split. What a mask leaves 0 is outside it.

    Parameters
    ----------
    train, test : arrays, or stacks of them with one for each repeat
        Of a scene's rows and columns where ``X`` is ``Pixels``; else one value for each sample.
        One that is left out is all that the other does not take.
    """

    train: ArrayLike | None = None
    test: ArrayLike | None = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Folds:
        """Yield the indices of the training and the test samples, for each repeat."""
        if self.train is None and self.test is None:
            raise CubefoldError("Give a training mask, a test mask, or both.")
        train = ~_at(X, self.test) if self.train is None else _at(X, self.train)
        test = ~train if self.test is None else _at(X, self.test)
        if len(train) != len(test) and 1 not in (len(train), len(test)):
            raise CubefoldError(
                f"There are {len(train)} training masks but {len(test)} test masks."
            )
        for sides in zip(*np.broadcast_arrays(train, test), strict=True):
            if shared := np.count_nonzero(sides[0] & sides[1]):
                raise CubefoldError(
                    f"{shared:,} labelled samples are in both the training and the test mask. "
                    "Take them out of one; or give all the labels and the training mask alone, "
                    "to test on the rest."
                )
            for side, role in zip(sides, ("training", "test"), strict=True):
                if not side.any():
                    raise CubefoldError(f"The {role} mask holds no labelled sample. Check it.")
            yield np.flatnonzero(sides[0]), np.flatnonzero(sides[1])

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if X is not None:
            return sum(1 for _ in self.split(X))
        masks = [np.asarray(mask) for mask in (self.train, self.test)]
        return max(len(mask) if mask.ndim == 3 else 1 for mask in masks)


def window_overlap(X: Pixels, train: np.ndarray, test: np.ndarray, window: int) -> float:
    """The percentage of test pixels whose window shares a pixel with a training pixel's."""
    return float(100 * touched(positions(X, window), train, window)[test].mean())


def _members(labels: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _draw(pools: list[np.ndarray], sizes: list[int], rng: np.random.Generator) -> np.ndarray:
    """Whole permutations, so that a smaller training set lies within a larger one."""
    drawn = [rng.permutation(pool)[:size] for pool, size in zip(pools, sizes, strict=True)]
    return np.sort(np.concatenate(drawn))


def _hold_out(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which groups test, given how many samples of each class each group has."""
    present, held = counts > 0, np.zeros(len(counts), bool)
    totals = present.sum(axis=0)
    for rarest in np.argsort(totals, kind="stable"):
        for group in rng.permutation(np.flatnonzero(present[:, rarest] & ~held)):
            taken = present[held].sum(axis=0)
            if taken[rarest] >= max(1, round(totals[rarest] / 3)):
                break
            held[group] = (totals - taken - present[group]).min() > 0
    return held


def _at(X: Any, given: Any) -> np.ndarray:
    """A mask or a stack of them at the samples, of shape (repeats, n)."""
    mask = np.nan_to_num(np.asarray(given)) != 0
    shape = X.scenes[0].shape[:2] if isinstance(X, Pixels) else (len(X),)
    if mask.shape[-len(shape) :] != shape or mask.ndim > len(shape) + 1:
        raise CubefoldError(f"A mask has shape {mask.shape}, where {shape} is needed.")
    return np.atleast_2d(mask[..., X.rows, X.columns] if isinstance(X, Pixels) else mask)
