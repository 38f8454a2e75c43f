"""The files that a table's cells name."""

import re
from collections.abc import Sequence
from pathlib import Path

from cubefold.io.class_names import fold_name
from cubefold.messages import notice


def resolve_path(typed: str, folder: Path) -> Path:
    """The file that a cell means, wherever it was typed: with backslashes, in any letter case.

    Of a whole path from a Windows machine, the longest end that exists in ``folder`` is taken.
    """
    text = typed.strip('"“” ').replace("\\", "/")
    plain = folder / Path(text).expanduser() if text.startswith("~/") else folder / text
    if exists(plain):
        return plain
    parts = [part for part in text.split("/") if part]
    from_windows = re.match(r"[a-zA-Z]:/|//", text)
    for start in range(1, len(parts)) if from_windows else [0]:
        found = _ignoring_case(
            Path("/") if text[:1] == "/" and not start else folder, parts[start:]
        )
        if found is not None:
            if from_windows:
                notice(f"Took {found} for {typed}.")
            return found
    return plain


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # such as a name that is too long
        return False


def _ignoring_case(path: Path, parts: Sequence[str]) -> Path | None:
    for part in parts:
        if exists(path / part):
            path /= part
            continue
        alike = [each for each in path.glob("*") if fold_name(each.name) == fold_name(part)]
        if len(alike) != 1:
            return None
        path = alike[0]
    return path
