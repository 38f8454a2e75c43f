"""Which field of shapes, or column of points, holds the class."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.class_names import (
    are_whole_numbers,
    fold_name,
    number_classes,
    pair_off,
    whole_number,
)
from cubefold.io.spectra_table import LABEL_COLUMNS
from cubefold.messages import notice

Columns = Mapping[str, list[str]]

_USUAL = ("classification", *LABEL_COLUMNS, "classname", "classid", "classvalue")
_NAMES = ("class name", "classname", "label name", "name")
# These say "class" outright, where "crop" or "type" only hints at it.
_OUTRIGHT = re.compile(
    r"((macro|sub|super) ?)?(class(es|ification)?|labels?|类别|标签)"
    r" ?(id|name|value|code|label|\d+)?"
)
# Programs add these by themselves, so they never stand for a class.
_BOOKKEEPING = {"id", "fid", "objectid", "objecttype", "object type", "islocked", "measurements"}
_BOOKKEEPING |= {"area", "shape area", "shape leng", "shape length", "color", "isellipse"}


@lru_cache(maxsize=2**10)
def fold_field(field: str) -> str:
    return fold_name(field.replace("_", " "))


def is_class_field(field: str) -> bool:
    return field in _USUAL or bool(_OUTRIGHT.fullmatch(field))


def classes_in(
    source: str, columns: Columns, count: int, asked: str | None
) -> tuple[np.ndarray, dict[int, str]]:
    """The class of each of ``count`` shapes, 0 where it has none, and the classes' names."""
    columns = {key: cells for key, cells in sorted(columns.items()) if any(cells)}
    field = _class_field(source, columns, fold_field(asked or ""))
    if field is None:
        return np.ones(count, int), {}
    values, names = number_classes(columns[field], source)
    if not values.any():
        raise CubefoldError(f"{source}: no shape has a class in '{field}'. Fill that field in.")
    if not values.all():
        notice(f"{source}: skipped {(values == 0).sum():,} shapes with nothing in '{field}'.")
    # Numbers and names in two fields are one legend, if they pair off.
    others = [key for key in columns if is_class_field(key) and key != field]
    for other in () if names else (*(key for key in _NAMES if key in columns), *others):
        pairs = {pair for pair in zip(values.tolist(), columns[other], strict=True) if pair[0]}
        named = {value: name for value, name in pairs if name and whole_number(name) is None}
        if len(set(named.values())) == len(pairs):
            return values, dict(sorted(named.items()))
    return values, names


def only_class_field(source: str, columns: Columns) -> str | None:
    """The one that is called like a class. Two that divide the rows differently are refused."""
    usual = [key for key in _USUAL if key in columns]
    likely = [key for key in dict.fromkeys([*usual, *columns]) if is_class_field(key)]
    rivals = list(filter(_OUTRIGHT.fullmatch, likely)) or likely
    if not rivals:
        return None
    first = rivals[0]
    differing = [key for key in likely if _differ(columns[first], columns[key])]
    if doubtful := [key for key in differing if key in rivals]:
        raise CubefoldError(
            f"{source}: {first!r} and {doubtful[0]!r} could each be the class, and they differ. "
            "Pick one with --label-variable (--variable in `info`)."
        )
    if differing:
        notice(f"{source}: took {first!r} for the class, and not {differing[0]!r}.")
    return first


def _differ(first: list[str], other: list[str]) -> bool:
    """Whether ``other`` divides the rows in another way. Gaps, or one value, tell nothing."""
    pairs = {(fold_name(a), fold_name(b)) for a, b in set(zip(first, other, strict=True)) if b}
    ours, theirs = [a for a, _ in pairs], [b for _, b in pairs]
    return len(set(theirs)) > 1 and not pair_off(ours, theirs)


def _class_field(source: str, columns: Columns, asked: str) -> str | None:
    if asked in columns:
        return asked
    if not asked and (first := only_class_field(source, columns)):
        numeric = (k for k in columns if is_class_field(k) and are_whole_numbers(columns[k]))
        same = [key for key in numeric if pair_off(columns[key], columns[first])]
        return first if first in same or not same else same[0]
    others = [key for key in columns if key not in _BOOKKEEPING] or list({"id"} & set(columns))
    # A QGIS layer starts with one field, "id", which people fill with the class.
    if not asked and len(others) <= 1:
        return others[0] if others else None
    raise CubefoldError(
        f"{source} has the fields {', '.join(columns) or '(none)'}. Pick the one that holds the "
        "class with --label-variable (--variable in `info`), or call it 'class'."
    )
