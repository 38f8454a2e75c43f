from pathlib import Path

import numpy as np
import pytest
import rasterio
import rioxarray
from rasterio import Affine
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling, transform

import cubefold as cf
from cubefold.data.georeference import Georeference
from cubefold.io.labels import open_mask

pytestmark = pytest.mark.filterwarnings("error::cubefold.errors.CubefoldWarning")

UTM, GRID = "EPSG:32616", Affine(30, 0, 5e5, 0, -30, 4e6)
SCENE = cf.Scene(np.ones((20, 24, 2)), georeference=Georeference(tuple(GRID)[:6], UTM))
TRUTH = (
    np.random.default_rng(0).choice(np.uint16([0, 3, 70, 900]), (5, 6)).repeat(4, 0).repeat(4, 1)
)


def grid_of(pixel, left=0, top=0):
    """A grid whose pixel and corner are given in the scene's pixels."""
    return Affine(30 * pixel, 0, 5e5 + 30 * left, 0, -30 * pixel, 4e6 - 30 * top)


def saved(folder, values, grid, crs=UTM, name="labels.tif", driver="GTiff", **options):
    height, width = values.shape
    path = Path(folder, name)
    with rasterio.open(
        path, "w", driver, width, height, 1, crs, grid, values.dtype, **options
    ) as out:
        out.write(values, 1)
    return path


@pytest.mark.parametrize("name", ["labels.tif", "labels.img"])
@pytest.mark.parametrize(
    ("values", "grid"),
    [
        (TRUTH.repeat(2, 0).repeat(2, 1), grid_of(0.5)),
        (TRUTH[::4, ::4], grid_of(4)),
        (np.pad(TRUTH, 50, constant_values=5), grid_of(1, -50, -50)),
        (TRUTH[::-1], Affine(30, 0, 5e5, 0, 30, 4e6 - 600)),
    ],
    ids=["finer", "coarser", "wider", "south up"],
)
def test_another_grid(tmp_path, values, grid, name):
    path = saved(tmp_path, values, grid, name=name, driver="ENVI" if "img" in name else "GTiff")
    labels = cf.open_labels(path, SCENE)
    np.testing.assert_array_equal(labels, TRUTH)
    assert labels.georeference == SCENE.georeference
    assert "resampled" in " ".join(labels.assumptions)
    np.testing.assert_array_equal(open_mask(path, SCENE), TRUTH > 0)
    assert cf.score(cf.Labels(TRUTH, georeference=SCENE.georeference), path).overall == 100


def test_a_tile_of_the_same_size_labels_only_the_ground_that_it_shares(tmp_path):
    labels = cf.open_labels(saved(tmp_path, TRUTH, grid_of(1, 10, 0)), SCENE)
    np.testing.assert_array_equal(labels, np.pad(TRUTH[:, :14], ((0, 0), (10, 0))))
    assert "covers 280 of the 480 pixels" in labels.assumptions[0]


def test_finer_labels_give_their_majority(tmp_path):
    fine = TRUTH.repeat(3, 0).repeat(3, 1)
    fine[1::3, 1::3] = 8
    labels = cf.open_labels(saved(tmp_path, fine, grid_of(1 / 3)), SCENE)
    np.testing.assert_array_equal(labels, TRUTH)
    assert "no pixel is left of class 8" in " ".join(labels.assumptions)


@pytest.mark.parametrize(("crs", "pixel"), [("EPSG:4326", 4e-4), ("EPSG:32617", 30)])
def test_another_coordinate_system_agrees_with_gdal(tmp_path, crs, pixel):
    (x,), (y,) = transform(UTM, crs, [5e5], [4e6])
    path = saved(tmp_path, TRUTH, Affine(pixel, 0, x, 0, -pixel, y), crs, nodata=0)
    grid = {"crs": UTM, "transform": GRID, "height": 20, "width": 24}
    with (
        rasterio.open(path) as source,
        WarpedVRT(source, resampling=Resampling.nearest, **grid) as v,
    ):
        np.testing.assert_array_equal(cf.open_labels(path, SCENE), v.read(1))


@pytest.mark.parametrize(
    ("grid", "crs"),
    [(GRID, "EPSG:32617"), (grid_of(1, 24, 0), UTM), (GRID, "EPSG:4326")],
)
def test_labels_that_lie_elsewhere_are_refused(tmp_path, grid, crs):
    with pytest.raises(cf.CubefoldError, match="elsewhere"):
        cf.open_labels(saved(tmp_path, TRUTH, grid, crs), SCENE)


def test_labels_with_no_coordinate_system(tmp_path):
    path = saved(tmp_path, TRUTH[::2, ::2], grid_of(2), None)
    with pytest.warns(cf.CubefoldWarning, match="took its coordinate system"):
        np.testing.assert_array_equal(cf.open_labels(path, SCENE), TRUTH)
    path = saved(tmp_path, TRUTH, Affine(1, 0, 0, 0, -1, 20), None)
    with pytest.warns(cf.CubefoldWarning, match="pixel for pixel"):
        np.testing.assert_array_equal(cf.open_labels(path, SCENE), TRUTH)


@pytest.mark.parametrize("down", [1, -1])
def test_unit_pixels_at_the_origin(down):
    labels = cf.Labels(TRUTH, georeference=Georeference((1, 0, 0, 0, down, 0), UTM))
    scene = cf.Scene(np.ones((20, 5, 2)), georeference=Georeference((1, 0, 2, 0, down, 0), UTM))
    np.testing.assert_array_equal(cf.open_labels(labels, scene), TRUTH[:, 2:7])


def test_a_data_array_is_placed_by_its_coordinates(tmp_path):
    path = saved(tmp_path, np.where(TRUTH, TRUTH, 9)[::2, ::2], grid_of(2), nodata=9)
    with rioxarray.open_rasterio(path) as array:
        for form in (array, array[0].sortby("y"), array[0].T):
            np.testing.assert_array_equal(cf.open_labels(form, SCENE), TRUTH)


def test_control_points_that_no_grid_fits_take_no_other_grid(tmp_path):
    corners = [(c, r, 5e5 + 30 * c + c * r / 2, 4e6 - 30 * r) for c in (0, 24) for r in (0, 20)]
    scene = cf.Scene(
        np.ones((20, 24, 2)), georeference=Georeference.from_control_points(corners, UTM)
    )
    cf.open_labels(cf.Labels(TRUTH, georeference=scene.georeference), scene)
    with pytest.raises(cf.CubefoldError, match="only control points"):
        cf.open_labels(saved(tmp_path, TRUTH, GRID), scene)


def test_jpeg_cannot_hold_codes(tmp_path):
    with pytest.raises(cf.CubefoldError, match="JPEG compression"):
        cf.open_labels(saved(tmp_path, TRUTH.astype("u1"), GRID, compress="jpeg"))
