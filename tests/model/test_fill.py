import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cubefold as cf
from cubefold.io.dataset import Labelled, Reading
from tests.simulated import simulate_fields


def padded(cube, fill):
    cube = cube.astype(np.float32)
    cube[:, :5] = fill
    return cube


@pytest.mark.parametrize("method", ["auto", "tlapslrg"])
@pytest.mark.parametrize("fill", [0, -9999, -32768, -3.4028235e38, -3.4e38])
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


def test_a_black_sample_and_a_photograph_s_black_are_data(fields):
    assert np.asarray(cf.classify(padded(fields.cube[..., :3], 0), fields.truth, "none")).all()
    model = cf.fit(fields.cube[fields.labels > 0], fields.labels[fields.labels > 0])
    assert model.predict(np.zeros((2, 16))).all()


def test_a_filled_band_is_left_out_of_training_and_refused_later(fields):
    fields.cube[:] *= 1000
    earlier = cf.fit(fields.cube, fields.labels, "lda")
    fields.cube[..., 3] = -9999
    with pytest.raises(cf.CubefoldError, match=r"relies on them: 3\."):
        earlier.predict(fields.cube)
    model = cf.fit(padded(fields.cube, -9999), fields.labels)
    assert model.intake.n_bands == 15
    assert np.mean(np.asarray(model.predict(fields.cube)) == fields.truth) > 0.9


def test_a_value_among_others_as_low_is_data(fields):
    cube = np.round(1000 * (fields.cube - fields.cube.min())) - 9999
    cube[:, :5] = -9999
    assert np.asarray(cf.classify(cube, fields.labels, "lda")).all()


def test_a_declared_value_stands(fields):
    scene = cf.Scene(padded(fields.cube, -999), nodata=-5000)
    assert np.asarray(cf.classify(scene, fields.labels, "lda")).all()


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
    inputs = Labelled.open([cube, cube], [labels, fields.labels], Reading()).without_fills()
    assert_array_equal(inputs.scenes[1].read(), cube)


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
