"""Numbers as people and spreadsheets write them, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from cubefold.io.table_rows import COMMA

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?"}


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value under a decimal mark: NaN if it is missing, None if it is no number."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    if text in _MISSING:
        return np.nan
    if text in ("inf", "+inf", "-inf"):
        return float(text)
    digits = text.lstrip("'").removesuffix("%").rstrip()
    if not _GRAMMARS[decimal].fullmatch(digits):
        return None
    plain = re.sub(rf"[^\de+\-{decimal}]", "", digits).replace(",", ".")
    return float(plain) / (100 if text.endswith("%") else 1)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first telling cell shows; None if ``1,234`` could be read both ways."""
    mark: str | None = "."
    for cell in cells:
        if "," in cell or "." in cell:
            fitting = [decimal for decimal in ".," if parse_number(cell, decimal) is not None]
            if len(fitting) == 1:
                return fitting[0]
            if fitting and "," in cell:
                mark = None
    return mark


def json_parser() -> Any:
    """Numbers as programs write them are JSON, which has the quickest exact parser.

    One should serve a whole table, because each new one touches fresh memory. None if it is absent.
    """
    try:
        from simdjson import Parser
    except ImportError:
        return None
    return Parser()


def parse_plain(
    rows: list[str], width: int, columns: np.ndarray, decimal: str, parser: Any
) -> np.ndarray | None:
    """Some columns of joined rows, at C speed; None unless each is a plain number or a gap."""
    if decimal == ",":
        # Among decimal commas a point may group thousands, so it must not pass as a decimal point.
        rows = [row.replace(".", "?").replace(COMMA, ".") for row in rows]
    before, after = int(columns.min()), width - 1 - int(columns.max())
    spans = [row.split(",", before)[-1] for row in rows] if before else rows
    text = ",".join([span.rsplit(",", after)[0] for span in spans] if after else spans)
    if parser is not None and "[" not in text:
        with suppress(ValueError, TypeError, RuntimeError):
            values = np.frombuffer(parser.parse(f"[{text}]").as_buffer(of_type="d"))
            span = values.reshape(len(rows), width - before - after)
            return span if (np.diff(columns) == 1).all() else span[:, columns - before]
    with suppress(ValueError):
        lines = map(_with_nan, rows)
        values = np.loadtxt(lines, delimiter=",", usecols=columns.tolist(), comments=None, ndmin=2)
        return values.reshape(len(rows), len(columns))
    return None


def _with_nan(row: str) -> str:
    """Gaps as pandas and R write them. It takes two passes, because neighbours share a comma."""
    row = f",{row},"
    for gap in (",,", ",NA,") * 2:
        row = row.replace(gap, ",nan,")
    return row[1:-1]


def format_row(
    row: Iterable[Any], separator: str, text_of: Callable[[Any], str], bare_integers: bool = False
) -> str:
    """Join cells. Finite floats keep all their digits; ``text_of`` words every other value."""
    from msgspec.json import encode  # ten times as fast as repr

    parts: list[str] = []
    for kind, run in groupby(row, type):
        values = list(run)
        if kind is float and "null" not in (text := encode(values).decode()):
            text = f"{text[1:-1]},".replace(".0,", ",")[:-1] if bare_integers else text[1:-1]
            parts.append(text.replace(",", separator))
        else:
            parts.extend(map(text_of, values))
    return separator.join(parts)
