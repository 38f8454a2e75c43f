import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import cubefold as cf
from cubefold import cohort
from cubefold.cli import main
from cubefold.cohort import regions
from tests.cohorts import SHAPE, change_cube, read_rows, simulate, with_roles, write_rows

TRUTH = {f"SIM0{at + 1}": f"Simulated {'AB'[at // 3]}" for at in range(6)}
AXIS = np.linspace(0, 1, SHAPE[2])
STAIN = np.exp(-0.5 * np.square((AXIS - 0.45) / 0.08))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    table = simulate(folder, patients=(5, 5), random_state=1)
    done = CliRunner().invoke(main, ["cohort", "fit", str(table), "-o", str(folder / "m.cubefold")])
    assert done.exit_code == 0
    return folder / "m.cubefold"


@pytest.fixture
def table(tmp_path):
    table = simulate(tmp_path)
    rows = [{key: row[key] for key in ("patient", "image", "mask")} for row in read_rows(table)]
    return write_rows(table, rows)


def test_the_model_file_holds_no_id_and_no_path(model):
    content = model.read_bytes()  # its members are not compressed
    assert b"Simulated A" in content
    for secret in ("SIM0", "SIM10", "simulated_", "ward", ".hdr", ".csv"):
        for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
            assert secret.encode(encoding) not in content
    cohort.load_model(model).save(again := model.with_name("again.cubefold"))
    assert again.read_bytes() == content
    with pytest.raises(cf.CubefoldError, match="cohort diagnose"):
        cf.load_model(model)


def test_another_lamp_is_undecided_with_the_reason(model, table, tmp_path):
    rows = read_rows(table)
    change_cube(tmp_path / rows[0]["image"], lambda cube: cube * np.linspace(0.7, 1.3, SHAPE[2]))
    change_cube(tmp_path / rows[2]["image"], lambda cube: cube * 2)
    result = cohort.diagnose(model, table, n_jobs=1)
    assert result.calls == {**TRUTH, "SIM01": "undecided", "SIM02": "undecided"}
    assert "simulated_01_1.hdr is unlike the training data" in result.patients[0].reason
    assert "times brighter" in result.patients[1].reason
    assert not result.failures


@pytest.mark.parametrize("shift", [0.85 + 0.3 * AXIS, 1.15 - 0.3 * AXIS, 1 - 0.25 * STAIN])
def test_a_shift_too_small_to_look_unfamiliar_gives_no_wrong_call(table, tmp_path, shift):
    for row in read_rows(table):
        change_cube(tmp_path / row["image"], lambda cube: cube * shift)
    misled = 0
    for seed in range(1, 7):
        few = simulate(tmp_path / "few", patients=(1, 1), images=2, signal=1, random_state=seed)
        for each in cohort.diagnose(cohort.fit(few), table, n_jobs=1).patients:
            assert each.call in (TRUTH[each.patient], "undecided")
            if each.cause == "could be another diagnosis" and each.leading != TRUTH[each.patient]:
                assert f"could be that of {TRUTH[each.patient]}" in each.reason
                misled += 1
    assert misled


def test_a_bad_image_loses_no_one_else_and_a_rerun_resumes(model, table, tmp_path, monkeypatch):
    data = (tmp_path / read_rows(table)[0]["image"]).with_suffix(".img")
    content = data.read_bytes()
    data.write_bytes(content[:99])
    out = tmp_path / "out"
    arguments = ["cohort", "diagnose", str(model), str(table), "-o", str(out), "--jobs", "1"]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 1
    assert data.name in done.stderr
    rows = read_rows(out / "patients.csv")
    assert {row["patient"]: row["call"] for row in rows} == {**TRUTH, "SIM01": "undecided"}
    assert "truncated" in rows[0]["reason"]
    assert len(json.loads((out / "summary.json").read_text())["failures"]) == 1

    visits, scene = [], regions.Region.scene
    monkeypatch.setattr(
        regions.Region, "scene", lambda self: visits.append(self.entry.name) or scene(self)
    )
    data.write_bytes(content)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert {row["patient"]: row["call"] for row in read_rows(out / "patients.csv")} == TRUTH
    assert visits == ["images/simulated_01_1.hdr"]

    change_cube(data.with_suffix(".hdr"), lambda cube: cube / 3)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert read_rows(out / "patients.csv")[0]["call"] == "undecided"


def test_faults_in_the_values_spoil_only_their_patients(model, table, tmp_path):
    rows = read_rows(table)
    images = [tmp_path / row["image"] for row in rows]
    shutil.copy(images[0].with_suffix(".img"), images[2].with_suffix(".img"))
    np.save(tmp_path / "gaps.npy", np.full(SHAPE, np.nan))
    np.save(tmp_path / "narrow.npy", np.ones((*SHAPE[:2], 5)))
    rows[4]["image"], rows[6]["image"] = "gaps.npy", "narrow.npy"
    write_rows(table, rows)
    with pytest.warns(cf.CubefoldWarning):
        result = cohort.diagnose(model, table, tmp_path / "out", n_jobs=1)
    assert result.calls == {**TRUTH, **dict.fromkeys(list(TRUTH)[:4], "undecided")}
    assert {each.message for each in cohort.check(table, model).problems} == {*result.failures}


def test_no_usable_image_still_gives_a_report(model, tmp_path):
    table = write_rows(tmp_path / "t.csv", [{"patient": "1", "image": "a.hdr", "mask": "a.png"}])
    with pytest.warns(cf.CubefoldWarning, match="There is no file"):
        result = cohort.diagnose(model, table, tmp_path / "out")
    assert result.calls == {"1": "undecided"}
    assert "a.hdr" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_point_spectra_and_roles(tmp_path):
    table = with_roles(simulate(tmp_path, spectra=10), {"SIM01", "SIM02", "SIM05", "SIM06"})
    fitted = cohort.fit(table, threshold=70)
    assert (fitted.n_patients, fitted.threshold) == ((2, 2), 0.7)
    assert cohort.diagnose(fitted, table, n_jobs=1).calls == TRUTH
    windowed = cohort.fit(simulate(tmp_path / "images", patients=(1, 1)))
    with pytest.raises(cf.CubefoldError, match="holds point spectra"):
        cohort.diagnose(windowed, table)


def test_the_demo_says_that_it_is_simulated(tmp_path):
    result = cohort.demo(tmp_path)
    assert result.summary["right"] == 12
    assert "simulated" in str(result).splitlines()[0]
    assert "<title>A simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:.*no.data")
@pytest.mark.parametrize("blank", ["0", "-9999"])
def test_failed_readings_neither_train_nor_vote(tmp_path, blank):
    table = simulate(tmp_path, spectra=10)
    rows, models = read_rows(table), []
    for cell in ("", blank):
        for row in rows[::10]:
            row.update(dict.fromkeys(list(row)[2:], cell))
        models.append(cohort.fit(write_rows(table, rows)))
    assert models[0].identity == models[1].identity
    patients = cohort.diagnose(models[1], table, n_jobs=1).patients
    assert [sum(each.images[0].votes.values()) for each in patients] == [9] * 6
