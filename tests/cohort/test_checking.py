import os

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cubefold as cf
from cubefold import cohort
from cubefold.cli import main
from cubefold.cohort.regions import cut_out, saturation
from tests.cohorts import SHAPE, change_cube, read_rows, simulate, write_rows


def test_every_problem_is_reported_at_once(tmp_path):
    table = simulate(tmp_path, patients=(6, 5, 1), images=12)
    rows = read_rows(table)
    images = [tmp_path / row["image"] for row in rows]
    cubes = [cf.open_scene(image).read() for image in images]
    rows[0].update(image="gone.hdr", mask="gone.png")
    os.truncate(images[1].with_suffix(".img"), 100)
    for row, key, values in (
        (2, "image", cubes[2][..., :20]),
        (3, "mask", np.zeros(SHAPE[:2], np.uint8)),
        (4, "mask", np.ones((5, 5), np.uint8)),
        (5, "image", cubes[6]),  # a copy, under another name and in another format
    ):
        np.save(tmp_path / f"{row}.npy", values)
        rows[row][key] = f"{row}.npy"
    change_cube(images[7], lambda cube: np.minimum(3 * cube, 4095))
    images[8].write_text(images[8].read_text().replace("400.0", "380.0"))
    rows.append({**rows[9], "diagnosis": "Simulated A"})
    write_rows(table, rows)

    done = CliRunner().invoke(main, ["cohort", "check", str(table)])
    assert done.exit_code == 1
    for words in (
        "gone.hdr",
        "gone.png",
        "truncated",
        "2.npy has 20 bands",
        "3.npy is empty",
        "4.npy is 5×5",
        "same image is under two patients: 5.npy (patient SIM06)",
        "simulated_08_1.hdr is saturated",
        "band 0 is at 380",
        "SIM10 has more than one diagnosis",
        "only one has Simulated C",
    ):
        assert words in done.stdout
    for job in (cohort.evaluate, cohort.fit):
        with pytest.raises(cf.CubefoldError, match=r"(?s)truncated.*saturated"):
            job(table, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_shared_mask_and_a_shared_blank_line_are_no_problem(tmp_path):
    table = simulate(tmp_path)
    rows = read_rows(table)
    for row in rows:
        change_cube(
            tmp_path / row["image"], lambda cube: cube * (np.arange(20) != 10)[:, None, None]
        )
    found = cohort.check(write_rows(table, [{**row, "mask": rows[0]["mask"]} for row in rows]))
    assert not found.problems
    assert "6 patients (3 Simulated A, 3 Simulated B), 12 images" in str(found)


def test_spectra_under_two_patients(tmp_path):
    table = simulate(tmp_path, spectra=4)
    rows = read_rows(table)
    found = cohort.check(write_rows(table, [*rows, {**rows[0], "patient": "SIM02"}]))
    assert not found.ok
    assert "SIM01 and SIM02 have 1 of the same spectra" in str(found)


def test_references_must_be_alike(tmp_path):
    table = simulate(tmp_path)
    np.save(tmp_path / "white.npy", np.full(SHAPE, 4000))
    rows = [{**row, "white": "white.npy" * bool(at)} for at, row in enumerate(read_rows(table))]
    (problem,) = cohort.check(write_rows(table, rows)).problems
    assert "line 2 (patient SIM01): The references here are none" in problem.message


@pytest.mark.parametrize(("ceiling", "expected"), [(np.inf, False), (1023, True), (1100.5, True)])
def test_saturation_at_any_ceiling(rng, ceiling, expected):
    scene = cf.Scene(np.minimum(rng.normal(1000, 100, (10, 10, 30)), ceiling))
    assert saturation(scene.pixels()).any() == expected


def test_spectra_scaled_to_their_peak_are_not_saturated(rng):
    cube = rng.random((10, 10, 30))
    assert not saturation(cf.Scene(cube / cube.max(axis=2, keepdims=True)).pixels()).any()


@given(st.integers(1, 60), st.integers(0, 4), st.integers(0, 99))
def test_a_cutout_has_the_scene_s_own_windows(count, reach, seed):
    rng = np.random.default_rng(seed)
    cube = rng.random((rng.integers(3, 60), 25, 2))
    cube[rng.random(cube.shape[:2]) < 0.1] = np.nan
    everywhere = cf.Scene(cube).pixels()
    pixels = everywhere[rng.choice(len(everywhere), count)]
    small, window = cut_out(pixels, reach), 2 * reach + 1
    np.testing.assert_array_equal(small.windows(window), pixels.windows(window))
    assert small.scenes[0].source.size <= min(cube.size, count * window**2 * 2)


def test_what_is_said_of_every_file_is_said_once(tmp_path, caplog):
    rows = read_rows(table := simulate(tmp_path))
    for row in rows:
        inside = np.asarray(Image.open(tmp_path / row["mask"])) != 0
        Image.fromarray(inside.astype(np.uint8) * 255).save(tmp_path / row["mask"])
        row["image"] = f"D:\\scans\\{row['image']}"
    with caplog.at_level("INFO", "cubefold"):
        assert cohort.check(write_rows(table, rows)).ok
    assert [each.endswith("Likewise for 11 more.") for each in caplog.messages] == [True, True]


@pytest.mark.parametrize("shape", [SHAPE[2:], SHAPE[1:], (3, *SHAPE[1:]), SHAPE])
def test_references_of_any_extent_and_swapped_ones(tmp_path, shape):
    rows = read_rows(table := simulate(tmp_path, images=6))
    np.save(tmp_path / "white.npy", np.full(shape, 4100))
    np.save(tmp_path / "dark.npy", np.full(shape, 100))
    raw = cohort.check(table).samples[0].spectra
    rows = [{**row, "white": "white.npy", "dark": "dark.npy"} for row in rows]
    rows[1].update(white="dark.npy", dark="white.npy")
    found = cohort.check(write_rows(table, rows))
    np.testing.assert_allclose(found.samples[0].spectra, (raw - 100) / 4000, rtol=1e-6)
    assert [(each.entries, "swapped" in each.message) for each in found.problems] == [((1,), True)]
