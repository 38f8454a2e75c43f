import pickle

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cubefold as cf

CUBE = np.arange(37 * 21 * 5, dtype="u2").reshape(37, 21, 5)
PAGES = CUBE.transpose(2, 0, 1)
GRID = rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 16}


def create(path, bands=PAGES, driver="GTiff", transform=GRID, **options):
    count, height, width = bands.shape
    raster = rasterio.open(
        path, "w", driver, width, height, count, "EPSG:32616", transform, bands.dtype, **options
    )
    raster.write(bands)
    return raster


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"endianness": "big"},
        {"bigtiff": "yes"},
        {"nbits": 12},
        TILES,
        {"compress": "lzw", "predictor": 2},
        {"compress": "zstd", **TILES},
    ],
)
def test_what_rasterio_writes(tmp_path, interleave, options):
    with create(tmp_path / "a #1?.tif", interleave=interleave, nodata=7, **options) as raster:
        raster.scales, raster.offsets = [2] * 5, range(5)
        raster.build_overviews([2])
        for band in raster.indexes:
            raster.update_tags(band, wavelength=band / 2, wavelength_units="Micrometers")
    scene = pickle.loads(pickle.dumps(cf.open_scene(tmp_path / "a #1?.tif")))
    np.testing.assert_array_equal(scene.read(), np.where(CUBE == 7, np.nan, 2 * CUBE + range(5)))
    assert scene.wavelengths.tolist() == [500, 1000, 1500, 2000, 2500]
    assert (scene.georeference.transform, scene.georeference.crs) == (GRID[:6], "EPSG:32616")


def test_envi_that_rasterio_writes(tmp_path):
    create(tmp_path / "x.dat", driver="ENVI", nodata=7).close()
    scene = cf.open_scene(tmp_path / "x.hdr")
    np.testing.assert_array_equal(scene.read(), np.where(CUBE == 7, np.nan, CUBE))
    assert rasterio.CRS.from_wkt(scene.georeference.crs).to_epsg() == 32616


def test_an_internal_mask_is_no_data(tmp_path):
    valid = CUBE[:, :, 0] % 4 > 0
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), create(tmp_path / "x.tif") as raster:
        raster.write_mask(valid)
    expected = np.where(valid[:, :, None], CUBE, np.nan)
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.tif").read(), expected)


def by_pillow(path):
    first, *rest = map(Image.fromarray, PAGES)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def page_by_page(path):
    for page in PAGES:
        tifffile.imwrite(path, page, append=True)


STACKS = [
    by_pillow,
    page_by_page,
    lambda path: tifffile.imwrite(path, PAGES, imagej=True),
    lambda path: tifffile.imwrite(path, PAGES, imagej=True, truncate=True, byteorder=">"),
    lambda path: tifffile.imwrite(path, PAGES, ome=True, compression="zlib"),
    lambda path: tifffile.imwrite(path, PAGES, metadata=None),
]


@pytest.mark.parametrize("write", STACKS)
def test_microscope_stacks(tmp_path, write):
    write(tmp_path / "x.tif")
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.tif").read(), CUBE)


@pytest.mark.parametrize("write", [*STACKS, lambda path: create(path, compress="lzw").close()])
@given(share=st.floats(0, 0.97))
def test_a_cut_never_loses_bands_silently(tmp_path, write, share):
    path = tmp_path / "x.tif"
    path.unlink(missing_ok=True)
    write(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        scene = cf.open_scene(path)
    except cf.CubefoldError:
        return
    np.testing.assert_array_equal(scene.read(), CUBE)


def test_a_stack_s_labels_give_wavelengths(tmp_path):
    names = [f"{400 + 10 * band} nm" for band in range(5)]
    tifffile.imwrite(tmp_path / "x.tif", PAGES, imagej=True, metadata={"Labels": names})
    assert cf.open_scene(tmp_path / "x.tif").wavelengths.tolist() == [400, 410, 420, 430, 440]


def test_a_time_series_of_cubes_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", np.stack([PAGES, PAGES]), imagej=True)
    with pytest.raises(cf.CubefoldError, match="more than one cube"):
        cf.open_scene(tmp_path / "x.tif")


@pytest.mark.parametrize(("dtype", "nodata"), [("u1", 255), ("i2", -9999), ("f4", np.nan)])
def test_no_data_in_labels_is_unlabelled(tmp_path, dtype, nodata):
    truth = CUBE[:, :, 0] % 3
    create(
        tmp_path / "x.tif", np.where(truth, 1.0 * truth, nodata)[None].astype(dtype), nodata=nodata
    ).close()
    np.testing.assert_array_equal(cf.open_labels(tmp_path / "x.tif"), truth)


def test_labels_of_another_tile_are_refused(tmp_path):
    create(tmp_path / "cube.tif").close()
    shifted = rasterio.Affine(30, 0, 5e5 + 630, 0, -30, 4e6)
    create(tmp_path / "labels.tif", PAGES[:1] % 3, transform=shifted).close()
    with pytest.raises(cf.CubefoldError, match="elsewhere"):
        cf.open_labels(tmp_path / "labels.tif", cf.open_scene(tmp_path / "cube.tif"))


def test_tifffile_s_log_is_quiet_while_we_read_and_only_then(tmp_path, caplog):
    create(tmp_path / "x.tif", PAGES.astype("f4"), nodata=np.finfo("f4").min).close()
    cf.open_scene(tmp_path / "x.tif")
    assert not [record for record in caplog.records if record.name == "tifffile"]
    assert not tifffile.logger().filters
