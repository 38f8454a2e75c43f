"""Where the rows of a text table start, and what separates their cells.

pandas tells neither, and a message needs the line of a row.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.text import read_lines

Rows = dict[int, str]
"""The text of each row that is not blank, by its line from 1."""

CountNames = Callable[[list[str]], int]
"""Says how many of a row's cells are column names that the caller knows."""

HEAD_ROWS = 100
"""How far down the separator and the header are looked for."""

_SEPARATORS = "\t;|, "  # " " stands for any run of blanks, such as those of a typed table


def cells_of(row: str, separator: str) -> list[str]:
    return next(csv.reader([row], delimiter=separator, skipinitialspace=True))


def filled_cells(row: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, cells_of(row, separator))))


def read_text(path: Path, count_names: CountNames, encoding: str | None) -> tuple[Rows, str]:
    """The rows, and their separator."""
    lines = read_lines(path, encoding) or [""]
    if any("\0" in line for line in lines):
        raise CubefoldError(f"{path} is not a table. Save it as CSV, TSV or .xlsx.")
    if declared := re.fullmatch(r'"?sep=([\t -~])"?[,;\s]*', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        separator = _choose_separator(lines, count_names)
    for index in range(len(lines)) if separator == " " else ():
        lines[index] = " ".join(lines[index].split())
    rows, numbered = {}, enumerate(lines, start=1)
    is_filled = re.compile(rf'[^\s"{re.escape(separator)}]|"""').search
    for number, row in numbered:
        if row.count('"') % 2:
            row = _whole_row(f"{path}, line {number}", row, numbered, separator)
        if is_filled(row):
            rows[number] = row
    return rows, separator


def _whole_row(place: str, line: str, following: Iterator[tuple[int, str]], separator: str) -> str:
    """A cell in quotes may run on into the following lines."""
    taken = [line]

    def lines() -> Iterator[str]:
        yield line
        for _, text in following:
            taken.append(text)
            yield text
        raise csv.Error

    try:
        next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise CubefoldError(f'{place}: a quotation mark (") is never closed. Close it.') from None
    return "\n".join(taken)


def _choose_separator(lines: list[str], count_names: CountNames) -> str:
    """Of those that cut many lines alike, the one that shows most names, else the least likely
    to occur inside a cell."""
    head = [line[:2000] for line in islice(filter(str.strip, lines), HEAD_ROWS)]

    def cut(line: str, mark: str) -> list[str]:
        return (line.split() if mark == " " else cells_of(line, mark))[:50]

    cuts = {
        mark: [cells for line in head if len(cells := cut(line, mark)) > 1] for mark in _SEPARATORS
    }
    agreeing = {mark: max(Counter(map(len, cuts[mark])).values(), default=0) for mark in cuts}
    likely = [mark for mark in cuts if 2 * agreeing[mark] > max(agreeing.values())]
    # Blanks would find two names in "patient id", so they get only lines that nothing else cuts.
    bare = (re.sub(r"\d,\d", ".", line) for line in head if " " in likely)
    cuts[" "] = [cut(line, " ") for line in bare if set(likely) & set(line) <= {" "}]
    if set(likely) == {"\t", " "} and not any(map(count_names, cuts["\t"])):
        # A typed table may mix tabs and blanks. Its header then has as many words as its rows.
        words = [line.split() for line in islice(filter(str.strip, lines), 20)]
        if len(set(map(len, words))) == 1:
            cuts[" "].append(words[0][:50])
    return max(likely, key=lambda mark: max([0, *map(count_names, cuts[mark])]), default=",")
