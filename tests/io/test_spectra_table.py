import numpy as np
import pytest
from scipy.io import savemat

from cubefold import CubefoldError, CubefoldWarning, open_samples

VALUES = [[0.11, 0.25, 0.2], [0.12, 0.27, 0.21]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "spectra.csv").write_text(text, "utf-8")
        return open_samples(tmp_path / "spectra.csv", **options)

    return read


def table(header, first="", second=""):
    return f"{header}\n{first}0.11,0.25,0.2\n{second}0.12,0.27,0.21\n"


@pytest.mark.parametrize(
    ("header", "wavelengths"),
    [
        ("450,500.5,550", [450, 500.5, 550]),
        ("450nm,500.5 NM,550 (nm)", [450, 500.5, 550]),
        ("0.45µm,0.5005µm,0.55µm", [450, 500.5, 550]),
        ("X450,X500.5,X550", [450, 500.5, 550]),
        ("Band 1 (450 nm),Band 2 (500.5 nm),Band 3 (550 nm)", [450, 500.5, 550]),
        ("1800 cm-1,1796 cm-1,1792 cm-1", [1800, 1796, 1792]),
        ("band_1,Band 2,BAND3", None),
        ("0,1,2", None),
    ],
)
def test_band_names(read, header, wavelengths):
    samples = read(table(header))
    assert samples.values.tolist() == VALUES
    np.testing.assert_equal(samples.wavelengths, wavelengths)
    assert samples.labels is None


@pytest.mark.parametrize("name", ["", "ID", "Unnamed: 0", "#", "plot", "pH", "x", "hba1c", "PC1"])
def test_other_columns_of_numbers_never_become_bands(read, name):
    samples = read(table(f"{name},class,450,500,550", "1,a,", "2,b,"))
    assert samples.values.tolist() == VALUES


def test_bands_with_names_of_their_own(read):
    rows = "".join(f"{n},{9 * n},a,0.1,0.{n}\n" for n in range(1, 5))
    with pytest.warns(CubefoldWarning, match="took red, nir for bands"):
        assert read("plot,field_id,label,red,nir\n" + rows).shape == (4, 2)


def test_labels_groups_and_ids(read):
    samples = read(table("Sample ID,Patient,Diagnosis,1,2,3", "01,007,PMN,", "1,7,pmn ,"))
    assert (samples.labels.tolist(), samples.names) == ([1, 1], {1: "PMN"})
    assert (samples.groups.tolist(), samples.ids.tolist()) == (["007", "7"], ["01", "1"])
    text = table("farm,variety,1,2,3", "A,10,", "B,14,")
    samples = read(text, label_column="Variety", group_column="farm")
    assert (samples.labels.tolist(), samples.groups.tolist()) == ([10, 14], ["A", "B"])


def test_counted_bands_are_put_in_order(read):
    assert read("b1,b10,b2\n1,10,2\n").values.tolist() == [[1, 2, 10]]


def test_y_is_the_label_unless_it_is_a_coordinate(read):
    assert read(table("y,450,500,550", "4,", "6,")).labels.tolist() == [4, 6]
    assert read(table("x,y,450,500,550", "1,4,", "1,6,")).labels is None


def test_a_gap_is_no_data_and_an_empty_band_is_left_out(read):
    with pytest.warns(CubefoldWarning, match="line 3: a band has no value"):
        samples = read("label,450,500,550\na,1,NA,2\nb,,NA,3\n")
    np.testing.assert_array_equal(samples.values, [[1, 2], [np.nan, 3]])
    assert samples.wavelengths.tolist() == [450, 550]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("corn,0.1,0.2,0.22", "corn,", "soy,"), "no header"),
        ("5100,4300,4800\n5000,4200,4700\n", "no header"),
        ("Wavelength,s1,s2\n450,0.1,0.2\n500,0.2,0.3\n", "each column"),
        ("patient,diagnosis,image\nP1,PMN,a.hdr\n", "no columns of spectra"),
        (table("patient,1,2,3", "P1,", ","), "line 3.*'patient' cell is empty"),
        ("label,450,500\na,0.1,0.2\nb,0.1,O.2\n", "line 3, column '500'"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(CubefoldError, match=cause):
        read(text)


def test_real_spectra_saved_in_another_locale_are_the_same(real_data, tmp_path):
    path = real_data / "brain_ftir" / "spectra.csv"
    text = path.read_text().replace(",", ";").replace(".", ",").replace("patient", "PATIENT")
    (tmp_path / "saved.csv").write_bytes(("脑组织红外光谱\n\n" + text).encode("gbk"))
    clean, saved = open_samples(path), open_samples(tmp_path / "saved.csv")
    assert (len(clean), len(clean.names), len(set(clean.groups))) == (439, 3, 22)
    for field in ("values", "labels", "groups", "wavelengths"):
        np.testing.assert_array_equal(getattr(saved, field), getattr(clean, field))


@pytest.mark.parametrize(
    "name", ["Patient No.", "PatientNumber", "case", "Case_ID", "donor", "animal id", "患者编号"]
)
def test_other_names_for_a_patient_keep_them_together(read, name):
    samples = read(table(f"{name},label,450,500,550", "17,a,", "23,b,"))
    assert samples.groups.tolist() == ["17", "23"]


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "donor"])
def test_arrays_have_the_same_names_for_a_patient(tmp_path, name):
    np.savez(tmp_path / "set.npz", X=VALUES, y=[1, 2], **{name: [17, 23]})
    assert open_samples(tmp_path / "set.npz").groups.tolist() == ["17", "23"]


@pytest.mark.parametrize("note", [{"patient_id": 17}, {"case": "run A"}])
def test_one_patient_s_name_beside_the_arrays_is_no_group(tmp_path, note):
    savemat(tmp_path / "set.mat", {"X": VALUES, "y": [1, 2], **note})
    assert open_samples(tmp_path / "set.mat").groups is None
