"""An output replaces only cubefold's own unedited output of the same kind."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scipy.io import savemat

import cubefold as cf
from cubefold.cli import main
from tests.cohorts import simulate


@pytest.fixture(params=["attributes", "no attributes"], autouse=True)
def folder(request, tmp_path, monkeypatch, fields):
    monkeypatch.chdir(tmp_path)
    if request.param == "no attributes":
        monkeypatch.delattr(os, "setxattr", raising=False)
    Path("scans").mkdir()
    cf.write_features("scans/a.hdr", fields.cube)
    np.save("labels.npy", fields.labels)
    np.save("truth.npy", fields.truth)
    cf.fit("scans/a.hdr", "labels.npy", "lda", output="k.cubefold")


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def assert_refused_and_then_overwritten(line, path):
    before = Path(path).read_bytes()
    refusal = run(line)
    assert (refusal.exit_code, Path(path).read_bytes()) == (1, before)
    assert "--overwrite" in refusal.stderr
    assert run(f"{line} --overwrite").exit_code == 0
    assert Path(path).read_bytes() != before
    assert run(line).exit_code == 0


@pytest.mark.parametrize("save", [np.save, cf.write_map])
def test_predict_spares_the_labels_beside_the_cube(fields, save):
    save("scans/a.npy", fields.labels)
    assert_refused_and_then_overwritten("predict k.cubefold scans/a.hdr -o scans", "scans/a.npy")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("other.tif", tifffile.imwrite),
        ("other.mat", lambda path, cube: savemat(path, {"cube": cube})),
        ("other.hdr", cf.write_features),
    ],
)
@pytest.mark.parametrize(
    "job", ["classify scans/a.hdr labels.npy", "transform k.cubefold scans/a.hdr"]
)
def test_an_unrelated_cube_is_spared(fields, name, save, job):
    save(name, fields.cube)
    assert_refused_and_then_overwritten(f"{job} -o {name}", name)


def test_a_map_that_was_edited_in_place_is_spared():
    run(line := "predict k.cubefold scans/a.hdr -o map.npy")
    np.load("map.npy", "r+")[0, 0] = 9
    assert_refused_and_then_overwritten(line, "map.npy")


def test_an_input_is_never_replaced():
    refusal = run("classify scans/a.hdr labels.npy -o labels.npy --overwrite")
    assert "one of the inputs" in refusal.stderr


def test_a_report_of_another_command_is_spared():
    cf.compare("scans/a.hdr", "truth.npy", "pca", repeats=1, split="random", output="out")
    assert_refused_and_then_overwritten("score truth.npy labels.npy -o out", "out/report.html")


def test_diagnose_spares_an_evaluation_and_the_user_s_own_table():
    table = simulate(Path("ward"), spectra=8)
    cf.cohort.evaluate(table, "out", n_jobs=1)
    Path("own").mkdir()
    Path("own/patients.csv").write_text("patient,notes\nSIM01,call back\n")
    assert_refused_and_then_overwritten(f"cohort fit {table} -o k.cubefold", "k.cubefold")
    for name in ("out/report.html", "own/patients.csv"):
        line = f"cohort diagnose k.cubefold {table} -o {Path(name).parent}"
        assert_refused_and_then_overwritten(line, name)


def test_a_model_is_known_by_its_content():
    Path("copy.cubefold").write_bytes(Path("k.cubefold").read_bytes())
    assert run("fit scans/a.hdr labels.npy --method pca -o copy.cubefold").exit_code == 0
    Path("notes.cubefold").write_text("not a model")
    assert_refused_and_then_overwritten(
        "fit scans/a.hdr labels.npy -o notes.cubefold", "notes.cubefold"
    )


@pytest.mark.parametrize("suffix", [".png", ".hdr", ".tif"])
@pytest.mark.parametrize(
    "again", ["classify scans/a.hdr labels.npy --no-confidence", "predict k.cubefold scans/a.hdr"]
)
def test_no_old_confidence_stays_beside_a_new_map(suffix, again):
    run(f"classify scans/a.hdr labels.npy -o map{suffix}")
    assert Path(f"map_confidence{suffix}").exists()
    assert run(f"{again} -o map{suffix}").exit_code == 0
    assert not list(Path().glob("map_confidence*"))


def test_saving_a_map_brings_its_confidence_up_to_date():
    cf.classify("scans/a.hdr", "labels.npy", output="map.npy")
    result = cf.classify("scans/a.hdr", "labels.npy", "pca")
    result.save("map.npy")
    np.testing.assert_array_equal(np.load("map_confidence.npy"), result.confidence)


@pytest.mark.parametrize("name", ["map.npy", "map.hdr"])
def test_an_output_is_on_the_disk_before_it_gets_its_name(fields, monkeypatch, name):
    synced = {}
    monkeypatch.setattr(
        os, "fsync", lambda f: synced.update({os.fstat(f).st_ino: Path(name).exists()})
    )
    cf.write_map(name, fields.truth)
    assert synced == {path.stat().st_ino: False for path in Path().glob("map.*")}
