"""Imitations of sensors' products, and cubes that come as a file for each band."""

import h5py
import numpy as np
import pytest
import rasterio
from PIL import Image

import cubefold as cf
from tests.io.products import CUBE, GRID, WAVES, assert_reads, write_raster

COUNTS = CUBE.astype("u2")


def test_emit(tmp_path):
    netCDF4 = pytest.importorskip("netCDF4")
    values, good = (CUBE / 1e4).astype("f4"), WAVES != 1400
    table = np.pad(np.rot90(np.indices((24, 30)) + 1, axes=(1, 2)), [(0, 0), (2, 1), (1, 1)])
    with netCDF4.Dataset(path := tmp_path / "EMIT_L2A_RFL.nc", "w") as file:
        file.geotransform = [10, 0.5, 0, 50, 0, -0.5]
        file.spatial_ref = rasterio.CRS.from_epsg(4326).to_wkt()
        sizes = {"downtrack": 24, "crosstrack": 30, "bands": 6, "ortho_y": 33, "ortho_x": 26}
        for name, size in sizes.items():
            file.createDimension(name, size)
        file.createVariable("reflectance", "f4", [*sizes][:3], fill_value=-9999)[:] = values
        for name, vector in (("good_wavelengths", good), ("wavelengths", WAVES)):
            file.createVariable(f"sensor_band_parameters/{name}", "f4", "bands")[:] = vector
        file["sensor_band_parameters/wavelengths"].units = "nm"
        for axis, lookup in zip("yx", table, strict=True):
            file.createVariable(f"location/glt_{axis}", "i4", [*sizes][3:])[:] = lookup
    expected = np.pad(np.rot90(values), [(2, 1), (1, 1), (0, 0)], constant_values=np.nan)
    scene = cf.open_scene(path)
    assert_reads(scene, expected[:, :, good], (0.5, 0, 10, 0, -0.5, 50), "EPSG:4326")
    assert (scene.wavelengths.tolist(), scene.unit) == (WAVES[good].tolist(), "nm")
    assert_reads(cf.open_scene(path, "reflectance"), values[:, :, good], grid=None)


def test_neon(tmp_path):
    with h5py.File(path := tmp_path / "x.h5", "w") as file:
        group = file.create_group("SERC/Reflectance")
        group.attrs["Band_Window_1_Nanometers"] = [1340, 1445]
        group.attrs["Band_Window_2_Nanometers"] = [1790, 1955]
        cube = group.create_dataset("Reflectance_Data", data=CUBE, compression="gzip")
        cube.attrs.update(Scale_Factor=[10000.0], Data_Ignore_Value=[float(CUBE[0, 0, 0])])
        group["Metadata/Ancillary_Imagery/Weather_Quality_Indicator"] = CUBE[:, :, :3]
        group["Metadata/Spectral_Data/Wavelength"] = WAVES
        group["Metadata/Coordinate_System/EPSG Code"] = "32633"
        group["Metadata/Coordinate_System/Map_Info"] = (
            "UTM,  1.000,  1.000,  500000.00,  5000000.0,  30.0,  30.0,  33,  North,  WGS-84,  "
            "units=Meters, 0"
        )
    expected = np.where(CUBE[0, 0, 0] == CUBE, np.nan, CUBE / 1e4)
    assert_reads(scene := cf.open_scene(path), np.delete(expected, 4, axis=2))
    np.testing.assert_array_equal(scene.wavelengths, np.delete(WAVES, 4))


def prisma(path, level, counts=COUNTS, **attributes):
    """The detectors overlap, run from long waves to short, and have an unused band each."""
    with h5py.File(path, "w") as file:
        swath = file.create_group(f"HDFEOS/SWATHS/PRS_{level}_HCO")
        for detector, bands in (("Vnir", [3, 1, 0]), ("Swir", [5, 4, 2])):
            stored = np.pad(counts[:, :, bands], [(0, 0), (0, 0), (1, 0)]).transpose(0, 2, 1)
            swath[f"Data Fields/{detector.upper()}_Cube"] = stored
            swath[f"Data Fields/{detector.upper()}_PIXEL_L2_ERR_MATRIX"] = np.zeros_like(stored)
            file.attrs[f"List_Cw_{detector}"] = [0, *WAVES[bands]]
        rows, columns = np.indices((24, 30)) / 1000
        end = "_VNIR" * (level == "L1")
        swath[f"Geolocation Fields/Latitude{end}"] = 45 - columns
        swath[f"Geolocation Fields/Longitude{end}"] = 15 - rows
        file.attrs.update(attributes)
    return path


IS_VNIR = np.isin(range(6), [0, 1, 3])


def test_prisma_on_a_map(tmp_path):
    counts = COUNTS.copy()
    counts[0], counts[5, 5, 5] = 0, 0
    scales = {"VnirMin": 0.1, "VnirMax": 0.9, "SwirMin": 0.0, "SwirMax": 1.0}
    corners = {"ULcorner_easting": 500_015, "ULcorner_northing": 4_999_985}
    corners |= {"LRcorner_easting": 500_885, "LRcorner_northing": 4_999_295}
    stated = {f"L2Scale{key}": value for key, value in scales.items()}
    stated |= {f"Product_{key}": np.float32(value) for key, value in corners.items()}
    path = prisma(tmp_path / "x.he5", "L2D", counts, Epsg_Code=32633, **stated)
    expected = np.where(IS_VNIR, 0.1 + 0.8 * counts / 65535, counts / 65535)
    expected[0] = np.nan
    assert_reads(scene := cf.open_scene(path), expected)
    np.testing.assert_array_equal(scene.wavelengths, WAVES)
    one = cf.open_scene(path, "HDFEOS/SWATHS/PRS_L2D_HCO/Data Fields/VNIR_Cube")
    assert_reads(one, expected[:, :, IS_VNIR])


def test_prisma_radiance(tmp_path):
    stated = {"ScaleFactor_Vnir": 100, "Offset_Vnir": 1, "ScaleFactor_Swir": 50, "Offset_Swir": 0}
    scene = cf.open_scene(prisma(tmp_path / "x.he5", "L1", **stated))
    assert_reads(scene, np.where(IS_VNIR, COUNTS / 100 - 1, COUNTS / 50), grid=None)
    assert scene.georeference.control_points[-1] == pytest.approx((29.5, 23.5, 14.977, 44.971))


def enmap_metadata(folder):
    bands = "".join(
        f"<bandID><wavelengthCenterOfBand>{wave}</wavelengthCenterOfBand>"
        f"<GainOfBand>{number + 1}e-4</GainOfBand><OffsetOfBand>0.5</OffsetOfBand></bandID>"
        for number, wave in enumerate(WAVES)
    )
    means = "".join(f"<bandID><mean>{-1000000 if w == 1400 else 5}</mean></bandID>" for w in WAVES)
    (path := folder / "ENMAP01-DT1-METADATA.XML").write_text(
        f"<level_X><specific><bandCharacterisation>{bands}</bandCharacterisation></specific>"
        f"<product><bandStatistics>{means}</bandStatistics></product></level_X>"
    )
    return path, CUBE * np.arange(1, 7) / 1e4 + 0.5


@pytest.mark.parametrize(
    ("end", "driver"), [(".TIF", "GTiff"), (".BSQ", "ENVI"), ("_COG.TIF", "COG")]
)
def test_enmap(tmp_path, end, driver):
    image = write_raster(tmp_path / f"ENMAP01-DT1-SPECTRAL_IMAGE{end}", driver=driver)
    write_raster(tmp_path / "ENMAP01-DT1-QL_PIXELMASK.TIF")
    metadata, expected = enmap_metadata(tmp_path)
    for path in (image, metadata, tmp_path):
        assert_reads(scene := cf.open_scene(path), np.delete(expected, 4, axis=2))
        np.testing.assert_array_equal(scene.wavelengths, np.delete(WAVES, 4))
        assert cf.describe(path)["format"] == "enmap"


def test_enmap_s_detectors_are_apart_at_level_1b(tmp_path):
    write_raster(tmp_path / "ENMAP01-DT1-SPECTRAL_IMAGE_VNIR.TIF", CUBE[:, :, :2])
    swir = write_raster(tmp_path / "ENMAP01-DT1-SPECTRAL_IMAGE_SWIR.TIF", CUBE[:, :, 2:])
    metadata, expected = enmap_metadata(tmp_path)
    assert_reads(cf.open_scene(swir), expected[:, :, [2, 3, 5]])
    with pytest.raises(cf.CubefoldError, match=r"SWIR\.TIF and .*VNIR\.TIF"):
        cf.open_scene(metadata)


def test_sentinel_2(tmp_path):
    folder, expected = tmp_path / "GRANULE/L2A_T33UUU/IMG_DATA", np.empty(CUBE.shape)
    bands = {"B01": 6, "B02": 1, "B08": 1, "B8A": 2, "B09": 6, "B11": 2}
    for number, (band, step) in enumerate(bands.items()):
        for factor in {step, 6}:
            path = folder / f"R{factor}0m/T33UUU_20240830T100559_{band}_{factor}0m.jp2"
            values = COUNTS[::factor, ::factor, number]
            grid = rasterio.Affine(30 * factor, 0, 5e5, 0, -30 * factor, 5e6)
            write_raster(path, values, "JP2OpenJPEG", transform=grid)
        expected[:, :, number] = np.kron(CUBE[::step, ::step, number], np.ones((step, step)))
    write_raster(folder / "R20m/T33UUU_20240830T100559_SCL_20m.jp2", COUNTS[:, :, 0], "JP2OpenJPEG")
    assert_reads(cf.open_scene(folder), expected)
    offsets = "".join(
        f'<BOA_ADD_OFFSET band_id="{i}">{-1000 - i}</BOA_ADD_OFFSET>' for i in range(13)
    )
    scale = "<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>"
    (tmp_path / "MTD_MSIL2A.xml").write_text(f"<product>{scale}{offsets}</product>")
    for path in (tmp_path, folder):
        assert_reads(scene := cf.open_scene(path), (expected - 1000 - [0, 1, 7, 8, 9, 11]) / 1e4)
        assert scene.wavelengths.tolist() == [443, 490, 842, 865, 945, 1610]


def test_landsat(tmp_path):
    product, counts = "LC08_L2SP_123032_20240615_02_T1", COUNTS.copy()
    counts[:2] = 0
    for number, name in enumerate(["SR_B1", "SR_B2", "SR_B5", "SR_B7", "ST_B10", "QA_PIXEL"]):
        write_raster(tmp_path / f"{product}_{name}.TIF", counts[:, :, number])
    groups = {
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": 2.75e-5,
        "LEVEL1_RADIOMETRIC_RESCALING": 2e-5,
    }
    lines = []
    for group, gain in groups.items():
        lines += [f"GROUP = {group}", *(f"REFLECTANCE_MULT_BAND_{b} = {gain}" for b in range(1, 8))]
        lines += [
            *(f"REFLECTANCE_ADD_BAND_{b} = -0.2" for b in range(1, 8)),
            f"END_GROUP = {group}",
        ]
    (tmp_path / f"{product}_MTL.txt").write_text("\n".join(lines))
    expected = np.where(counts, counts * 2.75e-5 - 0.2, np.nan)[:, :, :4]
    assert_reads(scene := cf.open_scene(tmp_path), expected)
    assert scene.wavelengths.tolist() == [443, 482, 865, 2201]
    result = cf.classify(tmp_path, CUBE[:, :, 0] % 2 + 1, "lda")
    assert result.georeference.transform == GRID[:6]


def test_a_folder_has_a_natural_order_and_a_list_its_own(tmp_path):
    files = [tmp_path / f"field_band{number}.tif" for number in (1, 2, 9, 10, 11, 100)]
    for band, file in enumerate(files):
        write_raster(file, CUBE[:, :, band], nodata=CUBE[0, 0, band])
    expected = np.where(CUBE[0, 0] == CUBE, np.nan, CUBE)
    assert_reads(cf.open_scene(tmp_path), expected)
    assert_reads(cf.open_scene(files[::-1]), expected[:, :, ::-1])


def test_pictures_that_are_named_for_their_wavelengths(tmp_path):
    for band, wave in enumerate(WAVES):
        Image.fromarray(COUNTS[:, :, band]).save(tmp_path / f"leaf_{wave:g}nm.png")
    assert_reads(scene := cf.open_scene(tmp_path), CUBE, grid=None)
    np.testing.assert_array_equal(scene.wavelengths, WAVES)
    assert len(cf.open_samples(tmp_path)) == 6


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("x_B3.tif", {"transform": rasterio.Affine(30, 0, 500_270, 0, -30, 5e6)}, "same ground"),
        ("x_B3.tif", {"crs": "EPSG:32634"}, "same ground"),
        ("x_B3.tif", {"cube": CUBE}, "has 6 bands"),
        ("y_B3.tif", {}, "several scenes"),
        ("x_A1.tif", {}, "set of samples"),
    ],
)
def test_files_that_are_not_one_scene_are_refused(tmp_path, name, options, cause):
    write_raster(tmp_path / "x_B1.tif", CUBE[:, :, 0])
    write_raster(tmp_path / "x_B2.tif", CUBE[:, :, 1])
    write_raster(tmp_path / name, **{"cube": CUBE[:, :, 2]} | options)
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.open_scene(tmp_path)
