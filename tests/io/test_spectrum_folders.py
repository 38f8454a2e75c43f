"""Folders and tables of spectrum files, and spectral libraries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from spectral.io import envi

import cubefold as cf
from tests.spectrometers import write_spc, write_text

X = np.linspace(900, 1800, 31)


@pytest.fixture
def put(tmp_path, rng):
    def put(*names, x=X, header=""):
        for name in names:
            y = x / 1000 + ("tumour" in name) * np.sin(x / 99) + rng.normal(0, 0.001, len(x))
            write_text(tmp_path / "set" / name, x, y, header)
        return tmp_path / "set"

    return put


def classes(samples):
    return [samples.names.get(label, str(label)) for label in samples.labels]


def test_folders_with_words_are_classes(put):
    folder = put("normal/1.txt", "normal/2.dpt", "tumour/1.txt")
    (folder / "README.txt").write_text("Measured in spring.")
    samples = cf.open_samples(folder)
    assert (classes(samples), samples.groups) == (["normal", "normal", "tumour"], None)
    assert samples.ids.tolist() == ["normal/1.txt", "normal/2.dpt", "tumour/1.txt"]
    assert any("give --group-column folder" in text for text in samples.assumptions)
    patients = cf.open_samples(folder, group_column="folder")
    assert (patients.labels, patients.groups.tolist()) == (None, ["normal", "normal", "tumour"])


@pytest.mark.parametrize("names", [("P01", "P02"), ("7", "8"), ("mouse a", "mouse b")])
def test_folders_with_codes_are_patients(put, names):
    folder = put(*(f"{name}/{n}.txt" for name in names for n in "ab"))
    with pytest.warns(cf.CubefoldWarning, match="--label-column folder"):
        samples = cf.open_samples(folder)
    assert (samples.labels, samples.groups.tolist()) == (None, np.repeat(names, 2).tolist())
    assert classes(cf.open_samples(folder, label_column="folder"))[::2] == [*names]


@pytest.mark.parametrize("layout", ["{0}/{1}/{2}.txt", "{1}/{0}/{2}.txt"])
def test_two_levels_are_a_set_and_a_cohort(put, layout):
    cases = [("normal" if n % 2 else "tumour", f"P{n}", k) for n in range(6) for k in range(5)]
    folder = put(*(layout.format(*case) for case in cases))
    samples = cf.open_samples(folder)
    assert {*zip(classes(samples), samples.groups, strict=True)} == {case[:2] for case in cases}
    result = cf.cohort.evaluate(folder)
    assert {each.patient: each.leading for each in result.patients} == {p: c for c, p, _ in cases}


def test_two_levels_of_words_need_an_answer(put):
    folder = put("smith/normal/1.txt", "jones/tumour/1.txt")
    with pytest.raises(cf.CubefoldError, match="may be a class"):
        cf.open_samples(folder)
    samples = cf.open_samples(folder, label_column="subfolder")
    assert (classes(samples), samples.groups.tolist()) == (["tumour", "normal"], ["jones", "smith"])


def test_differing_axes_meet_in_their_common_range(put):
    put("a.txt", "b.txt", header="cm-1\tA\n")
    put("c.txt", x=np.linspace(1790, 800, 77))
    samples = cf.open_samples(put("d.txt", x=1e7 / np.linspace(700, 1900, 99), header="nm\tA\n"))
    assert (samples.wavelengths.tolist(), samples.unit) == (X[:-1].tolist(), "cm-1")
    assert_allclose(samples.values[:3], np.tile(X[:-1] / 1000, (3, 1)), atol=0.01)
    assert_allclose(samples.values[3], 1e4 / X[:-1], atol=0.01)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a/3.txt", {"x": X + 5000}, r"share no range: .*3\.txt"),
        ("a/3.txt", {"header": "cm-1\tTransmittance\n"}, "one quantity"),
        ("a/3.txt", {"header": "m/z\tcounts\n"}, "cannot be converted"),
        ("3.txt", {}, "fewer subfolders"),
    ],
)
def test_spectra_that_do_not_belong_together(put, name, options, cause):
    put("a/1.txt", "b/2.txt", header="cm-1\tAbsorbance\n")
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.open_samples(put(name, **options))


def test_an_export_beside_its_original_counts_once(put):
    folder = put("a.txt", "b.txt")
    write_spc(folder / "a.spc", X, [X])
    assert cf.open_samples(folder).ids.tolist() == ["a.spc", "b.txt"]


def test_a_table_names_the_files(put, rng):
    folder = put("day 1/a.txt")
    write_spc(folder / "b.spc", X, rng.uniform(size=(3, len(X))))
    (table := folder / "list.csv").write_text("Path,Class,age\nDay 1\\A.txt,x,5\nb.spc,y,6\n")
    samples = cf.open_samples(table)
    assert (samples.shape, classes(samples)) == ((4, len(X)), [*"xyyy"])
    assert folder / "b.spc" in samples.files
    for row, cause in (("c.spc,y,7", "line 4: there is no file"), ("b.spc,x,7", "as does line 3")):
        (folder / "more.csv").write_text(table.read_text() + row)
        with pytest.raises(cf.CubefoldError, match=cause):
            cf.open_samples(folder / "more.csv")


def test_a_table_with_bands_only_mentions_its_files(put):
    table = put("a.txt") / "list.csv"
    table.write_text("file,class,450,500,550\na.txt,x,1,2,3\n")
    assert cf.open_samples(table).values.tolist() == [[1, 2, 3]]


def test_a_table_of_files_is_a_cohort(tmp_path, rng):
    rows = ["patient,diagnosis,file"]
    for n in range(6):
        write_spc(tmp_path / f"{n}.spc", X + n, n % 2 * np.sin(X) + rng.normal(1, 0.1, (8, len(X))))
        rows.append(f"P{n},{'AB'[n % 2]},{n}.spc")
    (tmp_path / "cohort.csv").write_text("\n".join(rows))
    result = cf.cohort.evaluate(tmp_path / "cohort.csv", output=tmp_path / "out")
    assert [each.leading for each in result.patients] == [*"ABABAB"]
    assert result.axis_title == "Wavenumber (cm⁻¹)"


MICRONS = np.linspace(0.4, 2.5, 211)


def materials(microns):
    return 0.4 + 0.2 * np.sin(np.outer([2, 3, 5], microns))


def library(folder, names, spectra):
    header = {"wavelength": [*MICRONS], "wavelength units": "Micrometers", "spectra names": names}
    envi.SpectralLibrary(spectra, header).save(str(folder / "library"))
    return folder / "library.sli"


@pytest.mark.parametrize("suffix", [".sli", ".hdr"])
def test_a_library_agrees_with_spectral_python(tmp_path, suffix):
    path = library(tmp_path, ["grass", "roof", "soil"], materials(MICRONS))
    ours, theirs = cf.open_samples(path.with_suffix(suffix)), envi.open(path.with_suffix(".hdr"))
    assert_allclose(ours.values, theirs.spectra)
    assert_allclose(ours.wavelengths, 1000 * np.array(theirs.bands.centers))
    assert (classes(ours), ours.unit) == (theirs.names, "nm")


def test_the_classes_of_a_library(tmp_path):
    path = library(tmp_path, ["grass 1", "grass 2", "soil_1"], materials(MICRONS))
    with pytest.warns(cf.CubefoldWarning, match="without their numbers"):
        assert classes(cf.open_samples(path)) == ["grass", "grass", "soil"]
    assert len(cf.open_samples(path, label_column="name").names) == 3
    path.with_suffix(".csv").write_text("spectra names,level_1\nsoil_1,c\ngrass 1,a\ngrass 2,b\n")
    assert classes(cf.open_samples(path, label_column="level_1")) == [*"abc"]


@pytest.mark.filterwarnings("ignore:.*without their numbers")
@pytest.mark.parametrize("each", [1, 6])
@pytest.mark.parametrize("gap", ["empty", "bad"])
def test_a_library_maps_a_scene_that_has_a_gap(tmp_path, rng, gap, each):
    names = [f"{name} {n}" for name in ("grass", "roof", "soil") for n in range(each)]
    spectra = np.repeat(materials(MICRONS), each, axis=0)
    path = library(tmp_path, names, spectra + rng.normal(0, 0.005, spectra.shape))
    nm, truth = np.linspace(400, 2500, 120), rng.integers(1, 4, (9, 8))
    cube = materials(nm / 1000)[truth - 1] + rng.normal(0, 0.005, (9, 8, 120))
    cube[..., is_wet := (nm > 1340) & (nm < 1460)] = np.nan
    scene = cf.Scene(cube, nm, unit="nm", good_bands=~is_wet if gap == "bad" else None)

    with pytest.raises(cf.CubefoldError, match="no data at 1350-1460nm") as refusal:
        cf.fit(path).predict(scene, resample=True)
    shared = str(refusal.value).rpartition("--bands ")[2]
    assert (cf.fit(path, bands=shared).predict(scene, resample=True).values == truth).all()
    assert (cf.fit(path, bands=scene).predict(scene).values == truth).all()
