import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import cubefold as cf
from cubefold.cli import main
from cubefold.data.georeference import Georeference
from cubefold.report.suggestions import PANEL_POINTS, _clear_offsets
from tests.simulated import simulate_fields

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def answer(path, truth, names=None):
    """Fill in the label column, as a user would."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    for line in lines:
        value = int(truth[int(line["row"]), int(line["column"])])
        line["label"] = names[value] if names else value
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)


def test_with_no_labels_it_starts_in_every_field():
    cube, truth, _ = simulate_fields((30, 60, 16), classes=(1, 2, 3, 4, 5))
    found = cf.suggest(cube, count=5)
    assert found.proposed is None
    assert set(truth[found.rows, found.columns]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("labelled", [(2, 5), (2,)])
def test_it_asks_first_about_a_field_unlike_any_label(fields, labelled):
    found = cf.suggest(fields.cube, fields.labels * np.isin(fields.labels, labelled), count=3)
    assert fields.truth[found.rows[0], found.columns[0]] not in labelled
    assert (np.diff(found.gains) <= 0).all()


@settings(max_examples=10)
@given(st.integers(1, 30), st.booleans(), st.integers(0, 99))
def test_places_are_distinct_unlabelled_within_and_have_data(count, with_labels, seed):
    cube, truth, labels = simulate_fields((12, 12, 5), per_class=3, seed=seed)
    cube[(labels == 0) & np.eye(12, dtype=bool)] = np.nan
    mask = np.random.default_rng(seed).random(truth.shape) < 0.5
    found = cf.suggest(cube, labels * with_labels, count=count, within=mask)
    places = found.rows, found.columns
    assert len(set(zip(*places, strict=True))) == count
    assert (mask & np.isfinite(cube[..., 0]) & (labels * with_labels == 0))[places].all()


def test_too_few_places_and_bad_counts(fields):
    mask = np.zeros(fields.truth.shape, bool)
    with pytest.raises(cf.CubefoldError, match="left to label"):
        cf.suggest(fields.cube, fields.labels, within=mask)
    mask[0, :3] = True
    with pytest.warns(cf.CubefoldWarning, match="Only 3"):
        assert len(cf.suggest(fields.cube, within=mask)) == 3
    for count in (0, 2.5, 1001):
        with pytest.raises(cf.CubefoldError, match="count"):
            cf.suggest(fields.cube, count=count)


def test_a_round_of_the_command_feeds_the_next(fields, tmp_path, monkeypatch):
    def run(words):
        return CliRunner().invoke(main, words.split())

    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", fields.cube)
    np.save("roi.npy", fields.labels)
    assert run("suggest cube.npy roi.npy -o one --count 4").exit_code == 0
    assert np.mean(cf.open_labels("one/proposed.png").values == fields.truth) > 0.99
    answer("one/suggestions.csv", fields.truth + 10)

    assert "would be lost" in run("suggest cube.npy roi.npy -o one").output
    assert run("classify cube.npy roi.npy --add one/suggestions.csv -o map.npy").exit_code == 0
    answers = cf.open_labels("one/suggestions.csv", cf.Scene(fields.cube)).values
    assert np.count_nonzero(answers) == 4
    assert_array_equal(np.load("map.npy")[answers > 0], fields.truth[answers > 0] + 10)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_folder_can_be_used_again_until_its_mask_is_corrected(fields, tmp_path, labelled):
    first, copy = tmp_path / "first", tmp_path / "copy"
    mask = cf.suggest(fields.cube, fields.labels, first).save(first)[-1]
    Image.fromarray(fields.truth.astype(np.uint8)).save(mask)
    shutil.copytree(first, copy)
    (copy / "suggestions.png").touch()
    for folder in (first, copy):
        with pytest.raises(cf.CubefoldError, match=r"proposed\.png .* would be lost"):
            cf.suggest(fields.cube, fields.labels * labelled, folder)
        assert_array_equal(Image.open(folder / "proposed.png"), fields.truth)


def test_a_round_without_a_mask_leaves_no_earlier_one(fields, tmp_path):
    cf.suggest(fields.cube, fields.labels, tmp_path)
    cf.suggest(fields.cube, output=tmp_path)
    assert not (tmp_path / "proposed.png").exists()


def test_a_folder_can_be_used_again_after_ctrl_c(fields, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    found = cf.suggest(fields.cube, fields.labels)
    with monkeypatch.context() as patch:
        patch.setattr("cubefold.report.suggestions._figure", interrupt)
        with pytest.raises(KeyboardInterrupt):
            found.save(tmp_path)
    assert all(path.exists() for path in found.save(tmp_path))


def test_answers_by_name_join_the_classes_of_those_names(fields, tmp_path):
    names = {2: "wheat", 5: "=soil", 9: "barley"}
    labels = cf.Labels(fields.labels, names)
    cf.suggest(fields.cube, labels, tmp_path, count=2)
    answer(tmp_path / "suggestions.csv", fields.truth, names)
    result = cf.classify(fields.cube, labels, add=tmp_path / "suggestions.csv")
    assert (result.classes.tolist(), result.names) == ([2, 5, 9], names)
    numbered = np.searchsorted([0, 2, 5, 9], fields.labels)
    with pytest.raises(cf.CubefoldError, match="Answer with those numbers"):
        cf.classify(fields.cube, numbered, add=tmp_path / "suggestions.csv")


@pytest.mark.parametrize(
    "said", [("1", "3", "road"), ("Class 1", "3", "asphalt"), ("class 1", "class 3", "4")]
)
@pytest.mark.parametrize("colours", [{}, {1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255)}])
def test_answers_may_mix_the_numbers_of_unnamed_classes_and_new_names(
    fields, tmp_path, said, colours
):
    labels = cf.Labels(np.searchsorted([0, 2, 5, 9], fields.labels), colours=colours)
    lines = [f"0,{column},{name}" for column, name in enumerate(said)]
    (tmp_path / "answers.csv").write_text("\n".join(["row,column,label", *lines]))
    result = cf.classify(fields.cube, labels, add=tmp_path / "answers.csv")
    assert result[0, :2].tolist() == [1, 3]
    assert result.names == {result[0, 2]: said[2]}
    assert len(result.classes) == 4


def test_the_first_places_are_not_mixed_pixels_on_a_border(rng):
    share = np.clip((np.arange(41) - 19) / 2, 0, 1)[:, None]
    cube = share * [1, 0, 2] + (1 - share) * [0, 2, 1] + rng.normal(0, 0.02, (40, 41, 3))
    found = cf.suggest(cube + 1, count=2)
    assert found.columns.min() < 19 < 21 < found.columns.max()


def test_the_numbers_of_close_places_keep_apart_and_inside_the_picture():
    places = np.array([[71, 77], [82, 76], [0, 0], [144, 144]])
    spots = places * PANEL_POINTS / 145 + _clear_offsets(places, (145, 145, 3))
    assert np.linalg.norm(spots[0] - spots[1]) > 15
    assert 0 < spots.min() < spots.max() < PANEL_POINTS


@pytest.mark.parametrize("crs", ["pixels", None, "EPSG:32616"])
def test_the_points_open_at_their_pixels_once_they_have_classes(fields, crs, tmp_path):
    place = None if crs == "pixels" else Georeference((0.5, 0, 500_000, 0, -0.5, 4_400_000), crs)
    scene, path = cf.Scene(fields.cube, georeference=place), tmp_path / "suggestions.geojson"
    found = cf.suggest(scene, output=tmp_path, count=3)
    assert cf.open_labels(path, scene)[found.rows, found.columns].all()

    document = json.loads(path.read_text())
    for feature, name in zip(document["features"], "abb", strict=True):
        filled = {"label": name} if place else {"classification": {"name": name}}
        feature["properties"].update(filled)
    path.write_text(json.dumps(document))
    assert_array_equal(cf.open_labels(path, scene)[found.rows, found.columns], [1, 2, 2])
    with pytest.raises(cf.CubefoldError, match="would be lost"):
        found.save(tmp_path)
