"""A small cube on a known grid, and the means to write it and to check what was read."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import rasterio

CUBE = np.random.default_rng(0).integers(100, 9000, (24, 30, 6)).astype("i2")
WAVES = np.array([450.5, 550, 650, 850, 1400, 2200])
GRID = rasterio.Affine(30, 0, 500_000, 0, -30, 5_000_000)
UTM = "EPSG:32633"
LOSSLESS = {"JP2OpenJPEG": {"QUALITY": 100, "REVERSIBLE": True}}


def write_raster(path, cube=CUBE, driver="GTiff", **profile):
    height, width, count = (cube := np.atleast_3d(cube)).shape
    profile = {"crs": UTM, "transform": GRID} | LOSSLESS.get(driver, {}) | profile
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", driver, width, height, count, dtype=cube.dtype, **profile) as out:
        out.write(cube.transpose(2, 0, 1))
    return path


def as_gdal_reads(path):
    with rasterio.open(path) as raster:
        values = raster.read(masked=True).astype(float).filled(np.nan).transpose(1, 2, 0)
        return values * raster.scales + raster.offsets, raster.transform


def assert_reads(scene, values, grid=GRID, crs=UTM, in_memory=False):
    """By windows on several threads, by positions, and after a journey to another process."""
    parcel = pickle.dumps(scene.source)
    assert in_memory or len(parcel) < 6000
    windows = [
        (slice(top, top + 7), slice(3, None, step)) for top in (0, 5, 20) for step in (1, -2)
    ]
    with ThreadPoolExecutor(4) as pool:
        for window, found in zip(windows, pool.map(lambda w: scene.read(*w), windows), strict=True):
            np.testing.assert_allclose(found, values[window], 1e-5, 1e-6)
    np.testing.assert_allclose(scene.read(), values, 1e-5, 1e-6)
    at = (np.array([9, 0, 4]), np.array([2, 7, 7]))
    np.testing.assert_allclose(scene.spectra(*at), values[at], 1e-5, 1e-6)
    np.testing.assert_array_equal(pickle.loads(parcel)[:, :], scene.source[:, :])
    if grid is not None:
        np.testing.assert_allclose(scene.georeference.transform, tuple(grid)[:6], atol=1e-9)
    if grid is not None and crs is not None:
        assert rasterio.CRS.from_user_input(scene.georeference.crs).to_epsg() == int(crs[5:])
