from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cubefold as cf


@pytest.mark.parametrize("method", ["auto", "tlapslrg", "lda"])
@pytest.mark.parametrize("gain", [1e-4, 0.7, 0.85, 1.4, 255])
def test_another_brightness_or_unit_gives_the_same_map_and_is_named(fields, method, gain):
    model = cf.fit(fields.cube, fields.labels, method)
    result = model.predict(fields.cube * gain)
    assert np.mean(result.values == model.predict(fields.cube).values) > 0.98
    assert any("times as bright" in each for each in result.assumptions)


def test_a_table_in_percent_is_classified_as_one_in_shares(fields):
    cube, truth, labels = fields
    model = cf.fit(cf.Samples(cube[labels > 0], labels[labels > 0]))
    assert np.mean(model.predict(100 * cube[0]) == truth[0]) > 0.95


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("rows", [1, 20])
def test_a_scene_of_one_class_is_not_taken_for_another_lighting(rng, level, rows):
    truth = np.broadcast_to(np.repeat([1, 2, 3], 10), (30, 30))
    cube = truth[..., None] * np.linspace(1, 2, 8) + rng.normal(0, 0.05, (30, 30, 8))
    model = cf.fit(cube, truth, "lda")
    part = cube[:rows, 10 * level - 10 : 10 * level]
    assert_array_equal(model.predict(part), level)


@pytest.mark.parametrize("method", ["auto", "lda"])
@pytest.mark.parametrize(
    "convert", [np.negative, lambda r: r - 3, lambda r: r * np.arange(16) ** 3]
)
def test_other_quantities_are_never_mapped_to_one_class(fields, method, convert):
    model = cf.fit(fields.cube, fields.labels, method)
    try:
        counts = model.predict(convert(fields.cube) + 1e-3).counts()
    except cf.CubefoldError as error:
        counts = str(error)
    assert "units" in counts or max(counts.values()) < 0.97 * fields.truth.size


def test_a_familiar_scene_of_one_class_with_a_changed_part_is_mapped(fields):
    model = cf.fit(fields.cube, fields.labels)
    cube = np.tile(fields.cube[:, :6], (1, 6, 1))
    cube[:20] *= np.linspace(0.7, 1.5, 16)
    assert np.mean(model.predict(cube)[22:] == fields.truth[0, 0]) > 0.9


def test_a_model_that_does_not_know_its_lighting_refuses_other_units(fields):
    model = cf.fit(fields.cube, fields.labels, "lda")
    model = replace(model, intake=replace(model.intake, lighting=None))
    with pytest.raises(cf.CubefoldError, match="Convert them to its units"):
        model.predict(fields.cube * 10_000)
