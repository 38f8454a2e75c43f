"""The settings of a comparison, checked before any work starts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.dataset import Reading, is_path
from cubefold.parameters import COUNT, check_parameters, one_of
from cubefold.validation.splits import ALLOWED

Grid = dict[str, list[Any]]

SIZES = ("per_class", "fraction")
FILES = ("data", "labels", "train", "test", "groups", "white", "dark")
"""The settings that may name a file."""


@dataclass(frozen=True)
class SweepPlan:
    """One or two parameters to vary, perhaps for only some methods or with fewer repeats."""

    grid: Grid
    methods: Sequence[str] | None = None
    repeats: int | None = None

    @classmethod
    def of(cls, given: Any) -> "SweepPlan":
        grid = _as_grid(given, "A sweep")
        methods, (repeats, *_) = grid.pop("methods", None), grid.pop("repeats", [None])
        check_parameters({"repeats": repeats}, {"repeats": COUNT.or_(None)})
        if len(grid) not in (1, 2):
            raise CubefoldError(f"A sweep varies one or two parameters; this has {len(grid)}.")
        return cls(grid, methods, repeats)


@dataclass(frozen=True)
class Plan:
    """The keywords of :func:`~cubefold.compare`, which a study file uses too."""

    data: Any
    labels: Any = None
    methods: Any = None
    classifier: Any = "svm"
    controls: str = "strong"
    split: Any = None
    per_class: int | None = None
    fraction: float | None = None
    floor: int = 1
    cap: float = 0.5
    repeats: int = 10
    random_state: int = 0
    train: Any = None
    test: Any = None
    groups: Any = None
    sweep: Any = ()
    tune: Any = field(default_factory=dict)
    title: str | None = None
    reading: Reading = field(default_factory=Reading)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Plan":
        """Keywords that are neither its own nor about reading are the methods' settings."""
        own = {each.name for each in fields(cls)} - {"reading", "settings"}
        given = {key: value for key, value in keywords.items() if value is not None}
        if "data" not in given:
            raise CubefoldError("There is no data to compare on. Give a file or a data set's name.")
        reading, rest = Reading.split({k: v for k, v in keywords.items() if k not in own})
        return cls(
            **{key: given[key] for key in own & given.keys()}, reading=reading, settings=rest
        )

    def __post_init__(self) -> None:
        check_parameters(
            vars(self), {**ALLOWED, "repeats": COUNT, "controls": one_of("strong", "basic")}
        )

    @property
    def sweeps(self) -> list[SweepPlan]:
        several = isinstance(self.sweep, list | tuple)
        return [SweepPlan.of(each) for each in (self.sweep if several else [self.sweep])]

    @property
    def tuning(self) -> Grid:
        return _as_grid(self.tune, "tune")

    @property
    def keywords(self) -> dict[str, Any]:
        """What :meth:`of` takes to make this plan again."""
        given = {**vars(self), **vars(self.reading)}
        kept = {
            k: v for k, v in given.items() if v is not None and k not in ("reading", "settings")
        }
        return {**kept, **self.settings}


def beside(folder: Path, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of a study file, whose paths count from its own folder."""
    moved = {
        key: folder / Path(value).expanduser()
        for key, value in keywords.items()
        if key in FILES and is_path(value)
    }
    if "data" in moved and not moved["data"].exists():
        del moved["data"]  # it may name a public data set
    return {**keywords, **moved}


def frozen(value: Any) -> Any:
    """Lists as tuples and NumPy's numbers as Python's, as settings are compared and recorded."""
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return value.item() if isinstance(value, np.generic) else value


def _as_grid(given: Any, what: str) -> Grid:
    if not isinstance(given, Mapping):
        raise CubefoldError(f"{what} lists values by parameter, as in {{'window': [5, 7, 9]}}.")
    grid = {}
    for key, values in given.items():
        several = isinstance(values, Iterable) and not isinstance(values, str)
        grid[key] = list(dict.fromkeys(map(frozen, values if several else [values])))
        if not grid[key]:
            raise CubefoldError(f"{what} has no values for {key}. List at least one.")
    return grid
