"""The rows of a workbook's sheet, as text."""

import re
import zipfile
from datetime import date
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from cubefold.arrays.blocks import require_memory
from cubefold.errors import CubefoldError
from cubefold.io.formats import reading
from cubefold.io.table_numbers import format_row
from cubefold.io.table_rows import COMMA, CountNames, Rows, filled_cells, is_filled
from cubefold.messages import warn


def read_workbook(path: Path, count_names: CountNames, name: str | None) -> Rows:
    """The named sheet, else the one that looks most like the table."""
    with reading(path, "an Excel workbook"):
        archive = zipfile.ZipFile(BytesIO(data := path.read_bytes()))
        size = sum(member.file_size for member in archive.infolist())
        require_memory(3 * size, f"Unpacking {path}", "Save it as CSV.")
        sheet = _choose_sheet(path, data, count_names, name)
        grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        styles = (archive.read(part) for part in archive.namelist() if part.endswith("styles.xml"))
        if any(re.search(rb'formatCode="00+"', text) for text in styles) or _has_long_numbers(grid):
            grid = _SlowSheet(data, sheet.name).to_python()
        # A cell merged downward, such as one patient beside three images, belongs to each row.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                if row.count("") < len(row) and column < len(grid[top]):
                    row += [""] * (column + 1 - len(row))
                    row[column] = grid[top][column]
        return _as_rows(grid)


def _choose_sheet(path: Path, data: bytes, count_names: CountNames, name: str | None) -> Any:
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    visible = {each.name: each.visible == SheetVisibleEnum.Visible for each in book.sheets_metadata}
    titles = [t for t in visible if name is None or t.strip().casefold() == name.strip().casefold()]
    if not titles:
        raise CubefoldError(f"{path} has no sheet {name!r}. Its sheets are: {', '.join(visible)}.")
    sheets = [_load_sheet(book, data, title) for title in titles]

    def promise(sheet: Any) -> tuple[bool, bool, int]:
        rows = map(filled_cells, _as_rows(sheet.to_python(nrows=40)).values())
        head = [row for row in rows if len(row) > 1]
        return len(head) > 1, visible[sheet.name], max(map(count_names, head), default=0)

    if len(sheets) == 1:
        return sheets[0]
    scores = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores)[0]:
        warn(f"{path}: read only the sheet {best[0].name!r}, though {best[1].name!r} fits too.")
    return best[0]


def _load_sheet(book: Any, data: bytes, title: str) -> Any:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except CalamineError as error:
        if "limit" not in str(error):
            raise
        return _SlowSheet(data, title)


class _SlowSheet(NamedTuple):
    """For what calamine lacks: formats, all digits, and sheets with a stray cell far away."""

    data: bytes
    name: str

    def to_python(self, nrows: int | None = None, **_: bool) -> list[list[Any]]:
        sheet = self._load(read_only=True)
        sheet.reset_dimensions()  # many programs record them wrongly
        return [list(map(_shown, row)) for row in islice(sheet.iter_rows(), nrows)]

    @property
    def merged_cell_ranges(self) -> list[Any]:
        areas = self._load(read_only=False).merged_cells.ranges
        return [((a.min_row - 1, a.min_col - 1), (a.max_row - 1, a.max_col - 1)) for a in areas]

    def _load(self, read_only: bool) -> Any:
        from openpyxl import load_workbook

        return load_workbook(BytesIO(self.data), read_only=read_only, data_only=True)[self.name]


def _shown(cell: Any) -> Any:
    """Patient 007 may be stored as 7."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else cell.value


def _has_long_numbers(grid: list[list[Any]]) -> bool:
    """Whether there are identifiers with more digits than a float may keep."""
    return any(type(value) is float and 1e15 <= value < 1e30 for row in grid for value in row)


def _as_rows(grid: list[list[Any]]) -> Rows:
    used = ((number, row) for number, row in enumerate(grid, 1) if row.count("") < len(row))
    texts = ((n, format_row(row, ",", _cell_text, bare_integers=True)) for n, row in used)
    return {number: text.rstrip(",") for number, text in texts if is_filled(text)}


def _cell_text(value: Any) -> str:
    if type(value) is date:
        return f"{value} 00:00:00"
    return (value.value if isinstance(value, CellError) else str(value)).replace(",", COMMA)
