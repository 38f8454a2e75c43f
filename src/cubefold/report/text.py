"""Tables and lists as plain text."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from cubefold.report.wording import printable

WIDTH = 100


def text_table(rows: Iterable[Sequence[object]]) -> str:
    """The first column to the left and the others to the right, with no control characters."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        return "  ".join([row[0] + gaps[0], *rest]).rstrip()

    return "\n".join(map(line, cells))


def assumed(assumptions: Sequence[str]) -> str:
    """The end of a result's ``repr``. The command has printed these as they came."""
    lines = (wrap(text, "- ") for text in assumptions)
    return "\n".join(["\n\nAssumed:", *lines]) if assumptions else ""


def wrap(text: str, bullet: str) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=bullet,
        subsequent_indent="  ",
        break_on_hyphens=False,
    )
