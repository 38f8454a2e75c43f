"""The rows of a text table, before it is known which is the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.text import read_lines

Rows = dict[int, str]
"""The rows that are not blank, by their line from 1. Commas join a row's cells, so that a large
table is a string a row, and a line of plain CSV needs no change."""

COMMA = "\x01"
"""Stands for a comma inside a cell."""

HEAD_ROWS = 100
"""How far down the separator and the header are looked for."""

_SEPARATORS = "\t;|, "
_FILLED = re.compile(r"[^\s,]")

CountNames = Callable[[list[str]], int]
"""Says how many of a row's cells are column names that the caller knows."""


def is_filled(row: str) -> bool:
    return row[:1].isalnum() or _FILLED.search(row) is not None


def filled_cells(row: str) -> list[str]:
    filled = list(filter(None, map(str.strip, row.split(","))))
    return [cell.replace(COMMA, ",") for cell in filled] if COMMA in row else filled


def read_text(path: Path, count_names: CountNames) -> tuple[Rows, str]:
    """The rows, and what separates their cells in the file."""
    lines = read_lines(path) or [""]
    if any("\0" in line or COMMA in line for line in lines):
        raise CubefoldError(f"{path} is not a table. Save it as CSV, TSV or .xlsx.")
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        separator = _choose_separator(lines, count_names)
    return _joined_rows(path, lines, separator), separator


def _joined_rows(path: Path, lines: list[str], separator: str) -> Rows:
    rows, numbered, between = {}, enumerate(lines, start=1), re.escape(separator)
    closed = re.compile(f'(?:(?:"[^"]*+"|[^"{between}]*+){between})*+"[^"]*+"')
    for number, line in numbered:
        if '"' in line:
            # Quotes are mostly around a few leading names, and the numbers need no parsing.
            start, mark, rest = line.rpartition('"')
            if separator != " " and rest.startswith(separator) and closed.fullmatch(start + mark):
                pieces = [*start.split('"'), rest]
                pieces[::2] = [_joined(outside, separator) for outside in pieces[::2]]
                pieces[1::2] = [inside.replace(",", COMMA) for inside in pieces[1::2]]
                line = "".join(pieces)
            else:
                line = line.strip().replace("\t", " ") if separator == " " else line
                cells = _quoted_cells(path, number, line, numbered, separator)
                line = ",".join(cell.replace(",", COMMA) for cell in cells)
        elif separator != ",":
            line = _joined(line, separator)
        lines[number - 1] = ""  # so that the table is not held twice
        if is_filled(line):
            rows[number] = line
    return rows


def _joined(line: str, separator: str) -> str:
    if separator == ",":
        return line
    line = line.replace(",", COMMA)
    return ",".join(line.split()) if separator == " " else line.replace(separator, ",")


def _quoted_cells(
    path: Path, number: int, line: str, following: Iterator[tuple[int, str]], separator: str
) -> list[str]:
    """One row's cells; a cell in quotes may run on into the following lines."""

    def lines() -> Iterator[str]:
        yield from (text + "\n" for _, text in chain([(number, line)], following))
        raise csv.Error

    try:
        return next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cause = 'a quotation mark (") is never closed. Close it.'
        raise CubefoldError(f"{path}, line {number}: {cause}") from None


def _choose_separator(lines: list[str], count_names: CountNames) -> str:
    """Of those that cut many lines alike, the one that shows most names, else the least likely
    to occur inside a cell."""
    head = [line[:2000] for line in islice(filter(str.strip, lines), HEAD_ROWS)]
    text = "".join(head)
    # " " stands for any run of blanks, such as the tabs that line up a typed table.
    has_blanks = len(text.split(maxsplit=1)) > 1
    present = [mark for mark in _SEPARATORS if mark in text or (mark == " " and has_blanks)]
    if present == [","]:
        return ","
    cuts = {
        mark: [cells for line in head if len(cells := _leading_cells(line, mark)) > 1]
        for mark in present
    }
    agreeing = {mark: max(Counter(map(len, cuts[mark])).values(), default=0) for mark in present}
    likely = [mark for mark in present if 2 * agreeing[mark] > max(agreeing.values())]
    # Blanks would find two names in "patient id", so they get only lines that nothing else cuts.
    bare = (re.sub(r"\d,\d", ".", line) for line in head if " " in likely)
    cuts[" "] = [_leading_cells(line, " ") for line in bare if set(likely) & set(line) <= {" "}]
    if set(likely) == {"\t", " "} and not any(map(count_names, cuts["\t"])):
        # A typed table may mix tabs and blanks. Its header then has as many words as its rows.
        words = [line.split() for line in islice(filter(str.strip, lines), 20)]
        if len(set(map(len, words))) == 1:
            cuts[" "].append(words[0][:50])
    return max(likely, key=lambda mark: max([0, *map(count_names, cuts[mark])]), default=",")


def _leading_cells(line: str, separator: str, most: int = 50) -> list[str]:
    if separator == " " or '"' not in line:
        return line.split(None if separator == " " else separator, most)[:most]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))[:most]
