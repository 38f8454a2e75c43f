"""Whatever GDAL opens, with its masks, tags and control points."""

import http.server
import os
import threading

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import tifffile
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

import cubefold as cf
from tests.io.products import CUBE, GRID, UTM, WAVES, as_gdal_reads, assert_reads, write_raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

FORMATS = {"x.jp2": "JP2OpenJPEG", "x.bil": "EHdr", "x.pix": "PCIDSK", "x.img": "HFA"}
FORMATS |= {"x.ers": "ERS", "x.grd": "RRASTER"}
SEEN = np.arange(30) > 5 + np.zeros((24, 1))


def vrt(*sources):
    bands = "".join(
        f'<VRTRasterBand dataType="Int16" band="{band}">{source}</VRTRasterBand>'
        for band, source in enumerate(sources, 1)
    )
    return f'<VRTDataset rasterXSize="30" rasterYSize="24">{bands}</VRTDataset>'


def band_of(name, band=1):
    source = f'<SourceFilename relativeToVRT="1">{name}</SourceFilename>'
    return f"<SimpleSource>{source}<SourceBand>{band}</SourceBand></SimpleSource>"


@pytest.mark.parametrize("name", FORMATS)
def test_formats_agree_with_gdal(tmp_path, name):
    path = write_raster(tmp_path / name, driver=FORMATS[name], nodata=CUBE[3, 4, 5])
    assert_reads(cf.open_scene(path), *as_gdal_reads(path))
    assert cf.describe(path)["shape"] == [24, 30, 6]


@pytest.mark.parametrize("name", ["x.jp2", "x.bil", "x.pix", "x.img"])
def test_a_raster_that_is_cut_short_is_refused(tmp_path, name):
    path = write_raster(tmp_path / name, np.tile(CUBE, (8, 8, 1)), FORMATS[name])
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(cf.CubefoldError, match=name):
        cf.open_scene(path).read()


def test_an_esri_header_opens_its_data(tmp_path):
    write_raster(tmp_path / "x.bil", driver="EHdr")
    assert_reads(cf.open_scene(tmp_path / "x.hdr"), CUBE)


def test_an_envi_header_beside_another_program_s_file(tmp_path):
    write_raster(tmp_path / "x.pix", driver="PCIDSK")
    layout = "samples = 30\nlines = 24\nbands = 6\ndata type = 2\ninterleave = bsq\nbyte order = 1"
    listed = ", ".join(map(str, WAVES))
    (tmp_path / "x.hdr").write_text(f"ENVI\nfile type = PCI\n{layout}\nwavelength = {{{listed}}}")
    assert_reads(scene := cf.open_scene(tmp_path / "x.hdr"), CUBE)
    np.testing.assert_array_equal(scene.wavelengths, WAVES)


def test_labels_in_such_a_format(tmp_path):
    path = write_raster(tmp_path / "x.img", classes := CUBE[:, :, 0] % 4, "HFA", nodata=3)
    with pytest.warns(cf.CubefoldWarning, match="pixels of 0"):
        np.testing.assert_array_equal(cf.open_labels(path), classes % 3)


def test_a_vrt_keeps_the_tags_of_its_bands(tmp_path):
    with rasterio.open(write_raster(tmp_path / "x.tif"), "r+") as raster:
        raster.scales = [0.5] * 6
        for band, wave in enumerate(WAVES, 1):
            raster.update_tags(band, wavelength=wave / 1000, wavelength_units="Micrometers")
        raster.update_tags(5, bbl=0)
    rasterio.shutil.copy(tmp_path / "x.tif", tmp_path / "x.vrt", "VRT")
    for name in ("x.tif", "x.vrt"):
        assert_reads(scene := cf.open_scene(tmp_path / name), np.delete(CUBE, 4, axis=2) / 2)
        assert (scene.wavelengths.tolist(), scene.unit) == (np.delete(WAVES, 4).tolist(), "nm")
        assert tmp_path / "x.tif" in scene.files


def test_lists_of_tags_as_in_an_envi_header(tmp_path):
    with rasterio.open(write_raster(tmp_path / "x.tif"), "r+") as raster:
        raster.update_tags(ns="ENVI", wavelength="{1, 2, 3, 4, 5, 6}", bbl="{0, 1, 1, 1, 1, 0}")
    assert cf.open_scene(tmp_path / "x.tif").wavelengths.tolist() == [2, 3, 4, 5]


def test_each_band_of_a_vrt_has_its_own_nodata(tmp_path):
    write_raster(tmp_path / "x.tif")
    bands = [f"<NoDataValue>{CUBE[b, 0, b]}</NoDataValue>{band_of('x.tif', b + 1)}" for b in (0, 1)]
    (path := tmp_path / "x.vrt").write_text(vrt(*bands))
    assert_reads(cf.open_scene(path), as_gdal_reads(path)[0], grid=None)


@pytest.fixture
def server(monkeypatch):
    """The address of a server of our own, and the requests that it has had."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

    for key in [key for key in os.environ if key.lower().endswith("_proxy")]:
        monkeypatch.delenv(key)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


def test_no_file_makes_gdal_reach_a_server(tmp_path, server):
    address, requests = server
    window = "<UpperLeftX>0</UpperLeftX><UpperLeftY>24</UpperLeftY><LowerRightX>30</LowerRightX>"
    window += "<LowerRightY>0</LowerRightY><SizeX>30</SizeX><SizeY>24</SizeY>"
    service = f'<Service name="WMS"><ServerUrl>{address}/?</ServerUrl><Layers>a</Layers></Service>'
    service = (
        f"<GDAL_WMS>{service}<BandsCount>6</BandsCount><DataWindow>{window}</DataWindow></GDAL_WMS>"
    )
    (tmp_path / "service.xml").write_text(service)
    (tmp_path / "inner.vrt").write_text(vrt(band_of(f"{address}/x.tif")))
    remote = [f"{address}/x.tif", f"/vsicurl/{address}/x.tif", f'NETCDF:"{address}/x.nc":a']
    sources = [band_of(name) for name in (*remote, "inner.vrt", "service.xml")]
    for source in (*sources, f'<SimpleSource SourceFilename="{address}/x.tif"/>'):
        (tmp_path / "x.vrt").write_text(vrt(source))
        with pytest.raises(cf.CubefoldError, match=r"local files|service\.xml"):
            cf.open_scene(tmp_path / "x.vrt").read()
    (tmp_path / "x.tif.msk").write_text(service)
    with pytest.raises(cf.CubefoldError, match=r"x\.tif\.msk"):
        cf.open_scene(write_raster(tmp_path / "y.tif").rename(tmp_path / "x.tif")).read()
    # Other formats can name a second file too.
    header = write_raster(tmp_path / "x.ers", driver="ERS")
    (tmp_path / "x").unlink()
    pointer = 'DataSetType = Translated\n\tDataFile = "service.xml"'
    header.write_text(header.read_text().replace("DataSetType\t= ERStorage", pointer))
    with pytest.raises(cf.CubefoldError, match=r"x\.ers"):
        cf.open_scene(header).read()
    assert not requests


def test_a_vrt_whose_file_is_gone(tmp_path):
    (tmp_path / "x.vrt").write_text(vrt(band_of("gone.tif")))
    with pytest.raises(cf.CubefoldError, match=r"gone\.tif, which is not a file"):
        cf.open_scene(tmp_path / "x.vrt")


@pytest.mark.parametrize("name", ["x.tif", "x.vrt"])
def test_an_alpha_band_is_nodata(tmp_path, name):
    path = write_raster(tmp_path / "x.tif", np.dstack([CUBE, SEEN * 255]).astype("u2"))
    with rasterio.open(path, "r+") as raster:
        raster.colorinterp = [*raster.colorinterp[:6], ColorInterp.alpha]
    rasterio.shutil.copy(path, tmp_path / "x.vrt", "VRT")
    assert_reads(cf.open_scene(tmp_path / name), np.where(SEEN[..., None], CUBE, np.nan))


def test_a_fourth_band_that_is_only_called_alpha_is_kept(tmp_path):
    path = write_raster(tmp_path / "x.tif", cube := (CUBE[:, :, :4] % 250 + 1).astype("u1"))
    assert_reads(scene := cf.open_scene(path), cube)
    assert "marked as alpha" in scene.assumptions[0]


@pytest.mark.parametrize(("name", "inside"), [("x.tif", True), ("x.tif", False), ("x.bil", False)])
def test_a_mask_inside_or_beside_the_file(tmp_path, name, inside):
    path = write_raster(tmp_path / name, driver=FORMATS.get(name, "GTiff"))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside), rasterio.open(path, "r+") as raster:
        raster.write_mask(SEEN)
    assert_reads(cf.open_scene(path), np.where(SEEN[..., None], CUBE, np.nan))


def with_control_points(path, bend=0):
    points = [
        GroundControlPoint(r, c, 5e5 + 30 * (c + bend * (r / 24) ** 2), 5e6 - 30 * r)
        for r in range(0, 25, 6)
        for c in range(0, 31, 6)
    ]
    return write_raster(path, transform=None, gcps=points), points


def test_control_points_reach_the_map(tmp_path):
    path, points = with_control_points(tmp_path / "x.tif")
    np.testing.assert_allclose(cf.open_scene(path).georeference.transform, GRID[:6], atol=1e-6)
    for name in ("map.tif", "map.hdr"):
        cf.classify(path, CUBE[:, :, 0] % 2 + 1, "lda", output=tmp_path / name)
    cf.write_features(tmp_path / "features.tif", CUBE, cf.open_scene(path).georeference)
    expected = np.array([(point.col, point.row, point.x, point.y) for point in points])
    for name, crs in (("map.tif", UTM), ("features.tif", UTM), ("map.img", "EPSG:4326")):
        with rasterio.open(tmp_path / name) as raster:
            found = np.array([(point.col, point.row, point.x, point.y) for point in raster.gcps[0]])
        np.testing.assert_allclose(
            cf.open_scene(tmp_path / name).georeference.control_points, found
        )
        found[:, 2:] = np.transpose(rasterio.warp.transform(crs, UTM, *found[:, 2:].T))
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_labels_follow_control_points_that_no_grid_fits(tmp_path):
    path, points = with_control_points(tmp_path / "x.tif", bend=12)
    assert cf.open_scene(path).georeference.misfit > 1
    rows, columns = np.array([2, 22, 12]), np.array([3, 28, 15])
    with rasterio.transform.GCPTransformer(points, tps=True) as gdal:
        x, y = gdal.xy(rows, columns)
    lines = [f"{east},{north},{value}" for east, north, value in zip(x, y, (1, 2, 3), strict=True)]
    (tmp_path / "points.csv").write_text("\n".join(["easting,northing,class", *lines]))
    labels = cf.open_labels(tmp_path / "points.csv", path)
    assert labels.values[rows, columns].tolist() == [1, 2, 3]
    for name in ("map.tif", "map.hdr"):
        cf.write_map(tmp_path / name, labels)
        np.testing.assert_array_equal(cf.open_labels(tmp_path / name, path), labels)
    np.testing.assert_array_equal(cf.open_labels(labels.to_xarray(), path), labels)
    with pytest.raises(cf.CubefoldError, match="only control points"):
        cf.open_labels(write_raster(tmp_path / "grid.tif", labels.values.astype("u1")), path)


def test_rioxarray_s_control_points(tmp_path):
    with rioxarray.open_rasterio(with_control_points(tmp_path / "x.tif")[0]) as array:
        place = cf.open_scene(array).georeference
    np.testing.assert_allclose(place.transform, GRID[:6], atol=1e-6)


def test_subsets_of_an_envi_image(tmp_path):
    def subset(name, values, x):
        cf.write_features(path := tmp_path / name, np.atleast_3d(values))
        path.write_text(path.read_text() + f"x start = {x}\ny start = 1\n")
        return path

    scene, classes = subset("x.hdr", CUBE, 101), CUBE[:, :, 0] % 2 + 1
    cf.classify(scene, subset("same.hdr", classes, 101), "lda", output=tmp_path / "map.hdr")
    assert "x start = 101\n" in (tmp_path / "map.hdr").read_text()
    assert "map info" not in (tmp_path / "map.hdr").read_text()
    assert cf.describe(scene)["georeference"] is None
    with pytest.raises(cf.CubefoldError, match="starts at x 131"):
        cf.open_labels(subset("other.hdr", classes, 131), scene)
    with pytest.warns(cf.CubefoldWarning, match="taken for the same"):
        cf.open_labels(subset("first.hdr", classes, 1), scene)


@pytest.mark.parametrize("key", ["EmissionWavelength", "ExcitationWavelength"])
def test_ome_wavelengths(tmp_path, key):
    channels = {key: (WAVES / 1000).tolist(), f"{key}Unit": ["µm"] * 6}
    path = tmp_path / "x.ome.tif"
    tifffile.imwrite(path, CUBE.transpose(2, 0, 1), metadata={"axes": "CYX", "Channel": channels})
    scene = cf.open_scene(path)
    assert (scene.wavelengths.tolist(), scene.unit) == (WAVES.tolist(), "nm")


def test_an_ome_lambda_stack(tmp_path):
    modulo = '<ModuloAlongC Type="lambda" Unit="nm" Start="400" Step="10" End="450"/>'
    xml = tifffile.OmeXml()
    xml.addimage("i2", (6, 24, 30), (6, 1, 1, 24, 30, 1), axes="CYX")
    note = (
        f'<XMLAnnotation ID="Annotation:0"><Value><Modulo>{modulo}</Modulo></Value></XMLAnnotation>'
    )
    text = xml.tostring().replace(
        "</OME>", f"<StructuredAnnotations>{note}</StructuredAnnotations></OME>"
    )
    tifffile.imwrite(tmp_path / "x.tif", CUBE.transpose(2, 0, 1), description=text, metadata=None)
    assert cf.open_scene(tmp_path / "x.tif").wavelengths.tolist() == [*range(400, 451, 10)]


def test_info_decodes_only_the_middle_of_a_large_cube(tmp_path, monkeypatch):
    monkeypatch.setattr("cubefold.workflows.info._MOST_DECODED", 4 * 30 * 6)
    facts = cf.describe(write_raster(tmp_path / "x.jp2", driver="JP2OpenJPEG"))
    assert (facts["shape"], facts["pixels_checked"]) == ([24, 30, 6], 4 * 30)
    assert facts["range"] == [CUBE[10:14].min(), CUBE[10:14].max()]
