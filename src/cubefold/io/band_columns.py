"""Which columns of a table are bands, and their wavelengths."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name
from cubefold.io.group_names import kind_of
from cubefold.io.table_layout import column_key
from cubefold.io.table_numbers import fitting_marks
from cubefold.io.tables import Table
from cubefold.io.wavelengths import in_nanometres, unit_of
from cubefold.messages import warn

Family = dict[int, tuple[float, str | None]]
"""Columns that are numbered alike, with the number and the unit of each."""

_NO_BANDS = re.compile(
    "x|y|z|row|col|column|line|pixel|latitude|longitude|lat|lon|easting|northing|fid|objectid"
    "|fold|split|role|replicate|batch|age|sex|date|time|year|predicted"
)
_NUMBERED = re.compile(
    r"(?P<stem>\D*?)(?P<number>\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)"
    r"[ _(\[]*(?P<unit>nm|[μu]m|cm\^?[-−]1|1/cm|m/z)?[)\]]?"
)
_WITH_WAVELENGTH = re.compile(r"(?P<stem>\D+)\d+\W+(?=\d[\d.,]* ?(?:nm|[μu]m)\W?$)")


def band_columns(
    table: Table, free: list[int], label: int | None
) -> tuple[list[int], np.ndarray | None, str | None]:
    """Of the free columns, the largest family of numbered names; else those that are measured.

    With them come their wavelengths and the unit of those.
    """
    bands = _largest_family({column: table.header[column] for column in free})
    if len(bands) > 1:
        wavelengths, unit = _wavelengths(list(bands.values()))
        in_order = sorted(bands, key=lambda at: bands[at][0]) if wavelengths is None else [*bands]
        return in_order, wavelengths, unit
    head = table.head(1000)
    texts = head.texts(at for at in free if _may_name_a_band(table.header[at]))
    classes = [] if label is None else head.text(label)
    named = [column for column, cells in texts.items() if _is_measured(cells, classes)]
    if not named:
        raise CubefoldError(
            f"{table.path} has no columns of spectra; its header has {table.list_columns()}. "
            "Give each spectrum a row, and name the bands like 450, 450nm or band_1."
        )
    if not bands or len(named) > 1:
        warn(
            f"{table.path}: took {', '.join(table.header[column] for column in named[:12])}"
            f"{', …' * (len(named) > 12)} for bands. To choose, name them like 450nm or band_1."
        )
    return named, None, None


def has_bands(table: Table, free: list[int], named: bool) -> bool:
    """Whether it holds spectra itself; if ``named``, even in columns such as ``red``."""
    family = _largest_family({column: table.header[column] for column in free})
    others = [at for at in free if named and _may_name_a_band(table.header[at])]
    return len(family) > 2 or sum(_is_measured(table.text(at), []) for at in others) > 1


def wavelengths_in(names: Sequence[str]) -> tuple[np.ndarray | None, str | None]:
    """The wavelengths and their unit, if every name is one."""
    family = _largest_family(dict(enumerate(names)))
    return _wavelengths(list(family.values())) if len(family) == len(names) else (None, None)


def unique_names(source: object, names: Sequence[str]) -> tuple[str, ...]:
    """A model finds its bands by name, so each needs its own."""
    counts = Counter(map(fold_name, names))
    for name in names:
        if (count := counts[fold_name(name)]) > 1:
            raise CubefoldError(f"{source} has {count} bands called {name!r}. Rename all but one.")
    return tuple(names)


def _largest_family(names: dict[int, str]) -> Family:
    families: dict[str, Family] = {}
    for column, name in names.items():
        if match := _NUMBERED.fullmatch(_WITH_WAVELENGTH.sub(itemgetter("stem"), fold_name(name))):
            family = families.setdefault("".join(filter(str.isalnum, match["stem"])), {})
            number = float(match["number"].replace(",", "."))
            # A Raman shift may be negative; and in wavenumber_1650, the stem is the unit.
            sign, stem = -1 if match["stem"] == "-" else 1, match["stem"].strip(" _:=-")
            in_stem = number > 20 and len(stem) > 1 and unit_of(stem)
            family[column] = sign * number, match["unit"] or (stem if in_stem else None)
    return max(
        (own for stem, own in families.items() if len(own) > 3 or not _names_an_id(stem)),
        key=len,
        default={},
    )


def _names_an_id(name: str) -> bool:
    return kind_of(name) in ("subject", "identifier", "group")


def _may_name_a_band(name: str) -> bool:
    is_number = re.search(r"(?i)[\W_](no|nr|number|index)\.?$", name)
    return not (
        is_number
        or _names_an_id(name.rstrip("0123456789"))
        or _NO_BANDS.fullmatch(column_key(name))
    )


def _is_measured(cells: list[str], classes: list[str]) -> bool:
    """Whether a column is mostly numbers, which neither count the rows nor number their owners."""
    filled = [cell for cell in cells if cell]
    if len(filled) > 2 and all(cell.isdecimal() and len(cell) < 18 for cell in filled):
        steps, count = np.diff([int(cell) for cell in filled]), len(set(filled))
        in_runs = np.count_nonzero(steps) < count
        in_classes = len(set(classes)) > 1 and len(set(zip(cells, classes, strict=True))) == count
        # Well separated classes share no value of a band either, but seldom so few values.
        is_owner = (in_runs and 1 < count <= len(filled) / 2) or (
            in_classes and 1 < count <= len(filled) / 8
        )
        return not is_owner and set(steps) != {1}
    return 2 * sum(bool(fitting_marks(cell)) for cell in filled[:100]) > len(filled[:100])


def _wavelengths(bands: list[tuple[float, str | None]]) -> tuple[np.ndarray | None, str | None]:
    """In nm where a unit of length is given; None where the numbers only count the bands."""
    numbers = np.array([number for number, _ in bands])
    units = [unit for _, unit in bands if unit]
    # The bands mz_1 to mz_99 are counted, though the later ones look like masses.
    if not units or (numbers.min() <= 1 and len(units) < len(bands) and (numbers % 1 == 0).all()):
        counting = (numbers == numbers.round()).all() and numbers.min() < 100
        return None if counting else numbers, None
    stated = np.array([unit or units[0] for _, unit in bands])
    for unit in set(units):
        numbers[stated == unit] = in_nanometres(numbers[stated == unit], unit)
    kinds = set(map(unit_of, set(units)))
    return numbers, kinds.pop() if len(kinds) == 1 else None
