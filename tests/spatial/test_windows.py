import numpy as np
import pytest

import cubefold as cf
from benchmarks.plain import ssrshe as plain
from cubefold.spatial.windows import (
    filter_at,
    learn_weighted_mean,
    spatial_affinity,
    window_scatter,
)

pytestmark = pytest.mark.filterwarnings("error")


def pixels_with_data(cube):
    return cf.Scene(cube).pixels(np.isfinite(cube).all(axis=2))


@pytest.fixture
def cubes(rng):
    """Two sizes, with gaps; the second is smaller than a window."""
    large, small = rng.random((31, 29, 40)), rng.random((2, 3, 40))
    large[4:7, 5], large[0, 0, 3] = np.nan, np.inf
    return large, small


def test_window_scatter_is_the_plain_sum_over_scenes(cubes):
    tables = [pixels_with_data(cube) for cube in cubes]
    expected = sum(
        plain.window_scatter(cube, table.rows, table.columns, 5)
        for cube, table in zip(cubes, tables, strict=True)
    )
    np.testing.assert_allclose(window_scatter(cf.Pixels.concatenate(tables), 5), expected)


def test_a_hot_neighbour_barely_counts(fields):
    pixels, _ = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    clean, width = window_scatter(pixels, 7), learn_weighted_mean(pixels, 7).width
    hot = fields.cube.copy()
    hot[pixels.rows[5] - 1, pixels.columns[5]] = 1e6
    pixels, _ = cf.Scene(hot).labelled_pixels(fields.labels)
    assert np.trace(window_scatter(pixels, 7)) == pytest.approx(np.trace(clean), rel=0.1)
    assert learn_weighted_mean(pixels, 7).width == pytest.approx(width, rel=0.01)


def test_filtering_some_pixels_is_filtering_the_scene(cubes):
    for cube in cubes:
        smooth = learn_weighted_mean(pixels_with_data(cube), 5)
        filtered = filter_at(cf.Scene(cube).pixels(), smooth)
        np.testing.assert_allclose(filtered.reshape(cube.shape), smooth(cube))


def test_flat_windows_give_a_filter_that_keeps_edges():
    cube = np.repeat([1.0, 2.0], 10)[None, :, None] * np.ones((6, 20, 3))
    pixels = cf.Pixels((cf.Scene(cube),), np.array([2, 2]), np.array([2, 17]))
    np.testing.assert_allclose(learn_weighted_mean(pixels, 3)(cube), cube)
    assert not window_scatter(pixels, 3).any()


def test_pixels_of_different_scenes_are_not_close(cubes):
    scenes = tuple(map(cf.Scene, cubes))
    pixels = cf.Pixels(scenes, np.array([0, 3, 0]), np.array([0, 4, 0]), np.array([0, 0, 1]))
    near = spatial_affinity(pixels, np.array([[1, 2], [0, 2], [0, 1]]), width=5)
    np.testing.assert_allclose(near, [[np.exp(-0.5), 0], [np.exp(-0.5), 0], [0, 0]])
