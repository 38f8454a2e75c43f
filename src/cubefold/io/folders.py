"""The files of a sample set that is a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.class_names import natural_order
from cubefold.io.formats import reading

_PARTS_OF_A_SPLIT = {"train", "training", "test", "testing", "val", "valid", "validation"}


def files_in(
    folder: Path | str, is_wanted: Callable[[str], object], inside: str = ""
) -> Iterator[str]:
    """Relative names, in natural order. A class's folder may be a link, but no deeper one."""
    with reading(Path(folder), "a folder"), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (natural_order(entry.name), entry.name))
    for entry in entries:
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if entry.is_dir(follow_symlinks=not inside):
            yield from files_in(entry.path, is_wanted, f"{inside}{entry.name}/")
        elif is_wanted(entry.name):
            yield inside + entry.name


def refuse_split(folder: Path, names: list[str]) -> None:
    outer = {name.partition("/")[0] for name in names if "/" in name}
    is_deep = any(name.count("/") > 1 for name in names)
    if is_deep and _PARTS_OF_A_SPLIT.issuperset(map(str.lower, outer)):
        raise CubefoldError(
            f"{folder} holds the parts of a split, not classes. "
            f"Give one of them, such as {folder / max(outer)}."
        )
