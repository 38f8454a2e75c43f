"""Any scikit-learn transformer, classifier or pipeline goes the same way as ours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cubefold as cf
from tests.cohorts import simulate
from tests.simulated import simulate_fields

FOREST = RandomForestClassifier(10, random_state=3)
SPATIAL = cf.TLapSLRG(3, window=5)
PAIRS = {
    "ours, then a forest": (cf.LDA(), FOREST),
    "theirs, then ours": (PCA(4), cf.NearestNeighbor()),
    "a classifier alone": (FOREST, None),
    "a pipeline": (make_pipeline(StandardScaler(), SVC()), None),
    "a spatial pipeline": (make_pipeline(SPATIAL, StandardScaler(), SVC()), None),
    "a search": (GridSearchCV(make_pipeline(SPATIAL, SVC()), {"svc__C": [1, 9]}, cv=2), None),
    "a spatial union": (make_union(SPATIAL, cf.PCA(2)), SVC()),
    "a spatial vote": (VotingClassifier([("a", make_pipeline(SPATIAL, SVC()))]), None),
}


@pytest.mark.parametrize(("method", "classifier"), PAIRS.values(), ids=PAIRS)
def test_the_map_is_that_of_scikit_learn(monkeypatch, method, classifier):
    monkeypatch.setattr("cubefold.spatial.tiles.TILE_BYTES", 2**12)
    cube, _, labels = simulate_fields((90, 36, 16), noise=0.3)
    cube[:40, :3], cube[80:] = np.nan, np.nan
    scene, present = cf.Scene(cube), ~np.isnan(cube).any(axis=2)
    plain = clone(make_pipeline(*(each for each in (method, classifier) if each is not None)))
    expected = plain.fit(*scene.labelled_pixels(labels)).predict(scene.pixels(present))
    found = cf.classify(scene, labels, method, "svm" if classifier is None else classifier)
    assert_array_equal(found[present], expected)
    assert not found[~present].any()


def test_a_forest_s_confidence_is_its_probability(fields):
    found = cf.classify(fields.cube, fields.labels, FOREST)
    forest = clone(FOREST).fit(fields.cube[fields.labels > 0], fields.labels[fields.labels > 0])
    assert_allclose(
        found.confidence.ravel(), forest.predict_proba(fields.cube.reshape(-1, 16)).max(1), 1e-6
    )


def test_an_unseeded_estimator_repeats_and_leaves_numpy_s_generator_alone(fields):
    before = np.random.get_bit_generator().state["state"]
    first, second = (
        cf.classify(fields.cube, fields.labels, "pca", RandomForestClassifier(5)) for _ in "ab"
    )
    assert_array_equal(first.confidence, second.confidence)
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], before)


def test_what_cannot_be_frozen_is_not_saved(fields, tmp_path):
    path = tmp_path / "model.cubefold"
    with pytest.raises(cf.CubefoldError, match="cannot hold a RandomForestClassifier"):
        cf.fit(fields.cube, fields.labels, "lda", FOREST, output=path)
    with pytest.raises(cf.CubefoldError, match="cannot hold a PCA"):
        cf.fit(fields.cube, fields.labels, PCA(3)).save(path)
    with pytest.raises(cf.CubefoldError, match="cannot hold a PCA"):
        cf.cohort.fit(simulate(tmp_path / "ward", spectra=8), path, method=PCA(3))
    assert not path.exists()


def test_a_pipeline_of_our_own_parts_is_saved(fields, tmp_path):
    pipe = make_pipeline(SPATIAL, cf.LDA(), cf.TunedSVC())
    model = cf.fit(fields.cube, fields.labels, pipe, output=tmp_path / "model.cubefold")
    assert_array_equal(
        cf.predict(tmp_path / "model.cubefold", fields.cube), model.predict(fields.cube)
    )


def test_compare_takes_them_in_either_place(fields):
    methods = {"pca": PCA(4), "pipe": PAIRS["a spatial pipeline"][0]}
    result = cf.compare(
        fields.cube, fields.truth, methods, classifier=FOREST, split="random", repeats=2
    )
    assert min(result["random"][name].overall.mean for name in methods) > 95


@pytest.mark.parametrize("kind", [{"spectra": 12}, {"images": 6}], ids=["spectra", "images"])
@pytest.mark.parametrize(
    "choice",
    [
        {"method": PCA(10)},
        {"method": "lda", "classifier": FOREST},
        {"method": make_pipeline(StandardScaler(), SVC(kernel="linear"))},
        {"method": GridSearchCV(SVC(kernel="linear"), {"C": [100, 1000]}, cv=GroupKFold(2))},
    ],
)
def test_a_cohort_is_evaluated_with_them(tmp_path, kind, choice):
    table = simulate(tmp_path, patients=(4, 4), signal=3, **{key: 2 * n for key, n in kind.items()})
    result = cf.cohort.evaluate(table, tmp_path / "out", n_jobs=1, **choice)
    assert (result.summary["leading_right"], result.failures) == (8, [])
