import gzip
import pickle
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
import rasterio
import spectral
from hypothesis import given, settings
from hypothesis import strategies as st

import cubefold as cf

CUBE = np.arange(5 * 7 * 4).reshape(5, 7, 4)
ORDERS = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
FIELDS = {"samples": 7, "lines": 5, "bands": 4, "data type": 12, "interleave": "bil"}
FIELDS["byte order"] = 0
BIL = CUBE.transpose(0, 2, 1).astype("<u2").tobytes()


def save(folder, extra="", data=BIL, name="x.img", encoding="utf-8", **changes):
    fields = FIELDS | {key.replace("_", " "): value for key, value in changes.items()}
    lines = [f"{key} = {value}" for key, value in fields.items() if value is not None]
    (folder / "x.hdr").write_bytes("\n".join(["ENVI", extra, *lines]).encode(encoding))
    (folder / name).write_bytes(data)
    return folder / "x.hdr"


@settings(max_examples=120)
@given(
    st.sampled_from(list(ORDERS)),
    st.sampled_from(list(TYPES)),
    st.integers(0, 1),
    st.integers(0, 9),
    st.booleans(),
)
def test_every_layout(tmp_path, interleave, code, byte_order, offset, packed):
    stored = CUBE.transpose(ORDERS[interleave]).astype("<>"[byte_order] + TYPES[code])
    data = bytes(offset) + stored.tobytes()
    header = save(
        tmp_path,
        data=gzip.compress(data) if packed else data,
        interleave=interleave,
        data_type=code,
        byte_order=byte_order,
        header_offset=offset,
        file_compression=int(packed),
    )
    scene = cf.open_scene(header)
    np.testing.assert_array_equal(scene.read(slice(1, 4), slice(2, 6)), CUBE[1:4, 2:6])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(scene)).read(), CUBE)


@given(
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n; bands = {9\n", " ; note\n", " \t\n"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["=", " = ", "\t=  "]),
    st.sampled_from([", ", " ", ",\n", "\n,", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk", "big5", "shift_jis", "euc_kr"]),
    st.permutations([*FIELDS, "wavelength", "description"]),
)
def test_any_way_of_typing_a_header(tmp_path, ending, case, equals, comma, encoding, keys):
    fields = FIELDS | {"wavelength": "{" + comma.join("5678") + "}"}
    fields["description"] = "{患者 {本}\nsamples = 99}"
    text = ending.join(["ENVI", *(case(f"{key}{equals}{fields[key]}") for key in keys)])
    save(tmp_path).write_bytes(text.encode(encoding))
    scene = cf.open_scene(tmp_path / "x.img")
    np.testing.assert_array_equal(scene.read(), CUBE)
    assert scene.wavelengths.tolist() == [5, 6, 7, 8]


KEYS = [*FIELDS, "header offset", "wavelength", "wavelength units", "bbl", "map info", "file type"]
KEYS += ["data gain values", "data ignore value", "reflectance scale factor", "class lookup"]
KEYS += ["file compression", "band names", "class names", "coordinate system string"]
PIECES = [*"{},;=\n -.0147", "1e400", "nan", "9" * 40, "²", "٣", "utm", "rotation=", "1,1,1,1"]
VALUES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


def opens_or_refuses(path):
    for read in (lambda: cf.open_scene(path).read(), lambda: cf.open_labels(path).values):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert read().size
        except cf.CubefoldError as error:
            assert "x." in str(error)  # noqa: PT017


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3), st.booleans())
def test_any_value_gives_a_scene_or_our_error(tmp_path, changes, one_band):
    shape = {"bands": 1, "lines": 20} if one_band else {}
    opens_or_refuses(save(tmp_path, **(shape | changes)))


@settings(max_examples=200)
@given(st.integers(0, 90), st.integers(0, 20), st.binary(max_size=20))
def test_any_damage_gives_a_scene_or_our_error(tmp_path, start, length, junk):
    header = save(tmp_path)
    text = header.read_bytes()
    header.write_bytes(text[:start] + junk + text[start + length :])
    opens_or_refuses(header)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"samples": 10**7, "lines": 10**7}, "truncated"),
        ({"lines": 10**14, "data": gzip.compress(BIL), "file_compression": 1}, "does not unpack"),
        ({"data": gzip.compress(BIL)[:-30], "file_compression": 1}, "does not unpack"),
        ({"data": BIL[:-1]}, "truncated"),
        ({"data": BIL * 2}, "data type"),
        ({"bands": 3}, "bands"),
        ({"samples": 6}, "samples"),
        ({"samples": -7}, "whole number"),
        ({"data_type": 6}, "complex"),
        ({"data_type": 7}, "does not define"),
        ({"interleave": None}, "no 'interleave'"),
        ({"extra": "a={\n" * 10**5}, "not an ENVI header"),
        ({"extra": "bands = 2"}, "more than once"),
        ({"extra": "data gain values = {1, 2}"}, "2 values"),
        ({"file_type": "ENVI Spectral Library"}, "set of samples"),
        ({"major_frame_offsets": "{0, 4}"}, "frame offsets"),
    ],
)
def test_refusals_name_the_cause_in_little_memory(tmp_path, changes, cause):
    header = save(tmp_path, **changes)
    tracemalloc.start()
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.open_scene(header)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6


def test_lines_beyond_the_headers_count_are_left(tmp_path):
    with pytest.warns(cf.CubefoldWarning, match="56 bytes longer"):
        scene = cf.open_scene(save(tmp_path, data=BIL + bytes(56)))
    np.testing.assert_array_equal(scene.read(), CUBE)


@pytest.mark.parametrize("name", ["x", "x.float", "X.IMG", "x.cam42", "x.img.gz"])
def test_the_data_file_is_found_among_its_companions(tmp_path, name):
    header = save(tmp_path, name=name, data=gzip.compress(BIL) if name.endswith("gz") else BIL)
    for other in ("x.png", "x.sta", "x.img.aux.xml", "x.npy", "x_dark.img", "x.2.img"):
        (tmp_path / other).write_bytes(BIL)
    for entry in (header, tmp_path / name):
        scene = cf.open_scene(entry)
        assert {file.name for file in scene.files} == {"x.hdr", name}
        np.testing.assert_array_equal(scene.read(), CUBE)


def test_two_data_files_are_not_guessed_between(tmp_path):
    save(tmp_path, name="x.raw")
    with pytest.raises(cf.CubefoldError, match=r"x\.img and x\.raw"):
        cf.open_scene(save(tmp_path))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("wavelength = {400,5; 500,0; 600,0; 700,0}", "ascii"),
        ("wavelength = {400,5, 500, 600,0, 700}", "ascii"),
        ("wavelength units = µm\nwavelength =\n{0.4005, .5, 6e-1, 0.7,}", "latin-1"),
        ("band names = {400.5 Nanometers, B2 (0.5 um), 600nm, 700.0}", "ascii"),
    ],
)
def test_wavelengths(tmp_path, text, encoding):
    scene = cf.open_scene(save(tmp_path, text, encoding=encoding))
    assert scene.wavelengths.tolist() == [400.5, 500, 600, 700]


def test_scaling_comes_after_no_data(tmp_path):
    extra = "data gain values = {1,2,3,4}\ndata offset values = {0,0,0,8}\nbbl = {1,0,1,1}"
    scene = cf.open_scene(save(tmp_path, extra, data_ignore_value=3, reflectance_scale_factor=4))
    expected = (np.where(CUBE == 3, np.nan, CUBE) * [1, 2, 3, 4] + [0, 0, 0, 8]) / 4
    np.testing.assert_array_equal(scene.read(), expected[:, :, [0, 2, 3]])


@pytest.mark.parametrize(
    "info",
    [
        "UTM, 1.5, 1.5, 500000, 4e6, 30, 20, 16, South, WGS-84, units=Meters",
        "UTM, 1, 1, 500000, 4e6, 17, 17, 11, North, WGS-84, units=Meters, rotation=-31.5",
        "UTM, 1, 1, 500000, 4e6, 30, 30, 16, North, North America 1927",
        "Geographic Lat/Lon, 3, 2, -87.5, 40.25, 0.001, 0.001, WGS-84, units=Degrees",
    ],
)
def test_map_info_agrees_with_gdal(tmp_path, info):
    place = cf.open_scene(save(tmp_path, map_info="{" + info + "}")).georeference
    with rasterio.open(tmp_path / "x.img") as raster:
        assert place.transform == pytest.approx(tuple(raster.transform)[:6], rel=1e-12)
        assert rasterio.CRS.from_user_input(place.crs).to_epsg() == raster.crs.to_epsg()


@pytest.mark.parametrize("interleave", ORDERS)
def test_what_spectral_writes(tmp_path, interleave):
    metadata = {"wavelength": [0.4, 0.5, 0.6, 0.7], "wavelength units": "um"}
    spectral.envi.save_image(
        str(tmp_path / "s.hdr"), CUBE, dtype="i2", interleave=interleave, metadata=metadata
    )
    scene = cf.open_scene(tmp_path / "s.hdr")
    np.testing.assert_array_equal(scene.read(), CUBE)
    assert scene.wavelengths.tolist() == [400, 500, 600, 700]


def test_a_classification_that_spectral_writes(tmp_path):
    values, colours = (CUBE[:, :, 0] % 3).astype("u1"), [(0, 0, 0), (9, 8, 7), (1, 2, 3)]
    spectral.envi.save_classification(
        str(tmp_path / "c.hdr"), values, class_names=["none", "a b", "c"], class_colors=colours
    )
    labels = cf.open_labels(tmp_path / "c.hdr")
    np.testing.assert_array_equal(labels, values)
    assert (labels.names, labels.colours) == ({1: "a b", 2: "c"}, {1: (9, 8, 7), 2: (1, 2, 3)})


def test_calibrating_never_holds_the_cube(tmp_path):
    header = save(tmp_path, data=b"", lines=696, samples=520, bands=128)
    with (tmp_path / "x.img").open("wb") as file:
        file.truncate(696 * 520 * 128 * 2)
    scene = cf.open_scene(header)
    tracemalloc.start()
    scene = scene.prepare(white=np.full((3, 520, 128), 3.0), dark=np.ones(128))
    for top in range(0, 696, 8):
        assert scene.read(slice(top, top + 8)).max() == -0.5
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10e6
    assert len(pickle.dumps(cf.open_scene(header))) < 2000


def test_envi_and_npy_import_nothing_heavy(tmp_path):
    save(tmp_path, map_info="{UTM, 1, 1, 5e5, 4e6, 30, 30, 16, North, WGS-84}")
    np.save(tmp_path / "x.npy", CUBE)
    script = """
import sys, cubefold as cf
from cubefold.io.writers import write_map
cf.open_scene("x.hdr").read()
write_map("map.npy", cf.Labels(cf.open_scene("x.npy").read()[:, :, 0]))
heavy = "scipy rasterio h5py PIL pandas tifffile charset_normalizer sklearn".split()
assert not set(heavy) & set(sys.modules), set(heavy) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
