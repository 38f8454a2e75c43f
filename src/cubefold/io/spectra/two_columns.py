"""One spectrum as text: the axis, and the values beside it, under any header or none."""

import re
import unicodedata
from itertools import groupby
from pathlib import Path

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.formats import first_bytes
from cubefold.io.spectra.recording import Recording
from cubefold.io.table_rows import filled_cells
from cubefold.io.tables import Table
from cubefold.io.text import read_lines
from cubefold.io.wavelengths import unit_of
from cubefold.messages import notice

_ROW = re.compile(r"""["'=]*[-+−]?[.,]?\d[\d.,'’\xa0\u202f]*(?:[Ee][-+]?\d+)?"?[\s,;|]""")
_AXIS = re.compile(r"(?i)wave|raman|shift|波长|波数|^\W*(nm|[uµμ]m|cm\W*[1¹]|1/cm|m/z)\W*$")
_UNIT_LINE = re.compile(r"(?i)\W*(?:x[ _-]?(?:axis)?[ _]?units?|axisunit\[1\])\W+(.+)")
_LARGEST = 2**25


def read_columns(path: Path, encoding: str | None, expected: bool = False) -> Recording | None:
    """None if it is other text. Unless one is ``expected``, a table of two bands is not taken."""
    if not _has_short_lines(path):
        return None
    numbered = enumerate(read_lines(path, encoding), start=1)
    lines = {n: unicodedata.normalize("NFKC", t).strip() for n, t in numbered if t.strip('\t ,;|"')}
    kept = [n for n, line in lines.items() if not line.startswith(("#", '"#'))]
    runs = [[*run] for is_row, run in groupby(kept, lambda n: _is_row(lines[n])) if is_row]
    *others, body = sorted([[], *runs], key=len)
    separator = _separator([lines[n] for n in body[:200]]) if len(body) > 1 else None
    if separator is None:
        return None
    above = [line for n, line in lines.items() if n < body[0]]
    x, y = _titles(above, separator)
    is_named = bool(_AXIS.search(x))
    if not (expected or is_named or len(body) >= 10):
        return None
    rows = [" ".join(lines[n].split()) if separator == " " else lines[n] for n in body]
    rows = [row.rstrip(f"{separator} ") for row in rows]
    axis, values = Table(path, ["axis", "value"], body, rows, separator, True).numbers([0, 1]).T
    steps = np.diff(axis)
    is_ordered = (steps >= 0).all() or (steps <= 0).all()
    is_smooth = is_ordered and (np.abs(np.diff(steps)) < np.abs(steps[1:]) / 2).sum() > 0.7 * len(
        steps
    )
    if not (expected or is_named or is_smooth):
        return None
    # The detectors of one instrument may overlap a little; two spectra overlap wholly.
    if np.abs(steps).sum() > 1.5 * np.ptp(axis) or len(others[-1]) > 2:
        raise CubefoldError(
            f"{path} is not one spectrum: its first column is out of order, or other lines break "
            "it up. Give each spectrum a file, with the axis in the first column."
        )
    if above and re.search(r"[\s,;|][-+]?\d[\d.,]*$|^[-+]?\d[\d.,]*$", above[-1]):
        notice(f"{path}: took {above[-1][:40]!r} for the end of the header, not for a point.")
    return Recording.of(path, values, axis, _unit(x, above), y)


def _has_short_lines(path: Path) -> bool:
    """A glance, so that a table of many spectra is not read twice."""
    size = path.stat().st_size
    if size > _LARGEST or first_bytes(path, 4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return False
    middle = first_bytes(path, size // 2 + 1024)[-2048:]
    return max(middle.count(b"\n"), middle.count(b"\r")) >= len(middle) // 200


def _is_row(line: str) -> bool:
    """It starts with a number, and goes on with no word but those for a missing value."""
    start = _ROW.match(line)
    return bool(start) and not re.search(r"(?i)[^\W\d]{4}|:", line)


def _separator(rows: list[str]) -> str | None:
    """The first that cuts most rows in two. A comma comes last, as it may be the decimal mark."""
    for mark in "\t;|":
        if 2 * sum(mark in row for row in rows) > len(rows):
            marks = mark
            break
    else:
        marks = "," if any(re.search(r', |",|,"', row) for row in rows) else " ,"
    for mark in marks:
        widths = [len(filled_cells(" ".join(r.split()) if mark == " " else r, mark)) for r in rows]
        if max(widths) == 2 and 2 * widths.count(2) > len(rows):
            return mark
    return None


def _titles(above: list[str], separator: str) -> tuple[str, str]:
    """What the header, and a row of units below it, call the two columns."""
    for start in (-1, -2):
        rows = [
            re.split(r"\t+|[;|,]" if separator != " " else r"\s\s+|\t", r) for r in above[start:]
        ]
        x, y = (" ".join(row[at] for row in rows if len(row) > at) for at in (0, 1))
        if _AXIS.search(x) and not re.search(r"(?i)laser|excit|[:=]", x):
            return x, y or x
    return "", ""


def _unit(title: str, above: list[str]) -> str:
    """The first words that name one: in the axis's title, or in a line about it."""
    stated = [match[1].strip('",; \t') for line in above if (match := _UNIT_LINE.match(line))]
    words = [*re.findall(r"[^\s()\[\]_\"#]+", title), title, *stated]
    if re.search("(?i)raman", title) and "nm" not in words:
        return "Raman shift"
    return next((word for word in words if unit_of(word)), "")
