"""A table with a spectrum in each row."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.band_columns import band_columns, has_bands, unique_names
from cubefold.io.class_names import number_classes, unify_spellings
from cubefold.io.group_names import GROUP_NAMES, kind_of
from cubefold.io.groups import find_groups, is_none
from cubefold.io.spectra.files import as_samples
from cubefold.io.spectra.listed import FILE_COLUMNS, file_column, read_listed
from cubefold.io.spectra.two_columns import read_columns
from cubefold.io.table_layout import column_key
from cubefold.io.table_numbers import to_number
from cubefold.io.tables import Table, read_table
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


def read_spectra(
    path: Path,
    sheet: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
) -> Samples:
    """Read the bands, and the label, group and ID columns where there are any."""
    if not (label_column or sheet) and (spectrum := read_columns(path, encoding)):
        return as_samples(spectrum)
    asked = [name for name in (label_column, group_column) if name and not is_none(name)]
    expect = [*asked, *LABEL_COLUMNS, *GROUP_NAMES, *ID_COLUMNS, *FILE_COLUMNS, "map_x", "map_y"]
    table = read_table(path, expect, sheet, encoding=encoding)
    return spectra_from(table, label_column, group_column, encoding=encoding)


def spectra_from(
    table: Table,
    label_column: str | None = None,
    group_column: str | None = None,
    is_file: bool = True,
    *,
    variable: str | None = None,
    encoding: str | None = None,
) -> Samples:
    """As :func:`read_spectra`, from a table that is open already."""
    table = table.without([at for at, role in table.roles.items() if role == "ignore"])
    label, group = _label_and_group(table, label_column, group_column)
    known = set(map(column_key, (*LABEL_COLUMNS, *GROUP_NAMES, *ID_COLUMNS)))
    keys = {at: column_key(name) for at, name in enumerate(table.header) if name}
    free = [at for at in keys if keys[at] not in known and at not in (label, group, *table.roles)]
    listed = file_column(table) if is_file else None
    if listed and not has_bands(table, free, named=not any(map(Path.is_file, listed[1]))):
        column, files = listed
        spectra, rows = read_listed(table, files, variable, encoding)
        # The spectra of one file stay together, whatever its column is called.
        header = ["file" if at == column else name for at, name in enumerate(table.header)]
        table = replace(table.take(rows), header=header)
        return replace(
            _describe(table, label, group, group_column, []),
            values=spectra.values,
            wavelengths=spectra.wavelengths,
            unit=spectra.unit,
            raman=spectra.raman,
            files=(table.path, *files),
        )
    bands, wavelengths, unit = band_columns(table, free, label)
    values = table.numbers(bands, and_text=range(len(table.header)))
    if is_file:
        has_names = (label, group, table.find(*GROUP_NAMES)) != (None, None, None)
        _refuse_headerless(table, bands, values, has_names)
    described = _describe(table, label, group, group_column, bands)
    band_names = unique_names(table.path, [table.header[column] for column in bands])
    used = _used_bands(table, values)
    return replace(
        described,
        values=values if used.all() else values[:, used],
        wavelengths=None if wavelengths is None else wavelengths[used],
        unit=unit,
        files=(table.path,) if is_file else (),
        band_names=tuple(compress(band_names, used)),
    )


def describe_rows(table: Table, label_column: str | None, group_column: str | None) -> Samples:
    """The labels, groups and IDs of spectra that lie elsewhere."""
    return _describe(table, *_label_and_group(table, label_column, group_column), group_column, [])


def _label_and_group(
    table: Table, label_column: str | None, group_column: str | None
) -> tuple[int | None, int | None]:
    classes = [table.header[at] for at, role in table.roles.items() if role == "class"]
    if len(classes := [*filter(None, classes)]) > 1 and not label_column:
        raise CubefoldError(
            f"{table.path} has the classes {' and '.join(map(repr, classes))}. "
            "Choose one with --label-column."
        )
    label = table.require(label_column) if label_column else table.find(*classes, *LABEL_COLUMNS)
    if label is None and table.find("x") is None:
        label = table.find("y")
    group = table.require(group_column) if group_column and not is_none(group_column) else None
    return None if group == label and not label_column else label, group


def _describe(
    table: Table, label: int | None, group: int | None, group_column: str | None, bands: list[int]
) -> Samples:
    """A set with no bands yet."""
    identity = _id_column(table)
    labels, names = (None, {}) if label is None else number_classes(table.text(label), table.path)
    if labels is not None and not labels.any():
        labels = None
    taken = {label, *bands}
    others = [
        at for at, name in enumerate(table.header) if at not in taken and (name or at == identity)
    ]
    if group_column:
        groups, question = None if group is None else _groups(table, group), ""
    else:
        groups, question = find_groups(table.path, _described(table, others), labels)
    _report_unused(table, [at for at in others if at not in (group, identity)], bands)
    ids = None if identity is None else np.array(table.text(identity))
    return Samples(
        np.empty((len(table), 0)), labels, names, groups, ids=ids, group_question=question
    )


def _described(table: Table, columns: list[int]) -> dict[str, list[str]]:
    """The columns that may say whose sample a row is, by name."""
    kinds = {column: kind_of(table.header[column]) for column in columns}
    described = table.texts(column for column in columns if kinds[column] != "attribute")
    for column in described:
        if kinds[column] != "unknown":
            table.find(table.header[column])  # refuses two different columns of one name
        if kinds[column] == "subject":
            _groups(table, column)  # refuses a gap, with its line
    return {table.header[column] or "(unnamed)": cells for column, cells in described.items()}


def _report_unused(table: Table, others: list[int], bands: list[int]) -> None:
    unused = [at for at in others if kind_of(table.header[at]) in ("attribute", "unknown")]
    if unused and bands:
        names = ", ".join(repr(table.header[column]) for column in unused[:8])
        # A column among the bands may be a band with a mistyped name.
        say = warn if any(min(bands) < column < max(bands) for column in unused) else notice
        say(f"{table.path}: did not use {names}{', …' * (len(unused) > 8)} as bands.")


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


def _refuse_headerless(table: Table, bands: list[int], values: np.ndarray, has_names: bool) -> None:
    """A first spectrum must not pass for wavelengths, nor a column of wavelengths for a band."""
    if column_key(table.header[0]).startswith(("wavelength", "wavenumber", "波长")):
        first = [to_number(cell.replace(",", "."), ".") for cell in table.head(3).text(0)]
        if None not in first:
            raise CubefoldError(
                f"{table.path} has a spectrum in each column. Transpose it: one in each row. "
                "A single spectrum needs exactly two columns."
            )
    if has_names:
        return
    heads = [to_number(table.header[column].replace(",", "."), ".") for column in bands]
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


def _used_bands(table: Table, values: np.ndarray) -> np.ndarray:
    """Whether each band has a value in any row."""
    present = np.isfinite(values)
    used = present.any(axis=0)
    if not used.any():
        raise CubefoldError(f"{table.path}: the columns of the bands are empty. Fill them in.")
    gaps = np.flatnonzero(present.sum(axis=1) < used.sum())
    if gaps.size:
        warn(
            f"{table.place(gaps[0])}: a band has no value. "
            f"Such spectra ({gaps.size:,} of {len(table):,}) count as no-data."
        )
    if not used.all():
        notice(f"{table.path}: left out {(~used).sum()} bands that have no value in any row.")
    return used
