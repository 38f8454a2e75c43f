"""JCAMP-DX, two columns, and Orange's tables."""

from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import cubefold as cf
from cubefold.workflows.info import describe
from tests.spectrometers import write_text

X = np.linspace(400, 1500, 12)
Y = np.round(np.sin(X), 5)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def read(text, name="a.jdx", **options):
        (folder / name).write_text(text, "utf-8")
        return cf.open_samples(folder / name, **options)

    return read


def block(table, count, more="##XUNITS=1/CM\n", form="XYDATA=(X++(Y..Y))"):
    head = f"##TITLE=a\n##JCAMP-DX=4.24 $$ note\n{more}##FIRSTX=1\n##LASTX={count}\n"
    return f"{head}##NPOINTS={count}\n##{form}\n{table}\n##END=\n"


def squeezed(number, positive="@ABCDEFGHI", negative="@abcdefghi"):
    digits = str(abs(number))
    return (negative if number < 0 else positive)[int(digits[0])] + digits[1:]


def encode(values, form):
    words = {
        "plain": [f" {value}" for value in values],
        "exponents": [f" {value:.6E}" for value in values],
        "packed": [f"{value:+}" for value in values],
    }.get(form) or [*map(squeezed, values)]
    if "dif" in form:
        words[1:] = (squeezed(b - a, "%JKLMNOPQR", "%jklmnopqr") for a, b in pairwise(values))
    if "dup" in form:
        runs = [(word, len([*run])) for word, run in groupby(words)]
        words = [word + squeezed(n, " STUVWXYZs") * (n > 1) for word, n in runs]
    return "".join(words)


runs = st.lists(st.tuples(st.integers(-9999, 9999), st.integers(1, 14)), min_size=1, max_size=4)
forms = st.sampled_from(["plain", "exponents", "packed", "squeezed", "dup", "dif", "difdup"])


@given(st.lists(st.tuples(runs, forms), min_size=1, max_size=4))
def test_jcamp_in_any_mixture_of_forms(read, lines):
    values, table, check = [], [], []
    for own, form in lines:
        new = [value for value, count in own for _ in range(count)]
        table.append(f"{len(values) + 1}{encode(check + new, form)}")
        values += new
        check = new[-1:] if "dif" in form and len(check + new) > 1 else []
    table += [f"{len(values)}{squeezed(value)}" for value in check]
    assert read(block("\n".join(table), len(values))).values.tolist() == [values]


def test_jcamp_agrees_with_the_library(tmp_path):
    import jcamp

    fields = {"title": "a", "xunits": "MICROMETERS", "yunits": "ABSORBANCE", "x": X, "y": Y}
    jcamp.writefile(str(tmp_path / "a.jdx"), fields | {"xfactor": 1, "yfactor": 0.001})
    ours, theirs = cf.open_samples(tmp_path / "a.jdx"), jcamp.readfile(tmp_path / "a.jdx")
    assert_allclose(ours.values[0], theirs["y"])
    assert_allclose(ours.wavelengths, 1000 * theirs["x"])


def test_jcamp_pairs_factors_and_blocks(read):
    more = "##DATA TYPE=RAMAN SPECTRUM\n##XUNITS=1/CM\n##XFACTOR=2\n##Y_FACTOR=0,5\n"
    one = block("1,4; 2,?\n4, 8", 3, more, "XYPOINTS=(XY..XY)")
    samples = read(f"##TITLE=both\n##DATA TYPE=LINK\n{one}{one}##END=\n", "a.txt")
    assert_array_equal(samples.values, [[2, np.nan, 4]] * 2)
    assert (samples.wavelengths.tolist(), samples.raman) == ([2, 4, 8], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("1 5 6", 3), "2 points"),
        (block("1AJ\n2CJ", 3), "check"),
        (block("1As99999999999", 3), "more points"),
        (block("1 5 6 7", 3).removesuffix("##END=\n"), "END"),
        ("##TITLE=a\n##NTUPLES=NMR\n##END=", "no spectrum"),
    ],
)
def test_faulty_jcamp_is_refused(read, text, cause):
    with pytest.raises(cf.CubefoldError, match=cause):
        read(text)


@given(
    st.sampled_from(["\t.", "\t,", ";.", ";,", " .", " ,", ",."]),
    st.sampled_from(["", "# by hand\n", "Name: a\n3\nLaser wavelength: 785 nm\n\n", "x\ty\n"]),
    st.sampled_from([1, -1]),
)
def test_two_columns_in_any_layout(tmp_path_factory, marks, header, order):
    path = tmp_path_factory.mktemp("columns") / "a.txt"
    samples = cf.open_samples(write_text(path, X[::order], Y[::order], header, *marks))
    assert_allclose(samples.values, [Y[::order]])
    assert (samples.wavelengths.tolist(), samples.unit) == (X[::order].tolist(), None)


@pytest.mark.parametrize(
    ("header", "unit", "raman", "factor"),
    [
        ("Wavelength (nm)\tR", "nm", False, 1),
        ("Wavelength\tR\nµm\t%", "nm", False, 1000),
        ("wavenumber\tA", "cm-1", False, 1),
        ("#Raman shift (cm⁻¹)\tCounts", "cm-1", True, 1),
        ("XUNITS\t1/CM\nXYDATA", "cm-1", False, 1),
        ("m/z\tIntensity", "m/z", False, 1),
    ],
)
def test_the_header_gives_the_unit(tmp_path, header, unit, raman, factor):
    samples = cf.open_samples(write_text(tmp_path / "a.txt", X, Y, header + "\n"))
    assert (samples.unit, samples.raman, samples.wavelengths[0]) == (unit, raman, 400 * factor)


@pytest.mark.parametrize("middle", ["", "second scan\n"])
def test_two_spectra_are_not_taken_for_one(read, middle):
    one = "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
    with pytest.raises(cf.CubefoldError, match="not one spectrum"):
        read(f"nm,value\n{one}{middle}{one}", "a.csv")


def test_a_table_of_two_bands_stays_a_table(read, rng):
    rows = "".join(f"{a:.4f},{b:.4f}\n" for a, b in np.sort(rng.uniform(size=(40, 2)), axis=0))
    assert read("band_1,band_2\n" + rows, "a.csv").shape == (40, 2)


@pytest.mark.parametrize(
    "header",
    [
        "400,500,600,kind,9,700\ncontinuous,c,continuous,a b,continuous,c\n,,,class,meta,ignore",
        "C#400,500,600,cD#kind,mC#9,i#700",
    ],
)
def test_orange_roles(read, header):
    samples = read(f"{header}\n1,2,3,a,4,5\n6,7,8,b,9,10\n2,3,4,?,5,6\n", "a.csv")
    assert samples.values.tolist() == [[1, 2, 3], [6, 7, 8], [2, 3, 4]]
    assert (samples.labels.tolist(), samples.names) == ([1, 2, 0], {1: "a", 2: "b"})


def test_orange_with_no_roles_or_two_classes(read):
    assert read("400\t500\nc\tc\n\t\n1\t2\n3\t4\n", "a.tab").values.tolist() == [[1, 2], [3, 4]]
    text = "400\t500\tp\tq\nc\tc\td\td\n\t\tclass\tclass\n1\t2\ta\tb\n"
    with pytest.raises(cf.CubefoldError, match="--label-column"):
        read(text, "a.tab")
    assert read(text, "a.tab", label_column="q").names == {1: "b"}


def test_a_map_from_quasar_is_a_scene(tmp_path):
    rows = "".join(f"{x}\t{y}\t7\t{5.5 * x}\t{5.5 * y}\n" for x in range(3) for y in range(2))
    head = "900\t902\t904\tmap_x\tmap_y\nc\tc\tc\tc\tc\n\t\t\tmeta\tmeta\n"
    (path := tmp_path / "map.tab").write_text(head + rows)
    assert describe(path)["kind"] == "cube"
    assert cf.open_scene(path).read()[1, 2].tolist() == [2, 1, 7]
    assert cf.open_samples(path).shape == (6, 3)
