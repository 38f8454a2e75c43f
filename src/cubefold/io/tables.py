"""Read tables as people save them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks, require_memory
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.formats import first_bytes, reading
from cubefold.io.table_layout import body_lines, column_key, find_header, has_row_names, to_width
from cubefold.io.table_numbers import (
    decimal_mark,
    json_parser,
    parse_number,
    parse_plain,
)
from cubefold.io.table_rows import COMMA, CountNames, Rows, read_text
from cubefold.io.table_writer import CELL_START, FORMULA


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Cells as text, under a header. Columns are given by their index, and rows count from 0.

    Attributes
    ----------
    path : Path
    header : list of str
        A column without a name has ``""``.
    lines : list of int
        Each row's line in the file, or its row in the sheet, from 1.
    """

    path: Path
    header: list[str]
    lines: list[int]
    _rows: list[str]
    _separator: str

    def __len__(self) -> int:
        return len(self._rows)

    def head(self, count: int) -> "Table":
        """The first rows alone."""
        return replace(self, lines=self.lines[:count], _rows=self._rows[:count])

    def place(self, row: int) -> str:
        """Where a row is, to begin a message with."""
        return f"{self.path}, {'line' if self._separator else 'row'} {self.lines[row]}"

    def find(self, *names: str) -> int | None:
        """The column of the first of these names that the table has, in any spelling."""
        for name in names:
            if not (found := self._columns_by_key.get(column_key(name))):
                continue
            exact = [column for column in found if self.header[column] == name]
            found = exact or found
            if any(self.text(column) != self.text(found[0]) for column in found[1:]):
                raise CubefoldError(
                    f"{self.path} has {len(found)} columns called {name!r}. Rename all but one."
                )
            return found[0]
        return None

    def require(self, *names: str) -> int:
        """As :meth:`find`, but a table without such a column is refused."""
        column = self.find(*names)
        if column is None:
            raise CubefoldError(
                f"{self.path} has no column {names[0]!r}; its header has {self.list_columns()}. "
                "Add or rename one."
            )
        return column

    def list_columns(self) -> str:
        """The first few names, for a message."""
        named = [repr(name[:30]) for name in self.header if name]
        return ", ".join(named[:8]) + (", …" if len(named) > 8 else "")

    def text(self, column: int) -> list[str]:
        """A column's cells, without the spaces around them."""
        after = len(self.header) - column
        if column < after:
            cells = [row.split(",", column + 1)[column] for row in self._rows]
        else:
            cells = [row.rsplit(",", after)[-after] for row in self._rows]
        typed = {cell: _as_typed(cell) for cell in set(cells)}
        return [typed[cell] for cell in cells]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """Columns as floats, of shape (rows, columns). Empty cells and ``NA`` are NaN."""
        shape = len(self), len(columns)
        require_memory(8 * shape[0] * shape[1], f"Holding {self.path}", "Split the table.")
        decimal = self._decimal_mark(columns)
        values, index, parser = np.empty(shape), np.array(columns), json_parser()
        for block in blocks(len(self), 8 * len(columns), CACHE_BYTES // 4):
            plain = parse_plain(self._rows[block], len(self.header), index, decimal, parser)
            if plain is None:
                rows = range(block.start, block.stop)
                values[block] = [self._row_numbers(row, columns, decimal) for row in rows]
            else:
                values[block] = plain
        return values

    @cached_property
    def _columns_by_key(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.header):
            if name:
                columns.setdefault(column_key(name), []).append(column)
        return columns

    def _decimal_mark(self, columns: Sequence[int]) -> str:
        split = (_cells(row) for row in self._rows if COMMA in row)
        mark = decimal_mark(cells[column] for cells in split for column in columns)
        if mark is None:
            mark = decimal_mark(cell for row in self._rows for cell in _cells(row))
        if mark is None and self._separator != ";":
            row, cell = next(
                (row, cell)
                for row, text in enumerate(self._rows)
                for cell in _cells(text)
                if decimal_mark([cell]) is None
            )
            raise CubefoldError(
                f"{self.place(row)}: the comma in {cell!r} may mark decimals or thousands. "
                "Save the table with decimal points and no thousands separators."
            )
        return mark or ","

    def _row_numbers(self, row: int, columns: Sequence[int], decimal: str) -> list[float]:
        cells, values = _cells(self._rows[row]), []
        for column in columns:
            cell = cells[column]
            if decimal == "." and cell.isascii() and cell.replace(".", "", 1).isdigit():
                values.append(float(cell))
            elif (value := parse_number(cell, decimal)) is not None:
                values.append(value)
            else:
                mixed = any(parse_number(cell, mark) is not None for mark in ".,")
                raise CubefoldError(
                    f"{self.place(row)}, column {self.header[column]!r}: {cell.strip()[:40]!r} "
                    + (
                        f"does not use the decimal mark {decimal!r} of other cells. Use one mark."
                        if mixed
                        else "is not a number. Correct it, or leave the cell empty."
                    )
                )
        return values


def read_table(path: PathLike, expect: Iterable[str] = (), sheet: str | None = None) -> Table:
    """Read a CSV, TSV, text or xlsx table, leaving out titles, blank rows and notes.

    Parameters
    ----------
    expect : names that the header may have, synonyms included
        They help to find the header, the separator and the sheet. None of them is required.
    sheet : str, optional
        A workbook's sheet; by default, the one with most of the expected names.
    """
    path, known = Path(path).expanduser(), {column_key(name) for name in expect}

    def count_names(cells: list[str]) -> int:
        return len(known & {column_key(cell) for cell in cells if cell and not cell[0].isdigit()})

    rows, separator = _read_rows(path, count_names, sheet)
    if not rows:
        raise CubefoldError(f"{path} is empty. A table needs a header and rows below it.")
    start = find_header(rows, count_names)
    header = [_as_typed(cell) for cell in rows[start].split(",")]
    if separator == " " and header[0] == "#":
        del header[0]
    header[0] = header[0].removeprefix("# ")
    lines = body_lines(path, rows, start)
    if not lines:
        raise CubefoldError(f"{path} has no rows below its header (line {start}).")
    body = [rows[line] for line in lines]
    widths = [row.count(",") + 1 for row in body]
    if not separator:
        header += [""] * (max(widths) - len(header))
    elif set(widths) == {len(header) + 1} and has_row_names(body):
        header.insert(0, "")
    if set(widths) != {len(header)}:
        body = [to_width(path, line, rows[line], len(header)) for line in lines]
    return Table(path, header, lines, body, separator)


def _read_rows(path: Path, count_names: CountNames, sheet: str | None) -> tuple[Rows, str]:
    """The rows, and the separator (empty for a workbook)."""
    if not path.is_file():
        raise CubefoldError(f"{path} is not a file. Check the path of the table.")
    require_memory(4 * path.stat().st_size, f"Reading {path}", "Split the table.")
    if (start := first_bytes(path, 4)) == b"\xd0\xcf\x11\xe0":
        raise CubefoldError(
            f"{path} is an old or password-protected workbook. Save it as plain .xlsx or CSV."
        )
    if start == b"PK\x03\x04":
        from cubefold.io.workbooks import read_workbook

        return read_workbook(path, count_names, sheet), ""
    with reading(path, "a table"):
        return read_text(path, count_names)


def _cells(row: str) -> list[str]:
    cells = row.split(",")
    return [cell.replace(COMMA, ",") for cell in cells] if COMMA in row else cells


def _as_typed(cell: str) -> str:
    """Undo what keeps a spreadsheet from reading text as a formula or a number."""
    cell = cell.strip().replace(COMMA, ",")
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return re.sub(f"{CELL_START}'{FORMULA}", r"\1", cell) if "'" in cell else cell
