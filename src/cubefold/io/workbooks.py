"""The rows of a workbook's sheet, as text."""

import re
import zipfile
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from cubefold.arrays.blocks import require_memory
from cubefold.errors import CubefoldError, warn
from cubefold.io.formats import reading
from cubefold.io.table_numbers import format_row
from cubefold.io.table_rows import COMMA, CountNames, Rows, filled_cells, is_filled


def read_workbook(path: Path, data: bytes, count_names: CountNames, name: str | None) -> Rows:
    """The named sheet, else the one that looks most like the table."""
    with reading(path, "an Excel workbook"):
        archive = zipfile.ZipFile(BytesIO(data))
        size = sum(member.file_size for member in archive.infolist())
        require_memory(3 * size, f"Unpacking {path}", "Save it as CSV.")
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        sheet = _choose_sheet(path, book, count_names, name)
        grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        styles = (archive.read(part) for part in archive.namelist() if part.endswith("styles.xml"))
        if any(re.search(rb'formatCode="00+"', text) for text in styles) or _has_long_numbers(grid):
            _spell_integers(grid, data, sheet.name)
        # A cell merged downward, such as one patient beside three images, belongs to each row.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                if column < len(row) and row.count("") < len(row):
                    row[column] = grid[top][column]
        return _as_rows(grid)


def _choose_sheet(path: Path, book: Any, count_names: CountNames, name: str | None) -> Any:
    visible = {each.name: each.visible == SheetVisibleEnum.Visible for each in book.sheets_metadata}
    titles = [t for t in visible if name is None or t.strip().casefold() == name.strip().casefold()]
    if not titles:
        raise CubefoldError(f"{path} has no sheet {name!r}. Its sheets are: {', '.join(visible)}.")
    sheets = [_load_sheet(path, book, title) for title in titles]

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


def _load_sheet(path: Path, book: Any, title: str) -> Any:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except CalamineError as error:
        if "limit" not in str(error):
            raise
        raise CubefoldError(
            f"{path}: the sheet {title!r} spans over 100 million cells. Delete any stray cells "
            "far from the table, or save it as CSV."
        ) from error


def _has_long_numbers(grid: list[list[Any]]) -> bool:
    """Whether there are identifiers with more digits than a float may keep."""
    return any(type(value) is float and 1e15 <= value < 1e30 for row in grid for value in row)


def _spell_integers(grid: list[list[Any]], data: bytes, title: str) -> None:
    """Patient 007 may be stored as 7. Only the slower openpyxl shows formats, and all digits."""
    from openpyxl import load_workbook

    sheet = load_workbook(BytesIO(data), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()  # many programs record them wrongly
    for cell in (cell for row in sheet.iter_rows() for cell in row):
        if type(cell.value) is int:
            width = len(cell.number_format) if re.fullmatch("00+", cell.number_format) else 0
            grid[cell.row - 1][cell.column - 1] = str(cell.value).zfill(width)


def _as_rows(grid: list[list[Any]]) -> Rows:
    texts = (format_row(row, ",", _cell_text, bare_integers=True).rstrip(",") for row in grid)
    return {number: text for number, text in enumerate(texts, start=1) if is_filled(text)}


def _cell_text(value: Any) -> str:
    if type(value) is date:
        return f"{value} 00:00:00"
    return (value.value if isinstance(value, CellError) else str(value)).replace(",", COMMA)
