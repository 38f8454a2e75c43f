import numpy as np
import pytest
import rasterio
import spectral
from PIL import Image

import cubefold as cf
from cubefold.data.georeference import Georeference
from cubefold.io.outputs import Output
from cubefold.io.writers import check_raster, write_features, write_map

pytestmark = pytest.mark.filterwarnings("error::cubefold.errors.CubefoldWarning")

UTM = Georeference((30.0, 0.0, 5e5, 0.0, -30.0, 4e6), "EPSG:32616")
PLACES = [
    UTM,
    Georeference((0.001, 0.0, -87.5, 0.0, -0.002, 40.25), "EPSG:4326"),
    Georeference((3.0, 0.0, 411999.0, 0.0, -3.0, 142701.0), "EPSG:27700"),
    Georeference((4.0, 3.0, 5e5, 3.0, -4.0, 4e6), "EPSG:32711"),
    Georeference((2.0, 0.0, 10.0, 0.0, 2.0, 20.0), "EPSG:3035"),
]


def a_map(classes=(0, 2, 7), place=UTM):
    values = np.resize(classes, (5, 7))
    names = dict(zip(classes[-2:], ["wet, {bare} soil", "肾小球 <b>"], strict=True))
    colours = dict(zip(classes[-2:], [(255, 255, 255), (1, 2, 3)], strict=True))
    names.pop(0, None), colours.pop(0, None)
    return cf.Labels(values, names, colours, georeference=place)


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".hdr", ".img", ".bil", ".mat", ".NPY"])
@pytest.mark.parametrize("classes", [(0, 2, 7), (0, 255), (0, 1), (3, 255), (0, 300, 65535)])
def test_a_map_reads_back(tmp_path, suffix, classes):
    labels, path = a_map(classes), tmp_path / f"map{suffix}"
    write_map(path, labels)
    read = cf.open_labels(path)
    np.testing.assert_array_equal(read, labels)
    if suffix != ".NPY":
        assert (read.names, read.colours) == (labels.names, labels.colours)
    assert not list(tmp_path.glob(".*.part*"))


@pytest.mark.parametrize("suffix", [".tif", ".hdr", ".mat", ".npy"])
@pytest.mark.parametrize("classes", [(0, 0), (0, 1, 10**6)])
def test_empty_maps_and_huge_labels(tmp_path, suffix, classes):
    labels = cf.Labels(np.resize(classes, (5, 7)))
    write_map(tmp_path / f"map{suffix}", labels)
    np.testing.assert_array_equal(cf.open_labels(tmp_path / f"map{suffix}"), labels)


@pytest.mark.parametrize("suffix", [".tif", ".img"])
@pytest.mark.parametrize("place", PLACES)
def test_a_map_opens_in_rasterio(tmp_path, suffix, place):
    labels, path = a_map(place=place), tmp_path / f"map{suffix}"
    write_map(path, labels)
    with rasterio.open(path) as raster:
        np.testing.assert_array_equal(raster.read(1), labels)
        assert raster.transform[:6] == pytest.approx(place.transform)
        assert f"EPSG:{raster.crs.to_epsg()}" == place.crs
        assert (raster.nodata, raster.colormap(1)[7][:3]) == (0, (1, 2, 3))
    assert cf.open_labels(path).georeference.transform == pytest.approx(place.transform)


def test_a_map_opens_in_spectral_and_pillow(tmp_path):
    labels = a_map((0, 70, 2))
    write_map(tmp_path / "map.hdr", labels)
    image = spectral.open_image(str(tmp_path / "map.hdr"))
    np.testing.assert_array_equal(image.read_band(0), labels)
    assert image.metadata["class names"][2] == "肾小球 <b>"
    assert len(image.metadata["class names"]) == int(image.metadata["classes"]) == 71
    assert image.metadata["class lookup"][6:9] == ["1", "2", "3"]
    assert image.metadata["map info"][7:] == ["16", "North", "WGS-84"]
    write_map(tmp_path / "map.png", labels)
    np.testing.assert_array_equal(Image.open(tmp_path / "map.png"), labels)


@pytest.mark.filterwarnings("ignore:Image data contains NaN")
@pytest.mark.parametrize("suffix", [".hdr", ".bsq", ".bil", ".tif", ".mat", ".npy"])
@pytest.mark.parametrize(("dtype", "count"), [("f4", 3), ("f8", 1), ("f4", 130)])
def test_features_open_here_and_elsewhere(tmp_path, rng, suffix, dtype, count):
    features, path = rng.normal(size=(5, 7, count)).astype(dtype), tmp_path / f"f{suffix}"
    features[1, 2] = np.nan
    write_features(path, features, UTM)
    scene = cf.open_scene(path)
    np.testing.assert_array_equal(scene.read(), features)
    assert scene.wavelengths is None
    if suffix in (".mat", ".npy"):
        return
    with rasterio.open(scene.files[-1] if suffix == ".hdr" else path) as raster:
        np.testing.assert_array_equal(raster.read().transpose(1, 2, 0), features)
        assert (raster.transform[:6], raster.crs.to_epsg()) == (UTM.transform, 32616)
        assert np.isnan(raster.nodata)
    if suffix != ".tif":
        image = spectral.open_image(str(tmp_path / "f.hdr"))
        np.testing.assert_array_equal(image.open_memmap(), features)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_png_shows_the_first_features(tmp_path, rng, count):
    features = rng.normal(size=(20, 30, count))
    write_features(tmp_path / "f.png", features)
    red = np.array(Image.open(tmp_path / "f.png"))[:, :, 0]
    assert np.corrcoef(red.ravel(), features[:, :, 0].ravel())[0, 1] > 0.98


@pytest.mark.parametrize("name", ["cube.hdr", "cube.raw", "cube.img", "cube.dat"])
@pytest.mark.parametrize("as_input", [True, False])
def test_a_side_car_never_replaces_another_cube_s_header(tmp_path, name, as_input):
    write_features(tmp_path / "cube.raw", np.ones((5, 7, 2)))
    inputs = cf.open_scene(tmp_path / "cube.raw").files if as_input else ()
    if name == "cube.raw" and not as_input:
        write_map(tmp_path / name, a_map(), overwrite=True)
        assert cf.open_labels(tmp_path / name).shape == (5, 7)
        return
    with pytest.raises(cf.CubefoldError, match="another output name"):
        write_map(tmp_path / name, a_map(), inputs, overwrite=True)
    assert cf.open_scene(tmp_path / "cube.hdr").shape == (5, 7, 2)


def test_what_cannot_be_written_leaves_nothing(tmp_path):
    with pytest.raises(cf.CubefoldError, match=r"\.png, \.tif"):
        check_raster(tmp_path / "map.jpg", Output("map"))
    with pytest.raises(cf.CubefoldError, match="65,535"):
        write_map(tmp_path / "map.png", cf.Labels([[70000]]))
    assert not list(tmp_path.iterdir())


def test_a_map_never_replaces_a_measured_cube(tmp_path):
    path = tmp_path / "white.hdr"
    spectral.envi.save_image(str(path), np.ones((5, 7, 2)), metadata={"wavelength": [450, 500]})
    with pytest.raises(cf.CubefoldError, match="would be lost"):
        write_map(path, a_map())
    assert cf.open_scene(path).shape == (5, 7, 2)


@pytest.mark.parametrize("name", ["map.tif", "map.img", "map.png"])
def test_the_overviews_and_statistics_of_an_earlier_map_go_with_it(tmp_path, name):
    write_map(tmp_path / name, a_map())
    stale = [tmp_path / f"{name}.ovr", tmp_path / f"{name}.aux.xml"]
    for path in stale:
        path.write_text("of the earlier map")
    write_map(tmp_path / name, a_map((0, 1, 2)))
    assert not any(path.exists() for path in stale)


@pytest.mark.parametrize("name", ["map.png", "map.img"])
def test_a_private_output_stays_private(tmp_path, name):
    write_map(tmp_path / name, a_map())
    (tmp_path / name).chmod(0o600)
    rights = (tmp_path / name).stat().st_mode
    write_map(tmp_path / name, a_map())
    assert (tmp_path / name).stat().st_mode == rights


@pytest.mark.parametrize(
    "place",
    [*PLACES, Georeference(UTM.transform, "ESRI:102003"), Georeference(UTM.transform, None)],
)
def test_features_keep_any_georeference_in_a_geotiff(tmp_path, rng, place):
    features = rng.random((5, 7, 6))[:, ::-1, :4]
    write_features(tmp_path / "f.tif", features, place)
    with rasterio.open(tmp_path / "f.tif") as raster:
        np.testing.assert_array_equal(raster.read().transpose(1, 2, 0), features)
        assert raster.transform[:6] == pytest.approx(place.transform)
        assert (raster.crs and ":".join(raster.crs.to_authority())) == place.crs
        assert raster.descriptions[3] == "Feature 4"


def test_a_map_may_be_a_plain_array(tmp_path):
    write_map(tmp_path / "map.png", [[1, 2], [0, 7]])
    assert cf.open_labels(tmp_path / "map.png").values.tolist() == [[1, 2], [0, 7]]
