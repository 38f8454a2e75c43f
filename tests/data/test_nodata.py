import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import cubefold as cf
from cubefold.io.dataset import Reading, open_dataset
from tests.simulated import simulate_fields


def padded(cube, fill):
    cube = cube.astype(np.float32)
    cube[:, :5] = fill
    return cube


@pytest.mark.parametrize("method", ["auto", "tlapslrg"])
@pytest.mark.parametrize("fill", [0, -1, -9999, -32768, 65535, 1e6, 9.97e36, -3.4028235e38])
def test_an_undeclared_fill_gives_the_map_that_nan_does(fields, fill, method):
    if fill == 0:  # labelled zeros would be a class
        fields.labels[:, :5] = 0
    found, wanted = (
        cf.classify(padded(fields.cube, each), fields.labels, method) for each in (fill, np.nan)
    )
    assert_array_equal(found, wanted)


@pytest.mark.parametrize("normalise", ["none", "snv"])
@pytest.mark.parametrize("fill", [0, -9999])
def test_a_model_of_a_whole_scene_leaves_the_padding_of_another_blank(fields, fill, normalise):
    model = cf.fit(fields.cube, fields.labels, normalise=normalise)
    found, wanted = (model.predict(padded(fields.cube, each)) for each in (fill, np.nan))
    assert_array_equal(found, wanted)


@pytest.mark.parametrize(("level", "normalise"), [(0, "none"), (0, "unit"), (2, "snv")])
def test_zeros_that_are_labelled_as_a_class_are_data(fields, level, normalise):
    cube, labels = cf.Scene(padded(fields.cube, level)), fields.labels.copy()
    cube = cube.prepare(normalise=normalise)
    labels[:, :5] = 0
    labels[::3, 1] = 99
    for found in (cf.classify(cube, labels), cf.fit(cube, labels, "none").predict(cube)):
        assert (found[:, :3] == 99).all()


def test_a_photograph_s_black_and_a_black_image_are_data(fields, rng):
    assert np.asarray(cf.classify(padded(fields.cube[..., :3], 0), fields.truth, "none")).all()
    model = cf.fit(rng.random((20, 4, 4)), [1, 2] * 10)
    assert model.predict(np.zeros((2, 4, 4))).all()


@pytest.mark.parametrize("fill", [0, -9999, 65535])
def test_a_table_s_fills_are_those_of_a_scene(fields, fill):
    X, y = fields.cube[fields.labels > 0], fields.labels[fields.labels > 0]
    spoilt = np.vstack([X, np.full((1, 16), fill)])
    model = cf.fit(np.vstack([X, spoilt]), [*y, *y, y[0]])
    assert_array_equal(model.predict(spoilt), [*y, 0])


def test_a_filled_band_is_left_out_of_training_and_refused_later(fields):
    fields.cube[:] *= 1000
    earlier = cf.fit(fields.cube, fields.labels, "lda")
    fields.cube[..., 3] = -9999
    with pytest.raises(cf.CubefoldError, match=r"relies on them: 3\."):
        earlier.predict(fields.cube)
    model = cf.fit(padded(fields.cube, -9999), fields.labels)
    assert model.intake.n_bands == 15
    assert np.mean(np.asarray(model.predict(fields.cube)) == fields.truth) > 0.9


def test_a_usual_fill_among_others_as_low_is_data(fields):
    cube = np.round(1000 * (fields.cube - fields.cube.min())) - 9999
    cube[:, :5, 3] = -9999
    assert np.asarray(cf.classify(cube, fields.labels, "lda")).all()


def test_a_fill_is_found_beside_the_declared_one_unless_told_not_to_look(fields):
    cube = padded(fields.cube, -999)
    assert np.isnan(cf.Scene(cube, nodata=-5000).read()[:, :5]).all()
    assert_array_equal(cf.Scene(cube, find_fills=False).read(), cube)


def test_a_saturated_band_and_a_spike_are_data(fields):
    cube = (1000 * fields.cube).astype(np.uint16)
    cube[..., 3], cube[4, 4, 7] = 65535, 65535
    assert np.asarray(cf.classify(cube, fields.labels, "lda")).all()


@pytest.mark.parametrize("fill", [-9999, 65535, 9.97e36])
def test_a_fill_in_a_reference_is_left_out_of_its_mean(fields, fill):
    white = np.tile(np.linspace(900, 1000, 16), (4, fields.cube.shape[1], 1))
    wanted = fields.cube / white[0]
    white[2, ::3] = fill
    np.testing.assert_allclose(cf.Scene(fields.cube).prepare(white=white).read(), wanted, 1e-5)


def test_a_reference_may_be_the_full_scale_throughout(fields):
    found = cf.Scene(fields.cube).prepare(white=np.full(16, 65535), dark=np.zeros(16))
    np.testing.assert_allclose(found.read(), fields.cube / 65535, 1e-5)


@pytest.fixture(scope="module")
def pines():
    scene, truth = cf.datasets.indian_pines()
    labels = truth.where(np.random.default_rng(0).random(truth.shape) < 0.04)
    return scene.read(), labels, cf.fit(scene, labels)


@pytest.mark.parametrize(
    ("fill", "dtype", "share"),
    [(-9999, "i2", 0.005), (65535, "u2", 0.01), (32767, "i2", 0.0001), (0, "u2", 0.0001)],
)
def test_a_rare_fill_in_a_new_cube_spoils_no_other_pixel(pines, fill, dtype, share):
    cube, _, model = pines
    holes = np.random.default_rng(1).random(cube.shape[:2]) < share
    found = model.predict(np.where(holes[..., None], fill, cube).astype(dtype))
    assert_array_equal(found, model.predict(np.where(holes[..., None], np.nan, cube)))
    assert_array_equal(found == 0, holes)
    assert any("no-data" in text for text in found.assumptions)


@pytest.mark.parametrize(
    ("fill", "dtype"), [(-32768, "i2"), (1e20, "f4"), (1e20, "f8"), (np.float32(1e20), "f8")]
)
def test_the_gap_of_one_detector_spoils_no_other_pixel(pines, fill, dtype):
    cube, _, model = pines
    holes, found = np.random.default_rng(1).random(cube.shape[:2]) < 0.005, cube.astype(dtype)
    found[holes, 120:] = fill
    wanted = np.where(holes[..., None], np.nan, cube).astype(cf.Scene(found).dtype)
    assert_array_equal(model.predict(found), model.predict(wanted))


@pytest.mark.parametrize("fill", [9.96921e36, 65535, 0])
def test_a_border_under_the_labels_of_several_classes_does_not_train(pines, fill):
    cube, labels, _ = pines
    inside = np.pad(np.ones((125, 125, 1), bool), [(10, 10), (10, 10), (0, 0)])
    filled, blank = (np.where(inside, cube, np.float32(each)) for each in (fill, np.nan))
    assert_array_equal(*(cf.fit(each, labels, "lda").predict(each) for each in (filled, blank)))


@given(
    st.sampled_from([0, -9999, -32768, 65535, 9.97e36]),
    st.sampled_from([None, np.nan, -9999, -32768]),
    st.integers(0, 99),
)
def test_every_route_sees_the_same_no_data(tmp_path, fill, in_empty_bands, seed):
    cube, truth, _ = simulate_fields((12, 15, 8), seed=seed)
    cube, holes = 1000 * cube, np.random.default_rng(seed).random(truth.shape) < 0.02
    cube[holes] = fill
    if in_empty_bands is not None:
        cube[..., [0, 4]] = in_empty_bands
    X, _ = cf.Scene(cube).labelled_pixels(truth)
    assert X.shape == ((~holes).sum(), 8 if in_empty_bands is None else 6)
    model = cf.fit(cube, truth, "lda", "1nn")
    assert_array_equal(model.predict(cube) == 0, holes)
    assert_array_equal(np.isnan(model.transform(cube)).any(axis=2), holes)
    assert_array_equal(cf.classify(cube, truth) == 0, holes)
    places = cf.suggest(cube, count=(~holes).sum())
    assert not holes[places.rows, places.columns].any()
    np.save(tmp_path / "cube.npy", cube)
    assert cf.describe(tmp_path / "cube.npy")["nodata_pixels"] == holes.sum()


def test_bands_keep_their_numbers_and_wavelengths_beside_empty_ones(fields):
    fields.cube[..., 2] = np.nan
    scene = cf.Scene(fields.cube, np.arange(16) + 400)
    assert scene.shape[2] == len(scene.wavelengths) == 15
    assert scene.prepare(bands="1-4").wavelengths.tolist() == [401, 403, 404]
    assert "have no data: 2." in repr(scene)


def test_a_band_that_one_scene_lacks_is_left_out_of_all(fields):
    other = fields.cube.copy()
    other[..., 5] = np.nan
    assert cf.fit([fields.cube, other], [fields.labels] * 2, "lda").intake.n_bands == 15


def test_black_may_be_labelled_in_a_later_round(fields):
    later = np.zeros_like(fields.labels)
    later[::3, 1], fields.labels[:, :5] = 99, 0
    assert (cf.classify(padded(fields.cube, 0), fields.labels, add=later)[:, :3] == 99).all()


@pytest.mark.parametrize("bands", [slice(None), slice(3)])
def test_the_zeros_of_a_small_class_are_not_missed_among_many_labels(bands):
    cube, truth, _ = simulate_fields((100, 100, 16))
    cube[:, :5, bands], labels = 0, truth.copy()
    labels[:, :5] = 0
    labels[[7, 34], 1] = 99
    assert (cf.fit(cube, labels, "none", "1nn").predict(cube[:, :5])[:] == 99).all()


def test_black_that_one_scene_labels_is_data_in_the_others(fields):
    cube, labels = padded(fields.cube, 0), fields.labels.copy()
    labels[:, :5] = fields.labels[:, :5] = 0
    labels[::3, 1] = 99
    dataset = open_dataset([cube, cube], [labels, fields.labels], Reading())
    assert_array_equal(dataset.pixels.scenes[1].read(), cube)


@pytest.mark.parametrize("method", ["auto", "lda"])
def test_a_pixel_without_a_photon_is_data(fields, rng, method):
    cube = rng.poisson(np.where(fields.truth[..., None] == 2, 0.2, 20 * fields.cube))
    is_black = ~cube.any(axis=2)
    fields.labels[is_black] = 0
    assert np.unique(cf.classify(cube, fields.labels, method)[is_black]).tolist() == [2]


def test_a_comparison_keeps_black_as_data_in_a_repeat_that_trains_on_none(fields):
    fields.cube[:8, :12] = 0
    train = np.where(fields.cube.any(axis=2), fields.labels, 0)
    result = cf.compare(fields.cube, fields.truth, methods=["auto"], train=train, n_jobs=1)
    assert "failed" not in str(result)


def test_black_is_a_class_beside_an_empty_band(fields):
    cube = padded(fields.cube, 0)
    cube[..., 3], fields.labels[:, :5] = np.nan, 0
    fields.labels[::3, 1] = 99
    assert (cf.classify(cube, fields.labels)[:, :3] == 99).all()
