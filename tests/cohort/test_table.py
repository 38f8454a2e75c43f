import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubefold import CubefoldError
from cubefold.cohort.table import read_cohort, resolve_path

ROWS = [
    ["patient", "diagnosis", "image", "mask", "role"],
    ["007", "PMN", "a.hdr", "a.png", "Train"],
    ["7", "pmn ", "b.hdr", "b.png", "TEST"],
    ["p1", "HBV", "c.hdr", "c.png", "training"],
    ["P1", "", "d.hdr", "d.png", ""],
    ["p1", "hbv", "e.hdr", "e.png", "train"],
]


def write(path, rows, separator=","):
    path.write_text("\n".join(separator.join(row) for row in rows), encoding="utf-8")
    return path


@pytest.mark.parametrize("form", [",", ";", "\t", "xlsx"])
def test_ids_are_text_and_spellings_are_one(tmp_path, form):
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in [["Kidney study"], [], *ROWS]:
            book.active.append(row)
        book.save(path := tmp_path / "t.xlsx")
    else:
        path = write(tmp_path / "t.csv", ROWS, form)
    cohort = read_cohort(path)
    assert cohort.diagnosis == {"007": "PMN", "7": "PMN", "p1": "HBV"}
    assert cohort.role == {"007": "train", "7": "test", "p1": "train"}
    assert [entry.patient for entry in cohort.entries] == ["007", "7", "p1", "p1", "p1"]
    assert not cohort.problems


def test_diagnoses_that_are_numbers_need_no_notice(tmp_path, caplog):
    cells = ["0", "1", "2", "0.0", " -1", "NA"]
    rows = [[f"p{at}", cell, "a.hdr", "a.png"] for at, cell in enumerate(cells)]
    with caplog.at_level("INFO", "cubefold"):
        cohort = read_cohort(write(tmp_path / "t.csv", [ROWS[0][:4], *rows]))
    assert [*cohort.diagnosis.values()] == ["0", "1", "2", "0", "-1", ""]
    assert not caplog.messages


def test_the_table_s_own_problems_come_together(tmp_path):
    rows = [
        *ROWS,
        ["7", "HBV", "f.hdr", "f.png", "train"],
        ["", "HBV", "g.hdr", "g.png", "train"],
        ["9", "?", "h.hdr", "h.png", "validate"],
    ]
    messages = " ".join(
        each.message for each in read_cohort(write(tmp_path / "t.csv", rows)).problems
    )
    for words in (
        "7 has more than one diagnosis: PMN (line 3) and HBV (line 7)",
        "7 has more than one role",
        "line 8: the patient is missing",
        "9 has no diagnosis",
        "'validate' is neither",
    ):
        assert words in messages


def test_missing_columns_are_named(tmp_path):
    with pytest.raises(CubefoldError, match="no column 'diagnosis'"):
        read_cohort(write(tmp_path / "t.csv", [["patient", "image"], ["1", "a.hdr"]]))
    with pytest.raises(CubefoldError, match="no column 'image', and none"):
        read_cohort(write(tmp_path / "t.csv", [["patient", "diagnosis", "scan"], ["1", "A", "a"]]))


def test_point_spectra_are_gathered_by_patient(tmp_path):
    rows = [["patient", "450", "role", "460", "diagnosis"]]
    rows += [[name, "1", "train", str(at), "0"] for at, name in enumerate(["b", "a", "b"])]
    cohort = read_cohort(write(tmp_path / "t.csv", rows))
    assert cohort.diagnosis == {"a": "0", "b": "0"}
    np.testing.assert_array_equal(cohort.entries[1].spectra, [[1, 0], [1, 2]])
    np.testing.assert_array_equal(cohort.entries[1].spectra.wavelengths, [450, 460])


@pytest.mark.parametrize(
    "typed",
    [
        r"Scans\P1\a.hdr",
        r".\scans\p1\A.HDR",
        r'"D:\Study\Scans\P1\a.hdr"',
        r"\\nas\lab\Scans\P1\a.hdr",
        r"Scans\P1\..\P1\a.hdr",
    ],
)
def test_paths_typed_on_windows(tmp_path, typed):
    (tmp_path / "Scans/P1").mkdir(parents=True)
    (tmp_path / "Scans/P1/a.hdr").touch()
    (tmp_path / "a.hdr").touch()
    assert resolve_path(typed, tmp_path).samefile(tmp_path / "Scans/P1/a.hdr")


def test_a_missing_relative_path_takes_no_namesake(tmp_path):
    (tmp_path / "a.hdr").touch()
    assert not resolve_path(r"P2\a.hdr", tmp_path).exists()


@given(st.lists(st.from_regex(r"0{0,2}[1-9]\d?", fullmatch=True), min_size=1, unique=True))
def test_numeric_ids_stay_as_typed(tmp_path, ids):
    rows = [ROWS[0][:4], *([name, "A", "a.hdr", "a.png"] for name in ids)]
    assert sorted(read_cohort(write(tmp_path / "t.csv", rows)).patients) == sorted(ids)
