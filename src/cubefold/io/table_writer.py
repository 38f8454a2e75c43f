"""Write tables that are safe in a spreadsheet."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from numbers import Real
from pathlib import Path

import numpy as np

from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output

# A spreadsheet that splits at semicolons starts a new cell after each of them.
CELL_START, FORMULA = "(^|;)", r"""(?=['"\s]*[-=+@－＝＋＠])"""

_TABLE = Output("table")


def write_table(
    path: PathLike,
    header: Sequence[object],
    rows: Iterable[Iterable[object]],
    output: Output = _TABLE,
) -> None:
    """Write CSV (with tabs for ``.tsv``) that Excel opens right and that runs no formula.

    Numbers keep all their digits; None and NaN are empty cells. Text that a spreadsheet would
    run gets a leading apostrophe, which :func:`read_table` takes off again.
    """
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with (
        output.file(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write("\ufeff")
        lines = (separator.join(map(_written, row)) for row in chain([header], rows))
        file.writelines(line + "\r\n" for line in lines)


def _written(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, (float, int, np.number, Real)):
        return str(value) if value == value else ""
    return _inert(str(value))


@lru_cache(maxsize=2**10)
def _inert(text: str) -> str:
    text = re.sub("[\0\1]", "\ufffd", text)
    if not re.fullmatch(r"[-+]\d+(\.\d+)?([eE][-+]?\d+)?", text):
        text = re.sub(CELL_START + FORMULA, r"\1'", text)
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",;|\t\r\n]', text) else text
