import csv
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.chart import LineChart

from cubefold import CubefoldError
from cubefold.io.class_names import number_classes, unify_spellings
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.io.tables import read_table

CLEAN = "patient,diagnosis,450,500\n007,膜性肾病,0.125,-2\n7,正常,1.5,0.001\nP3,正常,3,4\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
NAMES = ("patient", "diagnosis")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", expect=NAMES):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "table.csv", expect)

    return read


def assert_is_clean(table):
    assert table.text(table.require("subject", "patient")) == ["007", "7", "P3"]
    assert table.text(table.require("diagnosis")) == ["膜性肾病", "正常", "正常"]
    numbers = table.numbers([table.require("450"), table.require("500")])
    assert numbers.tolist() == [[0.125, -2], [1.5, 0.001], [3, 4]]


SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "aligned with tabs": CLEAN.replace(",", "\t").replace("7\t", "7\t\t").replace("P3", '"P3"\t\t'),
    "wide spaces": CLEAN.replace(",", "\u3000"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "title": "Biopsies, spring 2024\n\n" + CLEAN,
    "padded title": "Biopsies, spring 2024;;;\nPatient;all;;\n;;;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header's case": CLEAN.replace("patient,diagnosis", " PATIENT ,Diagnosis (final)"),
    "notes": CLEAN + "\nMeasured twice, on Monday\nby the lab\n",
    "note with no gap": CLEAN + "End of export\n",
    "totals": CLEAN + "Mean,,1.54,0.667\n",
    "units": CLEAN.replace("007", ",,nm,(a.u.)\n007"),
    "comment": CLEAN.replace("P3", "# lamp changed\nP3"),
    "repeated header": CLEAN.replace("P3", "patient,diagnosis,450,500\nP3"),
    "trailing separators": CLEAN.replace("-2", "-2,,"),
    "all quoted": "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
    "protected zeros": CLEAN.replace("007", '="007"'),
    "other spellings": CLEAN.replace("-2", "−2").replace("0.001", "1E-03").replace("1.5", "150%"),
    "row names": "patient diagnosis 450 500\n"
    + "".join(
        f'"{n}" {row}\n' for n, row in enumerate(CLEAN.replace(",", " ").split("\n")[1:4], 1)
    ),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("expect", [NAMES, ()])
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, form, expect):
    assert_is_clean(read(SAVED[form], expect=expect))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_encodings(read, encoding):
    assert_is_clean(read("肾活检\n" + EUROPEAN, encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_one_name_far_down_decides_the_encoding(read, encoding, shift):
    name = "Wälder" if encoding == "cp1252" else "膜性肾病"
    start = ("patient,diagnosis\n" + "P,a\n" * 2000).ljust(2**13 - 2 - shift)
    assert read(f"{start}P,{name}\n" + "P,a\n" * 2000, encoding).text(1)[2000] == name


def test_a_guessed_encoding_is_named_with_the_remedy(read, caplog):
    caplog.set_level("INFO", "cubefold")
    read(CLEAN)
    assert not caplog.text
    read(CLEAN.replace("P3", "张珺"), "gbk")
    assert "--encoding" in caplog.text
    read(CLEAN, "gbk")
    assert "'膜性肾病', '正常'" in caplog.text


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("张珺", "gbk"), ("лес", "cp1251"), ("Größe", "cp1252"), ("a", "utf-16-le")],
)
def test_the_user_s_encoding_is_obeyed(tmp_path, caplog, name, encoding):
    caplog.set_level("INFO", "cubefold")
    for saved in (encoding, "utf-8-sig"):
        (tmp_path / "t.csv").write_text(f"patient,450\n{name},1\n", saved)
        assert read_table(tmp_path / "t.csv", encoding=encoding).text(0) == [name]
    assert not caplog.text


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("klingon", "no encoding 'klingon'"), ("hex", "no encoding"), ("utf-8", "is not utf-8 text")],
)
def test_a_wrong_encoding_is_refused(tmp_path, encoding, cause):
    (tmp_path / "t.csv").write_text(CLEAN, "gbk")
    with pytest.raises(CubefoldError, match=cause):
        read_table(tmp_path / "t.csv", encoding=encoding)


@pytest.mark.parametrize("separator", ["\t", ", ", "; ", " | "])
@pytest.mark.parametrize("bands", [2, 60])
def test_spaces_inside_names_do_not_separate(read, separator, bands):
    header = ["patient id", "class name", *map(str, range(400, 400 + bands))]
    rows = [header, *[["P1", "soil", *["0.5"] * bands]] * 3]
    known = ["patient id", "class name", "patient", "id", "class", "name"]
    assert read("\n".join(map(separator.join, rows)), expect=known).header == header


@pytest.mark.parametrize("form", ["{} {} {}\t", "\t{} {} {}", "{}  {}\t{}"])
def test_spaces_separate_beside_a_tab(read, form):
    rows = [("patient", "450", "500"), ("A", "1", "2"), ("B", "3", "4")]
    table = read("\n".join(form.format(*row) for row in rows))
    assert (table.header, table.text(1)) == (["patient", "450", "500"], ["1", "3"])


@pytest.mark.parametrize(("name", "cell"), [("patient tag", "A"), ("tag", "patient A")])
def test_a_known_word_inside_a_cell_does_not_make_spaces_separate(read, name, cell):
    assert read(f"{name}\t450\n{cell}\t1\n{cell}\t2\n").header == [name, "450"]


def test_spaces_separate_where_the_header_has_decimal_commas(read):
    table = read("patient 450,5 451,5\nA 0,1 0,2\nB 0,3 0,4\n")
    assert table.numbers([1, 2]).tolist() == [[0.1, 0.2], [0.3, 0.4]]


def test_lines_count_titles_blanks_and_cells_that_run_on(read):
    table = read('Title\n\npatient,note,450\nA,"two\nlines",1\n\nB,,oops\n')
    assert table.lines == [4, 7]
    assert table.text(1) == ["two\nlines", ""]
    with pytest.raises(CubefoldError, match=r"line 7, column '450': 'oops' is not a number"):
        table.numbers([2])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1.234;0,5", [1234, 0.5]),
        ("1,234;0.5", [1234, 0.5]),
        ("1,234;2,345", [1.234, 2.345]),
        ("1.234;2.5", [1.234, 2.5]),
        ("1\xa0234,5;1.234.567", [1234.5, 1234567]),
        ("NA;1,5", [np.nan, 1.5]),
        ("2", [2, np.nan]),
    ],
)
def test_one_decimal_mark_holds_for_a_table(read, rows, expected):
    np.testing.assert_array_equal(read(f"a;b\n{rows}\n").numbers([0, 1]), [expected])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\n"1,234",2\n', "decimals or thousands"),
        ("a;b\n1.234;2.345\n", "line 2.*may be 1.234 or 1234"),
        ("a;b\n950;1,200\n", "column 'b'.*may be 1.2 or 1200"),
        ("a\tb\n950\t1.200\n", "may be 1.2 or 1200"),
        ("a;b\n0,5;1\n0.5;1\n", "line 3.*decimal mark"),
        ("patient,450,500\nA,0,5,0,25\n", "line 2 has 5 cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3.*never closed"),
        ("a,b\n", "no rows"),
        ("\n,,\n", "empty"),
        ("\x89PNG\x00\x00\x00\x01IHDR", "not a table"),
        ("PK\x03\x04 and no more", "damaged"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(CubefoldError, match=cause):
        read(text).numbers([0, 1])


def test_missing_and_doubled_columns(read):
    table = read("Label,LABEL,x\na,b,1\n")
    assert table.find("y") is None
    with pytest.raises(CubefoldError, match=r"no column 'y'.*'Label'"):
        table.require("y")
    with pytest.raises(CubefoldError, match="2 columns called"):
        table.find("label")


@pytest.mark.parametrize("stray_in", [(), ("Sheet",), ("Spectra",), ("Sheet", "Spectra", "Empty")])
def test_a_workbook_with_a_cover_sheet_a_title_merged_cells_and_strays(tmp_path, stray_in):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Spectra")
    book.create_sheet("Empty")
    book.create_chartsheet("Plot").add_chart(LineChart())
    for row in (
        ["Biopsies"],
        [],
        [None, "Patient", "Diagnosis", 450, 500],
        [None, 7, "膜性肾病", 0.125, -2],
        [None, 7, "正常", 1.5, 0.001],
        [None, "P3", None, 3, "4"],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    sheet.merge_cells("C5:C6")
    for title in stray_in:
        book[title]["XFD10000"] = "x"  # the sheet then spans 160 million cells
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", NAMES)
    assert_is_clean(table)
    assert table.place(0).endswith("row 4")
    with pytest.raises(CubefoldError, match="Sheet, Spectra"):
        read_table(tmp_path / "book.xlsx", sheet="Data")


def test_a_workbook_keeps_long_patient_numbers_apart(tmp_path):
    book = Workbook()
    for row in (NAMES, [71234, "a"], [71235, "b"]):
        book.active.append(row)
    book.save(tmp_path / "short.xlsx")
    # openpyxl itself would write only 16 digits.
    with ZipFile(tmp_path / "short.xlsx") as short, ZipFile(tmp_path / "long.xlsx", "w") as long:
        for name in short.namelist():
            long.writestr(name, short.read(name).replace(b"<v>7", b"<v>11010119900307"))
    table = read_table(tmp_path / "long.xlsx", NAMES)
    assert table.text(0) == ["110101199003071234", "110101199003071235"]


def test_a_workbook_keeps_errors_commas_and_whole_numbers(tmp_path):
    book = Workbook()
    for row in (
        ["patient", "diagnosis", 450.5, 500],
        [10, "a, b", 1e-7, 20],
        [2.5, "c", 1, "#REF!"],
    ):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", NAMES)
    assert table.header == [*NAMES, "450.5", "500"]
    assert (table.text(0), table.text(1)) == (["10", "2.5"], ["a, b", "c"])
    assert table.numbers([2]).tolist() == [[1e-7], [1]]
    with pytest.raises(CubefoldError, match=r"row 3.*'#REF!' is not a number"):
        table.numbers([3])


@given(
    st.lists(
        st.floats(-1e300, 1e300).filter(lambda v: not 0 < abs(v) < 1e-4), min_size=3, max_size=3
    ),
    st.sampled_from(["", ".0f", ".5f", ".25e", "+g", "09.2f", ",.2f"]),
    st.lists(st.integers(1, 3), min_size=1, max_size=3),
    st.booleans(),
)
def test_numbers_in_either_locale(read, values, form, columns, european):
    cells = ["A", *(format(value, form) for value in values), "note"]
    row = ";".join(cells).translate(str.maketrans(".,", ",.") if european else {})
    quarter = "0,25" if european else "0.25"
    table = read(f"patient;a;b;c;d\nB;{quarter};{quarter};{quarter};x\n{row}")
    expected = [float(cells[column].replace(",", "")) for column in columns]
    np.testing.assert_allclose(table.numbers(columns)[1], expected, rtol=1e-12)


ROWS = "id,label,450,500\na,corn,1.5,2\nb,soy,2.5,5\nc,soy,3.5,2\n"


@pytest.mark.parametrize("word", ["Sum", "Total", "Mean", "合计"])
def test_a_last_sample_may_be_called_like_a_total(read, word):
    assert read(f"{ROWS}{word},corn,1.7,2.2\n").text(0)[-1] == word
    assert read(f"id,450,500\na,1.5,2\nb,2.5,6\n{word},1.7,2.2\n").text(0)[-1] == word
    assert read(f"patient,diagnosis\nLi,PMN\n{word},HBV\n").text(0) == ["Li", word]


@pytest.mark.parametrize(
    "foot",
    [
        "Sum,,7.5,9",
        "Sum,,457.5,509",
        ",Mean,2.5,3",
        "Total,3,,",
        "Mean,,2.50,3.00\nSD,,1,1.73",
        "Sum,,7.5,9\nBy Li",
    ],
)
def test_totals_that_add_up_are_left_out(read, foot):
    assert read(ROWS + foot).text(0) == ["a", "b", "c"]


@pytest.mark.parametrize("foot", ["Sum,,1.7,2.2", "Mean,soy,2.5,3"])
def test_a_row_that_may_be_a_total_or_a_sample_is_refused(read, foot):
    with pytest.raises(CubefoldError, match=r"line 5 may be a sample called .* or a summary"):
        read(ROWS + foot)


def test_a_long_table_keeps_its_lines_and_text(read):
    bands = ",".join(["0.5"] * 2000)
    text = f"patient,{','.join(map(str, range(2000)))}\n" + f"007,{bands}\n" * 1100
    assert read(text).text(0) == ["007"] * 1100
    with pytest.raises(CubefoldError, match="line 1102, column '0': 'x'"):
        read(f"{text}7,x{bands[3:]}\n").numbers(range(1, 2001))


@given(st.lists(st.sampled_from(["", "NA", "nan", "2"]), min_size=5, max_size=5))
def test_gaps_anywhere_in_a_row(read, cells):
    table = read("a,b,c,d,e\n" + ",".join(cells) + "\n1,2,3,4,5\n", expect="abcde")
    expected = [[2 if cell == "2" else np.nan for cell in cells]] * any(cells) + [[1, 2, 3, 4, 5]]
    np.testing.assert_array_equal(table.numbers(range(5)), expected)


@pytest.mark.parametrize("cell", ["[1]", "true", '"1 2"', "1]", "{}", "0x10"])
def test_what_only_looks_like_a_number_is_refused(read, cell):
    with pytest.raises(CubefoldError, match="not a number"):
        read(f"patient,diagnosis,450\nA,b,{cell}\n").numbers([2])


def test_a_wide_table_below_rows_about_its_bands(read):
    bands = ",".join(map(str, range(400, 700)))
    table = read(f"Scan\nfwhm,,{bands}\npatient,diagnosis,{bands}\n" + f"A,b,{bands}\n" * 30)
    assert (table.lines[0], len(table)) == (4, 30)


@given(st.text('a1.,;\t "\n#-=', max_size=60))
def test_any_text_gives_a_table_or_our_error(read, text):
    try:
        table = read(text)
        columns = range(len(table.header))
        assert all(len(table.text(column)) == len(table) for column in columns)
        assert table.numbers(columns).shape == (len(table), len(columns))
    except CubefoldError:
        pass


@given(
    st.lists(st.text("aé玉=+-@'\";,|\t\n 1", max_size=8).map(str.strip), min_size=1, max_size=5),
    st.floats(allow_nan=False),
)
def test_written_text_is_inert_and_comes_back(tmp_path, texts, number):
    path = tmp_path / "out.csv"
    write_table(path, ["id", "name", "value"], [["s", text, number] for text in texts])
    table = read_table(path, ["id", "name"])
    assert table.text(1) == texts
    assert table.numbers([2]).ravel().tolist() == [number] * len(texts)
    with path.open(encoding="utf-8-sig", newline="") as file:
        for _, name, value in list(csv.reader(file))[1:]:
            assert float(value) == number
            assert not name.startswith(("=", "+", "-", "@")) or name[1:].isdigit()


def test_the_writer_marks_utf8_and_spares_inputs(tmp_path):
    path = tmp_path / "out.csv"
    write_table(path, ["=a", "b", "c"], [["x;=1", np.float32(-0.1), np.nan]])
    assert path.read_bytes() == b"\xef\xbb\xbf'=a,b,c\r\n\"x;'=1\",-0.1,\r\n"
    write_table(tmp_path / "out.tsv", "abcd", [[0.5, np.inf, np.nan, 2.0], [1, 0.25, 3.0, None]])
    assert (tmp_path / "out.tsv").read_text().split("\n")[1:3] == [
        "0.5\tinf\t\t2.0",
        "1\t0.25\t3.0\t",
    ]
    with pytest.raises(CubefoldError, match="one of the inputs"):
        write_table(path, ["a"], [], Output("table", [path]))


def test_spellings_of_a_class_are_one_class():
    assert unify_spellings(["pmn ", "PMN", "ＰＭＮ", "PMN"]) == ["PMN"] * 4
    labels, names = number_classes(["s10", "S2", "", "s2 ", "NA", "Na"], "table")
    assert labels.tolist() == [3, 2, 0, 2, 0, 1]
    assert names == {1: "Na", 2: "S2", 3: "s10"}


def test_whole_numbers_keep_their_values_and_zero_stays_a_class():
    labels, names = number_classes(["10", "3.0", "3", ""], "table")
    assert (labels.tolist(), names) == ([10, 3, 3, 0], {})
    labels, names = number_classes(["0", "1", "2", ""], "table")
    assert (labels.tolist(), names) == ([3, 1, 2, 0], {1: "1", 2: "2", 3: "0"})


@given(st.lists(st.text('a,"\n', max_size=4), min_size=2, max_size=2), st.booleans())
def test_quoted_names_before_numbers_are_cut_as_the_csv_module_cuts_them(tmp_path, names, always):
    with (tmp_path / "table.csv").open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC if always else csv.QUOTE_MINIMAL)
        writer.writerows([[*NAMES, 450, 500], [*names, 0.5, 2]])
    table = read_table(tmp_path / "table.csv", NAMES)
    assert [*table.text(0), *table.text(1)] == [name.strip() for name in names]
    assert table.numbers([2, 3]).tolist() == [[0.5, 2]]
