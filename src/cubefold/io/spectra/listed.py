"""Spectra in files of their own: those that a table names, or those in a folder."""

import csv
import re
from collections import defaultdict
from io import StringIO
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.folders import files_in, refuse_split
from cubefold.io.formats import first_bytes, recognise
from cubefold.io.group_names import kind_of
from cubefold.io.groups import is_none
from cubefold.io.paths import resolve_path
from cubefold.io.spectra.files import recordings
from cubefold.io.spectra.recording import Recording, join
from cubefold.io.spectra.two_columns import read_columns
from cubefold.io.tables import Table
from cubefold.messages import collecting, notice, one_notice_of_each_kind, warn
from cubefold.progress import track

FILE_COLUMNS = ("file", "file name", "path", "file path", "spectrum", "spectrum file", "文件")

_TEXT = re.compile(r"(?i).+\.(txt|csv|tsv|tab|dpt|xy|asc|prn|dat)")
_INSTRUMENT = re.compile(r"(?i).+\.(\d+|wdf|spc|jdx|dx|jcamp|jcm)")
_CODE = re.compile(r"([^\W\d_]*)[-_ #]?\d+[a-z]?(?:[-_]\d+)*")
_LEVELS = ("folder", "subfolder")


def names_a_spectrum(name: str) -> bool:
    is_number = name.replace(".", "").isdecimal() and name.count(".") > 1
    return not is_number and bool(_TEXT.fullmatch(name) or _INSTRUMENT.fullmatch(name))


def file_column(table: Table) -> tuple[int, list[Path]] | None:
    """The column that names the spectra's files, if there is one, and those files."""
    folder = table.path if table.path.is_dir() else table.path.parent
    for column in (table.find(name) for name in FILE_COLUMNS):
        if column is not None and any(map(names_a_spectrum, table.text(column))):
            return column, [resolve_path(cell, folder) for cell in table.text(column)]
    return None


def read_listed(
    table: Table, files: list[Path], variable: str | None, encoding: str | None
) -> tuple[Recording, list[int]]:
    """All spectra on one axis, and the table's row of each."""
    parts, rows, first = [], [], dict[Path, int]()
    with one_notice_of_each_kind():
        for row, file in track(enumerate(files), "Reading spectra", len(files)):
            if not file.is_file():
                raise CubefoldError(f"{table.place(row)}: there is no file {file}. Check its name.")
            if (earlier := first.setdefault(file.resolve(), row)) != row:
                raise CubefoldError(
                    f"{table.place(row)} names {file}, as does line {table.lines[earlier]}. "
                    "Keep one of them."
                )
            for part in map(Recording.flat, _read(file, variable, encoding)):
                parts.append(part)
                rows += [row] * len(part.values)
    return join(parts, table.path), rows


def _read(file: Path, variable: str | None, encoding: str | None) -> list[Recording]:
    if recognise(file).samples.startswith("spectra.files"):
        return recordings(file, variable)
    if found := read_columns(file, encoding, expected=True):
        return [found]
    raise CubefoldError(
        f"{file} is not a spectrum: neither OPUS, WDF, SPC or JCAMP-DX, nor two columns of "
        "numbers. Export it as one of those, or take it out."
    )


def holds_spectra(folder: Path) -> bool:
    """Whether it has more spectra than pictures, which may have notes beside them."""
    names = _spectra_in(folder)
    pictures = list(files_in(folder, re.compile(r"(?i).+\.(png|jpe?g|tiff?|bmp|p.m)").fullmatch))
    if len(names) < max(1, len(pictures)):
        return False
    return any(_is_spectrum(folder / name) for name in names[:: max(1, len(names) // 5)])


def _spectra_in(folder: Path) -> list[str]:
    return list(files_in(folder, names_a_spectrum))


def _is_spectrum(file: Path) -> bool:
    """A file that starts as one does counts, so that damage to it is reported."""
    if not first_bytes(file):
        return False
    try:
        with collecting(pass_on=False):
            is_own = recognise(file).samples.startswith("spectra.files")
            return is_own or read_columns(file, None, expected=True) is not None
    except CubefoldError:
        return True


def folder_table(
    folder: Path,
    label_column: str | None = None,
    group_column: str | None = None,
    of_patients: bool = False,
) -> Table:
    """A row for each file, with the ``class`` and ``patient`` that its folders stand for.

    In a folder ``of_patients``, a single level of folders can only be those.
    """
    paths = [name.split("/") for name in _without_exports(folder, _spectra_in(folder))]
    refuse_split(folder, ["/".join(path) for path in paths])
    depth = min(max(map(len, paths)) - 1, len(_LEVELS))
    if stray := [
        path for path in paths if len(path) <= depth and _is_spectrum(folder.joinpath(*path))
    ]:
        raise CubefoldError(
            f"{folder.joinpath(*stray[0])} lies in fewer subfolders than other spectra do. "
            "Move it into one, or take it out."
        )
    paths = [path for path in paths if len(path) > depth]
    levels = {level: [path[at] for path in paths] for at, level in enumerate(_LEVELS[:depth])}
    if of_patients and depth == 1:
        group_column = "folder"
    roles = _roles(folder, levels, label_column, group_column, of_patients)
    columns = {"file": ["/".join(path) for path in paths]}
    columns |= {role: levels[level] for level, role in roles.items()}
    rows = [_csv_row(cells) for cells in zip(*columns.values(), strict=True)]
    return Table(folder, [*columns], list(range(1, len(rows) + 1)), rows)


def _csv_row(cells: tuple[str, ...]) -> str:
    csv.writer(text := StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return text.getvalue()


def _without_exports(folder: Path, names: list[str]) -> list[str]:
    """``a.txt`` beside ``a.spc`` is the same spectrum, and ``readme.txt`` is none."""
    measured = {name.rpartition(".")[0] for name in names if _INSTRUMENT.fullmatch(name)}
    left: dict[str, list[str]] = defaultdict(list)
    for name in filter(_TEXT.fullmatch, names):
        if name.rpartition(".")[0] in measured or name.rpartition(".")[0] in names:
            left["lie beside an instrument's file of the same name"].append(name)
        elif re.search(r"(?i)(^|/)(read_?me|licen[cs]e|notes|metadata|labels)\.\w+$", name):
            left["are notes"].append(name)
    for why, some in left.items():
        notice(f"{folder}: left out {len(some):,} text files that {why}, such as {some[0]}.")
    unused = {name for some in left.values() for name in some}
    return [name for name in names if name not in unused]


def _roles(
    folder: Path,
    levels: dict[str, list[str]],
    label_column: str | None,
    group_column: str | None,
    of_patients: bool,
) -> dict[str, str]:
    """Which level of folders is the ``class``, and which the ``patient``."""
    asked = {"class": label_column, "patient": None if is_none(group_column) else group_column}
    roles = {level.lower(): role for role, level in asked.items() if level}
    if roles.keys() - levels.keys():
        raise CubefoldError(
            f"{folder} is a folder, whose only columns are its levels of subfolders: "
            f"{' and '.join(map(repr, levels)) or 'none'}. Name one of those, or list the files in "
            "a table."
        )
    rest = [level for level in levels if level not in roles]
    free = [role for role in asked if role not in roles.values()]
    guess = {level: "patient" if _are_ids(levels[level]) else "class" for level in rest}
    if len(free) == 1:
        guess = dict.fromkeys(rest, free[0])
    if len(set(guess.values())) < len(guess):
        outer, inner = (names[0] for names in levels.values())
        raise CubefoldError(
            f"{folder}: either {outer!r} or {inner!r} may be a class, and the other a patient. "
            "List the files in a table"
            + ("." if of_patients else ", or give --label-column folder (the outer) or subfolder.")
        )
    for level, role in guess.items():
        some = ", ".join(map(repr, list(dict.fromkeys(levels[level]))[:3]))
        took, option = ("classes", "group") if role == "class" else ("patients", "label")
        remedy = "list the files in a table" if of_patients else f"give --{option}-column {level}"
        (warn if len(levels) == 1 and role == "patient" else notice)(
            f"{folder}: took the folders such as {some} for {took}. If they are "
            f"{'patients' if role == 'class' else 'classes'}, {remedy}."
        )
    return roles | guess


def _are_ids(names: list[str]) -> bool:
    """Such as P01, 17 or mouse_3; but not grade2."""
    matches = [_CODE.fullmatch(name) for name in set(names)]
    kinds = {kind_of(re.split(r"[\d_ -]", name)[0]) for name in set(names)}
    return kinds <= {"subject", "identifier"} or (all(matches) and "attribute" not in kinds)
