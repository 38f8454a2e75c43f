import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import cubefold as cf
from cubefold.cli import main
from cubefold.cli.options import parse_value

HEAVY = {"sklearn", "scipy", "pandas", "matplotlib", "numba", "rasterio", "h5py", "PIL"}


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def imported_by(line):
    command = [sys.executable, "-X", "importtime", "-m", "cubefold", *line.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {row.rsplit("|")[-1].strip() for row in report.splitlines()}


@pytest.fixture(autouse=True)
def files(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", fields.cube)
    np.save("labels.npy", fields.labels)
    cf.fit("cube.npy", "labels.npy", window=3, output="model.cubefold")


def test_help_and_predict_import_nothing_heavy():
    assert not imported_by("--help") & {*HEAVY, "numpy"}
    assert not imported_by("predict model.cubefold cube.npy -o map.npy") & HEAVY


def test_classify_writes_the_users_values_as_npy_and_png(fields):
    for name in ("map.npy", "map.png"):
        run(f"classify cube.npy labels.npy -o {name} --method tlapslrg --set window=3")
    assert np.mean(np.load("map.npy") == fields.truth) > 0.95
    np.testing.assert_array_equal(Image.open("map.png"), np.load("map.npy"))


def test_fit_predict_and_transform(fields):
    run("fit cube.npy labels.npy cube.npy labels.npy -o two.cubefold --method tlapslrg "
        "--classifier 1nn --set n_components=1,1,4 --set window=3 --bands 1-12")  # fmt: skip
    np.save("mask.npy", fields.truth == 5)
    run("predict two.cubefold cube.npy -o map.npy --within mask.npy")
    run("transform two.cubefold cube.npy -o features.npy")
    assert np.mean(np.load("map.npy") == 5 * (fields.truth == 5)) > 0.97
    assert np.load("features.npy").shape == (30, 36, 4)


def test_cubes_of_one_name_get_a_map_each_and_a_bad_one_loses_no_other(fields):
    for folder, cube in {"a": fields.cube, "b": fields.cube[..., 1:], "c": fields.cube[:9]}.items():
        Path(folder).mkdir()
        np.save(f"{folder}/cube.npy", cube)
    result = run("predict model.cubefold a/cube.npy b/cube.npy c/cube.npy -o maps", status=1)
    assert "cube.npy has 15 bands" in result.stderr
    shapes = {path.name: np.load(path).shape for path in Path("maps").iterdir()}
    assert shapes == {"a_cube.npy": (30, 36), "c_cube.npy": (9, 36)}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify cube.npy labels.npy -o labels.npy", "one of the inputs"),
        ("fit cube.npy labels.npy -o ./cube.npy", "one of the inputs"),
        ("predict model.cubefold cube.npy -o .", "one of the inputs"),
        ("predict model.cubefold cube.npy -o labels.npy --within labels.npy", "one of the inputs"),
        ("transform model.cubefold cube.npy -o cube.npy", "one of the inputs"),
        ("predict model.cubefold cube.npy cube.npy -o map.png", "Give a folder"),
        ("classify cube.npy labels.npy -o map.doc", "extension"),
        ("classify absent.npy labels.npy -o map.npy", "absent.npy"),
        ("classify cube.npy -o map.npy", "no labels"),
        ("fit cube.npy labels.npy -o m --set window=4", "odd"),
        ("fit cube.npy labels.npy -o m --set n_components=99", "at most"),
        ("predict cube.npy cube.npy -o map.npy", "not a cubefold model"),
    ],
)
def test_bad_input_gets_a_short_error_and_changes_no_file(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, status=1)
    assert message in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7", 7),
        ("1e-3", 0.001),
        ("auto", "auto"),
        ("None", None),
        ("TRUE", True),
        ("15x15", (15, 15)),
        ("(1, 1, 10)", (1, 1, 10)),
        ("max", "max"),
    ],
)
def test_settings_are_read_as_people_type_them(text, value):
    assert parse_value(text) == value


def test_demo_prints_its_accuracy_and_draws_a_picture():
    words = run("demo -o out").stdout.replace("%,", "").split()
    assert float(words[words.index("OA") + 1]) > 70
    assert {"AA", "kappa"} < set(words)
    assert Image.open("out/indian_pines.png").width > 1000


def test_the_cohort_demo_says_that_it_is_simulated():
    assert "simulated" in run("demo --cohort -o out").stdout.lower()
    assert Path("out/report.html").exists()
