"""Each strong control answers as the few lines of scikit-learn that it stands for."""

import json

import numpy as np
import pytest
from scipy import ndimage
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

import cubefold as cf
from cubefold.evaluation.peers import FilterBank
from tests.simulated import simulate_fields

NOISY = simulate_fields(shape=(40, 36, 12), noise=0.3)
QUICK = {"classifier": "1nn", "repeats": 1, "n_jobs": 1}
LDA = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")


def test_the_controls_of_a_scene_whatever_the_settings():
    train = NOISY.labels != 0
    table = cf.compare(NOISY.cube, NOISY.truth, "lfda", train=train, shrinkage=0.9, **QUICK).first
    svm = make_pipeline(StandardScaler(), SVC(C=100))
    plain = {"lda": LDA, "svm": svm, "forest": RandomForestClassifier(100, random_state=0)}
    for name, each in plain.items():
        expected = each.fit(NOISY.cube[train], NOISY.truth[train]).predict(NOISY.cube[~train])
        assert np.mean(table[name].runs[0].predicted == expected) > 0.99


def test_the_controls_of_a_table():
    X, y = simulate_fields(shape=(10, 12, 48), noise=0.5).cube.reshape(120, 48), np.arange(120)
    y, train = y % 12 // 4 + 1, y < 50
    table = cf.compare(X, y, [], train=train, **QUICK).first
    members = (y[train, None] == [1, 2, 3]).astype(float)
    for name, rows in {"snv": X, "sg": savgol_filter(X, 11, 2, deriv=1)}.items():
        rows = scale(rows, axis=1)
        pls = PLSRegression(10, scale=False).fit(rows[train], members / np.sqrt(members.mean(0)))
        by_lda = LDA.fit(rows[train], y[train]).predict(rows[~train])
        assert (table[f"{name}-lda"].runs[0].predicted == by_lda).all()
        by_pls = pls.predict(rows[~train]).argmax(axis=1) + 1
        assert (table[f"{name}-pls"].runs[0].predicted == by_pls).all()


def test_the_filter_bank_is_that_of_the_whole_scene_in_any_tiles(monkeypatch, rng):
    monkeypatch.setattr("cubefold.spatial.tiles.TILE_BYTES", 1)
    cube = rng.random((600, 6, 12)) * np.arange(1, 13)
    image = PCA(10).fit_transform(cube.reshape(-1, 12)).reshape(600, 6, 10)
    blurs = [ndimage.gaussian_filter(image, (s, s, 0)) for s in (0, 1, 2, 4, 8)]
    edges = [
        ndimage.gaussian_gradient_magnitude(image[..., i], s) for s in (1, 3) for i in range(3)
    ]
    expected = np.abs(np.dstack(blurs + edges)).reshape(3600, -1)
    found = np.abs(FilterBank().fit_transform(cf.Scene(cube).pixels()))
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-8)


def test_the_filter_bank_is_marked_and_does_not_widen_the_buffer():
    cube = NOISY.cube.copy()
    cube[:3, :5] = np.nan
    result = cf.compare(cube, NOISY.truth, "filters", split="disjoint", **QUICK)
    assert "filters†‡" in str(result)
    assert result.first.split.window == 9
    assert not result.first["filters"].errors


def test_a_method_keeps_its_name_and_the_control_gives_way():
    methods = {"lda": "lda", "forest": RandomForestClassifier(3)}
    table = cf.compare(NOISY.cube, NOISY.truth, methods, split="random", **QUICK).first
    assert (table["lda"].method.classifier, table["lda"].method.control) == ("1nn", "")
    assert table["plain-lda"].method.control == "shrinkage LDA"
    assert table["plain-forest"].method.control


def test_the_basic_controls_are_those_of_a_record_that_names_none(tmp_path):
    np.savez(tmp_path / "scene.npz", cube=NOISY.cube, labels=NOISY.truth)
    first = cf.compare(tmp_path / "scene.npz", None, [], controls="basic", split="random", **QUICK)
    assert list(first.first.scores) == ["none", "lda", "mean-lda", "position"]
    assert first.first["lda"].method.classifier == "1nn"
    del first.record["settings"]["controls"]
    (tmp_path / "record.json").write_text(json.dumps(first.record, default=str))
    again = cf.reproduce(tmp_path / "record.json", n_jobs=1)["record"]
    assert again.table("runs")["oa"].equals(first.table("runs")["oa"])
    with pytest.raises(cf.CubefoldError, match="controls must be"):
        cf.compare(NOISY.cube, NOISY.truth, controls="all")
