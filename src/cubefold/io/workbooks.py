"""A workbook's sheet as rows of CSV, so that one set of rules serves both.

``pandas.read_excel`` would lose merged cells and leading zeros, so openpyxl is asked directly.
"""

import csv
import re
import zipfile
from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from cubefold.arrays.blocks import require_memory
from cubefold.errors import CubefoldError
from cubefold.io.formats import reading
from cubefold.io.table_rows import CountNames, Rows, filled_cells
from cubefold.messages import warn

_MERGED_DOWNWARD = re.compile(rb'mergeCell ref="[A-Z]+(\d+):[A-Z]+(?!\1")\d')


def read_workbook(path: Path, count_names: CountNames, name: str | None) -> Rows:
    """The named sheet, else the one that looks most like the table."""
    with reading(path, "an Excel workbook"):
        data = BytesIO(path.read_bytes())
        archive = zipfile.ZipFile(data)
        size = sum(member.file_size for member in archive.infolist())
        require_memory(3 * size, f"Unpacking {path}", "Save it as CSV.")
        book = load_workbook(data, read_only=True, data_only=True)
        sheet = _choose_sheet(path, book.worksheets, count_names, name)
        # Only a workbook that is loaded whole tells its merged cells, and that takes much memory.
        is_merged = any(_MERGED_DOWNWARD.search(archive.read(part)) for part in archive.namelist())
        merged = load_workbook(data)[sheet.title].merged_cells.ranges if is_merged else ()
        return dict(_rows(sheet, merged))


def _choose_sheet(path: Path, sheets: list[Any], count_names: CountNames, name: str | None) -> Any:
    titles = ", ".join(sheet.title for sheet in sheets)
    if name is not None:
        sheets = [s for s in sheets if s.title.strip().casefold() == name.strip().casefold()]
    if not sheets:
        raise CubefoldError(f"{path} has no sheet {name!r}. Its sheets are: {titles}.")

    def promise(sheet: Any) -> tuple[bool, bool, int]:
        rows = (filled_cells(row, ",") for _, row in islice(_rows(sheet), 40))
        head = [row for row in rows if len(row) > 1]
        return len(head) > 1, sheet.sheet_state == "visible", max(map(count_names, head), default=0)

    scores = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores)[0]:
        warn(f"{path}: read only the sheet {best[0].title!r}, though {best[1].title!r} fits too.")
    return best[0]


def _rows(sheet: Any, merged: Any = ()) -> Iterator[tuple[int, str]]:
    """A cell merged downward, such as one patient beside three images, belongs to each row."""
    sheet.reset_dimensions()  # many programs record them wrongly
    tops = {
        (row, area.min_col - 1): area.min_row
        for area in merged
        for row in range(area.min_row, area.max_row + 1)
    }
    columns, shared = {column for _, column in tops}, dict[tuple[int, int], str]()
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = list(map(_shown, row))
        if not any(map(str.strip, cells)):
            continue
        for column in columns:
            if top := tops.get((number, column)):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = shared.setdefault((top, column), cells[column])
        csv.writer(text := StringIO()).writerow(cells)
        yield number, text.getvalue().rstrip(",\r\n")


def _shown(cell: Any) -> str:
    """Patient 007 may be stored as 7."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return (
        "" if cell.value is None else str(cell.value).removesuffix(".0" * (cell.data_type == "n"))
    )
