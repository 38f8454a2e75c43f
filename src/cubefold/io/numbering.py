"""Give one class one value across several files of labels."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from math import dist
from typing import Any

import numpy as np

from cubefold.data.labels import Colour, Labels
from cubefold.errors import CubefoldError
from cubefold.io.class_names import check_spellings, fold_name, natural_order, whole_number
from cubefold.io.masks import Mask, colour_order

Key = str | Colour | int
"""What identifies a class: its name, else its colour, else its bare number."""

_JPEG_DRIFT = 24


def number_alike(masks: Sequence[Mask]) -> list[Labels]:
    """The masks' labels, renumbered so that one name, or else one colour, has one value.

    A value that a file states is kept unless an earlier file uses it for another class.
    """
    keys = _keys(masks)
    stated = _stated_values(masks, keys)
    pairs = list(zip(masks, keys, strict=True))
    bare = [mask for mask, own in pairs if any(type(key) is int for key in own.values())]
    for mask, own in pairs:
        unplaced = [key for key in own.values() if type(key) is not int and key not in stated]
        # One colour in common with a file that numbers its classes shows that the two agree.
        if bare and unplaced and not mask.numbered and int not in map(type, own.values()):
            raise CubefoldError(
                f"{bare[0].labels.name} numbers its classes, but {mask.labels.name} only "
                f"{'colours' if mask.by_colour else 'names'} them, so they cannot be matched. "
                "Save all the labels in one way."
            )
    return _renumber(masks, keys, stated)


def number_like(mask: Mask, like: Labels) -> Labels:
    """A mask's labels, with the values that ``like`` has for the same names or colours."""
    masks = [Mask(like), mask]
    keys = _keys(masks)
    both_named = like.names and mask.labels.names
    if not both_named and set(keys[0].values()).isdisjoint(keys[1].values()):
        return mask.labels
    return _renumber(masks, keys, _stated_values(masks, keys))[1]


def _keys(masks: Sequence[Mask]) -> list[dict[int, Key]]:
    """For each mask, what identifies each of its values."""
    name_key = _name_keys(masks)
    meaning: dict[Colour, Key] = {}
    for mask in sorted(masks, key=lambda mask: (not mask.labels.names, mask.by_colour, mask.lossy)):
        for value, colour in mask.labels.colours.items():
            own = name_key.get(mask.labels.names.get(value, "")) or (
                colour if mask.by_colour else value
            )
            near = [known for known in meaning if mask.lossy and dist(known, colour) <= _JPEG_DRIFT]
            meaning.setdefault(
                colour, meaning[min(near, key=lambda c: dist(c, colour))] if near else own
            )
    in_colour = any(mask.by_colour for mask in masks)
    levels = [level for mask in masks for value, level in mask.greys.items() if value == level]

    def identify(mask: Mask, value: int) -> Key:
        if value in mask.labels.names:
            name = name_key[mask.labels.names[value]]
            return value if name == str(value) else name
        if mask.by_colour:
            return meaning[mask.labels.colours[value]]
        if value not in mask.greys:
            return value
        level = mask.greys[value]
        if in_colour:
            return meaning.get((level, level, level), (level, level, level))
        alike = (known for known in levels if abs(known - level) <= (8 if mask.lossy else 0))
        return next(alike, level if levels else value)

    return [{value: identify(mask, value) for value in _values_of(mask.labels)} for mask in masks]


def _name_keys(masks: Sequence[Mask]) -> dict[str, str]:
    """Spellings of a name are one class, unless a file gives them different values: Co and CO."""
    legends = [set(mask.labels.names.values()) for mask in masks]
    apart = {key for own in legends for key, n in Counter(map(fold_name, own)).items() if n > 1}
    keys = {n: n if fold_name(n) in apart else fold_name(n) for own in legends for n in own}
    files = " and ".join(mask.labels.name for mask in masks[:3])
    check_spellings((name for name in keys if fold_name(name) not in apart), files)
    return keys


def _values_of(labels: Labels) -> list[int]:
    return sorted({*labels.classes.tolist(), *labels.names, *labels.colours} - {0})


def _stated_values(masks: Sequence[Mask], keys: list[dict[int, Key]]) -> dict[Key, int]:
    stated: dict[Key, int] = {}
    bare = {key for own in keys for key in own.values() if type(key) is int}
    for mask, own in zip(masks, keys, strict=True):
        for value, key in own.items() if mask.numbered and not mask.greys else ():
            # A class "0" was given its value only for want of a better one.
            is_guest = isinstance(key, str) and whole_number(key) is not None and value in bare
            if type(key) is not int and not is_guest and value not in stated.values():
                stated.setdefault(key, value)
    return stated


def _renumber(
    masks: Sequence[Mask], keys: list[dict[int, Key]], stated: dict[Key, int]
) -> list[Labels]:
    every = {key for own in keys for key in own.values()}
    value_of = stated | {key: key for key in every if isinstance(key, int)}
    taken = set(value_of.values())
    free = (value for value in count(1) if value not in taken)
    value_of |= {key: next(free) for key in sorted(every - set(value_of), key=_order)}
    changes = [{old: value_of[key] for old, key in own.items()} for own in keys]
    names: dict[int, str] = {}
    colours: dict[int, Colour] = {}
    for mask, new in reversed(list(zip(masks, changes, strict=True))):
        names |= {new[old]: name for old, name in mask.labels.names.items() if old}
        colours |= {new[old]: colour for old, colour in mask.labels.colours.items() if old}
    return [
        Labels(
            _replace(mask.labels.values, new),
            dict(sorted(names.items())),
            dict(sorted(colours.items())),
            georeference=mask.labels.georeference,
            files=mask.labels.files,
        )
        for mask, new in zip(masks, changes, strict=True)
    ]


def _order(key: Any) -> tuple[bool, Any]:
    return (False, (natural_order(key), key)) if isinstance(key, str) else (True, colour_order(key))


def _replace(values: np.ndarray, new: dict[int, int]) -> np.ndarray:
    if all(old == value for old, value in new.items()):
        return values
    table = np.array([0, *new.values()], np.min_scalar_type(max(new.values())))
    return table[np.searchsorted([0, *new], values)]
