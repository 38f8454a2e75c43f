"""A table with a spectrum in each row."""

import re
from operator import itemgetter
from pathlib import Path

import numpy as np

from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name, number_classes, unify_spellings
from cubefold.io.group_names import GROUP_NAMES
from cubefold.io.table_layout import column_key
from cubefold.io.table_numbers import parse_number
from cubefold.io.tables import Table, read_table
from cubefold.io.wavelengths import in_nanometres
from cubefold.messages import notice, warn

LABEL_COLUMNS = (
    *("label", "labels", "class", "classes", "class name", "label name", "diagnosis", "gnd"),
    *("category", "target", "class id", "class label", "类别", "标签", "诊断"),
    *("species", "crop", "land cover", "material", "tissue", "type"),
)
ID_COLUMNS = (
    *("id", "sample id", "sample", "sample name", "spectrum id", "spectrum", "name", "file"),
    *("file name", "index", "idx", "no", "nr", "number", "#", "Unnamed: 0", "编号", "序号"),
)
_PLACE_COLUMNS = (
    *("x", "y", "z", "row", "col", "column", "line", "pixel", "latitude", "longitude", "lat"),
    *("lon", "easting", "northing", "fid", "object id", "fold", "split", "role", "replicate"),
    *("batch", "age", "sex", "date", "time", "year", "predicted"),
)
_NUMBERED = re.compile(
    r"(?P<stem>\D*?)(?P<number>\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)"
    r"[ _(\[]*(?P<unit>nm|[μu]m|cm\^?[-−]1|1/cm)?[)\]]?"
)
_WITH_WAVELENGTH = re.compile(r"(?P<stem>\D+)\d+\W+(?=\d[\d.,]* ?(?:nm|[μu]m)\W?$)")


def read_spectra(
    path: Path,
    sheet: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
) -> Samples:
    """Read the bands, and the label, group and ID columns where there are any."""
    asked = [name for name in (label_column, group_column) if name]
    table = read_table(path, [*asked, *LABEL_COLUMNS, *GROUP_NAMES, *ID_COLUMNS], sheet)
    return spectra_from(table, label_column, group_column)


def spectra_from(
    table: Table, label_column: str | None = None, group_column: str | None = None
) -> Samples:
    """As :func:`read_spectra`, from a table that is open already."""
    label = table.require(label_column) if label_column else table.find(*LABEL_COLUMNS)
    if label is None and table.find("x") is None:
        label = table.find("y")
    group = table.require(group_column) if group_column else table.find(*GROUP_NAMES)
    if group == label and not (label_column and group_column):
        label, group = (None, group) if group_column else (label, None)
    identity = _id_column(table)
    bands, wavelengths = _band_columns(table, {label, group, identity})
    values = table.numbers(bands)
    _refuse_headerless(table, bands, values, has_names=(label, group) != (None, None))
    values, wavelengths = _without_empty_bands(table, values, wavelengths)
    _report_unused(table, {label, group, identity, *bands}, bands)
    labels, names = (None, {}) if label is None else number_classes(table.text(label), table.path)
    if labels is not None and not labels.any():
        labels = None
    return Samples(
        values,
        labels,
        names,
        groups=None if group is None else _groups(table, group),
        wavelengths=wavelengths,
        ids=None if identity is None else np.array(table.text(identity)),
        files=(table.path,),
    )


def _report_unused(table: Table, used: set[int | None], bands: list[int]) -> None:
    unused = [column for column, name in enumerate(table.header) if name and column not in used]
    if unused:
        names = ", ".join(repr(table.header[column]) for column in unused[:8])
        # A column among the bands may be a band with a mistyped name.
        say = warn if any(min(bands) < column < max(bands) for column in unused) else notice
        say(f"{table.path}: did not use {names}{', …' * (len(unused) > 8)}.")


def _id_column(table: Table) -> int | None:
    """A column with an ID's name, or one before all names, as pandas and R write their index."""
    leading = range(next((column for column, name in enumerate(table.header) if name), 0))
    unnamed = next((column for column in leading if all(table.text(column))), None)
    named = table.find(*ID_COLUMNS)
    return unnamed if named is None else named


def _groups(table: Table, column: int) -> np.ndarray | None:
    groups = unify_spellings(table.text(column))
    if any(groups) and not all(groups):
        raise CubefoldError(
            f"{table.place(groups.index(''))}: the {table.header[column]!r} cell is empty. "
            "Fill in every row, so that a split can keep each group together."
        )
    return np.array(groups) if any(groups) else None


def _band_columns(table: Table, taken: set[int | None]) -> tuple[list[int], np.ndarray | None]:
    """The largest family of numbered names; failing that, the other columns of numbers."""
    known = set(map(column_key, (*LABEL_COLUMNS, *GROUP_NAMES, *ID_COLUMNS, *_PLACE_COLUMNS)))
    free = [column for column, name in enumerate(table.header) if name and column not in taken]
    families: dict[str, dict[int, tuple[float, str | None]]] = {}
    for column in free:
        name = _WITH_WAVELENGTH.sub(itemgetter("stem"), fold_name(table.header[column]))
        if match := _NUMBERED.fullmatch(name):
            family = families.setdefault("".join(filter(str.isalnum, match["stem"])), {})
            family[column] = float(match["number"].replace(",", ".")), match["unit"]
    bands = max(families.values(), key=len, default={})
    if len(bands) > 1:
        wavelengths = _wavelengths(list(bands.values()))
        # A model can check wavelengths, but could not tell that band_10 came before band_2.
        in_order = sorted(bands, key=bands.__getitem__) if wavelengths is None else list(bands)
        return in_order, wavelengths
    named = [
        column
        for column in free
        if column_key(table.header[column]) not in known and _is_measured(table, column)
    ]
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
    return named, None


def _is_measured(table: Table, column: int) -> bool:
    """Whether a column is mostly numbers, and neither is called an ID nor counts the rows."""
    if re.search(r"(?i:[\W_](id|no|nr|number|index))\.?$|[a-z]I[dD]$", table.header[column]):
        return False
    cells = [cell for cell in table.head(100).text(column) if cell]
    if len(cells) > 2 and all(cell.isdecimal() and len(cell) < 18 for cell in cells):
        return set(np.diff([int(cell) for cell in cells])) != {1}
    numeric = sum(any(parse_number(cell, mark) is not None for mark in ".,") for cell in cells)
    return 2 * numeric > len(cells)


def _wavelengths(bands: list[tuple[float, str | None]]) -> np.ndarray | None:
    """In nm where a unit of length is given; None where the numbers only count the bands."""
    numbers = np.array([number for number, _ in bands])
    units = [unit for _, unit in bands if unit]
    if not units:
        counting = (numbers == numbers.round()).all() and numbers.min() < 100
        return None if counting else numbers
    stated = np.array([unit or units[0] for _, unit in bands])
    for unit in set(units):
        numbers[stated == unit] = in_nanometres(numbers[stated == unit], unit)
    return numbers


def _refuse_headerless(table: Table, bands: list[int], values: np.ndarray, has_names: bool) -> None:
    """A first spectrum must not pass for wavelengths, nor a column of wavelengths for a band."""
    if column_key(table.header[0]).startswith(("wavelength", "wavenumber", "波长")):
        first = [parse_number(cell.replace(",", "."), ".") for cell in table.head(3).text(0)]
        if None not in first:
            raise CubefoldError(
                f"{table.path} has a spectrum in each column. Transpose it: one in each row."
            )
    if has_names:
        return
    heads = [parse_number(table.header[column].replace(",", "."), ".") for column in bands]
    if None in heads:
        return
    numbers = np.array(heads, float)
    steps = np.diff(numbers)
    step = np.median(steps) if steps.size else 1
    is_regular = (np.abs(steps - step) < abs(step) / 10).sum() >= max(2, 0.8 * steps.size)
    if is_regular or (steps == 1).all():
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    reach = np.maximum(high - low, np.abs(high) / 4)
    like_a_spectrum = ((numbers >= low - reach) & (numbers <= high + reach)).mean() > 0.9
    if like_a_spectrum or 0.1 < (steps > 0).mean() < 0.9:
        raise CubefoldError(
            f"{table.path} seems to have no header: its first row has {table.list_columns()}. "
            "Add one that names the bands like 450nm or band_1."
        )


def _without_empty_bands(
    table: Table, values: np.ndarray, wavelengths: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    present = np.isfinite(values)
    if present.all():
        return values, wavelengths
    used = present.any(axis=0)
    if not used.any():
        raise CubefoldError(f"{table.path}: the columns of the bands are empty. Fill them in.")
    gaps = np.flatnonzero(present.sum(axis=1) < used.sum())
    if gaps.size:
        warn(
            f"{table.place(gaps[0])}: a band has no value. "
            f"Such spectra ({gaps.size:,} of {len(table):,}) count as no-data."
        )
    if used.all():
        return values, wavelengths
    notice(f"{table.path}: left out {(~used).sum()} bands that have no value in any row.")
    return values[:, used], None if wavelengths is None else wavelengths[used]
