import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cubefold as cf


def padded(cube, fill):
    cube = cube.astype(np.float32)
    cube[:, :5] = fill
    return cube


@pytest.mark.parametrize("method", ["auto", "tlapslrg"])
@pytest.mark.parametrize("fill", [-9999, -32768, -3.4028235e38, -3.4e38])
def test_an_undeclared_fill_gives_the_map_that_nan_does(fields, fill, method):
    found, wanted = (
        cf.classify(padded(fields.cube, each), fields.labels, method) for each in (fill, np.nan)
    )
    assert_array_equal(found, wanted)


def test_a_model_of_a_whole_scene_leaves_the_padding_of_another_blank(fields):
    model = cf.fit(fields.cube, fields.labels)
    found, wanted = (model.predict(padded(fields.cube, each)) for each in (-9999, np.nan))
    assert_array_equal(found, wanted)


def test_a_filled_band_is_left_out_of_training_and_blanks_no_map(fields):
    fields.cube[:] *= 1000
    earlier = cf.fit(fields.cube, fields.labels, "lda")
    fields.cube[..., 3] = -9999
    with pytest.warns(cf.CubefoldWarning, match=r"relies on them: 3\."):
        assert np.asarray(earlier.predict(fields.cube)).all()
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
