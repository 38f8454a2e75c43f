"""Samples from a pandas data frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.band_columns import unique_names, wavelengths_in
from cubefold.io.group_names import kind_of
from cubefold.io.groups import find_groups
from cubefold.io.spectra_table import LABEL_COLUMNS, spectra_from
from cubefold.io.tables import Table
from cubefold.messages import warn

_NAME = "the data frame"


def read_frame(frame: pd.DataFrame, label_column: str | None, group_column: str | None) -> Samples:
    """All columns are bands if all are numbers. Otherwise the rules for a file hold."""
    if frame.empty:
        raise CubefoldError("The data frame is empty. Give a row for each sample.")
    names = [str(name).strip() for name in frame.columns]
    # set_index("patient") must not hide the patient.
    index = {str(n): frame.index.get_level_values(n) for n in frame.index.names if n is not None}
    index = {name: values for name, values in index.items() if name not in names}
    if label_column or group_column or any(dtype.kind not in "buif" for dtype in frame.dtypes):
        header, rows = [*names, *index], list(range(len(frame)))
        table = _FrameTable(Path(_NAME), header, rows, frame.assign(**index))
        samples = spectra_from(table, label_column, group_column, is_file=False)
        return replace(samples, band_names=None) if _are_default(samples.band_names) else samples
    for name in names:
        if kind_of(name) in ("subject", "identifier", "group") or name.lower() in LABEL_COLUMNS:
            warn(f"Took {name!r} for a band. Drop it, or give it as label_column or group_column.")
    is_plain = all(isinstance(dtype, np.dtype) for dtype in frame.dtypes)
    values = frame.to_numpy() if is_plain else None
    if values is None or values.dtype == object:
        values = frame.to_numpy(float, na_value=np.nan)
    groups, question = find_groups(_NAME, {n: _texts(each) for n, each in index.items()}, None)
    wavelengths, unit = wavelengths_in(names)
    return Samples(
        values,
        groups=groups,
        wavelengths=wavelengths,
        unit=unit,
        band_names=None if _are_default(names) else unique_names(_NAME, names),
        group_question=question,
    )


class _FrameTable(Table):
    """Its rows are a data frame. Messages count them from 0, as ``iloc`` does."""

    def _blocks(
        self, numbers: list[int], texts: list[int], mark: str
    ) -> Iterator[tuple[slice, pd.DataFrame]]:
        columns = sorted({*numbers, *texts})
        frame = self._rows.iloc[: len(self), columns].set_axis(columns, axis=1)
        for column in texts:
            frame[column] = _texts(frame[column])
        yield slice(0, len(self)), frame

    def _decimal_mark(self, columns: list[int]) -> str:
        return "."


def _texts(cells: Any) -> list[str]:
    """One gap makes pandas hold patient 7 as 7.0."""
    return [
        "" if is_gap else str(int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell)
        for cell, is_gap in zip(cells, pd.isna(cells), strict=True)
    ]


def _are_default(names: Sequence[str] | None) -> bool:
    return all(name == str(number) for number, name in enumerate(names or ()))
