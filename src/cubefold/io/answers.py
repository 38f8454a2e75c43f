"""Add later labels, such as the answers to suggestions, to the first ones."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.labels import LabelsLike, open_labels

MoreLabels = LabelsLike | Sequence[LabelsLike] | None


def add_labels(
    labels: Labels, more: MoreLabels, scene: Scene, encoding: str | None = None
) -> Labels:
    """Classes are matched by name or colour, and where two disagree the later one holds."""
    sources: Any = more if isinstance(more, list | tuple | None) else [more]
    for source in sources or ():
        like = labels if labels.values.any() else None
        added = open_labels(source, scene, like=like, encoding=encoding)
        added = _read_numbers_among_names(added, labels)
        if clash := (added.names.keys() - labels.names.keys()) & set(labels.classes.tolist()):
            raise CubefoldError(
                f"{added.name} has the class {added.names[min(clash)]!r}, but the classes of "
                f"{labels.name} have numbers and no names. Answer with those numbers."
            )
        labels = Labels(
            np.where(added.values != 0, added.values.astype(np.int64), labels.values),
            {**added.names, **labels.names},
            {**added.colours, **labels.colours},
            georeference=labels.georeference,
            files=(*labels.files, *added.files),
        )
    return labels


def _read_numbers_among_names(added: Labels, labels: Labels) -> Labels:
    """Answers may say "2" or "class 2" for a class that has no name, and name a new one."""
    unnamed = set(labels.classes.tolist()) - labels.names.keys()
    spellings = {text: n for n in unnamed for text in (str(n), labels.class_name(n).casefold())}
    meant = {
        value: spellings[name.casefold()]
        for value, name in added.names.items()
        if name.casefold() in spellings
    }
    if not meant:
        return added
    fresh = count(max([*unnamed, *labels.names, *added.classes.tolist(), *added.names]) + 1)
    new = {v: next(fresh) if v in unnamed else v for v in added.names if v not in meant}
    values = added.values.astype(np.int64)
    for old, value in (meant | new).items():
        values[added.values == old] = value
    names = {value: added.names[old] for old, value in new.items()}
    colours = {new[old]: colour for old, colour in added.colours.items() if old in new}
    return Labels(values, names, colours, files=added.files)
