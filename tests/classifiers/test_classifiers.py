from itertools import product

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import cubefold as cf
from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.classifiers.svm import COSTS, GAMMAS, _choose
from cubefold.validation.folds import deal_folds, held_out

both = pytest.mark.parametrize("kind", [cf.TunedSVC, cf.NearestNeighbor])
every = pytest.mark.parametrize(
    "kind", [cf.TunedSVC, cf.NearestNeighbor, LinearDiscriminant, cf.ShrinkageLDA, cf.PLSDA]
)


def blobs(classes, n=200, seed=0):
    X, y = make_blobs(n, n_features=4, centers=classes, cluster_std=5, random_state=0)
    return X + np.random.default_rng(seed).standard_normal(X.shape), 3 * y + 1


@every
def test_estimator_checks(kind):
    assert len(check_estimator(kind(), on_skip=None)) > 40


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_rule_decides_as_libsvm_does(classes):
    X, y = blobs(classes)
    unseen, _ = blobs(classes, 3000, seed=1)
    expected = SVC(C=10, gamma=0.01, tol=1e-6).fit(X, y).predict(unseen)
    assert np.mean(cf.TunedSVC(10, 0.01).fit(X, y).predict(unseen) == expected) > 0.998


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_svms_scores_are_scikit_learns(classes):
    X, y = blobs(classes)
    unseen, _ = blobs(classes, 500, seed=1)
    expected = SVC(C=10, gamma=0.01, tol=1e-6).fit(X, y).decision_function(unseen)
    found = cf.TunedSVC(10, 0.01).fit(X, y).decision_function(unseen)
    assert found.shape == expected.shape
    assert np.mean(np.abs(found - expected) < 0.01) > 0.995  # libsvm's tolerance can turn a vote


def test_the_nearest_neighbors_shares_fall_with_the_squared_distance():
    fitted = cf.NearestNeighbor().fit([[0], [-5], [3], [7]], list("aabc"))
    expected = [np.array([36, 9, 1]) / 46, [0, 1, 0]]
    np.testing.assert_allclose(fitted.predict_proba([[1], [3]]), expected, atol=1e-12)


@every
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_serve_scikit_learns_tools(kind, classes):
    X, y = make_blobs(120, n_features=4, centers=classes, cluster_std=1.5, random_state=1)
    calibrated = CalibratedClassifierCV(kind(), cv=2)
    voter = kind() if hasattr(kind, "predict_proba") else calibrated
    for tool in (
        kind() if classes == 2 else voter,
        calibrated,
        VotingClassifier([("ours", voter)], voting="soft"),
        StackingClassifier([("ours", kind())], cv=2),
    ):
        scoring = "roc_auc" if classes == 2 else "roc_auc_ovr"
        assert cross_val_score(tool, X, y, cv=2, scoring=scoring).min() > 0.9


@every
def test_fitting_leaves_numpys_global_generator_alone(kind):
    before = np.random.get_state()  # noqa: NPY002
    kind().fit(*blobs(7))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_nearest_neighbor_agrees_with_scikit_learn_far_from_the_origin():
    X, y = blobs(5)
    unseen, _ = blobs(5, 3000, seed=1)
    found = cf.NearestNeighbor().fit(X + 1e4, y).predict((unseen + 1e4).astype(np.float32))
    assert np.mean(found == KNeighborsClassifier(1).fit(X, y).predict(unseen)) > 0.999


@both
def test_scale_and_row_order_change_nothing(kind, rng):
    X, y = blobs(3)
    unseen, _ = blobs(3, 500, seed=1)
    order = rng.permutation(len(y))
    changed = kind().fit(X[order] * 1e4, y[order]).predict(unseen * 1e4)
    np.testing.assert_array_equal(changed, kind().fit(X, y).predict(unseen))


def test_tuning_finds_the_narrow_kernel_that_a_fine_pattern_needs(rng):
    X = rng.uniform(0, 6, (3000, 2))
    y = np.floor(X).sum(axis=1) % 2
    tuned = cf.TunedSVC().fit(X[:800], y[:800])
    fixed = cf.TunedSVC(100, 1 / X.var(axis=0).sum()).fit(X[:800], y[:800])
    assert tuned.score(X[800:], y[800:]) > fixed.score(X[800:], y[800:]) + 0.1


@pytest.mark.parametrize("seed", range(6))
def test_the_short_cuts_of_tuning_choose_what_a_full_search_does(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 2 + seed / 2, (150, 2))
    y = np.floor(X).sum(axis=1).astype(int) % (2 + seed % 2)
    X, y = X[np.argsort(y)], np.sort(y)
    candidates = list(product(COSTS, np.divide(GAMMAS, 4)))
    errors = np.array([
        sum(
            np.sum(SVC(C=cost, gamma=gamma).fit(X[~held], y[~held]).predict(X[held]) != y[held])
            for held in held_out(deal_folds(y, None, 3))
        )
        for cost, gamma in candidates
    ])  # fmt: skip
    close = errors <= errors.min() + np.sqrt(errors.min() * (1 - errors.min() / len(y)))
    assert _choose(candidates, X, y, None) == candidates[close.argmax()]


def test_tuning_keeps_groups_whole_and_every_class_trained():
    labels = np.repeat([0, 0, 0, 1, 1, 2], 5)
    groups = np.repeat(list("abcdef"), 5)
    folds = held_out(deal_folds(labels, groups, 3))
    assert len(folds) == 3
    for held in folds:
        assert not set(groups[held]) & set(groups[~held])
        assert set(labels[~held]) == {0, 1, 2}


def test_one_group_a_class_leaves_the_settings_fixed():
    X, y = blobs(2)
    assert cf.TunedSVC().fit(X, y, groups=y).C_ == 100


@pytest.mark.parametrize("value", [1e10, 3e38])
def test_a_hot_pixel_changes_neither_the_tuning_nor_the_machine(rng, value):
    features = rng.uniform(-1, 1, (200, 2))
    labels = (np.sin(7 * features).prod(axis=1) > 0).astype(int)
    near, far = (cf.TunedSVC().fit([*features, (at, at)], [*labels, 0]) for at in (100, value))
    assert (far.C_, far.gamma_) == pytest.approx((near.C_, near.gamma_))
    assert far.score(features, labels) == near.score(features, labels) > 0.9
