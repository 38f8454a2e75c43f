"""The steps in every job: a model repeats them, and only training samples shape them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import cubefold as cf
from cubefold.cli import main
from cubefold.cohort.learning import TrainingSet
from tests.cohorts import simulate
from tests.simulated import simulate_fields

FIELDS = simulate_fields(shape=(12, 15, 24), noise=0.02)
WAVELENGTHS = 400 + np.arange(24) ** 1.2 * 10
ALL = "despike,absorbance,baseline,smooth:5,emsc:1,derivative:1:5,snv"


def test_a_saved_model_repeats_its_steps_with_the_wavelengths_of_training(tmp_path):
    scene = cf.Scene(FIELDS.cube, WAVELENGTHS)
    model = cf.fit(
        scene, FIELDS.labels, "none", "lda", preprocess=ALL, output=tmp_path / "m.cubefold"
    )
    loaded = cf.load_model(tmp_path / "m.cubefold")
    assert_array_equal(loaded.transform(FIELDS.cube), model.transform(scene))
    assert_allclose(loaded.transform(3 * FIELDS.cube), model.transform(scene), atol=1e-6)
    assert cf.describe(tmp_path / "m.cubefold")["preprocess"][-2:] == ["derivative:1:5:2", "snv"]
    with pytest.raises(cf.CubefoldError, match="leave out preprocess"):
        cf.predict(loaded, scene, preprocess="snv")


def test_a_resampled_scene_gets_the_steps_on_the_models_bands():
    model = cf.fit(cf.Scene(FIELDS.cube, WAVELENGTHS), FIELDS.labels, "none", preprocess=ALL)
    turned = cf.Scene(FIELDS.cube[..., ::-1], WAVELENGTHS[::-1])
    assert_allclose(model.transform(turned, resample=True), model.transform(FIELDS.cube), atol=1e-6)


def test_the_order_is_bands_then_steps_then_normalise_however_they_are_given():
    scene, bands = cf.Scene(FIELDS.cube), "0-8,15-23"
    expected = scene.prepare(bands=bands, preprocess=["emsc", "derivative", "unit"]).read()
    later = scene.prepare(normalise="unit").prepare(preprocess="emsc,derivative")
    assert_allclose(later.prepare(bands=bands).read(), expected)
    assert_array_equal(later.prepare(preprocess="none", normalise="none").read(), FIELDS.cube)


def test_bands_that_are_left_out_are_a_gap_even_without_wavelengths():
    both = cf.Scene(FIELDS.cube).prepare(bands="0-8,15-23", preprocess="smooth:5").read()
    assert_allclose(both[..., :9], cf.Scene(FIELDS.cube[..., :9]).prepare(preprocess="smooth:5"))


def test_emscs_reference_is_the_mean_of_the_labelled_pixels_of_all_scenes():
    cubes, labelled = [FIELDS.cube, FIELDS.cube[::-1] ** 2], FIELDS.labels != 0
    model = cf.fit(cubes, [FIELDS.labels] * 2, "pca", preprocess="absorbance,emsc")
    expected = np.mean([-np.log10(cube[labelled]) for cube in cubes], axis=(0, 1))
    assert_allclose(model.intake.preparation.emsc_reference, expected)


@pytest.mark.parametrize("stored", [False, True])
def test_each_repeat_of_a_comparison_learns_its_own_reference(stored, tmp_path):
    noisy = simulate_fields(shape=(12, 15, 24), noise=0.3)
    masks = np.array([noisy.labels != 0, noisy.labels[::-1, ::-1] != 0])
    np.savez_compressed(tmp_path / "cube.npz", cube=noisy.cube)
    data = tmp_path / "cube.npz" if stored else noisy.cube
    options = {"classifier": "1nn", "preprocess": "emsc"}
    result = cf.compare(data, noisy.truth, [], train=masks, controls="basic", n_jobs=1, **options)
    for mask, run in zip(masks, result.first["none"].runs, strict=True):
        alone = cf.classify(noisy.cube, noisy.truth * mask, "none", **options)
        assert_array_equal(run.predicted, alone.values[~mask])


def test_each_fold_of_a_cohort_learns_from_its_training_patients(tmp_path, monkeypatch, rng):
    spectra = np.sin(np.arange(20) / 3) + 3 + rng.normal(0, 0.1, (6, 5, 20))
    table = pd.DataFrame(spectra.reshape(30, 20), columns=400 + 10 * np.arange(20))
    table = table.assign(patient=np.repeat([*"abcdef"], 5), diagnosis=np.repeat([*"xy"], 15))
    table.to_csv(tmp_path / "cohort.csv", index=False)
    models, learn = [], TrainingSet.learn
    monkeypatch.setattr(TrainingSet, "learn", lambda self: models.append(learn(self)) or models[-1])
    cf.cohort.evaluate(tmp_path / "cohort.csv", preprocess="emsc", permutations=9, n_jobs=1)
    references = [each.model.intake.preparation.emsc_reference for each in models]
    expected = [np.delete(spectra, left_out, 0).mean(axis=(0, 1)) for left_out in range(6)]
    assert_allclose(sorted(map(list, references)), sorted(map(list, expected)), rtol=1e-6)


def test_a_cohort_of_images_is_judged_familiar_or_not_before_the_steps(tmp_path):
    table = simulate(tmp_path)
    options = {"method": "lda", "classifier": "lda"}
    model = cf.cohort.fit(table, tmp_path / "m", preprocess="absorbance,emsc,smooth:5", **options)
    plain = cf.cohort.fit(table, normalise="unit", **options)
    assert model.recipe == "absorbance + emsc:2 + smooth:5:2 + lda + lda"
    np.testing.assert_equal(vars(model.familiarity), vars(plain.familiarity))
    assert all(p.leading == p.diagnosis for p in cf.cohort.diagnose(tmp_path / "m", table).patients)


def test_a_dead_band_is_found_though_a_step_would_fill_it():
    model, cube = cf.fit(FIELDS.cube, FIELDS.labels, "pca", preprocess="smooth"), FIELDS.cube.copy()
    cube[..., 7] = 0
    with pytest.raises(cf.CubefoldError, match="hold nothing"):
        model.predict(cube)


def test_what_the_steps_cannot_serve_is_refused(rng):
    with pytest.raises(cf.CubefoldError, match="holds images"):
        cf.fit(rng.random((8, 6, 6)), [1, 2] * 4, preprocess="smooth")
    with pytest.raises(cf.CubefoldError, match="at least 5 neighbouring"):
        cf.Scene(FIELDS.cube[..., :3]).prepare(preprocess="baseline")
    scenes = [cf.Scene(FIELDS.cube).prepare(preprocess=each) for each in ("emsc", "smooth")]
    with pytest.raises(cf.CubefoldError, match="prepared differently"):
        cf.fit(scenes, [FIELDS.labels] * 2, "pca")


@pytest.mark.parametrize("command", ["classify -o map.npy", "suggest -o next", "fit -o model"])
def test_the_commands_take_steps(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", FIELDS.cube)
    np.save("labels.npy", FIELDS.labels)
    line = f"{command} cube.npy labels.npy --preprocess smooth:5,emsc --normalise snv"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0


def test_a_model_whose_steps_need_only_numpy_imports_nothing_heavy(tmp_path):
    steps = "despike,absorbance,emsc,area"
    cf.fit(FIELDS.cube, FIELDS.labels, "pls", "plsda", preprocess=steps, output=tmp_path / "m")
    script = (
        "import sys, numpy, cubefold; cubefold.load_model('m').predict(numpy.ones((2, 2, 24)));"
        "assert not {'scipy', 'sklearn', 'numba', 'pybaselines'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
