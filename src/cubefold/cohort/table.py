"""The table of a cohort: who the patients are, and where their images or spectra are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from cubefold.cohort.patients import UNDECIDED
from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.class_names import (
    check_spellings,
    fold_name,
    natural_order,
    number_classes,
    unify_spellings,
    whole_number,
)
from cubefold.io.group_names import PATIENT_NAMES
from cubefold.io.paths import resolve_path
from cubefold.io.spectra.listed import folder_table, holds_spectra
from cubefold.io.spectra_table import spectra_from
from cubefold.io.tables import Table, read_table
from cubefold.messages import one_notice_of_each_kind

COLUMNS = {
    "patient": PATIENT_NAMES,
    "diagnosis": ("diagnosis", "disease", "label", "class", "诊断"),
    "role": ("role", "split"),
    "image": ("image", "image file", "image path", "cube", "图像"),
    "mask": ("mask", "mask file", "mask path", "roi", "掩膜"),
    "white": ("white", "white reference", "white ref", "白板"),
    "dark": ("dark", "dark reference", "dark ref", "暗电流"),
}
_BATCH = re.compile(
    "(stain|staining|scan|scanning|acquisition|measurement|collection|imaging|study|reagent)?"
    "(batch|lot|site|centre|center|hospital|lab|laboratory|day|date|run|session|instrument|device"
    "|scanner|microscope|spectrometer|camera|operator|批次|批号|医院|日期|仪器)(id|no|nr|number|name)?"
)
FEW_COLUMNS = 12
REFERENCES = ("white", "dark")
_FILES = ("image", "mask", *REFERENCES)
_ROLES = {
    **dict.fromkeys(("train", "training", "训练"), "train"),
    **dict.fromkeys(("test", "testing", "测试"), "test"),
}


@dataclass(frozen=True)
class Problem:
    """Something wrong with a cohort.

    Attributes
    ----------
    message : what it is, and the remedy
    entries : the indices of the entries that it spoils; none if it concerns the whole table
    serious : whether it stops the work; if not, it is a warning
    """

    message: str
    entries: tuple[int, ...] = ()
    serious: bool = True


@dataclass(frozen=True, eq=False)
class Entry:
    """One row with an image, or all of one patient's point spectra.

    Attributes
    ----------
    place : where it stands in the table, to begin a message with
    name : the image as the table has it; empty for point spectra
    paths : by "image", "mask", "white" and "dark", as far as they are given
    region_class : the class of the mask that is the region; empty for all that is marked
    """

    patient: str
    place: str
    name: str = ""
    paths: dict[str, Path] = field(default_factory=dict)
    spectra: Samples | None = None
    region_class: str = ""

    @property
    def references(self) -> tuple[str, ...]:
        return tuple(role for role in REFERENCES if role in self.paths)


@dataclass(frozen=True, eq=False)
class Cohort:
    """A table as it was read.

    Attributes
    ----------
    diagnosis, role : by patient, in the order of their IDs; empty text where there is none
    problems : those that the table shows by itself
    batches : by column and patient, the batches that the patient's rows name
    """

    path: Path
    entries: list[Entry]
    diagnosis: dict[str, str]
    role: dict[str, str]
    problems: list[Problem]
    batches: dict[str, dict[str, frozenset[str]]] = field(default_factory=dict)

    @property
    def patients(self) -> list[str]:
        return list(self.diagnosis)

    @property
    def diagnoses(self) -> list[str]:
        return _in_order(set(self.diagnosis.values()) - {""})

    @property
    def has_images(self) -> bool:
        return all(entry.spectra is None for entry in self.entries)

    def only(self, patients: Sequence[str]) -> Cohort:
        """Some of the patients. The problems of the whole table stay."""
        return Cohort(
            self.path,
            [entry for entry in self.entries if entry.patient in patients],
            {patient: self.diagnosis[patient] for patient in patients},
            {patient: self.role[patient] for patient in patients},
            self.problems,
            self.batches,
        )


@one_notice_of_each_kind()
def read_cohort(
    path: PathLike, labelled: bool = True, *, encoding: str | None = None, region: str | None = None
) -> Cohort:
    """Read a table of images or of point spectra, or a folder of spectrum files.

    If not ``labelled``, it needs no diagnoses.
    """
    expect = [name for names in COLUMNS.values() for name in names]
    if (folder := Path(path).expanduser()).is_dir() and holds_spectra(folder):
        table = folder_table(folder, of_patients=True)
    else:
        table = read_table(path, expect, encoding=encoding)
    found = {key: table.find(*names) for key, names in COLUMNS.items()}
    # A wide table with only one of the two holds spectra, and says which image they are from.
    named = (found["image"] is not None) + (found["mask"] is not None)
    has_images = named == 2 or (named == 1 and len(table.header) <= FEW_COLUMNS)
    needed = ["patient", *["diagnosis"] * labelled, *["image"] * has_images]
    if missing := [key for key in needed if found[key] is None]:
        if folder.is_dir():
            raise CubefoldError(
                f"{folder} has no level of folders for the {' or the '.join(missing)}. Arrange the "
                "spectra as diagnosis/patient/file, or list them in a table."
            )
        raise CubefoldError(
            f"{table.path} has no column {' or '.join(map(repr, missing))}; its header has "
            f"{table.list_columns()}. Add or rename one."
            + " To check new patients, give the model too."
            * (missing == ["diagnosis"])
        )
    table.texts(column for column in found.values() if column is not None)  # in one pass
    cells = {key: [""] * len(table) if at is None else table.text(at) for key, at in found.items()}
    # Taking "p1" and "P1" for two patients would put one on both sides.
    patients = unify_spellings(cells["patient"])
    rows_of = defaultdict(list)
    for row, patient in enumerate(patients):
        rows_of[patient].append(row)
    problems = [
        Problem(f"{table.place(row)}: the patient is missing. Name them in every row.")
        for row in rows_of.pop("", [])[:20]
    ]
    order = _in_order(rows_of)

    def one_each(values: list[str], what: str, required: bool) -> dict[str, str]:
        chosen = {}
        for patient in order:
            given = {values[row]: row for row in rows_of[patient] if values[row]}
            chosen[patient] = next(iter(given), "")
            if len(given) > 1:
                both = " and ".join(
                    f"{name} (line {table.lines[row]})" for name, row in given.items()
                )
                message = f"Patient {patient} has more than one {what}: {both}. Keep one."
                problems.append(Problem(message, serious=labelled))
                chosen[patient] = chosen[patient] if labelled else ""
            elif required and not given:
                place = table.place(rows_of[patient][0])
                problems.append(Problem(f"{place}: patient {patient} has no {what}. Fill it in."))
        return chosen

    diagnosis = one_each(_diagnoses(cells["diagnosis"], table), "diagnosis", labelled)
    if labelled and UNDECIDED in map(fold_name, diagnosis.values()):
        problems.append(
            Problem(f"A diagnosis cannot be {UNDECIDED!r}, which is a call. Rename it.")
        )
    roles = [
        _ROLES.get(fold_name(cell), cell) * labelled for cell in unify_spellings(cells["role"])
    ]
    for cell in sorted(set(roles) - {"", *_ROLES}):
        place = table.place(roles.index(cell))
        problems.append(Problem(f"{place}: the role {cell!r} is neither train nor test."))
    role = one_each(roles, "role", required=any(roles))

    batch_columns = [
        at
        for at, name in enumerate(table.header)
        if _BATCH.fullmatch(re.sub(r"[\W_]+", "", fold_name(name)))
    ]
    batches = {}
    for at in batch_columns:
        names = unify_spellings(table.text(at))
        batches[table.header[at]] = {
            patient: frozenset(names[row] for row in rows_of[patient]) for patient in order
        }

    if has_images:
        entries = [
            _image_entry(table, row, patient, {key: cells[key][row] for key in _FILES}, region)
            for patient in order
            for row in sorted(rows_of[patient], key=lambda row: natural_order(cells["image"][row]))
        ]
    else:
        entries = _spectra_entries(
            table, found, batch_columns, {each: rows_of[each][0] for each in order}, encoding
        )
    return Cohort(table.path, entries, diagnosis, role, problems, batches)


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (natural_order(name), name))


def _diagnoses(cells: list[str], table: Table) -> list[str]:
    # A diagnosis is only a name, so numbers are kept from being given label values.
    numbers = [whole_number(cell.strip()) for cell in cells]
    words = (cell if number is None else "" for cell, number in zip(cells, numbers, strict=True))
    values, names = number_classes(words, table.path)
    check_spellings(compress(cells, numbers), table.path)
    return [
        names.get(value, "") if number is None else str(number)
        for value, number in zip(values.tolist(), numbers, strict=True)
    ]


def _image_entry(
    table: Table, row: int, patient: str, typed: dict[str, str], region: str | None
) -> Entry:
    given = {key: cell for key, cell in typed.items() if cell not in ("", "-", "NA", "N/A")}
    paths = {key: resolve_path(cell, table.path.parent) for key, cell in given.items()}
    place = f"{table.place(row)} (patient {patient})"
    return Entry(patient, place, typed["image"], paths, region_class=region or "")


def _spectra_entries(
    table: Table,
    found: dict[str, int | None],
    batch_columns: list[int],
    first_rows: dict[str, int],
    encoding: str | None,
) -> list[Entry]:
    # Hide the columns that are read here, or they would be reported as unused.
    rest = table.without([found["diagnosis"], found["role"], *batch_columns])
    try:
        samples = spectra_from(rest, None, table.header[found["patient"] or 0], encoding=encoding)
    except CubefoldError as error:
        if "no columns of spectra" not in str(error):
            raise
        raise CubefoldError(
            f"{table.path} has no column 'image', and none for the bands of point "
            f"spectra, such as 450nm, or for their 'file'; its header has {table.list_columns()}. "
            "Add or rename some."
        ) from None
    plain = replace(samples, labels=None, names={}, groups=None, ids=None)
    return [
        Entry(
            patient,
            f"{table.place(row)} (patient {patient})",
            spectra=replace(plain, values=samples.values[samples.groups == patient]),
        )
        for patient, row in first_rows.items()
    ]
