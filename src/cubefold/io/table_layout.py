"""Which of a table's rows is the header, and which are its body."""

import re
from functools import lru_cache
from itertools import islice
from pathlib import Path
from statistics import median

from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name
from cubefold.io.table_rows import HEAD_ROWS, CountNames, Rows, filled_cells
from cubefold.messages import notice

_UNIT = re.compile(r"[(\[]\D*[)\]]|units?|[nuμ]?m|cm-1|px|pixels?|deg|a\.?u|%|-")
_TOTALS = {"total", "totals", "sum", "mean", "average", "合计", "总计", "平均", "平均值"}


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a remark in brackets."""
    name = fold_name(name)
    return re.sub(r"[\W_]", "", re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$", "", name)) or name


def find_header(rows: Rows, count_names: CountNames) -> int:
    """Among the rows that are about as wide as the table, the first with most known names."""
    head, wide_rows = {}, 0
    for line, row in islice(rows.items(), HEAD_ROWS):
        head[line] = filled_cells(row)
        wide_rows += len(head[line]) > 200
        if wide_rows > 12:  # no title is that wide and that long
            break
    widest = max(map(len, head.values()))

    def promise(line: int) -> tuple[int, bool]:
        width, names = len(head[line]), count_names(head[line])
        # Decimal commas in a comma-separated file make rows up to twice as wide as the header.
        credible = names > 1 or (2 * width >= widest and width >= min(2, widest))
        return names * credible, 3 * width > 2 * widest

    return max(head, key=promise)


def body_lines(path: Path, rows: Rows, start: int) -> list[int]:
    """Leave out units, comments, repeats of the header, and notes or totals at the foot."""
    lines = list(rows)
    lines = lines[lines.index(start) :]
    widths = [len(filled_cells(rows[line])) for line in lines[:5]]
    usual = min(max(median(widths), widths[0] / 2 + 1), widths[0])
    header = rows[start].casefold()
    # Few rows start as the header or a comment does, and only those need a closer look.
    opening = {header[:1], header[:1].upper(), rows[start][0], "#"}

    def is_note(filled: list[str]) -> bool:
        is_prose = len(filled) <= 2 and re.search(r"[^\w.+-]|[^\0-\x7f]", filled[0]) is not None
        return len(filled) < usual and (is_prose or 4 * len(filled) < usual)

    def is_aside(row: str) -> bool:
        is_header = abs(len(row) - len(header)) < 2 and row.casefold() == header
        return is_header or (row[0] == "#" and is_note(filled_cells(row)))

    def first_word(line: int) -> str:
        return column_key(filled_cells(rows[line])[0])

    lines = [line for line in lines if rows[line][0] not in opening or not is_aside(rows[line])]
    if lines and all(_UNIT.fullmatch(fold_name(cell)) for cell in filled_cells(rows[lines[0]])):
        del lines[0]
    end = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        line, above = lines[index], lines[index - 1]
        filled, word = filled_cells(rows[line]), first_word(line)
        is_total = word in _TOTALS and word not in map(first_word, lines[:index][-HEAD_ROWS:])
        is_stray = len(filled) == 1 and rows[line].startswith("," * (header.count(",") + 1))
        if not (is_total or is_stray or is_note(filled)):
            break
        alone = end == index + 1 and (is_total or len(filled) == 1)
        if alone or line > above + rows[above].count("\n") + 1:
            end = index
    if end < len(lines):
        first = filled_cells(rows[lines[end]])[0]
        notice(f"{path}: took line {lines[end]} ({first[:40]!r}) onward for notes.")
    return lines[:end]


def has_row_names(body: list[str]) -> bool:
    """R's ``write.table`` starts each row with a name for which the header has no cell."""
    return all(
        row.startswith(f"{number},") and not row.endswith(",")
        for number, row in enumerate(body, start=1)
    )


def to_width(path: Path, line: int, row: str, width: int) -> str:
    extra = row.count(",") + 1 - width
    if extra <= 0:
        return row + "," * -extra
    text, *beyond = row.rsplit(",", extra)
    if any(map(str.strip, beyond)):
        raise CubefoldError(
            f"{path}, line {line} has {width + extra} cells, but the header has {width}. "
            "Name every column, and put quotes around a cell that holds the separator."
        )
    return text
