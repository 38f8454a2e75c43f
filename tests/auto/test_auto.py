import logging

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

import cubefold as cf
from cubefold.auto.ground import Ground
from cubefold.cli import main
from tests.simulated import simulate_fields

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def accuracy(result, truth):
    return np.mean(np.asarray(result) == truth)


def some_of(truth, per_class, seed=0):
    rng, labels = np.random.default_rng(seed), np.zeros_like(truth)
    for value in np.unique(truth[truth > 0]):
        labels.flat[rng.choice(np.flatnonzero(truth == value), per_class, replace=False)] = value
    return labels


def scene_of(truth, noise, seed=0):
    rng = np.random.default_rng(seed)
    spectra = 0.5 + 0.15 * np.sin(np.linspace(0, 5, 12) + 2 * truth[..., None])
    return spectra + rng.normal(0, noise, spectra.shape)


def test_it_is_the_default_and_says_what_it_chose(fields, caplog):
    with caplog.at_level(logging.INFO, "cubefold"):
        result = cf.classify(fields.cube, fields.labels)
    assert accuracy(result, fields.truth) > 0.99
    assert str(result.choice) in caplog.messages
    assert sum(result.choice.trust.values()) == pytest.approx(1)


def test_noisy_fields_are_smoothed_and_fine_grain_is_not(rng):
    fields = simulate_fields((48, 48, 12), per_class=20, noise=0.3)
    smoothed = cf.classify(fields.cube, fields.labels)
    assert accuracy(smoothed, fields.truth) > 0.95
    assert accuracy(cf.classify(fields.cube, fields.labels, "lda"), fields.truth) < 0.85

    speckle = rng.integers(1, 4, (48, 48))
    sharp = cf.classify(scene_of(speckle, 0.06), some_of(speckle, 20))
    assert accuracy(sharp, speckle) > 0.98
    assert sharp.choice.trust["spectra"] > smoothed.choice.trust["spectra"]


@pytest.mark.parametrize("noise", [0, 0.04])
def test_one_stroke_a_class_finds_thin_roads_and_fields_far_away(noise):
    truth = 1 + (np.add.outer(np.arange(72) // 18, np.arange(72) // 18) % 2)
    truth[::9] = truth[:, 40] = 3
    labels = np.zeros_like(truth)
    for stroke in (np.s_[3:6, 2:14], np.s_[3:6, 21:33], np.s_[9, 2:14]):
        labels[stroke] = truth[stroke]
    result = cf.classify(scene_of(truth, noise), labels)
    assert accuracy(result, truth) > 0.99
    assert result.choice.far > 0.5


def test_spectra_that_make_no_errors_rule_far_from_one_stroke_a_class(rng):
    truth = rng.integers(1, 4, (60, 60))
    truth[:9, :18] = np.repeat([1, 2, 3], 6)
    labels = np.zeros_like(truth)
    labels[3:6, :18] = truth[3:6, :18]
    assert accuracy(cf.classify(scene_of(truth, 0.06), labels), truth) > 0.95


def test_positions_part_classes_with_the_same_spectrum():
    truth = np.broadcast_to(np.repeat([1, 2, 3], 12), (30, 36))
    cube = scene_of(np.where(truth == 3, 1, truth), 0.03)
    assert accuracy(cf.classify(cube, some_of(truth, 10)), truth) > 0.98


def test_painted_regions_keep_their_labels():
    cube, truth, _ = simulate_fields((90, 90, 8), noise=0.2)
    labels = truth * (np.arange(90) < 60)[:, None]
    result = cf.classify(cube, labels)
    assert_array_equal(result[:60], labels[:60])
    assert accuracy(result[60:], truth[60:]) > 0.97


@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_units_do_not_matter(gain):
    cube, _, labels = simulate_fields(noise=0.3)
    scaled, plain = cf.classify(cube * gain, labels), cf.classify(cube, labels)
    assert_array_equal(scaled, plain)
    assert_allclose(scaled.confidence, plain.confidence, atol=0.01)


def test_dead_repeated_and_empty_bands_hot_pixels_and_padding(fields):
    cube, truth, labels = fields
    extra = [np.full(truth.shape, each) for each in (0, 0.3, np.nan)]
    cube = np.dstack([cube, cube[..., :2], *extra])
    cube[4, 4, 3] = 1e12
    padding = ((0, 50), (0, 0))
    result = cf.classify(np.pad(cube, (*padding, (0, 0))), np.pad(labels, padding))
    assert accuracy(result[:30], truth) > 0.99


def faint_fields(bands, noise, seed=0):
    truth = 1 + np.add.outer(np.arange(60) // 15, np.arange(60) // 15) % 3
    rng = np.random.default_rng(seed)
    return rng.normal(size=(4, bands))[truth] + rng.normal(0, noise, (60, 60, bands)), truth


@pytest.mark.parametrize("wild", [65535, -32768])
def test_spikes_in_many_pixels_and_bands_do_not_take_over_the_components(rng, wild):
    cube, truth = faint_fields(80, 3)
    clean = accuracy(cf.classify(cube, some_of(truth, 5)), truth)
    cube[rng.random(cube.shape) < 1e-3] = wild
    assert accuracy(cf.classify(cube, some_of(truth, 5)), truth) > max(clean - 0.03, 0.95)


def test_rare_bright_classes_are_not_taken_for_spikes(rng):
    truth = np.ones((60, 60), int)
    truth[3::10, 3::10], truth[8::10, 8::10] = 2, 3
    cube = rng.normal(size=(60, 60, 10))
    cube[..., 4] += np.array([0, 0, 30, 45])[truth]
    rare = truth > 1
    assert accuracy(cf.classify(cube, some_of(truth, 3))[rare], truth[rare]) > 0.9


def test_a_scene_that_is_mostly_glass_is_still_smoothed(rng):
    cube, truth = faint_fields(4, 1.2)
    slide = np.concatenate([cube, rng.normal(9, 0.02, (200, 60, 4))])
    labels = some_of(truth, 10)
    alone = accuracy(cf.classify(cube, labels), truth)
    assert (
        accuracy(cf.classify(slide, np.pad(labels, ((0, 200), (0, 0))))[:60], truth) > alone - 0.03
    )


def test_labels_show_faint_edges_under_a_strong_texture(rng):
    truth = np.broadcast_to(np.repeat([1, 2], 20), (40, 40))
    cube = 5 + rng.normal(0, 0.02, (40, 40, 6))
    cube[..., :2] += gaussian_filter(rng.normal(0, 8, (40, 40, 2)), (2, 2, 0))
    cube[..., 2] += 0.06 * truth
    assert accuracy(cf.classify(cube, some_of(truth, 20)), truth) > 0.99


def test_dead_lines_do_not_stop_the_smoothing():
    cube, truth, labels = simulate_fields((48, 48, 12), per_class=20, noise=0.3)
    cube[::3] = cube[:, ::3] = np.nan
    result = cf.classify(cube, labels)
    assert accuracy(result[result.values > 0], truth[result.values > 0]) > 0.97


@pytest.mark.parametrize("method", ["auto", "lda"])
def test_no_data_and_within_blank_the_map_and_its_confidence(fields, method):
    cube, truth, labels = fields
    cube[10:14, :, 2] = np.nan
    mask = np.broadcast_to(np.arange(36) < 20, truth.shape)
    whole, part = (cf.classify(cube, labels, method, within=each) for each in (None, mask))
    assert_array_equal(whole.values == 0, np.isnan(cube[..., 2]))
    assert_array_equal(part, whole.values * mask)
    assert_array_equal(np.isnan(part.confidence), part.values == 0)
    assert accuracy(whole[14:], truth[14:]) > 0.98


@settings(max_examples=25)
@given(st.integers(1, 6), st.integers(2, 6), st.integers(1, 40), st.integers(0, 99))
def test_tiny_scenes_with_classes_of_one_pixel(rows, columns, bands, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 0, 7], (rows, columns))
    labels[0, :2] = 300, 7
    result = cf.classify(rng.random((rows, columns, bands)), labels)
    assert set(result.classes) == {7, 300}
    assert_array_equal(result[labels > 0], labels[labels > 0])
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()


def test_threads_do_not_change_the_map():
    cube, _, labels = simulate_fields(noise=0.3)
    one, three = (cf.classify(cube, labels, n_jobs=n) for n in (1, 3))
    assert_array_equal(one.confidence, three.confidence)


def test_a_blank_scene_and_an_unknown_setting_are_refused(fields):
    with pytest.raises(cf.CubefoldError, match="is the same"):
        cf.classify(np.full_like(fields.cube, 0.3), fields.labels)
    with pytest.raises(cf.CubefoldError, match="no setting"):
        cf.classify(fields.cube, fields.labels, windw=3)


def test_a_classifier_decides_from_its_features(fields):
    expected = cf.fit(fields.cube, fields.labels, "auto", "1nn").predict(fields.cube)
    assert_array_equal(cf.classify(fields.cube, fields.labels, classifier="1nn"), expected)


def test_a_setting_keeps_the_algorithm(fields):
    result = cf.classify(fields.cube, fields.labels, window=1, max_samples=20)
    assert "texture" not in result.choice.trust
    assert accuracy(result, fields.truth) > 0.99


def test_a_scene_in_parts_is_mapped_as_well_as_whole_and_alike_on_any_threads(monkeypatch):
    cube, truth, labels = simulate_fields((90, 120, 12), per_class=20, noise=0.3)
    whole = cf.classify(cube, labels)
    monkeypatch.setattr("cubefold.auto.ground.SIDE", 50)
    one, three = (cf.classify(cube, labels, n_jobs=n) for n in (1, 3))
    assert accuracy(one, whole) > 0.98
    assert accuracy(one, truth) > accuracy(whole, truth) - 0.01
    assert_allclose(one.probabilities, three.probabilities, atol=1e-5)


def test_suggest_refuses_a_scene_too_large_to_hold(fields, monkeypatch):
    monkeypatch.setattr(Ground, "bytes_needed", lambda scene: 10**18)
    with pytest.raises(cf.CubefoldError, match="GB of memory"):
        cf.suggest(fields.cube, fields.labels)


def test_a_saved_model_maps_another_layout_and_fine_grain(rng, tmp_path):
    cube, _, labels = simulate_fields((48, 48, 12), per_class=20, noise=0.3)
    cf.fit(cube, labels, output=tmp_path / "auto.cubefold")
    model, other = cf.load_model(tmp_path / "auto.cubefold"), simulate_fields((40, 60, 12), seed=1)
    assert accuracy(model.predict(other.cube[:, ::-1]), other.truth[:, ::-1]) > 0.9

    speckle, other = rng.integers(1, 4, (2, 48, 48))
    model = cf.fit(scene_of(speckle, 0.06), some_of(speckle, 20))
    assert accuracy(model.predict(scene_of(other, 0.06, 1)), other) > 0.97


@pytest.mark.parametrize(("method", "classifier"), [("auto", None), ("lda", "svm"), ("lda", "1nn")])
def test_the_surer_half_has_fewer_errors(rng, method, classifier):
    truth = rng.integers(1, 4, (50, 50))
    result = cf.classify(scene_of(truth, 0.17), some_of(truth, 40), method, classifier)
    wrong, confidence = result.values != truth, result.confidence
    assert 0 <= confidence.min() < confidence.max() <= 1
    assert wrong[confidence >= np.median(confidence)].mean() < wrong.mean() / 3


@pytest.mark.parametrize("classifier", ["svm", "1nn"])
@pytest.mark.parametrize("classes", [(1, 2), (1, 2, 3)])
def test_asking_for_confidence_does_not_change_the_map(classifier, classes):
    cube, _, labels = simulate_fields(classes=classes, noise=0.3)
    model = cf.fit(cube, labels, "lda", classifier)
    assert model.predict(cube).confidence is None
    assert_array_equal(model.predict(cube, confidence=True), model.predict(cube))


@pytest.mark.parametrize("extension", ["npy", "png", "tif", "hdr", "mat"])
def test_the_confidence_is_written_beside_the_map(fields, extension, tmp_path):
    result = cf.classify(fields.cube, fields.labels, "lda", output=tmp_path / f"map.{extension}")
    path = tmp_path / f"map_confidence.{extension}"
    if extension == "npy":
        assert_array_equal(np.load(path), result.confidence)
    elif extension == "png":
        assert_allclose(np.asarray(Image.open(path))[..., 0] / 255, result.confidence, atol=0.002)
    else:
        assert_array_equal(cf.open_scene(path).read()[..., 0], result.confidence)


def test_the_commands_write_confidence_but_never_over_an_input(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", fields.cube)
    np.save("a_confidence.npy", fields.labels)
    cf.fit(fields.cube, fields.labels, "lda", output="lda.cubefold")
    commands = [
        "classify cube.npy a_confidence.npy -o a.npy",
        "classify cube.npy a_confidence.npy -o b.npy",
        "classify cube.npy a_confidence.npy -o c.npy --no-confidence",
        "predict lda.cubefold cube.npy -o d.npy",
        "predict lda.cubefold cube.npy -o e.npy --confidence",
    ]
    assert [CliRunner().invoke(main, each.split()).exit_code for each in commands] == [
        1,
        0,
        0,
        0,
        0,
    ]
    assert {path.name[0] for path in tmp_path.glob("*_confidence.npy")} == set("abe")
    assert_array_equal(np.load("a_confidence.npy"), fields.labels)


@pytest.mark.parametrize(("per_class", "record"), [(5, 83), (20, 96)])
def test_it_keeps_its_accuracy_on_indian_pines(real_data, per_class, record):
    scene, truth = cf.datasets.indian_pines()
    splits = np.load(real_data / "indian_pines" / "splits.npz")[f"random_{per_class}"]
    scores = []
    for train in splits[:4]:
        test = (truth.values > 0) & ~train
        scores.append(accuracy(cf.classify(scene, truth.where(train))[test], truth[test]))
    assert 100 * np.mean(scores) > record


def test_smoothing_does_no_harm_on_jasper_ridge(real_data):
    arrays = np.load(real_data / "jasper_ridge" / "jasper_ridge.npz")
    cube, truth = arrays["cube"], arrays["labels"]
    draws = [some_of(truth, 20, seed) for seed in range(3)]
    ours, raw = (
        np.mean([accuracy(cf.classify(cube, labels, *how), truth) for labels in draws])
        for how in (["auto"], ["none", "1nn"])
    )
    assert ours > raw - 0.01
