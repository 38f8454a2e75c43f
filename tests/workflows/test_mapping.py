import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.pipeline import make_pipeline

import cubefold as cf
from tests.simulated import simulate_fields

WAVELENGTHS = np.linspace(400, 1000, 16)


def classify(cube, labels, **options):
    return np.asarray(cf.classify(cube, labels, "tlapslrg", **{"window": 3, **options}))


def agreement(found, truth):
    return np.mean(np.asarray(found) == truth)


@pytest.mark.parametrize("classifier", ["svm", "1nn"])
def test_the_map_is_in_the_users_own_values(classifier):
    cube, truth, labels = simulate_fields(classes=(3, 70, 1000))
    assert agreement(classify(cube, labels, classifier=classifier), truth) > 0.95


def test_a_model_maps_as_the_pipeline_does(fields):
    scene = cf.Scene(fields.cube)
    pipe = make_pipeline(cf.TLapSLRG(), cf.TunedSVC()).fit(*scene.labelled_pixels(fields.labels))
    model = cf.fit(scene, fields.labels, "tlapslrg")
    np.testing.assert_array_equal(np.ravel(model.predict(scene)), pipe.predict(scene.pixels()))
    features = model.transform(scene).reshape(-1, 10)
    np.testing.assert_allclose(features, pipe[0].transform(scene.pixels()), atol=1e-9)


def test_scaling_the_cube_leaves_the_map_unchanged(fields):
    scaled = classify(fields.cube * 10_000, fields.labels)
    np.testing.assert_array_equal(scaled, classify(fields.cube, fields.labels))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_no_data_stays_no_data_and_spoils_no_neighbour(fields, bad):
    cube, truth, labels = fields
    gaps = np.zeros(truth.shape, bool)
    gaps[:9, :5] = gaps[20, 18] = gaps[tuple(np.argwhere(labels)[-1])] = True
    cube[gaps, 3] = bad
    found = classify(cube, labels, window=5)
    np.testing.assert_array_equal(found == 0, gaps)
    assert (found == truth)[:11, :7][~gaps[:11, :7]].all()
    assert (found == truth)[18:23, 16:21].sum() == 24
    features = cf.fit(cube, labels).transform(cube)
    np.testing.assert_array_equal(np.isnan(features).all(axis=2), gaps)
    assert np.isfinite(features[~gaps]).all()


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_constant_and_empty_bands_do_no_harm(fields, value):
    fields.cube[..., [0, 5]] = value
    assert agreement(classify(fields.cube, fields.labels), fields.truth) > 0.95


def test_duplicate_spectra_are_fine():
    cube, truth, labels = simulate_fields(noise=0, per_class=20)
    assert agreement(classify(cube, labels), truth) > 0.95
    assert agreement(classify(cube, labels, window=1), truth) == 1


@pytest.mark.parametrize("lonely", [[5], [2, 5, 9]])
def test_a_class_of_one_pixel_is_found(fields, lonely):
    cube, truth, labels = fields
    for value in lonely:
        labels[labels == value] = 0
        labels[15, int(np.median(np.flatnonzero(truth[15] == value)))] = value
    assert agreement(classify(cube, labels), truth) > 0.85


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels * (labels == 5), "one class"),
        (lambda labels: labels * 0, "No pixel"),
        (lambda labels: labels.T, "transposed"),
        (lambda labels: labels.ravel(), "shape"),
    ],
)
def test_unusable_labels_are_refused(fields, change, message):
    with pytest.raises(cf.CubefoldError, match=message):
        cf.classify(fields.cube, change(fields.labels))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tlapslgr"}, "Did you mean 'tlapslrg'"),
        ({"windw": 3}, "only n_components, window"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(fields, options, message):
    with pytest.raises(cf.CubefoldError, match=message):
        cf.fit(fields.cube, fields.labels, **options)


def test_within_limits_the_map_and_changes_nothing_inside(fields):
    mask = np.zeros(fields.truth.shape, bool)
    mask[4:9, 10:20] = mask[25, 3] = True
    whole = classify(fields.cube, fields.labels)
    np.testing.assert_array_equal(classify(fields.cube, fields.labels, within=mask), whole * mask)


def test_several_scenes_pool_their_classes(fields):
    other = simulate_fields(shape=(20, 30, 16), seed=1)
    labels = [fields.labels * (fields.labels != 9), other.labels * (other.labels != 2)]
    model = cf.fit([fields.cube, other.cube], labels, window=3)
    assert agreement(model.predict(other.cube), other.truth) > 0.95
    with pytest.raises(cf.CubefoldError, match=r"15 bands.*16"):
        cf.fit([fields.cube, other.cube[..., 1:]], labels)


def test_other_bands_or_wavelengths_are_refused_with_the_difference(fields):
    model = cf.fit(cf.Scene(fields.cube, WAVELENGTHS), fields.labels, window=3)
    with pytest.raises(cf.CubefoldError, match="has 15 bands, but the model has 16"):
        model.predict(fields.cube[..., 1:])
    with pytest.raises(cf.CubefoldError, match="band 0 is at 415, not 400"):
        model.predict(cf.Scene(fields.cube, WAVELENGTHS + 15))
    assert agreement(model.predict(cf.Scene(fields.cube, WAVELENGTHS + 0.01)), fields.truth) > 0.95


def test_resampling_to_the_models_wavelengths(fields):
    model = cf.fit(cf.Scene(fields.cube, WAVELENGTHS), fields.labels, window=3)
    finer = simulate_fields(shape=(30, 36, 41)).cube[..., ::-1]
    found = model.predict(cf.Scene(finer, np.linspace(1000, 400, 41)), resample=True)
    assert agreement(found, fields.truth) > 0.95
    with pytest.raises(cf.CubefoldError, match="400 to 1000 are needed"):
        model.predict(cf.Scene(finer, np.linspace(900, 400, 41)), resample=True)


@pytest.mark.filterwarnings("error")
def test_padding_is_not_taken_for_other_units(fields):
    model = cf.fit(fields.cube, fields.labels)
    fields.cube[:10] = 65535
    assert agreement(model.predict(fields.cube)[15:], fields.truth[15:]) > 0.9


def test_prediction_repeats_the_preparation(fields, rng, tmp_path):
    lamp, new_lamp = rng.uniform(500, 4000, (2, 36, 16))
    options = {"bands": "2-13", "normalise": "unit", "window": 3}
    cf.fit(fields.cube * lamp, fields.labels, white=lamp, output=tmp_path / "m", **options)
    expected = cf.fit(fields.cube, fields.labels, **options).transform(fields.cube)
    model = cf.load_model(tmp_path / "m")
    np.testing.assert_allclose(model.transform(fields.cube * lamp), expected, atol=1e-3)
    recalibrated = cf.transform(model, fields.cube * new_lamp, white=new_lamp)
    np.testing.assert_allclose(recalibrated, expected, atol=1e-3)


def test_a_model_of_separately_calibrated_scenes_asks_for_references(fields):
    scenes = [cf.Scene(fields.cube * lamp).prepare(white=np.full(16, lamp)) for lamp in (2, 3)]
    model = cf.fit(scenes, [fields.labels] * 2, window=3)
    assert agreement(model.predict(scenes[1]), fields.truth) > 0.95
    with pytest.raises(cf.CubefoldError, match="--white"):
        model.predict(fields.cube)


def test_a_sample_set_goes_through_fit_predict_and_transform(fields, tmp_path):
    spectra, truth = fields.cube.reshape(-1, 16), fields.truth.ravel()
    cf.fit(cf.Samples(spectra, fields.labels.ravel()), method="tlapslrg").save(tmp_path / "m")
    model = cf.load_model(tmp_path / "m")
    assert agreement(model.predict(spectra), truth) > 0.95
    assert model.transform(cf.Samples(spectra[:5])).shape == (5, 10)
    assert agreement(model.predict(fields.cube), fields.truth) > 0.95


def test_a_model_opens_a_table_by_its_path(fields, tmp_path):
    spectra, truth = fields.cube[0], fields.truth[0]
    header = ",".join(map(str, WAVELENGTHS))
    np.savetxt(tmp_path / "new.csv", spectra, delimiter=",", header=header, comments="")
    model = cf.fit(cf.Samples(spectra, truth))
    np.testing.assert_array_equal(model.predict(tmp_path / "new.csv"), truth)


def test_large_features_reach_their_file_without_being_held(fields, tmp_path, monkeypatch):
    monkeypatch.setattr("cubefold.arrays.blocks.SPILL_BYTES", 0)
    model, mask = cf.fit(fields.cube, fields.labels), fields.truth == 5
    features = cf.transform(model, fields.cube, tmp_path / "features.npy", within=mask)
    assert isinstance(features, np.memmap)
    expected = np.where(mask[..., None], model.transform(fields.cube), np.nan)
    np.testing.assert_allclose(np.load(tmp_path / "features.npy"), expected, atol=1e-12)


def test_a_spatial_model_refuses_bare_spectra(fields):
    with pytest.raises(cf.CubefoldError, match="surroundings"):
        cf.fit(fields.cube, fields.labels).predict(fields.cube[0])


@pytest.mark.parametrize("normalise", ["none", "unit", "snv"])
@pytest.mark.parametrize("dead", [0, np.nan])
def test_a_band_that_died_after_training_is_refused(fields, dead, normalise):
    fields.cube[..., 2] = 0
    model = cf.fit(fields.cube, fields.labels, bands="1-15", normalise=normalise)
    fields.cube[..., [0, 7, 8]] = dead
    with pytest.raises(cf.CubefoldError, match=r"relies on them: 7, 8\."):
        model.predict(fields.cube)


def test_a_band_that_only_a_few_pixels_light_is_not_dead(fields):
    model = cf.fit(fields.cube, fields.labels, "lda")
    fields.cube[..., 7] = 0
    fields.cube[-1, -2, 7] = 1
    assert np.asarray(model.predict(fields.cube)).all()


def test_training_scenes_in_two_units_are_named(fields):
    with pytest.warns(cf.CubefoldWarning, match=r"scene 2 are about 1e\+04 times those of scene 1"):
        cf.fit([fields.cube, fields.cube * 1e4], [fields.labels] * 2, "lda")


def test_a_model_replaces_a_model_and_no_other_file(fields, tmp_path):
    model = cf.fit(fields.cube, fields.labels, "lda", output=tmp_path / "model.zip")
    model.save(tmp_path / "model.zip")
    np.savez(other := tmp_path / "other.npz", cube=fields.cube)
    for save in (model.save, lambda path: cf.fit(fields.cube, fields.labels, output=path)):
        with pytest.raises(cf.CubefoldError, match="would be lost"):
            save(other)
    np.testing.assert_array_equal(cf.open_scene(other).read(), fields.cube)


def test_a_map_that_cannot_be_held_is_refused(fields):
    model = cf.fit(fields.cube, fields.labels, "lda")
    huge = np.broadcast_to(fields.cube[:1, :1], (10**7, 10**7, 16))
    for job in (model.predict, cf.suggest):
        with pytest.raises(cf.CubefoldError, match="GB of memory"):
            job(huge)


def test_a_data_frame_with_missing_labels_is_learned_and_predicted(fields):
    frame = pd.DataFrame(fields.cube[fields.labels > 0])
    names = pd.Series(
        [f"class {each}" for each in fields.labels[fields.labels > 0]], dtype="string"
    )
    model = cf.fit(frame, names.mask(names.index < 2))
    assert sorted(model.names.values()) == sorted(set(names))
    np.testing.assert_array_equal(model.predict(frame), model.predict(frame.to_numpy()))


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 3)])
def test_a_model_of_images_takes_a_single_image(rng, tmp_path, shape):
    labels = np.repeat([1, 2], 5)
    images = np.array([100 * each + rng.integers(0, 50, shape) for each in labels], np.uint8)
    model = cf.fit(images, labels)
    Image.fromarray(images[-1]).save(path := tmp_path / "one.png")
    assert model.predict(path).tolist() == cf.predict(model, path).tolist() == [2]
