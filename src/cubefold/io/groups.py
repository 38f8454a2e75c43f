"""Which samples a split must keep together, from the columns that describe them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from cubefold.io.class_names import unify_spellings
from cubefold.io.group_names import Kind, kind_of
from cubefold.io.table_numbers import MISSING
from cubefold.messages import notice

Cells = Sequence[str]

_FEW = 5
"""Beside an identifier, a column with no more values is a category, such as the treatment."""
_CODE = re.compile(r"([^\W\d_]+)[-_ #]?\d+")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*")
_REMEDY = (
    "Give --group-column NAME for the column whose rows must stay together, or --group-column "
    "none if the rows are independent (group_column= in Python)."
)


def is_none(group_column: str | None) -> bool:
    """Whether the user says that the rows are independent."""
    return (group_column or "").lower() == "none"


def find_groups(
    source: object, described: Mapping[str, Cells], labels: np.ndarray | None
) -> tuple[np.ndarray | None, str]:
    """Each row's group; and a question, if the columns leave open what must stay together.

    Rows that share a value of any identifier are in one group, which is called after one of them.
    """
    classes = [] if labels is None else [str(label or "") for label in labels.tolist()]
    kinds = {name: kind_of(name) for name in described}
    columns = {n: _tidy(described[n], kinds[n]) for n in kinds if kinds[n] != "attribute"}
    # A patient may well be alone in a class; any other such column may only repeat the class.
    echoes = [n for n in columns if kinds[n] != "subject" and _is_the_class(columns[n], classes)]
    columns = {name: cells for name, cells in columns.items() if name not in echoes and any(cells)}
    repeated = {name: cells for name, cells in columns.items() if _repeats(cells)}
    subjects = [name for name in columns if kinds[name] == "subject" and _count(columns[name]) > 1]
    # One row for each patient, or one patient for all, is still worth knowing.
    last = [name for kind in ("group", "subject") for name in columns if kinds[name] == kind]
    used = _identifiers(repeated, kinds, classes) or (subjects or last)[:1]
    groups = _connected([columns[name] for name in used]) if used else []
    listed = " and ".join(map(repr, used))
    if "" in groups:
        return None, f"{source}: some rows have no {listed}. Fill them in. Or: {_REMEDY}"
    if len(used) > 1 and len(set(groups)) == 1:
        return None, f"{source}: between them, {listed} link all rows into one group. {_REMEDY}"
    if groups:
        notice(f"{source}: rows with the same {listed} stay together: {len(set(groups)):,} groups.")
    doubtful = [
        f"{name!r} ({_count(cells):,} values in {len(cells):,} rows)"
        for name, cells in repeated.items()
        if kinds[name] in ("unknown", "group")
        and not (groups and _settles(cells, groups))
        and _may_identify(cells, classes, bool(subjects))
    ]
    doubtful += [
        f"{n!r} (one value a class)" for n in echoes if kinds[n] == "identifier" and not used
    ]
    beside = f", besides {listed}" * bool(used)
    question = f"{source}: {' or '.join(doubtful)} may say whose sample a row is{beside}. {_REMEDY}"
    return np.array(groups) if groups else None, question * bool(doubtful)


def _identifiers(
    repeated: Mapping[str, Cells], kinds: Mapping[str, Kind], classes: Cells
) -> list[str]:
    """The columns that plainly are identifiers, the most trusted first."""

    def is_nested(name: str) -> bool:
        return bool(classes) and _settles(repeated[name], classes)

    found = [
        name
        for name, cells in repeated.items()
        if kinds[name] in ("subject", "identifier")
        or (_count(cells) > _FEW and kinds[name] == "group")
        or (_count(cells) > _FEW and _are_codes(cells) and is_nested(name))
    ]
    found.sort(key=lambda n: (kinds[n] != "subject", not is_nested(n), _count(repeated[n])))
    if not found:
        return []
    first, *others = found
    if kinds[first] == "subject" or is_nested(first):
        others = [name for name in others if not _restarts(repeated[name], repeated[first])]
    return [first, *others]


def _may_identify(cells: Cells, classes: Cells, has_subject: bool) -> bool:
    values = set(cells) - {""}
    if has_subject:  # numbers and categories are then facts about the subject
        return len(values) > _FEW and not all(re.fullmatch(r"[\d.,+-]+", v) for v in values)
    if any(map(_FRACTION.fullmatch, values)):  # measurements repeat by chance
        return 2 * len(values) <= len(cells) and _settles(cells, classes or cells)
    return len(values) > 2


def _is_the_class(cells: Cells, classes: Cells) -> bool:
    return _repeats(classes) and _repeats(cells) and _settles(classes, cells)


def _tidy(cells: Cells, kind: Kind) -> list[str]:
    """``p1`` is ``P1``, or one patient could be on both sides. ``NA`` may be their initials."""
    gaps = () if kind == "subject" else MISSING
    return unify_spellings("" if cell in gaps else cell for cell in cells)


def _count(cells: Cells) -> int:
    return len(set(cells) - {""})


def _repeats(cells: Cells) -> bool:
    return 1 < _count(cells) < len(cells) - cells.count("")


def _settles(first: Cells, second: Cells) -> bool:
    """Whether rows that agree in the first column agree in the second."""
    pairs = {pair for pair in zip(first, second, strict=True) if all(pair)}
    return len(pairs) == len(dict(pairs))


def _are_codes(cells: Cells) -> bool:
    """Such as P01, P02, …"""
    return all(map(_CODE.fullmatch, set(cells) - {""}))


def _restarts(cells: Cells, within: Cells) -> bool:
    """Whether the values start again in nearly every group, as slide 1, 2, 3 of each patient."""
    spread = Counter(cell for cell, _ in set(zip(cells, within, strict=True)) if cell)
    return max(spread.values()) >= 0.8 * _count(within)


def _connected(columns: list[Cells]) -> list[str]:
    """A name for each row, shared by all rows that the columns link; empty if it has none."""
    if len(columns) == 1:
        return list(columns[0])
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, links = len(columns[0]), []
    for cells in columns:
        firsts: dict[str, int] = {}
        links += [(row, firsts.setdefault(cell, row)) for row, cell in enumerate(cells) if cell]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(count, count))
    parts = connected_components(graph, directed=False)[1].tolist()
    names: dict[int, str] = {}
    for place, cells in enumerate(columns):
        for part, cell in zip(parts, cells, strict=True):
            if cell:  # the mark keeps slide 1 from passing for patient 1
                names.setdefault(part, cell + "*" * place)
    return [names.get(part, "") for part in parts]
