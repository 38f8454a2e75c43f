import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

import cubefold as cf
from cubefold import cohort
from cubefold.cli import main
from cubefold.cohort import learning, regions
from cubefold.cohort.choosing import CURVED, LINEAR, STIFF, Validation
from cubefold.cohort.protocol import quotas
from cubefold.data.pixels import Pixels
from cubefold.runner import runner
from tests.cohorts import SHAPE, change_cube, read_rows, simulate, with_roles, write_rows


def evaluate(*arguments, **options):
    return cohort.evaluate(*arguments, n_jobs=1, **options)


def test_the_command_calls_every_patient_right_and_resumes(tmp_path, monkeypatch):
    table = simulate(tmp_path, patients=(4, 4))
    rows = read_rows(table)
    rows[0]["patient"] = rows[1]["patient"] = "=<b>1"
    write_rows(table, rows, ";")
    arguments = ["cohort", "evaluate", str(table), "-o", str(tmp_path / "out"), "--jobs", "1"]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0
    assert "8 of 8 patients were called right" in done.stdout
    patients = read_rows(tmp_path / "out/patients.csv")
    assert list(patients[0])[:5] == ["patient", "diagnosis", "leading", "share", "call"]
    assert patients[0]["patient"] == "'=<b>1"
    assert all(row["call"] == row["leading"] == row["diagnosis"] for row in patients)
    assert len(read_rows(tmp_path / "out/images.csv")) == 16
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["models"] == {"unit + linear discriminant": 8}
    assert summary["runs"][1]["models"] == {"unit + tlapslrg + svm": 8}
    assert summary["permutation_p"] == pytest.approx(2 / 70)
    assert summary["pixels"]["n_tested"] == 16 * 40
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "research use" in report
    assert "=&lt;b&gt;1" in report
    assert "<b>1<" not in report
    assert report.count("data:image/jpeg") == 16

    monkeypatch.setattr(learning, "train", None)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert json.loads((tmp_path / "out/summary.json").read_text()) == summary


@pytest.mark.parametrize("kind", [{"spectra": 8, "signal": 0.2}, {"images": 6}])
def test_a_tested_patient_has_no_effect_on_their_model(tmp_path, monkeypatch, kind):
    """Neither on the fit, nor on tuning, normalisation or the limits of what is familiar."""
    table, files = simulate(tmp_path, **kind), []
    learn = learning.TrainingSet.learn

    def keep(training_set):
        model = learn(training_set)
        files.extend([model.identity] * training_set.recipe.calibrates)
        return model

    monkeypatch.setattr(learning.TrainingSet, "learn", keep)
    evaluate(table)
    rows = read_rows(table)
    if "images" in kind:
        change_cube(tmp_path / rows[0]["image"], lambda cube: cube[..., ::-1])
    else:
        for row in rows[:8]:
            row["400nm"] = "9000"
    result = evaluate(write_rows(table, rows))
    assert [before == after for before, after in zip(files[:6], files[6:], strict=True)] == [
        True
    ] + 5 * [False]
    assert result.patients[0].call == "undecided"
    assert "unlike the training data" in result.patients[0].reason


def test_all_results_go_to_the_home_folder_that_a_tilde_names(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert evaluate(simulate(tmp_path, spectra=5), "~/calls").folder == tmp_path / "calls"
    assert any((tmp_path / "calls" / "runs").iterdir())
    assert not (tmp_path / "~").exists()


def test_the_paper_s_protocol_of_one_patient_each(tmp_path):
    table = with_roles(simulate(tmp_path, signal=2), {"SIM01", "SIM06"})
    result = evaluate(table, train_share="10%,50%")
    assert result.calls == {
        **dict.fromkeys(["SIM02", "SIM03"], "Simulated A"),
        **dict.fromkeys(["SIM04", "SIM05"], "Simulated B"),
    }
    assert [run["train_pixels"] for run in result.summary["runs"]] == [16, 80]
    assert result.summary["permutation_p"] == pytest.approx(1 / 6)
    assert "only 6 arrangements" in str(result)
    assert "a single patient" in str(result)


def test_one_patient_each_and_a_signal_in_brightness_give_no_wrong_call(tmp_path):
    misled = 0
    for seed in range(4):
        table = simulate(
            tmp_path, images=6, signal=0, variation=0.5, random_state=seed, overwrite=True
        )
        for row in read_rows(table)[3:]:
            change_cube(tmp_path / row["image"], lambda cube: 1.4 * cube)
        summary = evaluate(with_roles(table, {"SIM01", "SIM06"})).summary
        assert summary["wrong"] == 0
        misled += summary["n_tested"] - summary["leading_right"]
    assert misled


def test_cubes_are_visited_twice_however_many_methods_and_folds(tmp_path, monkeypatch):
    visits, scene = Counter(), regions.Region.scene
    monkeypatch.setattr(
        regions.Region, "scene", lambda self: visits.update([self.entry.name]) or scene(self)
    )
    result = evaluate(simulate(tmp_path, images=6), method="lda,tlapslrg,pca", window=3)
    assert [run["method"] for run in result.summary["runs"]] == ["lda", "tlapslrg", "pca"]
    assert list(visits.values()) == [2] * 6


def test_a_method_that_reads_whole_scenes(tmp_path):
    table = simulate(tmp_path, images=6, region_pixels=150)
    assert evaluate(table, method="mnf").summary["leading_right"] == 6


def test_a_window_that_follows_the_input_gets_its_surroundings(tmp_path):
    table = simulate(tmp_path, images=6, region_pixels=60)
    found, expected = (
        cohort.fit(table, method="tensor-lpp", **window).model.stages[0].factors[0]
        for window in ({}, {"window": 9})
    )
    np.testing.assert_array_equal(found, expected)


def test_a_failing_rival_loses_no_other(tmp_path):
    table = simulate(tmp_path, spectra=6)
    with pytest.warns(cf.CubefoldWarning, match=r"failed \(lda\)"):
        result = evaluate(table, method="pca,lda", n_components=3)
    assert len(result.summary["runs"]) == len(result.failures) == 1


def test_references_undo_each_patient_s_lamp(tmp_path, rng):
    table = simulate(tmp_path, images=6)
    rows = read_rows(table)
    np.save(tmp_path / "dark.npy", np.full((3, *SHAPE[1:]), 100))
    for at, row in enumerate(rows):
        lamp = rng.uniform(1, 4, SHAPE[2])
        change_cube(tmp_path / row["image"], lambda cube, lamp=lamp: cube * lamp + 100)
        white = np.broadcast_to(3000 * lamp + 100, SHAPE).copy()
        white[..., 0] = 0  # a band in which nothing was measured
        np.save(tmp_path / f"white{at}.npy", white)
        row.update(white=f"white{at}.npy", dark="dark.npy")
    result = evaluate(write_rows(table, rows), method="lda")
    assert result.summary["right"] == 6
    assert len(result.wavelengths) == SHAPE[2] - 1
    model = cohort.fit(table, method="lda")
    assert cohort.diagnose(model, table, n_jobs=1).calls == result.calls


def test_a_large_cohort_is_tested_in_groups_whatever_the_order_of_rows(tmp_path, rng):
    table = simulate(tmp_path, patients=(12, 11, 10), spectra=6)
    summary = evaluate(table).summary
    assert summary["protocol"] == "grouped folds"
    assert (
        summary["leading_right"]
        == len({p for fold in summary["folds"] for p in fold["test"]})
        == 33
    )
    assert all(not {*fold["train"]} & {*fold["test"]} for fold in summary["folds"])
    assert evaluate(write_rows(table, list(rng.permutation(read_rows(table))))).summary == summary


def test_pixels_are_drawn_evenly(tmp_path):
    table = simulate(tmp_path, patients=(4, 2), images=9, region_pixels=200)
    found = cohort.check(table)
    drawn = Counter()
    for index, count in quotas(found.cohort, found.regions, found.cohort.patients, 0.2).items():
        drawn[found.cohort.entries[index].patient] += count
    assert list(drawn.values()) == [45, 45, 45, 45, 90, 90]


def test_validation_leaves_the_first_choice_only_for_a_clearly_better_one(rng):
    patients = np.repeat(np.arange(12), 10)
    labels, noise = patients % 2, rng.normal(size=(120, 4))
    shifted = noise + 4 * labels[:, None]
    striped = shifted + 8 * (np.arange(120) % 2)[:, None]
    rows = np.arange(120)

    def chosen(values):
        pixels = Pixels((cf.Scene(values[:, None]),), rows, 0 * rows)
        validation = Validation(pixels, labels + 1, patients, np.full(12, 10), np.zeros(12), 0)
        return validation.choose(LINEAR, ["none"], [STIFF, CURVED]).candidate

    assert chosen(shifted) is LINEAR
    assert chosen(striped) is CURVED


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"threshold": 120}, "threshold must be a share"),
        ({"train_share": "half"}, "train_share must be a share"),
        ({"folds": 1}, "folds must be"),
        ({"method": "ldaa"}, "Did you mean 'lda'"),
        ({"method": "lda", "windw": 3}, "no setting 'windw'"),
        ({"method": "tlapslrg", "window": 3}, "point spectra have none"),
    ],
)
def test_bad_options(tmp_path, options, words):
    with pytest.raises(cf.CubefoldError, match=words):
        evaluate(simulate(tmp_path, spectra=3), **options)


def test_the_table_is_never_overwritten(tmp_path):
    table = simulate(tmp_path, spectra=3).rename(tmp_path / "patients.csv")
    with pytest.raises(cf.CubefoldError, match="one of the inputs"):
        evaluate(table, tmp_path)


def test_real_spectra(real_data):
    summary = evaluate(real_data / "brain_ftir/spectra.csv").summary
    assert summary["leading_right"] >= 17
    assert summary["unlike_training"] == 0
    assert summary["permutation_p"] < 0.05


@pytest.mark.parametrize("method", ["tlapslrg", "ssrshe"])
def test_tissue_outside_the_regions_has_no_effect(tmp_path, rng, method):
    """It bears a patient's staining without their disease, so a window must not reach it."""
    table = simulate(tmp_path, images=6, region_pixels=150)
    before = cohort.fit(table, method=method)
    seen = cohort.diagnose(before, table, n_jobs=1).patients
    for row in read_rows(table):
        inside = np.asarray(cf.open_labels(tmp_path / row["mask"]))[..., None] != 0
        other = rng.uniform(0, 3000, SHAPE)
        change_cube(tmp_path / row["image"], lambda cube, a=inside, b=other: np.where(a, cube, b))
    assert cohort.fit(table, method=method).identity == before.identity
    again = cohort.diagnose(before, table, n_jobs=1).patients
    assert [each.pooled.evidence for each in again] == [each.pooled.evidence for each in seen]


def test_workers_may_have_another_working_folder(tmp_path, monkeypatch):
    simulate(tmp_path / "ward", images=6, region_pixels=150)
    table, attempt = "ward/simulated_cohort.csv", runner.attempt
    monkeypatch.chdir(tmp_path)

    def elsewhere(*call):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / "ward/images")
            return attempt(*call)

    monkeypatch.setattr(runner, "attempt", elsewhere)
    assert evaluate(table, method="mnf").summary["leading_right"] == 6

    model, victim = cohort.fit(table, method="lda"), "ward/images/simulated_01_1.hdr"

    def too_late(*call):
        (tmp_path / victim).unlink(missing_ok=True)
        return elsewhere(*call)

    monkeypatch.setattr(runner, "attempt", too_late)
    with pytest.warns(cf.CubefoldWarning):
        (failure,) = cohort.diagnose(model, table, n_jobs=1).failures
    assert f" {victim}" in failure
    assert str(tmp_path) not in failure


@pytest.mark.parametrize("kind", [{"spectra": 8}, {"images": 6}])
def test_another_device_gives_the_same_calls(tmp_path, kind):
    table = with_roles(simulate(tmp_path, **kind), {"SIM01", "SIM02", "SIM05", "SIM06"})
    with pytest.raises(cf.CubefoldError, match="no device"):
        evaluate(table, device="abacus")
    pytest.importorskip("torch")
    calls = evaluate(table).calls
    assert evaluate(table, device="torch").calls == calls
    model = cohort.fit(table, device="torch")
    assert calls.items() <= cohort.diagnose(model, table, n_jobs=1, device="torch").calls.items()


def test_the_chart_has_wavelengths_if_any_image_does(tmp_path):
    rows = read_rows(table := simulate(tmp_path, images=6))
    np.save(tmp_path / "bare.npy", cf.open_scene(tmp_path / rows[0]["image"]).read())
    rows[0]["image"] = "bare.npy"
    assert evaluate(write_rows(table, rows), method="lda").wavelengths[0] == 400


@pytest.mark.parametrize("classifier", [None, "svm", "1nn"])
def test_a_tie_goes_to_the_surer_spectra(tmp_path, classifier):
    rows = read_rows(table := simulate(tmp_path, spectra=10, signal=3))
    model = cohort.fit(table, classifier=classifier, method=classifier and "none", normalise="none")
    bands = [key for key in rows[0] if key.endswith("nm")]
    first, second = (
        np.array([[float(r[b]) for b in bands] for r in rows]).reshape(2, 30, -1)
    ).mean(1)
    new = [
        {"patient": name, **dict(zip(bands, first + way * (second - first), strict=True))}
        for name, ways in {"1": (0, 0.7), "2": (0.3, 1)}.items()
        for way in ways
    ]
    patients = cohort.diagnose(model, write_rows(table, new), n_jobs=1).patients
    assert [(each.leading, each.share, each.call) for each in patients] == [
        ("Simulated A", 0.5, "undecided"),
        ("Simulated B", 0.5, "undecided"),
    ]
