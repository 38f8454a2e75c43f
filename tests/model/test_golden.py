"""Model files as releases wrote them, of a simulated scene. Never write these again."""

import pkgutil
import re
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cubefold as cf
from cubefold.stages.protocol import SAVED_KINDS

GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize("name", ["tlapslrg_svm", "ssrshe_1nn", "ssrshe_svm", "auto_svm"])
def test_a_file_of_the_first_release_gives_the_answers_that_it_gave_then(name):
    model, then = cf.load_model(GOLDEN / f"{name}.cubefold"), np.load(GOLDEN / "answers.npz")
    scene = cf.Scene(then["cube"], then["wavelengths"])
    result = model.predict(scene)
    np.testing.assert_array_equal(result, then[f"{name}_map"])
    np.testing.assert_allclose(model.transform(scene), then[f"{name}_features"], atol=1e-4)
    assert (result.names, result.colours[2]) == ({2: "肾小球", 5: "tubule"}, (1, 2, 3))


def test_a_file_with_idle_bands_still_knows_them():
    model, then = cf.load_model(GOLDEN / "idle_bands.cubefold"), np.load(GOLDEN / "answers.npz")
    cube = then["cube"].copy()
    cube[..., 1] = 0
    assert model.intake.idle_bands == (1,)
    np.testing.assert_array_equal(model.predict(cube), np.load(GOLDEN / "idle_bands.npy"))


def test_a_file_with_named_columns_and_a_black_class_still_knows_them():
    model = cf.load_model(GOLDEN / "named_columns.cubefold")
    frame = pd.DataFrame(np.vstack([np.eye(5)[:2], np.zeros(5)]), columns=[*"abcde"])
    assert model.predict(frame[[*"edcba"]]).tolist() == [1, 2, 3]


def test_a_file_with_preprocessing_steps_repeats_them_as_it_did_then():
    model = cf.load_model(GOLDEN / "preprocessed.cubefold")
    then = np.load(GOLDEN / "preprocessed.npz")
    np.testing.assert_allclose(model.transform(then["spectra"]), then["features"], atol=1e-6)
    assert model.predict(then["spectra"]).tolist() == [1, 2, 3]


def test_a_file_with_a_unit_still_knows_it():
    model, shifts = cf.load_model(GOLDEN / "raman_shifts.cubefold"), np.arange(1000.0, 1500, 100)
    assert model.predict(cf.Samples(1 + np.eye(5)[:2], wavelengths=shifts)).tolist() == [1, 2]
    with pytest.raises(cf.CubefoldError, match=r"cm-1 \(Raman shift\)"):
        model.predict(cf.Samples(1 + np.eye(5), wavelengths=1e7 / shifts, unit="nm"))


@pytest.mark.parametrize("name", ["auto_scene", "auto_table"])
def test_an_ensemble_gives_the_probabilities_that_it_gave_then(name):
    model, then = cf.load_model(GOLDEN / f"{name}.cubefold"), np.load(GOLDEN / f"{name}.npz")
    np.testing.assert_allclose(model.predict_proba(then["data"]), then["chances"], atol=1e-3)
    np.testing.assert_allclose(model.transform(then["data"]), then["features"], atol=1e-2)
    assert model.expected_accuracy.low > 0.5


def test_a_cohort_model_of_the_first_release_gives_the_calls_that_it_gave_then():
    result = cf.cohort.diagnose(GOLDEN / "cohort.cubefold", GOLDEN / "simulated_patients.csv")
    calls = [(each.call, each.share) for each in result.patients]
    assert calls == [("Simulated A", 1), ("Simulated B", 1)]


def test_a_cohort_model_with_a_second_opinion_gives_the_calls_that_it_gave_then():
    model = cf.cohort.load_model(GOLDEN / "cohort_second_opinion.cubefold")
    result = cf.cohort.diagnose(model, GOLDEN / "simulated_patients.csv")
    assert [each.call for each in result.patients] == ["Simulated A", "Simulated B"]
    assert model.second_opinion.n_patients.tolist() == [2, 2]


def test_a_calibrated_cohort_model_gives_the_probabilities_that_it_gave_then():
    model = GOLDEN / "cohort_calibrated.cubefold"
    patients = cf.cohort.diagnose(model, GOLDEN / "simulated_patients.csv").patients
    assert [each.call for each in patients] == ["Simulated A", "Simulated B"]
    assert [each.probability for each in patients] == pytest.approx([0.949, 0.949], abs=1e-3)


def test_every_kind_of_part_is_in_a_golden_file():
    for package in map(import_module, ("cubefold.stages", "cubefold.model")):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    import_module("cubefold.cohort.model")
    texts = (zipfile.Path(path, "model.json").read_text() for path in GOLDEN.glob("*.cubefold"))
    assert set(re.findall(r'"kind": "(\w+)"', "".join(texts))) == SAVED_KINDS.keys()
