"""The ways in which a cohort can mislead, each on a simulated one."""

import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsClassifier

import cubefold as cf
from cubefold import cohort
from cubefold.cli import main
from cubefold.cohort.glass import Glass
from cubefold.cohort.permutation import permutation_test
from cubefold.cohort.probability import Calibration, needed
from cubefold.cohort.simulation import SimulatedPatient
from tests.cohorts import SHAPE, read_rows, simulate, write_rows

SIZE = {"patients": (10, 10), "images": 20, "shape": (30, 30, 32), "region_pixels": 220}
GLASS, DEPOSIT = {"glass": True}, {"disease": "deposit"}
TILTED, DIMMER = {"lamp": (1, -0.4)}, {"lamp": (0.67, 0)}


def new_patients(folder, both, new, **options):
    model = cohort.fit(simulate(folder / "old", **SIZE | both, random_state=71), **options)
    model.save(folder / "model.cubefold")
    table = simulate(folder / "new", **SIZE | both | new, random_state=72)
    return cohort.diagnose(folder / "model.cubefold", table, folder / "out", n_jobs=1).patients


@pytest.mark.parametrize(
    ("both", "new", "least_right", "cause"),
    [
        ({}, {}, 19, None),
        ({**GLASS, "masks": False}, {}, 16, None),
        ({**DEPOSIT, "lesion": 0.3}, {}, 18, None),
        ({**DEPOSIT, "lesion": 0.1}, {}, 16, None),
        (DEPOSIT, {"lesion": 0.1}, 9, "could be a small lesion"),
        ({**GLASS, "disease": "slope"}, TILTED, 18, None),
        ({**GLASS, "disease": "density"}, DIMMER, 18, None),
        ({"disease": "slope"}, TILTED, 0, "could be the lamp"),
        ({"disease": "density"}, DIMMER, 0, "could be the lamp"),
        (DEPOSIT, {"patients": (0, 0, 20)}, 0, "unlike the training data"),
        ({"spectra": 20, "signal": 0.2}, {"spectra": 1}, 0, "not sure enough"),
        ({"signal": 0, "lots": [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8}, {}, 0, "not sure enough"),
    ],
)
def test_new_patients_are_called_right_or_not_at_all(tmp_path, both, new, least_right, cause):
    patients = new_patients(tmp_path, both, new)
    right = sum(each.call == each.diagnosis for each in patients)
    assert right >= least_right
    assert sum(not each.reason for each in patients) - right <= 1
    assert cause is None or Counter(each.cause for each in patients)[cause] >= 5


def test_a_lamp_that_cannot_vary_lets_brightness_tell(tmp_path):
    patients = new_patients(tmp_path, {"disease": "density"}, {}, same_lamp=True)
    called = [each for each in patients if not each.reason]
    assert len(called) > len(patients) / 2
    assert all(each.call == each.diagnosis for each in called)


def test_a_model_that_needs_glass_refuses_images_without(tmp_path):
    model = cohort.fit(simulate(tmp_path / "old", glass=True))
    assert "some glass in view" in str(cohort.check(simulate(tmp_path / "new"), model))


def test_glass_shows_the_lamp_and_pale_tissue_is_not_glass(rng):
    patient = SimulatedPatient.draw(0, 40, rng)
    cube, mask = patient.image((60, 60), 300, rng, glass=True)
    glass = Glass.find(scene := cf.Scene(cube))
    np.testing.assert_allclose(glass.lamp, patient.lamp, rtol=0.01)
    tissue = glass.tissue(scene)
    assert np.isin(np.flatnonzero(mask), tissue).all()
    assert len(tissue) < 0.6 * mask.size
    assert Glass.find(cf.Scene(patient.image((60, 60), 300, rng)[0])) is None


@pytest.mark.parametrize("column", ["batch", "Staining lot", "Site ID", "scan_date"])
def test_a_batch_that_determines_the_diagnosis_is_refused(tmp_path, column):
    rows = read_rows(table := simulate(tmp_path, spectra=5, signal=0, lots=[0, 0, 0, 1, 1, 1]))
    write_rows(table, [{column: row.pop("batch"), **row} for row in rows])
    assert "no analysis could tell" in str(cohort.check(table))
    for job in (cohort.evaluate, cohort.fit):
        with pytest.raises(cf.CubefoldError, match=f"{column}' determines the diagnosis"):
            job(table)


def test_intended_confounding_heads_the_report_and_stays_with_the_model(tmp_path):
    table, out = simulate(tmp_path, spectra=5, lots=[0, 0, 0, 1, 1, 1]), tmp_path / "out"
    arguments = ["cohort", "evaluate", str(table), "-o", str(out), "--jobs", "1"]
    done = CliRunner().invoke(main, [*arguments, "--allow-confounding"])
    assert "determines the diagnosis" in done.stdout.splitlines()[1]
    assert json.loads((out / "summary.json").read_text())["permutation_p"] == 1
    report = (out / "report.html").read_text(encoding="utf-8")
    assert report.index("determines the diagnosis") < report.index("patients called right")
    model = cohort.fit(table, allow_confounding=True)
    assert "determines the diagnosis" in str(cohort.diagnose(model, table, n_jobs=1))


def test_a_spectral_axis_is_a_batch_and_a_day_for_each_patient_is_not(tmp_path):
    rows = read_rows(table := simulate(tmp_path, images=6))
    assert cohort.check(write_rows(table, [{**row, "day": row["patient"]} for row in rows])).ok
    for header in (tmp_path / row["image"] for row in rows[:3]):
        header.write_text(header.read_text().replace("400.0", "400.1"))
    assert "spectral axis determines" in str(cohort.check(table))


def test_mixed_batches_get_a_control_and_are_held_out(tmp_path):
    table = simulate(tmp_path, patients=(4, 4), spectra=8, lots=[0, 0, 0, 1, 0, 1, 1, 1])
    summary = cohort.evaluate(table, n_jobs=1).summary
    assert summary["controls"]["Batch alone, by column 'batch'"] == 6
    assert summary["permutation_arrangements"] == 4 * 4
    assert summary["held_out_batches"]["n_tested"] == 8


@pytest.mark.parametrize("count", [20, 99_999])
def test_shuffling_within_batches_gives_the_batch_no_credit(rng, count):
    batches = np.repeat([0, 1], 10)
    labels = np.array([0] * 8 + [1] * 2 + [0] * 2 + [1] * 8)
    by_batch = [lambda members: np.broadcast_to(np.eye(2)[batches], members.shape)]
    assert permutation_test(by_batch, labels, count, rng, batches).p == 1
    assert permutation_test(by_batch, labels, 999, rng).p < 0.05


def test_fewer_spectra_and_fewer_patients_give_less_certainty():
    def probability(patients, count):
        shares, labels = np.tile([[0.75, 0.25], [0.25, 0.75]], (patients, 1)), [0, 1] * patients
        calibration = Calibration(shares, np.full(len(labels), 20), np.array(labels))
        return calibration.probabilities([1, 0], count)[0]

    assert probability(20, 1) == pytest.approx(0.75, abs=0.05)
    assert probability(20, 1) < probability(2, 20) < probability(20, 20) < 1
    assert needed(0.8, 1) == pytest.approx(0.95)


def test_a_threshold_asks_for_the_paper_s_rule(tmp_path):
    table = simulate(tmp_path, spectra=10, signal=0.3)
    result = cohort.evaluate(table, threshold="85%", n_jobs=1)
    assert result.summary["min_probability"] is None
    assert all(each.call in (each.agreement_call, "undecided") for each in result.patients)
    assert "not sure enough" not in result.summary["causes"]
    with pytest.raises(cf.CubefoldError, match="Leave one of them out"):
        cohort.evaluate(table, threshold="85%", min_probability="90%")


def test_settings_that_need_every_patient_fall_back_on_the_paper_s_rule(tmp_path):
    table = simulate(tmp_path, spectra=3)
    with pytest.warns(cf.CubefoldWarning, match="paper's rule gives the calls"):
        model = cohort.fit(table, method=KNeighborsClassifier(16))
    assert model.min_probability is None


def test_a_dark_reference_does_not_hide_a_signal_like_a_lamp(tmp_path):
    rows = read_rows(table := simulate(tmp_path, images=6, disease="slope", region_pixels=150))
    np.save(tmp_path / "dark.npy", np.full((3, *SHAPE[1:]), 20))
    write_rows(table, [{**row, "dark": "dark.npy"} for row in rows])
    assert len(cohort.fit(table, method="mnf").lamp_like) == 2


def test_a_qupath_class_can_be_the_region(tmp_path):
    def box(name, left, right):
        ring = [[left, 2], [right, 2], [right, 8], [left, 8], [left, 2]]
        return {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [ring]},
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }

    shapes = {"type": "FeatureCollection", "features": [box("Tumor", 2, 6), box("Stroma", 8, 18)]}
    (tmp_path / "drawn.geojson").write_text(json.dumps(shapes))
    rows = read_rows(table := simulate(tmp_path, images=6))
    write_rows(table, [{**row, "mask": "drawn.geojson"} for row in rows])
    assert len(cohort.check(table, region="tumor").regions[0].positions) == 4 * 6
    assert "no class 'Tumour'; it has" in str(cohort.check(table, region="Tumour"))
