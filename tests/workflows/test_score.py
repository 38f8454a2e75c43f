import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from sklearn import metrics

import cubefold as cf
from cubefold.cli import main
from cubefold.data.georeference import Georeference

TRUTH = np.array([[1, 1, 1, 0], [2, 2, 2, 0], [3, 3, 0, 0]])
MAP = np.array([[1, 1, 0, 1], [2, 2, 1, 4], [3, 3, 3, 0]])


def test_unclassified_pixels_are_errors_and_unlabelled_ones_only_have_area():
    result = cf.score(MAP, TRUTH)
    known = TRUTH != 0
    assert (result.overall, result.unclassified) == (75, 1)
    assert result.average == pytest.approx((200 / 3 + 200 / 3 + 100) / 3)
    assert result.kappa == pytest.approx(metrics.cohen_kappa_score(TRUTH[known], MAP[known]))
    assert {row["class"]: row["mapped_pixels"] for row in result.rows} == {1: 4, 2: 2, 3: 3, 4: 1}
    assert "leaves 1 of them unclassified" in str(result)


def test_masks():
    left = np.broadcast_to([1, 1, 0, 0], TRUTH.shape)
    inside, outside = cf.score(MAP, TRUTH, within=left), cf.score(MAP, TRUTH, exclude=left)
    assert (inside.overall, inside.mapped.sum()) == (100, 6)
    assert (outside.overall, outside.mapped.sum()) == (0, 10)


@pytest.mark.parametrize(("crs", "unit"), [("EPSG:32616", "m²"), (None, "map units²")])
def test_areas_are_in_map_units(crs, unit):
    turned = Georeference((3.0, 4.0, 500.0, 4.0, -3.0, 900.0), crs)
    result = cf.score(cf.Labels(MAP, georeference=turned), TRUTH)
    assert (result.rows[0]["area"], result.area_unit) == (100, unit)


def test_classes_are_matched_by_name():
    truth = cf.Labels(TRUTH, {1: "corn", 2: "soy", 3: "wood"})
    other = cf.Labels(np.array([0, 3, 1, 2])[TRUTH], {3: "Corn", 1: "soy", 2: "wood"})
    assert cf.score(other, truth).overall == 100


def test_classes_are_matched_by_colour_when_the_map_lacks_one(tmp_path):
    palette = np.array([[0, 0, 0], [0, 0, 255], [0, 255, 0], [255, 0, 0]], np.uint8)
    for name, values in (("truth", TRUTH), ("map", np.where(TRUTH == 1, 2, TRUTH))):
        Image.fromarray(palette[values.repeat(8, 0).repeat(8, 1)]).save(tmp_path / f"{name}.png")
    assert cf.score(tmp_path / "map.png", tmp_path / "truth.png").overall == 62.5


@pytest.fixture(params=["colours", "names"])
def unnumbered(request, tmp_path):
    """A truth whose file states no numbers, and the values that it is read as."""
    values = TRUTH.repeat(8, 0).repeat(8, 1)
    if request.param == "colours":
        palette = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)
        Image.fromarray(palette[values]).save(path := tmp_path / "truth.png")
    else:
        lines = [f"{r},{c},{' abc'[values[r, c]]}" for r, c in np.argwhere(values)]
        (path := tmp_path / "truth.csv").write_text("\n".join(["row,column,class", *lines]))
    return path, values


def test_a_bare_map_is_scored_against_the_labels_that_made_it(unnumbered, rng):
    path, values = unnumbered
    cube = values[:, :, None] + 0.4 * rng.standard_normal((*values.shape, 3))
    bare = np.asarray(cf.classify(cube, path, "lda", "1nn").values).copy()
    bare[:4] = 3
    with pytest.warns(cf.CubefoldWarning, match="only numbers"):
        assert cf.score(bare, path).overall == cf.score(bare, values).overall < 100


@pytest.mark.parametrize("numbers", [[0, 2, 1, 3], [0, 2, 3, 1], [0, 1, 2, 2], [0, 3, 7, 200]])
def test_a_bare_map_with_other_numbers_is_refused(unnumbered, numbers):
    path, values = unnumbered
    with pytest.raises(cf.CubefoldError, match="cannot be matched"):
        cf.score(np.array(numbers)[values], path)


def test_a_map_numbered_from_zero_is_not_scored_as_wrong():
    from_zero = np.maximum(TRUTH - 1, 0)
    with pytest.raises(cf.CubefoldError, match="from 0"):
        cf.score(from_zero, TRUTH)
    assert cf.score(from_zero, TRUTH, first_class=0).overall == 100
    assert cf.score(from_zero, TRUTH, first_class=1).overall == 0


@pytest.mark.filterwarnings("error::cubefold.CubefoldWarning")
@pytest.mark.parametrize("form", ["nan", "masked", "marker", "tiff", "envi"])
def test_no_data_in_a_map_from_zero_stays_unclassified(tmp_path, form):
    stored = np.where(MAP, MAP - 1, 255).astype(np.uint8)
    tifffile.imwrite(tmp_path / "map.tif", stored, extratags=[(42113, "s", 0, "255")])  # no-data
    stored.tofile(tmp_path / "map.img")
    (tmp_path / "map.hdr").write_text(
        "ENVI\nsamples = 4\nlines = 3\nbands = 1\ndata type = 1\ndata ignore value = 255"
    )
    given = {
        "nan": np.where(MAP, MAP - 1, np.nan),
        "masked": np.ma.masked_equal(stored, 255),
        "marker": np.where(MAP, MAP - 1, -9999),
        "tiff": tmp_path / "map.tif",
        "envi": tmp_path / "map.hdr",
    }[form]
    np.testing.assert_equal(cf.score(given, TRUTH, first_class=0).rows, cf.score(MAP, TRUTH).rows)


@pytest.mark.parametrize(("truth", "message"), [(TRUTH.T, "transposed"), (0 * TRUTH, "No pixel")])
def test_a_truth_that_cannot_be_used_is_refused(truth, message):
    with pytest.raises(cf.CubefoldError, match=message):
        cf.score(MAP, truth)


def test_the_command_with_points_as_the_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("map.npy", MAP)
    (tmp_path / "points.csv").write_text("row,column,class\n0,0,1\n1,2,2\n2,0,3\n1,0,2\n")
    result = CliRunner().invoke(main, ["score", "map.npy", "points.csv", "--json", "-o", "out"])
    assert json.loads(result.stdout)["oa"] == 75
    assert json.loads((tmp_path / "out" / "summary.json").read_text()) == json.loads(result.stdout)
    assert "75.0%" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
