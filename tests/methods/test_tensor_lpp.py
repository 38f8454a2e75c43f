import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

import cubefold as cf
from benchmarks.plain import tensor_lpp as plain
from cubefold.cli import main
from cubefold.graphs.similarity import class_cosine_graph, cosine_graph, neighbor_heat_graph
from tests.faces import accuracy, draw, unit_length


@pytest.fixture
def images(rng):
    labels = np.repeat([1, 2, 3], 40)
    return rng.random((4, 13, 11))[labels] + rng.random((120, 13, 11)), labels


def degrees_apart(a, b):
    return np.degrees(subspace_angles(a.T, b.T).max())


@pytest.mark.parametrize("supervised", [False, True])
@pytest.mark.parametrize("step", [1, 4])
def test_it_agrees_with_a_loop_over_the_edges(images, supervised, step):
    X, y = (each[::step] for each in images)
    W = plain.cosine_graph(X, y) if supervised else plain.heat_graph(X)
    method = cf.TensorLPP((4, 3), supervised=supervised, shrinkage=0, max_iter=3, tol=0).fit(X, y)
    for ours, theirs in zip(method.factors_, plain.tensor_lpp(X, W, (4, 3), 3), strict=True):
        assert degrees_apart(ours, theirs) < 1e-6


def test_it_agrees_with_the_authors_code(real_data):
    reference = np.load(real_data / "references" / "authors_code.npz")
    X, y = (each[reference["yaleb_rows"]] for each in unit_length(cf.datasets.yale_b()))
    method = cf.TensorLPP((32, 32), supervised=True, shrinkage=0).fit(X, y)
    for factor, mode in zip(method.factors_, ("rows", "columns"), strict=True):
        assert degrees_apart(factor[:10], reference[f"tensor_lpp_{mode}"][:10]) < 0.01


def test_it_recognises_faces(real_data):
    X, y = unit_length(cf.datasets.yale_b())
    method = cf.TensorLPP((15, 15), supervised=True)
    splits = [draw(y, 10, seed) for seed in range(5)]
    assert np.mean([accuracy(method.fit(X[s], y[s]).transform(X), y, s) for s in splits]) > 87


@pytest.mark.parametrize("modes", [(7,), (6, 5), (6, 5, 3), (4, 5, 4, 3)])
def test_any_number_of_modes_come_out_flat_or_as_tensors(modes, rng):
    X, sizes = rng.random((40, *modes)), (2, 3, 1, 2)[: len(modes)]
    method = cf.TensorLPP(sizes).fit(X)
    expected = (X - method.mean_) / method.scale_
    for factor in method.factors_:
        expected = np.tensordot(expected, factor, (1, 1))
    assert_allclose(method.transform_tensors(X), expected, atol=1e-12)
    assert_array_equal(method.transform(X), method.transform_tensors(X).reshape(40, -1))


def test_orthonormal_factors_settle(images):
    method = cf.TensorLPP((2, 2), supervised=True, orthonormal=True, max_iter=200).fit(*images)
    assert method.converged_
    assert method.n_iter_ < 200
    for factor in method.factors_:
        assert_allclose(factor @ factor.T, np.eye(2), atol=1e-12)


@pytest.mark.parametrize("supervised", [False, True])
@pytest.mark.parametrize("weights", ["heat", "cosine"])
def test_neither_units_nor_order_matter(images, supervised, weights, rng):
    (X, y), order = images, rng.permutation(120)
    method = cf.TensorLPP((3, 3), supervised=supervised, weights=weights)
    expected = method.fit_transform(X, y)
    assert_allclose(method.fit(255 * X[order], y[order]).transform(255 * X), expected, atol=1e-7)


def test_a_kernel_width_is_in_the_inputs_units(images):
    X, _ = images
    expected = cf.TensorLPP(3, kernel_width=1).fit_transform(X)
    assert_allclose(cf.TensorLPP(3, kernel_width=50).fit_transform(50 * X), expected, atol=1e-8)
    assert not np.allclose(cf.TensorLPP(3, kernel_width=50).fit_transform(X), expected, atol=1e-3)


@pytest.mark.parametrize(("width", "t"), [("median", 2), ("mean", 3), (5.0, 5)])
def test_heat_weights_stay_in_a_class(width, t):
    rows, labels = np.array([[0.0], [1], [3], [9], [2]]), np.array([0, 0, 0, 0, 1])
    expected = np.diag(np.exp(-np.array([1, 4, 36, np.inf]) / (2 * t**2)), 1)
    expected += expected.T + np.diag([0, 0, 0, 0, 1])
    assert_allclose(neighbor_heat_graph(rows, labels, 1, width).toarray(), expected)


def test_cosine_neighbours_go_by_angle():
    W = cosine_graph(np.array([[1.0, 0], [40, 30], [0, 1], [-1, -1]]), 1).toarray()
    assert_allclose(W, [[0, 0.8, 0, 0], [0.8, 0, 0.6, 0], [0, 0.6, 0, 0], [0, 0, 0, 0]])


def test_cosines_of_signed_samples_are_not_negative(rng):
    rows, labels = rng.standard_normal((22, 8)), np.repeat([0, 1], [2, 20])
    expected = (plain.cosine_graph(rows, labels) + (labels[:, None] == labels)) / 2
    assert_allclose(class_cosine_graph(rows, labels).toarray(), expected, atol=1e-12)


def test_large_classes_get_no_dense_graph(rng):
    X, y, method = rng.random((20_000, 4, 4)), np.arange(20_000) % 2, cf.TensorLPP(supervised=True)
    tracemalloc.start()
    method.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes


def test_pixels_give_patches_and_arrays_do_not(fields):
    pixels, _ = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    method = cf.TensorLPP(4).fit(pixels)
    assert [factor.shape for factor in method.factors_] == [(1, 9), (1, 9), (4, 16)]
    assert_allclose(method.transform(pixels.windows(9)), method.transform(pixels), atol=1e-5)
    with pytest.raises(cf.CubefoldError, match="labelled_pixels"):
        method.transform(np.asarray(pixels))
    assert [factor.shape for factor in method.fit(np.asarray(pixels)).factors_] == [(4, 16)]


def test_only_patches_are_thinned_by_default(rng, caplog):
    pixels = cf.Scene(rng.random((50, 50, 3))).pixels()
    with caplog.at_level("INFO", "cubefold"):
        cf.TensorLPP().fit(np.asarray(pixels))
        assert not caplog.text
        cf.TensorLPP(window=3).fit(pixels)
    assert "2,000 of 2,500" in caplog.text


def test_images_of_another_shape_are_refused(images):
    method = cf.TensorLPP(2).fit(images[0])
    with pytest.raises(cf.CubefoldError, match=r"\(13, 11\)"):
        method.transform(images[0][:, :, :10])


@pytest.mark.parametrize("name", ["tensor-lpp", "joint-low-rank", "tlpp", "tslgda"])
def test_the_commands_take_a_set_of_images(name, images, tmp_path):
    X, y = images
    data, model = tmp_path / "images.npz", tmp_path / "model.cubefold"
    np.savez(data, images=X, labels=y)
    arguments = ["fit", data, "-o", model, "--method", name, "--classifier", "1nn"]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    fitted = cf.fit(X, y, name, "1nn")
    assert_array_equal(
        cf.load_model(model).transform(cf.Samples(X)), fitted.transform(cf.Samples(X))
    )


@pytest.mark.parametrize("shape", [(5, 48), (5, 6, 8), (8, 6)])
def test_images_of_another_shape_are_refused_by_their_shape(rng, shape):
    method = cf.TensorLPP(2).fit(rng.random((20, 8, 6)))
    with pytest.raises(cf.CubefoldError, match=r"fitted on samples of shape \(8, 6\)"):
        method.transform(rng.random(shape))


def test_one_size_that_is_too_large_for_the_colours_is_told_a_size_for_each_mode(rng):
    with pytest.raises(cf.CubefoldError, match="such as 5x5x3"):
        cf.TensorLPP(5).fit(rng.random((20, 8, 6, 3)))
