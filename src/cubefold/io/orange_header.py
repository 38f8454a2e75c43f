"""The types and roles that Orange and Quasar give to a table's columns."""

import re
from pathlib import Path

from cubefold.io.formats import first_bytes
from cubefold.io.table_rows import Rows, cells_of

Roles = dict[int, str]
"""By column: "class", "meta" or "ignore". A continuous feature has none."""

_TYPE = re.compile(r"[cdst]|continuous|numeric|discrete|categorical|string|text|time")
_FLAG = re.compile(r"[cmiw]|class|meta|ignore|weight|\S*=.*")
_PREFIX = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(.+)")


def is_orange_map(path: Path) -> bool:
    names, _, flags = [*first_bytes(path, 2**19).splitlines(), b"", b""][:3]
    return b"map_x" in names and b"map_y" in names and b"meta" in flags


def has_types(rows: Rows, separator: str, start: int) -> bool:
    """Whether the row after a header gives types. That of a discrete column lists its values."""
    types = cells_of(next((rows[line] for line in rows if line > start), ""), separator)
    return 2 * sum(bool(_TYPE.fullmatch(cell.strip())) for cell in types) >= max(len(types), 3)


def orange_header(
    header: list[str], rows: Rows, separator: str, start: int
) -> tuple[list[str], Roles, list[int]]:
    """The plain names, the roles, and the lines that hold only types and roles."""
    if has_types(rows, separator, start):
        below = [line for line in rows if line > start][:2]
        types, flags = ([*map(str.strip, cells_of(rows[below[at]], separator))] for at in (0, -1))
        words = [re.split(r"(?<!\\) +", cell) for cell in flags]
        if len(below) < 2 or not all(
            _FLAG.fullmatch(word) for cell in words for word in cell if word
        ):
            words, below = [], below[:1]  # the third row was blank
        words += [[]] * len(header)
        marks = [
            (kind in ("", "c", "continuous", "numeric"), {w[:1] for w in own if "=" not in w})
            for kind, own in zip(types, words, strict=False)
        ]
        return header, _roles(marks), below
    matches = [_PREFIX.fullmatch(name) for name in header]
    prefixes = [set(match[1] if match else "") for match in matches]
    if not any(prefix & {*"cmi"} for prefix in prefixes):
        return header, {}, []
    names = [match[2] if match else name for match, name in zip(matches, header, strict=True)]
    return names, _roles([(not prefix & {*"DST"}, prefix) for prefix in prefixes]), []


def _roles(marks: list[tuple[bool, set[str]]]) -> Roles:
    """From whether each column is continuous, and the initials of its flags."""
    return {
        column: "class" if "c" in flags else "ignore" if flags & {*"iw"} else "meta"
        for column, (is_continuous, flags) in enumerate(marks)
        if flags & {*"cmiw"} or not is_continuous
    }
