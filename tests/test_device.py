"""The GPU path: on PyTorch's CPU backend, and on a GPU too where there is one."""

import sys

import numpy as np
import pytest

import cubefold as cf
from benchmarks.tlapslrg import patches
from cubefold.arrays.device import to_device
from cubefold.graphs import sparse_low_rank
from cubefold.solvers.splitting import Splitting


@pytest.fixture(params=["torch", "cuda"])
def device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.mark.parametrize("rank_penalty", [0.1, 10])
def test_the_graph_agrees_with_numpys(device, rank_penalty):
    rows = patches(*cf.datasets.indian_pines(), 100)
    rows.flags.writeable = False
    expected = cf.graphs.sparse_low_rank_graph(rows, rank_penalty)
    found = cf.graphs.sparse_low_rank_graph(rows, rank_penalty, device=device)
    assert type(found) is np.ndarray
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("kind", [cf.TLapSLRG, cf.TSLGDA, cf.SLGDA])
def test_a_method_solves_its_graph_on_the_device(device, kind, fields, monkeypatch):
    training = cf.Scene(fields.cube).labelled_pixels(fields.labels)
    expected = kind(2, tol=1e-4).fit(*training).components_
    solve, libraries = sparse_low_rank.self_representation, set()

    def watched(gram, *arguments, **settings):
        libraries.add(type(gram).__module__)
        return solve(gram, *arguments, **settings)

    monkeypatch.setattr(sparse_low_rank, "self_representation", watched)
    found = kind(2, tol=1e-4, device=device).fit(*training).components_
    assert libraries == {"torch"}
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("kind", [cf.LSPP, cf.LRPP, cf.JointLowRankProjection])
def test_a_robust_representation_is_found_on_the_device(device, kind, monkeypatch):
    rows = patches(*cf.datasets.indian_pines(), 120)[:, :30]
    expected = kind(2).fit(rows).components_
    iterate, libraries = Splitting.iterate, set()

    def watched(admm, *arguments):
        iterate(admm, *arguments)
        libraries.add(type(admm.weights).__module__)

    monkeypatch.setattr(Splitting, "iterate", watched)
    found = kind(2, device=device).fit(rows).components_
    assert libraries == {"torch"}
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("classifier", ["svm", "1nn"])
@pytest.mark.parametrize("classes", [(2, 5), (2, 5, 9)])
def test_a_model_from_the_device_is_numpy_and_maps_alike(
    device, fields, classifier, classes, tmp_path
):
    cube, labels = fields.cube.astype(np.float32), fields.labels * np.isin(fields.labels, classes)
    cube[3, 4] = np.nan
    cf.fit(cube, labels, "tlapslrg", classifier, window=3, device=device, output=tmp_path / "m")
    model = cf.load_model(tmp_path / "m")
    expected = cf.fit(cube, labels, "tlapslrg", classifier, window=3)
    assert model.settings["device"] == device
    features = model.transform(cube, device=device)
    np.testing.assert_allclose(features, expected.transform(cube), atol=1e-3)
    assert (
        np.mean(model.predict(cube, device=device).values == expected.predict(cube).values) > 0.995
    )


def test_a_missing_gpu_is_a_clear_error(fields):
    with pytest.raises(cf.CubefoldError, match=r"cuda:99 (is not there|needs PyTorch)"):
        cf.classify(fields.cube, fields.labels, device="cuda:99")
    with pytest.raises(cf.CubefoldError, match="Choose cpu"):
        cf.TLapSLRG(device="gpu").fit(*cf.Scene(fields.cube).labelled_pixels(fields.labels))


def test_missing_pytorch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(cf.CubefoldError, match="gpu extra"):
        cf.graphs.sparse_low_rank_graph(np.eye(3), device="cuda")


def test_the_vote_of_many_classes_agrees_with_numpys(device, rng):
    X, new = rng.normal(size=(160, 4)), rng.normal(size=(300, 4))
    rule = cf.TunedSVC(10, 0.5).fit(X, np.arange(160) % 40).rule_
    found = rule.decide_with_confidence(to_device(new, device))
    np.testing.assert_allclose(found, rule.decide_with_confidence(new), atol=1e-6)
