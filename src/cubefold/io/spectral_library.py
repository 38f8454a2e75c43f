"""ENVI spectral libraries: a spectrum in each line of a one-band file."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name, number_classes
from cubefold.io.envi import read_library
from cubefold.io.groups import is_none
from cubefold.io.spectra_table import LABEL_COLUMNS, describe_rows
from cubefold.io.tables import Table, read_table
from cubefold.messages import notice, warn

_NAMES = ("spectra names", "spectrum name", "name")


def read_samples(
    path: Path, label_column: str | None, group_column: str | None, encoding: str | None
) -> Samples:
    """The classes are in a CSV file of the same name, as EnMAP-Box writes one, or in the names."""
    header, scene = read_library(path)
    values, names = scene.as_reference().read()[:, 0], header.items("spectra names")
    if names and len(names) != len(values):
        raise header.fault(f"has {len(names)} 'spectra names' for {len(values)} spectra")
    described, by_name = Samples(values), label_column == "name"
    beside = [file.with_suffix(".csv") for file in scene.files]
    if sidecar := next(filter(Path.is_file, beside), None):
        table = read_table(sidecar, (*_NAMES, *LABEL_COLUMNS), encoding=encoding)
        table = _in_order(table, names, len(values))
        described = describe_rows(table, None if by_name else label_column, group_column)
    elif column := (not by_name and label_column) or (not is_none(group_column) and group_column):
        raise CubefoldError(f"{path} has no column {column!r}. Put it in {beside[0]}.")
    labels, legend = described.labels, described.names
    if names and (labels is None or by_name):
        labels, legend = number_classes(names if label_column else _classes(path, names), path)
    return Samples(
        values,
        labels,
        legend,
        described.groups,
        scene.as_reference().wavelengths,
        np.array(names) if names else None,
        (*scene.files, *filter(None, [sidecar])),
        group_question=described.group_question,
        unit=scene.unit,
    )


def _in_order(table: Table, names: list[str], count: int) -> Table:
    """The row of each spectrum: by its name, or by its place where names repeat."""
    column = table.find(*_NAMES)
    listed = [] if column is None else _keys(table.text(column))
    if len(table) == count and (not (names and listed) or listed == _keys(names)):
        return table
    rows = {name: row for row, name in enumerate(listed)}
    if not names or len(rows) < len(listed) or not rows.keys() >= {*_keys(names)}:
        raise CubefoldError(
            f"{table.path} does not describe the {count} spectra of the library beside it. "
            "Give each a row, with its name under 'spectra names'."
        )
    return table.take([rows[name] for name in _keys(names)])


def _keys(names: Iterable[str]) -> list[str]:
    """A comma cannot be in a header's list, and is written there as a dash."""
    return [fold_name(name).replace(",", "-") for name in names]


def _classes(path: Path, names: list[str]) -> list[str]:
    stems = [re.sub(r"(?<=[^\W\d_])[\s_#.:-]+\(?\d+\)?$", "", name) for name in names]
    if 1 < len(set(stems)) < len(set(names)) == len(names):
        name, stem = next(pair for pair in zip(names, stems, strict=True) if pair[0] != pair[1])
        warn(
            f"{path}: took the names without their numbers for classes, as {stem!r} for {name!r}. "
            "To keep the whole names, give --label-column name."
        )
        return stems
    notice(f"{path}: took the names of the spectra for their classes.")
    return names
