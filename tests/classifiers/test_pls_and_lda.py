import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import cubefold as cf
from cubefold.model.catalogue import CLASSIFIERS, name_of

seeds = st.integers(0, 2**32 - 1)
both = pytest.mark.parametrize("kind", [cf.ShrinkageLDA, cf.PLSDA])


def correlated(seed, bands=12, sizes=(6, 11, 20)):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), bands)).cumsum(axis=1) + rng.normal(size=(len(sizes), bands))[y]
    return X, y, rng.normal(size=(50, bands)).cumsum(axis=1)


def indicators(y):
    members = (y[:, None] == np.unique(y)).astype(float)
    return members / np.sqrt(members.mean(axis=0))


@given(seeds, st.sampled_from([3, 12, 80]))
def test_shrinkage_lda_is_scikit_learns(seed, bands):
    X, y, new = correlated(seed, bands)
    expected = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X, y)
    found = cf.ShrinkageLDA().fit(X, y).predict_proba(new)
    assert_allclose(found, expected.predict_proba(new), atol=1e-4)


@given(seeds)
def test_shrinkage_lda_ignores_each_bands_unit_and_a_dead_band(seed):
    X, y, new = correlated(seed)
    X[:, 0], units = 0.1, 10 ** np.random.default_rng(seed).uniform(-6, 6, 12)
    expected = cf.ShrinkageLDA().fit(X, y).predict_proba(new)
    found = cf.ShrinkageLDA().fit(X * units, y).predict_proba(new * units)
    assert_allclose(found, expected, atol=1e-6)


@given(seeds, st.integers(1, 8))
def test_plsda_is_scikit_learns_regression_on_the_indicators(seed, count):
    X, y, new = correlated(seed)
    expected = PLSRegression(count, scale=False).fit(X, indicators(y)).predict(new)
    assert_allclose(cf.PLSDA(count).fit(X, y).decision_function(new), expected, atol=1e-6)


@given(seeds)
def test_the_features_of_pls_are_the_latent_scores_and_uncorrelated(seed):
    X, y, _ = correlated(seed)
    method = cf.PLS(5).fit(X, y)
    scores = method.transform(X) * method.scale_
    assert_allclose(
        scores, PLSRegression(5, scale=False).fit(X, indicators(y)).x_scores_, atol=1e-6
    )
    assert_allclose(np.corrcoef(scores.T), np.eye(5), atol=1e-8)


def test_plsda_takes_more_latent_variables_where_held_out_groups_need_them(rng):
    groups = np.repeat(np.arange(60), 5)
    y, nuisance = groups % 2, np.linalg.qr(rng.normal(size=(40, 40)))[0]
    sizes = np.r_[np.geomspace(3000, 30, 20), np.full(20, 0.1)]
    X = (rng.normal(size=(300, 40)) * sizes + y[:, None] * np.eye(40)[-1]) @ nuisance
    assert cf.PLSDA().fit(X, y, groups).n_latent_ > 15
    assert cf.PLSDA().fit(X, y, y).n_latent_ == 10, "no group can be held out"


def test_more_latent_variables_than_the_data_hold_are_refused():
    X, y, _ = correlated(0, bands=3)
    with pytest.raises(cf.CubefoldError, match="at most 3"):
        cf.PLSDA(4).fit(np.c_[X, X], y)


@both
@given(st.integers(2, 9), st.integers(1, 5), seeds)
def test_tiny_and_tied_data_give_finite_rules(kind, count, bands, seed):
    X = np.random.default_rng(seed).integers(0, 2, (count, bands)).astype(float)
    assert np.isfinite(kind().fit(X, np.arange(count) % 3).decision_function(X)).all()


@both
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_few_labels_a_class_are_enough(kind, size, fields):
    spectra, truth = fields.cube.reshape(-1, 16), fields.truth.ravel()
    rows = np.concatenate([np.flatnonzero(truth == value)[:size] for value in np.unique(truth)])
    assert kind().fit(spectra[rows], truth[rows]).score(spectra, truth) > 0.9


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_is_public_and_can_be_saved(name, fields, tmp_path):
    kind = CLASSIFIERS[name].load()
    assert (getattr(cf, kind.__name__), name_of(kind())) == (kind, name)
    model = cf.fit(fields.cube, fields.labels, "none", name, output=tmp_path / "model")
    assert_array_equal(
        *(m.predict(fields.cube) for m in (cf.load_model(tmp_path / "model"), model))
    )
