"""Which of a table's rows is the header, and which are its body."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from pathlib import Path
from statistics import fmean, median, stdev

from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name
from cubefold.io.table_numbers import fitting_marks, to_number
from cubefold.io.table_rows import HEAD_ROWS, CountNames, Rows, cells_of, filled_cells
from cubefold.messages import notice

_UNIT = re.compile(r"[(\[]\D*[)\]]|units?|[nuμ]?m|cm-1|px|pixels?|deg|a\.?u|%|-")
_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    **dict.fromkeys(("total", "totals", "sum", "合计", "总计"), sum),
    **dict.fromkeys(("mean", "average", "平均", "平均值"), fmean),
    **dict.fromkeys(("sd", "std", "stdev"), lambda values: stdev(values) if values[1:] else 0),
}


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a remark in brackets."""
    name = fold_name(name)
    return re.sub(r"[\W_]", "", re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$", "", name)) or name


def find_header(rows: Rows, separator: str, count_names: CountNames) -> int:
    """Among the rows that are about as wide as the table, the first with most known names."""
    head, wide_rows = {}, 0
    for line, row in islice(rows.items(), HEAD_ROWS):
        head[line] = filled_cells(row, separator)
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


def body_lines(path: Path, rows: Rows, separator: str, start: int) -> list[int]:
    """Leave out units, comments, repeats of the header, and notes or totals at the foot."""

    def filled(line: int) -> list[str]:
        return filled_cells(rows[line], separator) or [""]

    lines = [line for line in rows if line >= start]
    widths = [len(filled(line)) for line in lines[:5]]
    usual = min(max(median(widths), widths[0] / 2 + 1), widths[0])
    header = rows[start].casefold()
    beyond_header = separator * len(cells_of(header, separator))

    def is_note(line: int) -> bool:
        cells = filled(line)
        is_prose = len(cells) <= 2 and re.search(r"[^\w.+-]|[^\0-\x7f]", cells[0]) is not None
        is_stray = len(cells) == 1 and rows[line].startswith(beyond_header)
        return is_stray or (len(cells) < usual and (is_prose or 4 * len(cells) < usual))

    def is_aside(line: int) -> bool:
        row = rows[line]
        is_header = row[:9].casefold()[:9] == header[:9] and row.casefold() == header
        return is_header or (row.startswith(("#", '"#')) and is_note(line))

    # Few rows start as the header or a comment does, and only those need a closer look.
    opening = {header[0], header[0].upper(), rows[start][0], "#", '"'}
    lines = [line for line in lines if rows[line][0] not in opening or not is_aside(line)]
    if lines and all(_UNIT.fullmatch(fold_name(cell)) for cell in filled(lines[0])):
        del lines[0]
    foot = len(lines)
    while foot > 1 and (is_note(last := lines[foot - 1]) or _summary(filled(last))):
        foot -= 1
    end, body = len(lines), [rows[line] for line in (start, *lines[:foot])]
    for index in reversed(range(foot, len(lines))):
        line, above = lines[index], lines[index - 1]
        is_total = not is_note(line) and _is_total(
            f"{path}, line {line}", rows[line], body, separator
        )
        if not (is_total or is_note(line)):
            break
        alone = end == index + 1 and (is_total or len(filled(line)) == 1 or _summary(filled(line)))
        if alone or line > above + rows[above].count("\n") + 1:
            end = index
    if end < len(lines):
        first = filled(lines[end])[0]
        notice(f"{path}: took line {lines[end]} ({first[:40]!r}) onward for notes or totals.")
    return lines[:end]


def _summary(filled: list[str]) -> Callable[[list[float]], float] | None:
    return _SUMMARIES.get(column_key(filled[0]))


def _is_total(place: str, row: str, body: list[str], separator: str) -> bool:
    """Whether a row called ``Sum`` or the like sums up the body, which starts with the header."""
    word, *others = filled_cells(row, separator)
    summary = _summary([word])
    cells, header, *above = (
        [c.strip() for c in cells_of(each, separator)[:30]] for each in (row, *body)
    )
    columns = [[each[at] if at < len(each) else "" for each in above] for at in range(len(cells))]
    pairs = list(zip(cells, columns, strict=True))
    if not summary or any(cell == word and word in column for cell, column in pairs):
        return False
    numbers = [at for at, c in enumerate(cells) if re.search(r"\d", c) and fitting_marks(c)]
    # A spreadsheet's sum of a whole column takes in the wavelength at its top.
    agreeing = (
        any(_agrees(cells[at], columns[at] + top, summary) for top in ([], header[at : at + 1]))
        for at in numbers
    )
    adds_up = 2 * sum(agreeing) > len(numbers)
    has_gaps = len(cells) < len(above[-1]) or any(all(column) for c, column in pairs if not c)
    # A total has no class and no patient.
    is_described = any(not fitting_marks(cell) for cell in others)
    if not adds_up and not has_gaps:
        return False
    if (adds_up or len(numbers) < 2) and (has_gaps or not is_described):
        return True
    raise CubefoldError(
        f"{place} may be a sample called {word!r}, or a summary of the rows above. "
        "Rename the sample, or delete the row."
    )


def _agrees(cell: str, column: list[str], summary: Callable[[list[float]], float]) -> bool:
    """To the digits that the cell shows, under either decimal mark."""
    for mark in fitting_marks(cell):
        values = [to_number(each, mark) for each in column]
        stated = to_number(cell, mark) or 0
        rounding = 0.51 * 10 ** -len(re.split(r"\D", cell.partition(mark)[2])[0])
        known = [value for value in values if value is not None and abs(value) < 1e150]
        if known and abs(summary(known) - stated) <= max(rounding, 1e-3 * abs(stated)):
            return True
    return False


def full_header(path: Path, header: list[str], body: Rows, separator: str) -> list[str]:
    """The header with a name for each column of the body. A row that is wider is refused."""
    width = len(header)
    longer = {line: row for line, row in body.items() if row.count(separator) >= width}
    # R's write.table starts each row with its number, for which the header has no cell.
    if len(longer) == len(body) and all(
        len(cells := cells_of(row, separator)) == width + 1 and cells[0] == str(n) and cells[-1]
        for n, row in enumerate(body.values(), start=1)
    ):
        return ["", *header]
    for line, row in longer.items():
        if any(map(str.strip, (cells := cells_of(row, separator))[width:])):
            raise CubefoldError(
                f"{path}, line {line} has {len(cells)} cells, but the header has {width}. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
    return header
