import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.io import savemat

from cubefold import CubefoldWarning, open_samples

ROW = np.arange(72)
PATIENT = ROW // 6
LABEL = PATIENT % 3 + 1
SPECTRA = np.random.default_rng(0).random((72, 3))
SURNAMES = np.array([f"Mc{letter}" for letter in "ABCDEFGHIJKL"])[PATIENT]


def codes(prefix, numbers):
    return np.array([f"{prefix}{number:02}" for number in numbers])


def are_alike(groups, expected):
    return len(set(groups)) == len(set(expected)) == len(set(zip(groups, expected, strict=True)))


@pytest.fixture(params=[".csv", ".npz", ".mat", "frame"])
def read(request, tmp_path):
    def read(columns, **options):
        path = tmp_path / f"set{request.param}"
        frame = pd.DataFrame(SPECTRA, columns=[450, 500, 550]).assign(label=LABEL, **columns)
        arrays = {"X": SPECTRA, "y": LABEL} | {n.replace(" ", "_"): v for n, v in columns.items()}
        frame.to_csv(path.with_suffix(".csv"), index=False)
        np.savez(path.with_suffix(".npz"), **arrays)
        savemat(path.with_suffix(".mat"), arrays)
        source = frame if request.param == "frame" else path
        samples = open_samples(source, label_column=None if source is path else "label", **options)
        np.testing.assert_allclose(samples.values, SPECTRA)
        return samples

    return read


PLAIN = {
    **{name: {name: PATIENT} for name in ("Sample ID", "Specimen", "Slide", "Mouse", "Field")},
    "repeated ids": {"ids": codes("s", PATIENT)},
    "codes under any name": {"Tier": codes("M", PATIENT)},
    **{name: {name: codes("P", PATIENT)} for name in ("tissue_block", "Sample label")},
    "group is the class": {"Group": LABEL, "Participant": PATIENT},
    "group is the treatment": {
        "Group": np.array(["drug", "sham"])[ROW % 2],
        "Participant": PATIENT,
    },
    "group crosses everyone": {"Group": ROW % 6, "Participant": PATIENT},
    "a finer specimen": {"Specimen": ROW // 3, "patient": PATIENT},
    "a coarser patient of unknown name": {"Specimen": ROW // 3, "Tier": codes("M", PATIENT)},
    "slides counted in each patient": {"Slide": ROW % 2, "patient": PATIENT},
    "clinical facts": {
        "patient": PATIENT,
        "age": 40 + PATIENT // 2,
        "sex": np.array(["f", "m"])[PATIENT % 2],
        "creatinine": 80 + PATIENT // 2,
        "hospital": np.array(["A", "B", "C"])[PATIENT // 4],
    },
}


@pytest.mark.parametrize("case", PLAIN)
def test_a_plain_identifier_keeps_its_rows_together(read, case):
    samples = read(PLAIN[case])
    assert are_alike(samples.groups, PATIENT)
    assert not samples.group_question
    assert any("stay together: 12 groups" in text for text in samples.assumptions)


def test_identifiers_that_cross_are_joined(read):
    slide = PATIENT // 2 * 2 + ROW % 2
    assert are_alike(read({"patient": PATIENT, "Slide": slide}).groups, PATIENT // 2)


def test_a_treatment_is_no_group_where_each_patient_has_one_row(read):
    assert are_alike(read({"Group": ROW % 2, "patient": ROW}).groups, ROW)


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        ({"Herkunft": PATIENT}, "'Herkunft' (12 values in 72 rows)"),
        ({"Name": SURNAMES}, "'Name'"),
        ({"patient_label": PATIENT}, "'patient_label'"),
        ({"tissue_sample": SURNAMES}, "'tissue_sample'"),
        ({"Specimen": ROW // 3, "Herkunft": SURNAMES}, "'Herkunft'"),
        ({"patient": PATIENT, "Slide": (ROW + 3) // 6}, "'patient' and 'Slide' link all rows"),
        ({"Specimen": np.where(ROW < 6, np.nan, PATIENT)}, "no 'Specimen'"),
        ({"Sample": LABEL}, "'Sample' (one value a class)"),
    ],
)
def test_what_is_not_plain_is_asked(read, columns, named):
    question = read(columns).group_question
    assert named in question
    assert "--group-column none" in question


def test_the_user_answers(read):
    columns = {"Herkunft": PATIENT, "Specimen": ROW // 3}
    chosen, none = (read(columns, group_column=name) for name in ("Herkunft", "none"))
    assert are_alike(chosen.groups, PATIENT)
    assert (none.groups, none.group_question, chosen.group_question) == (None, "", "")


def test_independent_rows_are_asked_nothing(read):
    facts = {"age": ROW % 30, "sex": ROW % 2, "pH": 7 + ROW % 50 / 100, "Group": LABEL}
    samples = read({"Sample ID": ROW, **facts})
    assert (samples.groups, samples.group_question) == (None, "")


def test_each_part_of_a_set_has_its_own_patients(tmp_path):
    parts = {"X_train": SPECTRA, "y_train": LABEL, "mouse_train": PATIENT, "mouse_test": ROW % 7}
    np.savez(tmp_path / "set.npz", **parts, remarks=np.array([None] * 72))
    samples = open_samples(tmp_path / "set.npz", "X_train")
    assert are_alike(samples.groups, PATIENT)
    assert not samples.group_question


@pytest.mark.parametrize("name", ["Mouse", "Slide No.", "Herkunft", "specimen2"])
@pytest.mark.parametrize("group_column", [None, "none"])
def test_an_identifier_is_no_band(tmp_path, name, group_column):
    frame = pd.DataFrame(SPECTRA, columns=["red", "green", "nir"])
    frame.assign(label=LABEL, **{name: PATIENT}).to_csv(tmp_path / "set.csv", index=False)
    with pytest.warns(CubefoldWarning, match="took red, green, nir for bands"):
        samples = open_samples(tmp_path / "set.csv", group_column=group_column)
    assert samples.band_names == ("red", "green", "nir")


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 20)), min_size=2, max_size=20))
def test_no_patient_is_ever_split_unasked(pairs):
    assume(len({patient for patient, _ in pairs}) > 1)  # one patient's slides may be parted
    frame = pd.DataFrame(pairs, columns=["patient", "slide"]).assign(label="a", b1=0.5, b2=0.5)
    samples = open_samples(frame)
    if not samples.group_question:
        assert (frame.assign(group=samples.groups).groupby("patient")["group"].nunique() == 1).all()


@pytest.mark.parametrize("name", ["Sample ID", "Participant"])
def test_real_patients_under_other_names(real_data, tmp_path, name):
    frame = pd.read_csv(real_data / "brain_ftir" / "spectra.csv")
    renamed = frame.rename(columns={"patient": name})
    if name == "Participant":
        renamed = pd.concat([pd.DataFrame({"Group": np.arange(439) % 4}), renamed], axis=1)
    renamed.to_csv(tmp_path / "set.csv", index=False)
    samples = open_samples(tmp_path / "set.csv")
    assert are_alike(samples.groups, frame["patient"])
    assert (samples.shape, samples.group_question) == ((439, frame.shape[1] - 2), "")
