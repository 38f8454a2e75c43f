"""Read tables as people save them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES, blocks, require_memory
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.formats import first_bytes, reading
from cubefold.io.orange_header import Roles, has_types, orange_header
from cubefold.io.table_layout import body_lines, column_key, find_header, full_header
from cubefold.io.table_numbers import MISSING, fitting_marks, to_number
from cubefold.io.table_rows import cells_of, read_text
from cubefold.io.table_writer import CELL_START, FORMULA

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows under a header, whose columns pandas reads as text or as numbers when asked.

    Columns are given by their index, and rows count from 0.

    Attributes
    ----------
    path : Path
    header : list of str
        A column without a name has ``""``.
    lines : list of int
        Each row's line in the file, or its row in the sheet, from 1.
    roles : dict
        Those that Orange gave its columns.
    """

    path: Path
    header: list[str]
    lines: list[int]
    _rows: Any
    _separator: str = ","
    _is_text: bool = False
    roles: Roles = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._rows)

    def head(self, count: int) -> "Table":
        """The first rows alone."""
        return replace(self, lines=self.lines[:count], _rows=self._rows[:count])

    def take(self, rows: Sequence[int]) -> "Table":
        """Some rows of a file's table, in any order."""
        return replace(
            self, lines=[self.lines[r] for r in rows], _rows=[self._rows[r] for r in rows]
        )

    def without(self, columns: Sequence[int | None]) -> "Table":
        """With no name for some columns, so that nothing finds them."""
        return replace(self, header=[n * (at not in columns) for at, n in enumerate(self.header)])

    def place(self, row: int) -> str:
        """Where a row is, to begin a message with."""
        return f"{self.path}, {'line' if self._is_text else 'row'} {self.lines[row]}"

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
        return self.texts([column])[column]

    def texts(self, columns: Iterable[int]) -> dict[int, list[str]]:
        """As :meth:`text`, for several columns in one pass."""
        columns = list(columns)
        self.numbers([], columns)
        return {column: self._texts[column] for column in columns}

    def numbers(self, columns: Sequence[int], and_text: Iterable[int] = ()) -> np.ndarray:
        """Columns as floats, of shape (rows, columns). Empty cells and ``NA`` are NaN.

        The columns ``and_text`` are read in the same pass, and kept for :meth:`text`.
        """
        columns = list(columns)
        require_memory(8 * len(self) * len(columns), f"Holding {self.path}", "Split the table.")
        values = np.empty((len(self), len(columns)))
        mark = self._decimal_mark(columns) if columns else "."
        texts: dict[int, list[str]] = {at: [] for at in set(and_text) - {*self._texts, *columns}}
        for rows, frame in self._blocks(columns, list(texts), mark) if columns or texts else ():
            for column, found in texts.items():
                found += map(cache(_as_typed), frame[column].tolist())
            declined = {at for at, dtype in frame.dtypes.items() if dtype.kind not in "iuf"}
            for column in sorted(declined - set(texts)):
                cells = enumerate(frame[column].astype(object).fillna(""), start=rows.start)
                frame[column] = [self._number(str(cell), row, column, mark) for row, cell in cells]
            values[rows] = frame[columns].to_numpy(float, na_value=np.nan)
        self._texts.update(texts)
        return values

    def _blocks(
        self, numbers: list[int], texts: list[int], mark: str
    ) -> Iterator[tuple[slice, "DataFrame"]]:
        """A block at a time, so that pandas' copies stay small."""
        import pandas as pd

        columns = sorted({*numbers, *texts})
        names = self._separator.join(map(str, range(len(self.header))))
        for rows in blocks(len(self), 16 * len(self.header), BATCH_BYTES):
            with reading(self.path, "a table"):
                frame = pd.read_csv(
                    BytesIO("\n".join([names, *self._rows[rows]]).encode()),
                    sep=self._separator,
                    usecols=columns,
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    # The added space keeps a class called NA or - from becoming NaN.
                    converters={str(column): " {}".format for column in texts},
                    decimal=mark,
                    na_values=MISSING,
                    keep_default_na=False,
                )
                if len(frame) != rows.stop - rows.start:
                    raise ValueError("its quotation marks do not pair up")
            frame.columns = columns
            yield rows, frame

    @cached_property
    def _texts(self) -> dict[int, list[str]]:
        return {}

    @cached_property
    def _columns_by_key(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.header):
            if name:
                columns.setdefault(column_key(name), []).append(column)
        return columns

    def _decimal_mark(self, columns: list[int]) -> str:
        """That of the first cell that shows one. ``1.200`` and ``1,200`` show none."""
        chosen, elsewhere, doubt = set(columns), set(), None
        # A later cell that disagrees is refused when it is read.
        for row, column, cell in islice(self._cells_with_marks(), 20_000):
            if column not in chosen:
                elsewhere.add(fitting_marks(cell))
            elif len(marks := fitting_marks(cell)) == 1:
                return marks
            elif marks and not doubt and (self._separator != "," or "," in cell):
                doubt = row, column, cell.strip()
        if doubt is None:
            return "."
        row, column, cell = doubt
        if "," in elsewhere or ("." in elsewhere and "," in cell and self._separator != ";"):
            return "," if "," in elsewhere else "."
        # Whoever writes 1.200 for a decimal writes 950.000 too, so 950 beside it leaves a doubt.
        head = self.head(max(row, 20_000 // len(columns)) + 2).texts(columns)
        has_whole = any(text.isdecimal() for cells in head.values() for text in cells)
        is_named = any(fitting_marks(self.header[column]) == "." for column in columns)
        mark = "," if self._separator == ";" and not is_named else "."
        if mark in cell and not has_whole:
            return mark
        small, large = sorted((to_number(cell, mark) or 0 for mark in ".,"), key=abs)
        raise CubefoldError(
            f"{self.place(row)}, column {self.header[column]!r}: {cell!r} may be {small:g} or "
            f"{large:g}, as the mark may be for decimals or thousands. "
            f"Write {large:g} with no mark, or {cell}0 for decimals."
        )

    def _cells_with_marks(self) -> Iterator[tuple[int, int, str]]:
        has_mark = re.compile(r'\.\d|"[-+−\d ]*,\d' if self._separator == "," else r"[.,]\d")
        for row, text in enumerate(self._rows):
            cells = cells_of(text, self._separator) if has_mark.search(text) else []
            yield from ((row, at, c) for at, c in enumerate(cells) if "." in c or "," in c)

    def _number(self, cell: str, row: int, column: int, mark: str) -> float:
        if (value := to_number(cell, mark)) is not None:
            return value
        raise CubefoldError(
            f"{self.place(row)}, column {self.header[column]!r}: {cell.strip()[:40]!r} "
            + (
                f"does not use the decimal mark {mark!r} of other cells. Use one mark."
                if fitting_marks(cell)
                else "is not a number. Correct it, or leave the cell empty."
            )
        )


def read_table(
    path: PathLike,
    expect: Iterable[str] = (),
    sheet: str | None = None,
    *,
    encoding: str | None = None,
) -> Table:
    """Read a CSV, TSV, text or xlsx table, leaving out titles, blank rows and notes.

    Parameters
    ----------
    expect : names that the header may have, synonyms included
        They help to find the header, the separator and the sheet. None of them is required.
    sheet : str, optional
        A workbook's sheet; by default, the one with most of the expected names.
    encoding : str, optional
        That of a text table; by default it is guessed.
    """
    path, known = Path(path).expanduser(), {column_key(name) for name in expect}

    def count_names(cells: list[str]) -> int:
        return len(known & {column_key(cell) for cell in cells if cell and not cell[0].isdigit()})

    if not path.is_file():
        raise CubefoldError(f"{path} is not a file. Check the path of the table.")
    require_memory(3 * path.stat().st_size, f"Reading {path}", "Split the table.")
    if (signature := first_bytes(path, 4)) == b"\xd0\xcf\x11\xe0":
        raise CubefoldError(
            f"{path} is an old or password-protected workbook. Save it as plain .xlsx or CSV."
        )
    with reading(path, "a table"):
        if is_text := signature != b"PK\x03\x04":
            rows, separator = read_text(path, count_names, encoding)
        else:
            from cubefold.io.workbooks import read_workbook

            rows, separator = read_workbook(path, count_names, sheet), ","
        if not rows:
            raise CubefoldError(f"{path} is empty. A table needs a header and rows below it.")
        start = min(rows)
        if not has_types(rows, separator, start):
            start = find_header(rows, separator, count_names)
        header = list(map(_as_typed, cells_of(rows[start], separator)))
        if separator == " " and header[0] == "#" and header[1:]:
            del header[0]
        header[0] = header[0].removeprefix("# ")
        header, roles, described = orange_header(header, rows, separator, start)
        for line in described:
            del rows[line]
        body = {line: rows[line] for line in body_lines(path, rows, separator, start)}
        if not body:
            raise CubefoldError(f"{path} has no rows below its header (line {start}).")
        if is_text:
            header = full_header(path, header, body, separator)
        else:
            header += [""] * (max(len(cells_of(row, ",")) for row in body.values()) - len(header))
    return Table(path, header, list(body), list(body.values()), separator, is_text, roles)


def _as_typed(cell: str) -> str:
    """Undo what keeps a spreadsheet from reading text as a formula or a number."""
    cell = cell.strip()
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return re.sub(f"{CELL_START}'{FORMULA}", r"\1", cell) if "'" in cell else cell
