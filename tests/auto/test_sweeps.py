import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import cubefold as cf
from cubefold.auto.sweeps import FLAT_STEP, WALL, Steps, path_lengths, smooth, step_costs
from cubefold.validation.fields import find_fields
from cubefold.validation.folds import NEVER, deal_folds, group_weights, halve_lone_groups

SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 9))


def costs_of(image, present=None):
    present = np.ones(image.shape[:2], bool) if present is None else present
    return step_costs(image, np.ones(image.shape[2]), present)


def exact_paths(seeds, costs):
    index = np.arange(seeds.size).reshape(seeds.shape)
    starts = np.concatenate([index[:-1].ravel(), index.T[:-1].ravel()])
    ends = np.concatenate([index[1:].ravel(), index.T[1:].ravel()])
    weights = np.concatenate([costs.down.ravel(), costs.right.ravel()])
    graph = coo_array((weights, (starts, ends)), (seeds.size,) * 2).tocsr()
    lengths = dijkstra(graph, False, np.flatnonzero(seeds == 0), min_only=True)
    return lengths.reshape(seeds.shape)


def test_smoothing_removes_noise_and_keeps_a_line_one_pixel_wide(rng):
    clean = np.zeros((40, 40, 3), np.float32)
    clean[:, 17] = 1
    image = clean + rng.normal(0, 0.05, clean.shape).astype(np.float32)
    smooth(image, costs_of(image), 8)
    assert np.abs(image - clean).mean() < 0.01
    assert image[:, 17].min() > 0.9


@given(SHAPES, st.integers(0, 99))
def test_smoothing_averages_only_pixels_with_data(shape, seed):
    rng = np.random.default_rng(seed)
    present = rng.random(shape) < 0.7
    image = (rng.uniform(5, 6, (*shape, 2)) * present[..., None]).astype(np.float32)
    smooth(image, costs_of(image, present), 32)
    assert ((image[present] >= 5) & (image[present] <= 6)).all()
    assert_allclose(image[~present], 0, atol=1e-9)


def test_costs_depend_on_neither_units_nor_padding(rng):
    image = rng.random((12, 15, 4), np.float32)
    assert_allclose(costs_of(1000 * image).down, costs_of(image).down, rtol=1e-4)
    padded = np.pad(image, ((0, 60), (0, 0), (0, 0)))
    assert_allclose(costs_of(padded).down[:11], costs_of(image).down, rtol=0.2)
    assert_allclose(costs_of(padded).down[20:], FLAT_STEP)


@given(SHAPES, st.integers(0, 99))
def test_a_path_is_never_shorter_than_dijkstras_and_seldom_much_longer(shape, seed):
    rng = np.random.default_rng(seed)
    rows, columns = shape
    costs = Steps(*(rng.uniform(1, 2, each) for each in [(rows - 1, columns), (columns - 1, rows)]))
    seeds = np.full(shape, -1)
    seeds.flat[rng.integers(seeds.size, size=2)] = 0
    found, exact = path_lengths(seeds, 2, costs), exact_paths(seeds, costs)
    assert (found[..., 0] >= exact - 1e-4).all()
    assert found[..., 0].sum() <= 1.05 * exact.sum()
    assert (found[..., 1] == WALL).all()


def test_several_sets_of_seeds_give_what_each_does_alone(rng):
    costs, seeds = costs_of(rng.random((9, 7, 2), np.float32)), rng.integers(-20, 3, (9, 7, 4))
    alone = [path_lengths(seeds[..., index], 3, costs) for index in range(4)]
    assert_array_equal(path_lengths(seeds, 3, costs), np.stack(alone, axis=2))


def test_a_stroke_is_held_out_whole_and_no_fold_takes_a_whole_class():
    painted = np.zeros((8, 10), int)
    painted[[0, 1, 2, 3], [9, 8, 7, 6]] = 1
    painted[1, :4] = 1
    painted[2:4, :2] = 2
    painted[7, 7] = 3
    pixels, labels = cf.Scene(np.ones((8, 10, 1))).labelled_pixels(painted)
    patches = find_fields(pixels, labels)
    folds = deal_folds(labels, halve_lone_groups(patches, labels))
    assert_array_equal(np.sort(np.bincount(patches)), [1, 4, 4, 4])
    assert len(set(zip(patches[labels == 1], folds[labels == 1], strict=True))) == 2
    assert [len(set(folds[labels == each])) for each in (1, 2)] == [2, 2]
    assert folds[labels == 3] == NEVER
    assert group_weights(patches).sum() == 1 + 3 * 2


@given(st.integers(0, 999), st.floats(0.2, 0.7))
def test_patches_are_scipys_connected_components(seed, density):
    mask = np.random.default_rng(seed).random((17, 23)) < density
    pixels = cf.Scene(np.zeros((17, 23, 1))).pixels(mask)
    expected = ndimage.label(mask, np.ones((3, 3)))[0][mask] - 1
    assert find_fields(pixels, np.zeros(len(pixels), int)).tolist() == expected.tolist()
