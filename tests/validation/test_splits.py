import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import cubefold as cf
from cubefold.validation.fields import find_fields
from cubefold.validation.splits import (
    DisjointSplit,
    GroupSplit,
    MaskSplit,
    RandomSplit,
    window_overlap,
)


def table_of(truth):
    """Each pixel's spectrum is its own number, so a window tells which pixels it holds."""
    cube = np.arange(truth.size, dtype=float).reshape(*truth.shape, 1)
    return cf.Scene(cube).labelled_pixels(truth)


def patchwork(rng, shape, grain, n_classes):
    coarse = rng.integers(0, n_classes + 1, (shape[0] // grain + 1, shape[1] // grain + 1))
    return np.kron(coarse, np.ones((grain, grain), int))[: shape[0], : shape[1]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"per_class": 20}, [1, 2, 10, 20, 20]),
        ({"per_class": 20, "cap": 1}, [1, 4, 20, 20, 20]),
        ({"fraction": 0.03}, [1, 1, 1, 3, 30]),
        ({"fraction": 0.03, "floor": 10}, [1, 2, 10, 10, 30]),
        ({"fraction": 0.8}, [1, 4, 17, 80, 800]),
    ],
)
def test_training_sizes(options, expected):
    y = np.repeat(list("abcde"), [1, 5, 21, 100, 1000])
    for train, test in RandomSplit(n_splits=2, **options).split(y, y):
        assert np.unique(y[train], return_counts=True)[1].tolist() == expected
        assert sorted([*train, *test]) == list(range(len(y)))


def test_more_repeats_and_larger_sizes_extend_the_earlier_ones():
    y = np.repeat([3, 7], 50)
    few, many = (list(RandomSplit(n, n_splits=k).split(y, y)) for n, k in ((5, 2), (10, 4)))
    assert all(set(a[0]) < set(b[0]) for a, b in zip(few, many, strict=False))
    assert set(few[0][0]) != set(few[1][0])
    assert set(few[0][0]) != set(next(RandomSplit(5, random_state=1).split(y, y))[0])


@pytest.mark.parametrize(
    "options", [{}, {"per_class": 5, "fraction": 0.1}, {"fraction": 5}, {"per_class": 0}]
)
def test_a_bad_size_is_refused(options):
    with pytest.raises(cf.CubefoldError, match=r"per_class|fraction"):
        RandomSplit(**options).split(np.zeros(4), [1, 1, 2, 2])


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(4, 40), st.integers(20, 40)),
    grain=st.integers(1, 9),
    window=st.sampled_from([1, 3, 5, 9]),
    per_class=st.integers(1, 12),
)
def test_no_disjoint_test_window_shares_a_pixel_with_a_training_window(
    seed, shape, grain, window, per_class
):
    truth = patchwork(np.random.default_rng(seed), shape, grain, 4)
    truth[0, 0], truth[-1, -1] = 1, 1
    X, y = table_of(truth)
    try:
        folds = list(DisjointSplit(per_class, window=window, n_splits=2).split(X, y))
    except cf.CubefoldError:
        assert window > 1 or np.bincount(y).max() < 2
        return
    for train, test in folds:
        assert len(test)
        assert set(y[train]) == set(y)
        assert not np.intersect1d(X[train].windows(window), X[test].windows(window)).size
        assert window_overlap(X, train, test, window) == 0


def test_the_overlap_is_that_of_the_windows_themselves(rng):
    X, y = table_of(patchwork(rng, (30, 40), 5, 3))
    train, test = next(RandomSplit(2).split(X, y))
    shared = np.isin(X[test].windows(5), X[train].windows(5)).any(axis=(1, 2, 3))
    assert 0 < window_overlap(X, train, test, 5) == pytest.approx(100 * shared.mean())


def awkward_scenes():
    rng = np.random.default_rng(0)
    roads = np.ones((80, 80), int)
    roads[40], roads[:, 20] = 2, 3
    points = np.zeros((120, 120), int)
    points.flat[rng.choice(points.size, 160, replace=False)] = np.repeat([1, 2, 3, 4], 40)
    return {
        "one field a class": np.kron(np.arange(1, 10).reshape(3, 3), np.ones((25, 25), int)),
        "narrow stripes": np.repeat([[1, 2, 3]], 12, axis=1).repeat(30, axis=0),
        "thin roads": roads,
        "scattered and fully labelled": rng.integers(1, 5, (50, 50)),
        "points": points,
    }


@pytest.mark.parametrize("name", awkward_scenes())
def test_a_disjoint_split_tests_every_class_of_awkward_scenes(name):
    X, y = table_of(awkward_scenes()[name])
    for train, test in DisjointSplit(10).split(X, y):
        assert set(y[test]) == set(y)
        assert set(np.bincount(y[train])[1:]) == {10}


def test_a_class_of_several_fields_never_has_one_on_both_sides():
    blocks = np.tile([[1, 0, 2, 0], [0, 0, 0, 0]], (3, 2))
    truth = np.kron(blocks, np.ones((12, 12), int))
    X, y = table_of(truth)
    field = ndimage.label(truth)[0][X.rows, X.columns]
    for train, test in DisjointSplit(5, window=3).split(X, y):
        assert not set(field[train]) & set(field[test])


def test_fields_are_the_connected_regions(rng):
    truth = patchwork(rng, (25, 31), 2, 3)
    X, y = table_of(truth)
    ours = find_fields(X, y)
    theirs = sum(
        ndimage.label(truth == c, np.ones((3, 3)))[0] + 1000 * c * (truth == c) for c in (1, 2, 3)
    )[X.rows, X.columns]
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def test_pixels_of_different_scenes_never_overlap():
    X = cf.Pixels.concatenate([table_of(np.ones((4, 4), int))[0] for _ in range(2)])
    assert window_overlap(X, np.arange(16), np.arange(16, 32), 9) == 0


@given(seed=st.integers(0, 10**6), n_groups=st.integers(6, 15), mixed=st.booleans())
def test_groups_stay_apart_and_every_class_trains(seed, n_groups, mixed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), 8)
    y = rng.integers(0, 3, len(groups)) if mixed else groups % 3
    for train, test in GroupSplit(n_splits=3).split(y, y, groups):
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y[test]) == set(y)


def test_groups_that_cannot_be_held_out_are_refused():
    y = np.repeat([1, 2], 5)
    with pytest.raises(cf.CubefoldError, match="at least two groups"):
        list(GroupSplit().split(y, y, y))


def test_masks(fields):
    X, _ = cf.Scene(fields.cube).labelled_pixels(fields.truth)
    ((train, test),) = MaskSplit(fields.labels).split(X)
    assert train.tolist() == np.flatnonzero(fields.labels).tolist()
    assert len(train) + len(test) == len(X)
    assert MaskSplit(np.stack([fields.labels] * 3)).get_n_splits() == 3
    with pytest.raises(cf.CubefoldError, match="both the training and the test"):
        list(MaskSplit(fields.labels, fields.truth).split(X))
    with pytest.raises(cf.CubefoldError, match="shape"):
        list(MaskSplit(fields.labels.T).split(X))


def test_they_work_in_scikit_learn(fields):
    X, y = cf.Scene(fields.cube).labelled_pixels(fields.truth)
    pipe = make_pipeline(cf.TLapSLRG(2, window=3), cf.NearestNeighbor())
    search = GridSearchCV(
        pipe, {"tlapslrg__window": [1, 3]}, cv=DisjointSplit(5, window=3, n_splits=2)
    )
    assert search.set_params(refit=False).fit(X, y).best_score_ > 0.9
    by_group = cross_val_score(cf.NearestNeighbor(), X, y, groups=X.rows, cv=GroupSplit(n_splits=2))
    assert by_group.min() > 0.9


def test_the_splitters_are_public_without_an_import_of_their_own():
    script = "import cubefold as cf; print(cf.splits.RandomSplit(5).get_n_splits())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "10"
