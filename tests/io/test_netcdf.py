"""netCDF and xarray's arrays, beside what netCDF4, xarray, rioxarray and GDAL make of them."""

import os

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import xarray as xr

import cubefold as cf
from tests.io.products import CUBE, GRID, UTM, WAVES, assert_reads, write_raster

netCDF4 = pytest.importorskip("netCDF4")

KINDS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"]
X, Y = 500_015.0 + 30 * np.arange(30), 4_999_985.0 - 30 * np.arange(24)


@pytest.fixture
def cube():
    coordinates = {"y": Y, "x": X, "wavelength": ("band", WAVES / 1000, {"units": "um"})}
    return xr.DataArray(CUBE, coordinates, ("y", "x", "band"), name="cube").rio.write_crs(UTM)


def saved(path, data, **options):
    data.to_netcdf(path / "x.nc", **options)
    return path / "x.nc"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [("band", "y", "x"), ("y", "band", "x"), ("x", "y", "band")])
@pytest.mark.parametrize("steps", [(1, 1), (-1, 1), (-1, -1)])
def test_any_order_and_direction_opens_north_up(tmp_path, cube, kind, order, steps):
    stored = cube[:: steps[0], :: steps[1]]
    both = xr.Dataset({"cube": stored, "classes": stored[:, :, 0].drop_vars("wavelength") % 3})
    both.classes.encoding["grid_mapping"] = "spatial_ref"
    path = saved(tmp_path, both.transpose(*order), format=kind)
    assert_reads(scene := cf.open_scene(path), CUBE)
    assert (scene.wavelengths.tolist(), scene.unit) == (WAVES.tolist(), "nm")
    np.testing.assert_array_equal(cf.open_labels(path, scene), CUBE[:, :, 0] % 3)


@pytest.mark.parametrize("options", [{"zlib": True, "chunksizes": (1, 2, 5, 7)}, {}])
def test_one_date_is_a_cube(tmp_path, cube, options):
    data = cube[::-1].transpose("band", ...).expand_dims("time")
    data.encoding |= options
    assert_reads(cf.open_scene(saved(tmp_path, data, unlimited_dims=["time"])), CUBE)
    assert_reads(cf.open_scene(data[:, :, ::-1]), CUBE, in_memory=True)


@pytest.mark.parametrize("kind", ["NC", "NC4C"])
def test_gdal_writes_a_variable_for_each_band(tmp_path, kind):
    source = write_raster(
        tmp_path / "x.tif", many := np.dstack([CUBE, CUBE + 1]), nodata=CUBE[0, 0, 0]
    )
    rasterio.shutil.copy(source, tmp_path / "x.nc", "netCDF", FORMAT=kind)
    scene = cf.open_scene(tmp_path / "x.nc")
    assert_reads(scene, np.where(many == CUBE[0, 0, 0], np.nan, many))
    assert cf.describe(tmp_path / "x.nc")["kind"] == "cube"


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"scale_factor": 0.5, "add_offset": 3.0},
        {"missing_value": np.int16([CUBE[1, 1, 1], CUBE[2, 2, 2]])},
        {"valid_range": np.int16([200, 8900]), "scale_factor": 1e-4},
        {"valid_min": np.int16(200)},
        {"valid_max": np.int16(8900)},
        {"_Unsigned": "true", "missing_value": np.int16(-3)},
    ],
)
def test_packing_and_masks_agree_with_netcdf4(tmp_path, kind, attributes):
    values = CUBE.copy()
    values[5, :3, 0] = -2, -3, -4
    with netCDF4.Dataset(path := tmp_path / "x.nc", "w", format=kind) as file:
        for name, size in zip(names := ("y", "x", "wavelength"), CUBE.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("cube", "i2", names, fill_value=-2)[:] = values
        file["cube"].setncatts(attributes)
    with netCDF4.Dataset(path) as file:
        expected = file["cube"][:].astype(float).filled(np.nan)
    assert_reads(scene := cf.open_scene(path), expected, grid=None)
    assert scene.wavelengths is None  # the dimension has no values
    for decode in (
        (False,) if "_Unsigned" in attributes or "missing_value" in attributes else (True, False)
    ):
        with xr.open_dataarray(path, mask_and_scale=decode) as array:
            assert_reads(cf.open_scene(array), expected, grid=None)


def test_a_valid_range_in_unpacked_units(tmp_path, cube):
    packed = cube.assign_attrs(scale_factor=1e-4, valid_range=[0.02, 0.89])
    expected = np.where((CUBE < 200) | (CUBE > 8900), np.nan, CUBE / 1e4)
    assert_reads(cf.open_scene(path := saved(tmp_path, packed)), expected)
    with xr.open_dataset(path) as dataset:
        assert_reads(cf.open_scene(dataset), expected)


def test_a_grid_mapping_in_parameters_and_kilometres(tmp_path, cube):
    del cube.spatial_ref.attrs["crs_wkt"], cube.spatial_ref.attrs["spatial_ref"]
    cube = cube.assign_coords({key: (key, cube[key].data / 1e3, {"units": "km"}) for key in "xy"})
    assert_reads(cf.open_scene(saved(tmp_path, cube)), CUBE)


def test_latitude_and_longitude_need_no_mapping(tmp_path):
    coordinates = {"lat": 40.25 + np.arange(24) / 2, "lon": 10.25 + np.arange(30) / 2}
    path = saved(tmp_path, xr.DataArray(CUBE, coordinates, ("lat", "lon", "n"), name="cube"))
    assert_reads(scene := cf.open_scene(path), CUBE[::-1], (0.5, 0, 10, 0, -0.5, 52), "EPSG:4326")
    assert "WGS 84 was assumed" in scene.assumptions[0]


def test_a_microscope_s_stage_is_no_map(tmp_path):
    coordinates = {"y": np.arange(24) * 2.5, "x": np.arange(30) * 2.5, "wavenumber": WAVES}
    scene = cf.open_scene(saved(tmp_path, xr.DataArray(CUBE, coordinates, name="cube")))
    assert_reads(scene, CUBE, grid=None)
    assert (scene.georeference, scene.unit) == (None, "cm-1")


def test_uneven_coordinates_become_control_points(tmp_path, cube):
    place = cf.open_scene(saved(tmp_path, cube[:, [0, 1, 2, 20, 29]])).georeference
    assert (3.5, 0.5, X[20], Y[0]) in place.control_points


def test_a_swath_is_placed_by_its_latitudes_and_longitudes(tmp_path):
    rows, columns = np.indices((24, 30)) / 100
    places = {"lat": (("a", "b"), 40 - rows + columns), "lon": (("a", "b"), 179.9 + columns + rows)}
    places["lon"] = ("a", "b"), (places["lon"][1] + 180) % 360 - 180
    path = saved(tmp_path, xr.DataArray(CUBE, places, ("a", "b", "band"), name="cube"))
    place = cf.open_scene(path).georeference
    assert place.control_points[0] == pytest.approx((0.5, 0.5, 179.9, 40))
    assert (place.crs, place.misfit) == ("EPSG:4326", pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, cube, kind):
    path = saved(tmp_path, cube, format=kind)
    os.truncate(path, path.stat().st_size - 2000)
    with pytest.raises(cf.CubefoldError, match="cut short"):
        cf.open_scene(path).read()


def test_cdf5_is_refused_with_its_remedy(tmp_path, cube):
    with pytest.raises(cf.CubefoldError, match="nccopy"):
        cf.open_scene(saved(tmp_path, cube, format="NETCDF3_64BIT_DATA", engine="netcdf4"))


@pytest.mark.parametrize("grid", [GRID, rasterio.Affine(24, -18, 5e5, -18, -24, 5e6)])
@pytest.mark.parametrize("options", [{}, {"mask_and_scale": True}, {"chunks": {"y": 5}}])
def test_what_rioxarray_opens(tmp_path, grid, options):
    path = write_raster(tmp_path / "x.tif", transform=grid, nodata=CUBE[0, 0, 0])
    with rasterio.open(path, "r+") as raster:
        raster.scales = [0.5] * 6
    with rioxarray.open_rasterio(path, **options) as array:
        expected = np.where(CUBE[0, 0, 0] == CUBE, np.nan, CUBE / 2)
        assert_reads(cf.open_scene(array), expected, grid, in_memory=True)


def test_an_array_keeps_its_own_rows_and_columns(cube):
    for array, grid in (
        (cube[::-1], (30, 0, 500_000, 0, 30, 4_999_280)),
        (cube[2::2, 10:], (30, 0, 500_300, 0, -60, 4_999_955)),
        (cube.transpose("x", "y", "band"), (0, 30, 500_000, -30, 0, 5_000_000)),
    ):
        assert_reads(cf.open_scene(array), array.values, grid, in_memory=True)


def test_only_the_chunks_that_are_needed_are_computed(cube, monkeypatch):
    monkeypatch.setattr("cubefold.io.sources._STRIP_BYTES", 1)
    computed = []
    lazy = cube.chunk(y=6)
    lazy.data = lazy.data.map_blocks(
        lambda block: computed.append(1) or block, meta=CUBE[:0, :0, :0]
    )
    scene = cf.open_scene(lazy)
    assert not computed
    np.testing.assert_array_equal(scene.source[7:9, :], CUBE[7:9])
    assert len(computed) == 1


def test_an_array_is_classified_with_its_place(cube):
    result = cf.classify(cube, CUBE[:, :, 0] % 2 + 1, "lda")
    assert result.georeference.transform == GRID[:6]
    plain = xr.DataArray(CUBE, dims=("rows", "columns", "bands"))
    np.testing.assert_array_equal(cf.classify(plain, CUBE[:, :, 0] % 2 + 1, "lda"), result)


def test_several_dates_are_refused(cube):
    with pytest.raises(cf.CubefoldError, match="Select one cube"):
        cf.open_scene(cube.expand_dims(time=2))
