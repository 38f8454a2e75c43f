import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import spectral
from PIL import Image
from scipy.io import savemat

import cubefold as cf
from cubefold.errors import CubefoldWarning
from cubefold.io.dataset import Reading

QUICK = {"method": "pca", "classifier": "1nn", "n_components": 2}
WHITE, DARK = np.full(4, 3000.0), np.full(4, 400.0)


@pytest.fixture
def scene(rng):
    return cf.Scene(rng.uniform(500, 2500, (6, 5, 4)))


@pytest.fixture
def labels():
    return np.resize([1, 2, 0], (6, 5))


@pytest.mark.parametrize("shape", [(4,), (4, 1), (5, 4), (1, 5, 4), (3, 5, 4)])
def test_a_reference_file_holds_a_spectrum_a_line_or_lines(tmp_path, scene, shape):
    white, dark = np.full(shape, 3000), np.full(shape, 400)
    np.save(tmp_path / "w.npy", white)
    savemat(tmp_path / "all.mat", {"cube": scene.read(), "whiteRef": white, "darkRef": dark})
    for name in ("w.npy", "all.mat"):
        prepared = Reading(white=tmp_path / name, dark=tmp_path / "all.mat").prepare(scene)
        np.testing.assert_allclose(prepared, (scene.read() - 400) / 2600)


def test_a_model_asks_for_every_reference_that_it_learned_with(tmp_path, scene, labels):
    scenes = [scene.prepare(white=WHITE + day, dark=DARK + day) for day in (0, 1)]
    cf.fit(scenes, [labels, labels], output=tmp_path / "m.cubefold", **QUICK)
    model = cf.load_model(tmp_path / "m.cubefold")
    for half in (scene.prepare(white=WHITE), scene.prepare(dark=DARK)):
        with pytest.raises(cf.CubefoldError, match="--white and --dark"):
            model.predict(half)
        with pytest.raises(cf.CubefoldError, match="prepared differently"):
            cf.fit([scenes[0], half], [labels, labels], **QUICK)
    np.testing.assert_array_equal(model.predict(scenes[0])[labels > 0], labels[labels > 0])


def test_reflectance_is_not_calibrated_twice(scene, labels):
    prepared = scene.prepare(white=WHITE, dark=DARK)
    with pytest.raises(cf.CubefoldError, match="calibrated already"):
        cf.fit(prepared, labels, normalise="SNV", **QUICK).predict(prepared.read())


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
@pytest.mark.parametrize("classes", [["HBV", "PMN"], [1, 2], [1.0, 2.0]])
def test_samples_and_labels_as_they_are_held_in_python(rng, kind, classes):
    spectra = rng.random((10, 4))
    model = cf.fit(pd.DataFrame(spectra), kind(classes * 5), **QUICK)
    assert model.predict(spectra).tolist() == [1, 2] * 5
    assert model.names == ({1: "HBV", 2: "PMN"} if "HBV" in classes else {})


def test_a_model_of_images_takes_a_single_image(tmp_path, rng):
    images = rng.integers(0, 255, (6, 5, 4), np.uint8)
    model = cf.fit(images, np.array([1, 2, 3] * 2), **QUICK)
    Image.fromarray(images[1]).save(tmp_path / "one.png")
    assert cf.predict(model, tmp_path / "one.png").tolist() == [2]


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch, scene, labels):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", scene.read())
    cf.fit("~/cube.npy", labels, output="~/m.cubefold", **QUICK)
    for name in ("~/map.png", "~/map.hdr"):
        result = cf.predict("~/m.cubefold", "~/cube.npy", name)
        assert (cf.open_labels(name, "~/cube.npy") == result).all()
    assert not (tmp_path / "~").exists()
    with pytest.raises(cf.CubefoldError, match="one of the inputs"):
        cf.load_model("~/m.cubefold").save("m.cubefold")


def test_labels_compare_as_their_values_do(labels):
    wrapped = cf.Labels(labels)
    assert [(wrapped == 2).sum(), (wrapped != 2).sum(), (wrapped > 0).sum()] == [10, 20, 20]
    assert wrapped not in (None, "auto")


def test_a_cube_with_its_bands_first_is_called_so(scene, labels):
    with pytest.raises(cf.CubefoldError, match="bands first"):
        cf.open_labels(labels, scene.read().transpose(2, 0, 1))


def test_a_class_0_beside_no_data_is_not_lost_in_silence(tmp_path):
    path, values = str(tmp_path / "roi.hdr"), np.uint8([[0, 1, 255]])
    spectral.envi.save_image(path, values, metadata={"data ignore value": 255})
    with pytest.warns(CubefoldWarning, match="If 0 is a class"):
        assert cf.open_labels(path).values.tolist() == [[0, 1, 0]]


def test_predicting_imports_no_reader_that_it_does_not_use():
    code = "import sys, cubefold.workflows.applying; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cubefold.io.tables", "cubefold.io.masks", "cubefold.io.numbering"} & set(loaded)


def test_auto_maps_a_scene_without_the_slow_imports(fields, tmp_path):
    np.save(tmp_path / "cube.npy", fields.cube)
    np.save(tmp_path / "labels.npy", fields.labels)
    code = "import sys, cubefold; cubefold.classify('cube.npy', 'labels.npy'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "sklearn" not in loaded
