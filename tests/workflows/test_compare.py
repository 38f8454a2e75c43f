import json
import subprocess
import sys

import numpy as np
import psutil
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, StratifiedKFold
from sklearn.pipeline import make_pipeline

import cubefold as cf
from cubefold.report.findings import leaders
from cubefold.workflows.compare import competitors
from tests.runner.test_runner import wait_until
from tests.simulated import simulate_fields

QUICK = {"classifier": "1nn", "repeats": 2, "per_class": 6, "n_jobs": 1, "controls": "basic"}
NUMBERS = ["split", "method", "repeat", "oa", "aa", "kappa"]


@pytest.fixture
def noisy():
    return simulate_fields(shape=(40, 36, 12), noise=0.4)


def compare(fields, methods, **options):
    return cf.compare(fields.cube, fields.truth, methods, **{**QUICK, **options})


def test_by_default_a_scene_gets_both_figures_and_every_control(noisy):
    result = compare(noisy, None, controls="strong")
    controls = ["none", "lda", "svm", "forest", "filters", "mean-lda", "position"]
    assert list(result.tables) == ["random", "disjoint"]
    assert list(result.first.scores) == [*competitors.SCENE_METHODS, *controls]
    assert result.table()["error"].isna().all()
    assert result["random"].split.overlap > 50
    assert result["disjoint"].split.overlap == 0
    assert "auto†‡" in str(result)


@pytest.mark.parametrize(("repeats", "verdict"), [(2, "at least 5 repeats"), (8, "clearly ahead")])
def test_a_weak_test_calls_no_tie(noisy, repeats, verdict):
    result = compare(noisy, [], split="disjoint", repeats=repeats, window=3, per_class=20)
    assert leaders(result.first) == ["mean-lda"]
    assert verdict in result.findings[0]


def test_equal_scores_share_the_lead(rng):
    y = np.repeat([1, 2], 10)
    result = cf.compare(rng.random((20, 3)) + 9 * y[:, None], y, "pca", **QUICK)
    assert leaders(result.first) == ["pca", "none", "lda"]
    assert "no method is clearly better" in result.findings[0]


def test_a_winner_that_reads_the_whole_scene_is_not_left_alone_on_separate_ground(noisy):
    random, disjoint = compare(noisy, "auto", window=1).findings[:2]
    assert "auto does best" in disjoint
    assert "The best that does not is" in disjoint
    assert "whole scene" not in random


def test_findings_recommend_only_splits_that_were_made(noisy):
    result = compare(noisy, [], train=noisy.labels, split="disjoint")
    assert "random split" not in " ".join(result.findings)


def test_lda_without_shrinkage_is_not_called_shrinkage_lda(noisy):
    result = compare(noisy, "lda", split="random", shrinkage=0)
    assert result.first["lda"].method.control == "LDA with shrinkage=0"


def test_repeats_that_test_one_class_give_no_kappa(rng):
    groups = np.repeat(np.arange(6), 8)
    y = groups % 2 + 1
    spectra = rng.standard_normal((48, 3)) + y[:, None]
    options = {"groups": groups, "split": LeaveOneGroupOut(), "classifier": "1nn", "n_jobs": 1}
    scores = cf.compare(spectra, y, [], **options).first["lda"]
    assert 60 < scores.overall.mean < 100
    assert np.isnan(scores.kappa.mean)


def test_a_size_that_masks_override_is_not_dropped_in_silence(noisy):
    with pytest.warns(cf.CubefoldWarning, match="size is not used"):
        compare(noisy, [], train=noisy.labels)


def test_a_plain_test_mask_is_not_taken_for_a_class(noisy):
    with pytest.raises(cf.CubefoldError, match="no labels"):
        cf.compare(noisy.cube, train=noisy.labels, test=noisy.labels == 0)


def test_changing_the_test_labels_changes_no_prediction(noisy, rng):
    train = noisy.labels != 0
    scrambled = np.where(train, noisy.truth, rng.choice([2, 5, 9, 11], train.shape))
    options = {"train": train, "n_jobs": 1, "tune": {"pca.n_components": [1, 3]}, "window": 3}
    honest, other = (cf.compare(noisy.cube, truth, **options) for truth in (noisy.truth, scrambled))
    for name, scores in honest["masks"].scores.items():
        assert scores.overall.mean > other["masks"][name].overall.mean
        assert (scores.runs[0].predicted == other["masks"][name].runs[0].predicted).all()
    assert honest["masks"]["pca"].runs[0].tuned["n_components"] in (1, 3)
    assert other["masks"].split.untrained == {11: 1}


@pytest.mark.parametrize("method", ["tlapslrg", "lda", "auto"])
def test_a_method_is_scored_on_the_map_that_classify_makes(noisy, method):
    scores = cf.compare(noisy.cube, noisy.truth, method, train=noisy.labels, n_jobs=1)["masks"][
        method
    ]
    assert (scores.details["map"] == cf.classify(noisy.cube, noisy.labels, method).values).all()


def test_one_seed_gives_the_same_numbers_on_two_cores_after_a_kill(noisy, tmp_path):
    np.savez_compressed(tmp_path / "scene.npz", cube=noisy.cube, labels=noisy.truth)
    options = {"per_class": 6, "repeats": 4, "split": "random", "window": 3}
    call = f"compare('scene.npz', None, 'tlapslrg', output='out', n_jobs=2, **{options})"
    script = f"import cubefold; cubefold.{call}"
    with psutil.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as run:
        wait_until(lambda: len(list(tmp_path.glob("out/runs/[!.]*.zip"))) >= 4)
        run.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/[!.]*.zip")}
    resumed, fresh = (
        cf.compare(tmp_path / "scene.npz", None, "tlapslrg", output=output, n_jobs=1, **options)
        for output in (tmp_path / "out", None)
    )
    assert resumed.table("runs")[NUMBERS].equals(fresh.table("runs")[NUMBERS])
    assert all(path.stat().st_mtime_ns == when for path, when in kept.items())


def test_changed_data_reuses_nothing(noisy, tmp_path, monkeypatch, rng):
    monkeypatch.setattr("cubefold.report.comparison.Comparison.save", lambda *_, **__: None)
    before = compare(noisy, [], output=tmp_path)
    after = compare(noisy._replace(cube=rng.random(noisy.cube.shape)), [], output=tmp_path)
    assert after["random"]["none"].overall.mean < before["random"]["none"].overall.mean - 5


class Broken(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("no luck")

    def transform(self, X):
        return X


def test_own_estimators_enter_and_a_failure_loses_nothing(noisy):
    pipe = make_pipeline(cf.TLapSLRG(2), cf.NearestNeighbor())
    methods = {
        "theirs": PCA(3),
        "ours": {"method": "pca", "n_components": 3},
        "forest": RandomForestClassifier(5),
        "search": GridSearchCV(pipe, {"tlapslrg__window": [3, 11]}, cv=2),
        "broken": Broken(),
    }
    result = compare(noisy, methods)
    table = result["disjoint"]
    assert table["theirs"].overall == pytest.approx(table["ours"].overall)
    assert table.split.window == 11
    assert not table["search"].errors
    assert (
        table["forest"].overall
        == compare(noisy, {"f": methods["forest"]}, window=11)["disjoint"]["f"].overall
    )
    assert "broken failed in 4 of 4 runs: RuntimeError: no luck" in result.findings
    assert "broken" not in table.p_values


@pytest.mark.parametrize(
    ("method", "window"),
    [
        ("pca", 9),
        ("tensor-lpp", 9),
        ({"method": "tlapslrg", "window": 3}, 3),
        ({"method": "ssrshe", "window": 5, "filter_window": 3}, 7),
    ],
)
def test_the_buffer_follows_the_methods_windows(noisy, method, window):
    assert compare(noisy, [method], split="disjoint", repeats=1).first.split.window == window


def test_a_sweep_over_components_fits_once_and_equals_separate_fits(noisy, monkeypatch):
    fits, fit = [], cf.LFDA.fit
    monkeypatch.setattr(
        cf.LFDA, "fit", lambda self, *a: fits.append(self.n_components) or fit(self, *a)
    )
    sweep = {"n_components": [1, 4, 2, 99], "methods": ["lfda"]}
    (curve,) = compare(noisy, "lfda", split="random", repeats=1, sweep=sweep).sweeps
    assert fits == [None, 99, 4]
    alone = [compare(noisy, "lfda", split="random", repeats=1, n_components=n) for n in (1, 4, 2)]
    expected = [each.first["lfda"].overall.mean for each in alone]
    np.testing.assert_array_equal(curve.overall("lfda"), [*expected, np.nan])


def test_sweeps_of_the_size_and_of_two_parameters(noisy):
    sweeps = [
        {"fraction": [0.01, 0.1]},
        {"window": [1, 3], "rank_penalty+sparse_penalty": [0, 1, 2]},
    ]
    sizes, grid = compare(noisy, "tlapslrg", split="random", repeats=1, sweep=sweeps).sweeps
    assert [each.runs[0].n_train for each in sizes.points["none"].values()] == [15, 144]
    assert grid.overall("tlapslrg").shape == (2, 3)
    settings = grid.points["tlapslrg"][3, 2].method.settings
    assert (settings["window"], settings["rank_penalty"], settings["sparse_penalty"]) == (3, 2, 2)


def test_known_groups_are_kept_apart_by_default(rng):
    groups = np.repeat(np.arange(12), 10)
    spectra = rng.standard_normal((12, 20))[groups] + 0.1 * rng.standard_normal((120, 20))
    samples = cf.Samples(spectra, groups % 2 + 1, groups=groups.astype(str))
    options = {"classifier": "1nn", "n_jobs": 1}
    apart = cf.compare(samples, methods="pca", tune={"n_components": [2, 5]}, **options)
    mixed = cf.compare(samples, methods="pca", split="random", **options)
    after_steps = ["snv-lda", "snv-pls", "sg-lda", "sg-pls"]
    assert list(apart["group"].scores) == ["pca", "none", "lda", "forest", *after_steps]
    assert apart["group"]["none"].overall.mean < 75 < 99 < mixed["random"]["none"].overall.mean
    assert any("does not hold for new groups" in line for line in mixed.findings)


def test_images_and_any_splitter(rng):
    y = np.repeat([1, 2], 15)
    images = rng.random((30, 6, 5)) + y[:, None, None]
    result = cf.compare(images, y, split=StratifiedKFold(3), classifier="1nn", n_jobs=1)
    assert result["StratifiedKFold"]["tensor-lpp"].overall.mean == 100


def test_training_and_test_labels_as_two_maps(noisy):
    test = np.where(np.arange(40)[:, None] > 30, noisy.truth * (noisy.labels == 0), 0)
    result = cf.compare(noisy.cube, methods=[], train=noisy.labels, test=test, n_jobs=1)
    run = result["masks"]["lda"].runs[0]
    assert (run.n_train, run.n_test) == (24, np.count_nonzero(test))


def test_a_scene_too_small_for_a_buffer_still_gets_its_random_figure():
    tiny = simulate_fields(shape=(8, 9, 6))
    with pytest.warns(cf.CubefoldWarning, match="no disjoint figure"):
        assert list(compare(tiny, "pca").tables) == ["random"]
    with pytest.raises(cf.CubefoldError, match="smaller window"):
        compare(tiny, "pca", split="disjoint")


def test_pixels_with_no_data_are_left_out(noisy):
    noisy.cube[:5] = np.nan
    scores = compare(noisy, "tlapslrg", split="random").first["tlapslrg"]
    assert scores.runs[0].n_test == 35 * 36 - 18
    assert not scores.details["map"][:5].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "pcaa"}, "Did you mean 'pca'"),
        ({"methods": "pca,pca"}, "Two methods"),
        ({"methods": [PCA]}, "not a method"),
        ({"windwo": 3}, "has a setting 'windwo'"),
        ({"window": 4}, "odd"),
        ({"split": "blocks"}, "no split 'blocks'"),
        ({"split": "group"}, "needs a group"),
        ({"split": [StratifiedKFold(2), StratifiedKFold(3)]}, "of one class"),
        ({"repeats": 0}, "repeats must be"),
        ({"sweep": {"colour": [1]}}, "has a setting 'colour'"),
        ({"sweep": {"window": []}}, "no values"),
        ({"fraction": 0.1}, "one training size"),
    ],
)
def test_bad_settings_are_refused(noisy, options, message):
    with pytest.raises(cf.CubefoldError, match=message):
        compare(noisy, **{"methods": "pca", **options})


def test_no_output_replaces_an_input(tmp_path):
    table = tmp_path / "summary.csv"
    table.write_text("class,400,500\n" + "a,1,2\nb,2,1\n" * 4)
    with pytest.raises(cf.CubefoldError, match="one of the inputs"):
        cf.compare(table, output=tmp_path)


def test_the_record_reruns_after_a_move_and_refuses_other_data(noisy, tmp_path):
    (tmp_path / "here").mkdir()
    for name in ("cube", "truth"):
        np.save(tmp_path / "here" / f"{name}.npy", getattr(noisy, name))
    first = cf.compare(
        tmp_path / "here" / "cube.npy",
        tmp_path / "here" / "truth.npy",
        [cf.TLapSLRG((1, 1, 2), window=5)],
        window=3,
        output=tmp_path / "here" / "out",
        random_state=7,
        bands="0-7",
        **QUICK,
    )
    moved = (tmp_path / "here").rename(tmp_path / "there")
    record = moved / "out" / "record.json"
    assert json.loads(record.read_text())["settings"]["data"] == "../cube.npy"
    again = cf.reproduce(record, n_jobs=1)["record"]
    assert again.table("runs")[NUMBERS].equals(first.table("runs")[NUMBERS])
    np.save(moved / "changed.npy", noisy.cube + 1)
    with pytest.raises(cf.CubefoldError, match="not those of the record"):
        cf.reproduce(record, data=moved / "changed.npy")
