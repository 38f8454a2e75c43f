import numpy as np
import pytest
import rasterio
import rioxarray

import cubefold as cf
from cubefold.data.georeference import Georeference

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

NORTH_UP = Georeference((30, 0, 5e5, 0, -30, 4e6), "EPSG:32616")
PLACES = [
    NORTH_UP,
    Georeference((0.5, 0, 10, 0, 0.5, 40), "EPSG:4326"),
    Georeference((3, 4, 500, 4, -3, 900), "EPSG:32616"),
    Georeference((2, 0, 10, 0, -2, 40)),
    None,
]


@pytest.mark.parametrize("place", PLACES)
def test_rioxarray_writes_a_map_with_its_place_and_names(tmp_path, place):
    labels = cf.Labels(
        np.arange(12).reshape(3, 4) % 3 * 200, {200: "a", 400: "b"}, georeference=place
    )
    labels.to_xarray().rio.to_raster(tmp_path / "map.tif")
    again = cf.open_labels(tmp_path / "map.tif")
    np.testing.assert_array_equal(again, labels)
    assert (again.georeference, again.names) == (place, labels.names)
    wrapped = cf.open_labels(labels.to_xarray(), cf.Scene(np.ones((3, 4, 2)), georeference=place))
    np.testing.assert_array_equal(wrapped, labels)
    assert wrapped.names == labels.names


@pytest.mark.parametrize("place", PLACES)
def test_rioxarray_writes_a_scene(tmp_path, rng, place):
    cube = rng.random((3, 4, 5), np.float32)
    array = cf.Scene(cube, np.arange(5) + 400, unit="nm", georeference=place).to_xarray()
    assert (array.wavelength[-1], array.wavelength.units) == (404, "nm")
    array.rio.to_raster(tmp_path / "cube.tif")
    again = cf.open_scene(tmp_path / "cube.tif")
    np.testing.assert_array_equal(again.read(), cube)
    assert again.georeference == place


def test_features_and_maps_line_up_with_what_rioxarray_reads(tmp_path, fields):
    cube, _, labels = fields
    scene = cf.Scene(cube, georeference=NORTH_UP)
    model = cf.fit(scene, labels, "lda", "1nn")
    features = cf.transform(model, scene, tmp_path / "features.tif")
    assert type(features) is np.ndarray
    ours = scene.to_xarray(features)
    with rioxarray.open_rasterio(tmp_path / "features.tif") as theirs:
        for array in (ours, model.predict(scene).to_xarray()):
            np.testing.assert_array_equal(array.x, theirs.x)
            np.testing.assert_array_equal(array.y, theirs.y)
            assert array.rio.crs == theirs.rio.crs == rasterio.CRS.from_epsg(32616)
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(cf.CubefoldError, match="rows and columns"):
        scene.to_xarray(features[1:])
