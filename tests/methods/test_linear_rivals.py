"""What makes each of the linear comparison methods that method."""

import logging
import tracemalloc

import numpy as np
import pytest
import spectral
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.sparse import coo_matrix
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning

import cubefold as cf
from benchmarks.plain import rivals
from cubefold.arrays.order import fair_share
from cubefold.arrays.scale import typical_peak
from cubefold.scatter.noise import noise_covariance


def degrees(rows, other_rows):
    return np.degrees(subspace_angles(rows.T, other_rows.T).max())


def classes(sizes=(9, 150, 20, 14), bands=12):
    """Shuffled classes of unequal size, already at the scale that ``fit`` gives them."""
    rng = np.random.default_rng(1)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.standard_normal((len(y), bands)) + rng.standard_normal((len(sizes), bands))[y]
    X = X * np.geomspace(1, 0.1, bands) + 3
    return X / typical_peak(X), y


SETTINGS = [
    (cf.LPP, {"n_neighbors": 4, "kernel_width": 0.2}),
    (cf.NPE, {"n_neighbors": 4}),
    (cf.NPE, {"n_neighbors": 15}),
    (cf.MFA, {"n_neighbors": 10, "n_other_neighbors": 50}),
    (cf.RLDE, {"n_neighbors": 3, "n_other_neighbors": 5, "kernel_width": 1, "regularisation": 0.3}),
    (cf.LFDA, {"n_neighbors": 6}),
    (cf.NWFE, {}),
    (cf.EFDC, {"n_neighbors": 4, "kernel_width": 0.2, "between_weight": 0.3}),
    (cf.CGDA, {"ridge_penalty": 0.05}),
    (cf.BCGDA, {"ridge_penalty": 0.05}),
    (cf.CDME, {"ridge_penalty": 0.05}),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "settings"), SETTINGS)
@pytest.mark.parametrize("sizes", [(9, 150, 20, 14), (9, 410, 20, 14, 190)], ids=["few", "many"])
def test_it_solves_its_equations(kind, settings, sizes):
    X, y = classes(sizes)
    expected = rivals.top(*getattr(rivals, kind.__name__.lower())(X, y, **settings), 4)
    fitted = kind(4, shrinkage=0, **settings).fit(X, y)
    assert max(map(degrees, fitted.components_[:, None], expected[:, None])) < 1e-5


@pytest.mark.parametrize("kind", [cf.LPP, cf.RLDE, cf.EFDC])
def test_kernel_width_is_in_the_inputs_units(kind):
    X, y = classes()
    fit = lambda gain, width: kind(3, kernel_width=width).fit(X * gain, y).components_  # noqa: E731
    assert degrees(fit(1000, 100), fit(1, 0.1)) < 1e-6
    assert degrees(fit(1, 0.5), fit(1, 0.1)) > 0.1


@pytest.mark.parametrize("shape", [(30_000, 40), (30, 400)], ids=["tall", "wide"])
@pytest.mark.parametrize(("offset", "gain"), [(0, 1), (1e6, 1), (5, 1e-170), (5, 1e170)])
def test_pca_keeps_its_digits_in_any_order_and_units(shape, offset, gain, rng):
    X = rng.standard_normal(shape) * np.geomspace(1, 1e-4, shape[1]) + offset
    expected = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    fitted = cf.PCA(25).fit(rng.permutation(X) * gain)
    assert_allclose(abs(fitted.components_ @ expected.Vh[:25].T), np.eye(25), atol=1e-7)
    assert_allclose(fitted.components_ @ fitted.components_.T, np.eye(25), atol=1e-13)
    assert_allclose(fitted.ratios_, (expected.S[:25] / typical_peak(X)) ** 2, rtol=1e-7)
    assert_allclose(fitted.mean_ / gain, X.mean(axis=0), rtol=1e-13, atol=1e-13)
    assert fitted.scale_ == typical_peak(X * gain)


@pytest.mark.parametrize("kind", [cf.PCA, cf.MNF])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_pixel_with_no_data_among_many_is_refused(kind, value, rng):
    cube = rng.random((40, 50, 6))
    cube[3, 7, 2] = value
    with pytest.raises(cf.CubefoldError, match="all with data"):
        kind().fit(cf.Scene(cube).pixels())


def test_a_kernel_width_in_other_units_is_refused():
    with pytest.raises(cf.CubefoldError, match="data's own units"):
        cf.LPP(kernel_width=0.2).fit(10_000 * classes()[0])


@pytest.mark.parametrize(
    "kind", [cf.LDA, cf.LPP, cf.NPE, cf.MFA, cf.LFDA, cf.EFDC, cf.CGDA, cf.BCGDA, cf.CDME]
)
@pytest.mark.parametrize("copied", [0, 1], ids=["a duplicate", "independent"])
def test_working_in_the_span_changes_nothing(kind, copied, monkeypatch):
    X, y = classes(sizes=(9, 12, 10, 9), bands=80)
    X[1], y[1] = X[copied], y[copied]
    in_span = kind(3).fit(X, y)
    monkeypatch.setattr(kind, "works_in_span", False)
    assert_allclose(in_span.components_, kind(3).fit(X, y).components_, atol=1e-7)


@pytest.mark.parametrize(
    ("key", "method"),
    [
        ("lpp", cf.LPP(10, n_neighbors=5, kernel_width=0.2, shrinkage=0)),
        ("npe", cf.NPE(10, n_neighbors=5, shrinkage=0)),
        ("lfda", cf.LFDA(10, n_neighbors=7, shrinkage=0)),
    ],
)
def test_it_agrees_with_its_authors_code(key, method, real_data):
    references = np.load(real_data / "references" / "authors_code.npz")
    scene, labels = cf.datasets.indian_pines()
    cube, rows = scene.read().astype(float), references["pines_rows"]
    method.fit((cube / cube.max()).reshape(-1, 200)[rows], np.ravel(labels)[rows])
    assert degrees(method.components_, references[key]) < 1e-4


def test_lfda_keeps_a_class_in_two_clusters_apart_where_lda_cannot(rng):
    X = rng.standard_normal((300, 5))
    X[:, 0] = np.repeat([-6, 6, 0], 100) + 0.3 * X[:, 0]
    y = np.repeat([0, 0, 1], 100)
    assert cf.LFDA(1).fit(X, y).components_[0, 0] > 0.95
    assert abs(cf.LDA(1).fit(X, y).components_[0, 0]) < 0.5


def test_duplicates_do_not_empty_nwfes_within_scatter():
    X, y = classes()
    twice = cf.NWFE(3, shrinkage=0).fit(np.vstack([X, X]), np.tile(y, 2))
    assert degrees(twice.components_, cf.NWFE(3, shrinkage=0).fit(X, y).components_) < 1e-5


def test_raw_spectra_are_the_spectra(fields):
    pixels = cf.Scene(fields.cube).pixels()
    assert_allclose(cf.RawSpectra().fit_transform(pixels), fields.cube.reshape(-1, 16), rtol=0)


@pytest.mark.parametrize("bands", [12, 400])
def test_pca_is_scikit_learns(bands):
    X, _ = classes(bands=bands)
    ours, theirs = cf.PCA(5).fit(X), decomposition.PCA(5, svd_solver="full").fit(X)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_lda_without_shrinkage_is_scikit_learns():
    X, y = classes()
    ours, theirs = cf.LDA(shrinkage=0).fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    assert ours.components_.shape == (3, 12)
    assert max(map(degrees, ours.components_[:, None], theirs.scalings_.T[:, None])) < 1e-6
    with pytest.raises(cf.CubefoldError, match="at most 3"):
        cf.LDA(4).fit(X, y)


def test_lda_shrinks_as_scikit_learn_does():
    X, y = classes()
    theirs = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3).fit(X, y)
    between = (
        np.cov(X.T, bias=True) - LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).covariance_
    )
    expected = rivals.top(between, theirs.covariance_, 3)
    assert degrees(cf.LDA(shrinkage=0.3).fit(X, y).components_, expected) < 1e-6


def test_spca_is_scikit_learns():
    X, _ = classes(bands=8)
    ours = cf.SPCA(3, sparse_penalty=0.2, tol=1e-12).fit(X)
    theirs = decomposition.SparsePCA(3, alpha=0.2, tol=1e-12).fit(X)
    assert_allclose(np.abs(ours.transform(X)), np.abs(theirs.transform(X)), atol=1e-4)
    assert ((ours.components_ == 0) == (theirs.components_ == 0)).all()
    assert (ours.components_ == 0).any()


def test_spca_without_a_penalty_is_pca_and_says_what_went_wrong():
    X, _ = classes()
    assert_allclose(
        cf.SPCA(4, sparse_penalty=0).fit(X).components_, cf.PCA(4).fit(X).components_, atol=1e-9
    )
    with pytest.raises(cf.CubefoldError, match=r"leaves \d of 10"):
        cf.SPCA(10, sparse_penalty=1).fit(X)
    with pytest.warns(ConvergenceWarning):
        cf.SPCA(max_iter=1).fit(X)


def test_mnf_is_spectral_pythons(fields):
    cube = 1000 * fields.cube * np.linspace(1, 5, 16)
    noise = spectral.noise_from_diffs(cube)
    theirs = spectral.mnf(spectral.calc_stats(cube), noise)
    expected = theirs.get_reduction_transform(num=5)._A
    given = cf.MNF(5, noise=noise.cov).fit(cube.reshape(-1, 16))
    estimated = cf.MNF(5, shrinkage=0).fit(cf.Scene(cube).pixels())
    for ours in (given, estimated):
        assert max(map(degrees, ours.components_[:, None], expected[:, None])) < 1e-5
        assert_allclose(ours.ratios_, theirs.napc.eigenvalues[:5])


def test_mnf_passes_over_a_noisy_band_and_pixels_with_no_data(fields, rng):
    cube = fields.cube.copy()
    cube[..., 3] += rng.standard_normal(cube.shape[:2])
    cube[fields.labels == 0] *= np.where(
        rng.random(((fields.labels == 0).sum(), 1)) < 0.1, np.nan, 1
    )
    pixels, _ = cf.Scene(cube).labelled_pixels(fields.labels)
    assert abs(cf.PCA(1).fit(pixels).components_[0, 3]) > 0.9
    assert abs(cf.MNF(1).fit(pixels).components_[0, 3]) < 0.05


def test_the_noise_of_a_large_scene_comes_from_some_of_it(rng):
    cube = rng.standard_normal((600, 500, 2)) * [1, 3]
    covariance, n_pairs = noise_covariance([cf.Scene(cube)])
    assert 40_000 < n_pairs < 60_000
    assert_allclose(covariance, np.diag([1, 9]), atol=0.2)


@pytest.mark.parametrize("noise", [0, -1, np.nan, "high", np.ones(5), np.triu(np.ones((12, 12)))])
def test_mnf_refuses_what_is_no_covariance(noise):
    with pytest.raises(cf.CubefoldError, match="noise must be"):
        cf.MNF(noise=noise).fit(classes()[0])


def test_mnf_needs_adjacent_pixels(fields):
    with pytest.raises(cf.CubefoldError, match="no adjacent pixels"):
        cf.MNF().fit(cf.Scene(fields.cube[:, :1]).pixels())


@pytest.mark.parametrize("form", [np.asarray, coo_matrix, np.ndarray.tolist])
def test_a_users_matrix_follows_their_rows(form):
    X, _ = classes()
    weights = rivals.links(X, 5) * rivals.heat(X, 0.2)
    own = cf.GraphEmbedding(4, graph=form(2 * np.triu(weights))).fit(X)
    assert_allclose(own.components_, cf.LPP(4, kernel_width=0.2).fit(X).components_, atol=1e-9)


def test_a_users_functions_get_their_own_units_and_labels():
    X, y = classes()

    def within(samples, labels):
        assert set(labels) == set("abcd")
        assert samples.max() == pytest.approx(50 * X.max())
        same = labels[:, None] == labels
        return same / same.sum(axis=1)

    everyone = lambda samples, labels: np.ones((len(samples), len(samples)), bool)  # noqa: E731
    own = cf.GraphEmbedding(3, graph=within, penalty_graph=everyone, supervised=True, shrinkage=0)
    own.fit(50 * X, np.array(list("abcd"))[y])
    assert degrees(own.components_, cf.LDA(shrinkage=0).fit(X, y).components_) < 1e-6


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.ones((5, 5)), "give a function"),
        (-np.ones((193, 193)), "at least 0"),
        (np.zeros((193, 193)), "some above 0"),
        (np.full((193, 193), np.nan), "finite"),
        (lambda samples, labels: None, "supervised=True"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(cf.CubefoldError, match=message):
        cf.GraphEmbedding(graph=graph).fit(*classes())


def test_thinning_spares_the_small_classes(caplog):
    assert fair_share(np.array([9, 150, 20, 14]), 60) == 18
    with caplog.at_level(logging.INFO, "cubefold"):
        cf.CDME(max_samples=60).fit(*classes())
        cf.CGDA(max_samples=60).fit(*classes())
    assert [message.split(" samples")[0] for message in caplog.messages] == [
        "CDME uses 59 of 193",
        "CGDA uses 60 of 193",
    ]


@pytest.mark.parametrize("kind", [cf.LPP, cf.NPE, cf.LFDA, cf.MFA, cf.RLDE, cf.EFDC])
def test_neighbour_methods_build_no_dense_matrix(kind):
    X, y = classes(sizes=(5000, 5000), bands=6)
    tracemalloc.start()
    kind().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 4


@pytest.mark.parametrize(("kind", "work"), [(cf.MFA, "scatters"), (cf.TensorLPP, "graph")])
def test_too_many_components_are_refused_before_the_graph(kind, work, monkeypatch):
    monkeypatch.setattr(kind, work, None)
    with pytest.raises(cf.CubefoldError, match=r"n_components=13 .* at most 12"):
        kind(13).fit(*classes())


def test_a_mode_too_long_for_memory_is_refused(rng):
    with pytest.raises(cf.CubefoldError, match="Use fewer features"):
        cf.TensorLPP().fit(rng.random((3, 2, 400_000)))


def test_a_cap_beyond_all_bounds_is_no_cap():
    assert_allclose(
        cf.NWFE(max_samples=10**30).fit(*classes()).ratios_, cf.NWFE().fit(*classes()).ratios_
    )
