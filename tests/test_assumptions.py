"""What was assumed about an input is part of every result."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import cubefold as cf
from cubefold.cli import main
from tests.cohorts import read_rows, simulate, write_rows

FILL, MARKER = "took -9999 for no-data", "labels of -1 for unlabelled"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, fields):
    monkeypatch.chdir(tmp_path)
    np.save("clean.npy", fields.cube)
    fields.cube[3, 3] = -9999
    np.save("cube.npy", fields.cube)
    np.save("labels.npy", np.where(fields.labels, fields.labels, -1))


def says(result, *texts):
    shown = " ".join(repr(result).split())
    return all(any(text in each for each in result.assumptions) and text in shown for text in texts)


@pytest.mark.parametrize("opened", [False, True])
def test_results_keep_what_was_assumed_even_before_the_job(opened):
    labels = cf.open_labels("labels.npy") if opened else "labels.npy"
    assert says(cf.classify("cube.npy", labels), FILL, MARKER)
    assert says(cf.suggest("cube.npy", labels), FILL, MARKER)
    assert says(cf.fit("cube.npy", labels), FILL, MARKER)
    assert not cf.classify("clean.npy", np.load("labels.npy").clip(0)).assumptions


def test_each_map_of_a_list_has_its_own_and_a_model_file_has_none():
    cf.fit("cube.npy", "labels.npy", output="model.cubefold")
    assert b"cube.npy" not in Path("model.cubefold").read_bytes()
    filled, clean = cf.predict("model.cubefold", ["cube.npy", "clean.npy"])
    assert says(filled, FILL)
    assert not clean.assumptions


def test_reports_show_them(fields):
    result = cf.compare("cube.npy", "labels.npy", "pca", split="random", repeats=1, output="a")
    assert says(result, FILL, MARKER)
    assert says(cf.score(fields.truth, "labels.npy", output="b"), MARKER)
    assert FILL in Path("a/report.html").read_text()
    assert MARKER in Path("b/report.html").read_text()
    assert FILL in cf.describe("cube.npy")["assumptions"][0]


def test_a_cohort_s_results_and_report_show_them():
    rows = read_rows(table := simulate(Path("ward"), spectra=120))
    rows[0]["400nm"] = "-9999"
    write_rows(table, rows)
    assert says(cf.cohort.evaluate(table, "out", n_jobs=1), FILL)
    assert FILL in Path("out/report.html").read_text()
    assert says(cf.cohort.check(table), FILL)
    assert says(model := cf.cohort.fit(table), FILL)
    assert says(cf.cohort.diagnose(model, table, n_jobs=1), FILL)


def test_the_command_prints_each_once_on_standard_error():
    hook = warnings.showwarning
    done = CliRunner().invoke(main, ["classify", "cube.npy", "labels.npy", "-o", "map.png"])
    assert (done.stderr.count(FILL), done.stderr.count(MARKER), done.stdout.count(FILL)) == (
        1,
        1,
        0,
    )
    assert warnings.showwarning is hook


def test_jobs_on_two_threads_do_not_hear_each_other():
    model = cf.fit("clean.npy", np.load("labels.npy").clip(0), "lda")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(model.predict, ["cube.npy", "clean.npy"] * 10))
    assert [bool(each.assumptions) for each in results] == [True, False] * 10
