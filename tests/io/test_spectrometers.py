import pickle
import struct
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import cubefold as cf
from cubefold.workflows.info import describe
from tests.spectrometers import write_agilent, write_opus, write_spc, write_wdf

X = np.linspace(1800, 900, 10)


@pytest.fixture
def spectra(rng):
    return rng.uniform(0.1, 1, (12, 10)).astype("f4")


@pytest.fixture
def real(real_data):
    return real_data / "formats" / "spectrometers"


def test_opus_gives_the_result_and_not_the_single_channel(tmp_path, spectra):
    path = write_opus(tmp_path / "a.0", X, {"a": spectra[0], "sm": spectra[1]})
    samples = cf.open_samples(path)
    assert_array_equal(samples.values, spectra[:1])
    assert_allclose(samples.wavelengths, X)
    assert (samples.unit, samples.raman, samples.assumptions) == ("cm-1", False, ())
    assert_array_equal(cf.open_samples(path, "sm").values, spectra[1:2])
    with pytest.raises(cf.CubefoldError, match=r"a \(Absorbance\)"):
        cf.open_samples(path, "t")


def test_opus_says_which_of_two_results_it_took(tmp_path, spectra):
    path = write_opus(tmp_path / "a.0", [2, 3, 4], {"t": spectra[0, :3], "a": spectra[1, :3]}, "MI")
    samples = cf.open_samples(path)
    assert "took the block a" in samples.assumptions[0]
    assert (samples.wavelengths.tolist(), samples.unit) == ([2000, 3000, 4000], "nm")


def test_an_opus_series_is_a_set_and_a_map_is_a_scene(tmp_path, spectra):
    series = cf.open_samples(write_opus(tmp_path / "a.0", X, {"ra": spectra}))
    assert_array_equal(series.values, spectra)
    assert series.raman
    with pytest.warns(cf.CubefoldWarning, match="row by row"):
        scene = cf.open_scene(write_opus(tmp_path / "b.1", X, {"a": spectra}, NPX=4, NPY=3))
    assert_array_equal(scene, spectra.reshape(3, 4, 10))


RASTER = [(x, y) for y in range(3) for x in range(4)]


def test_a_wdf_map_agrees_with_the_library(tmp_path, spectra):
    from renishawWiRE import WDFReader

    path = write_wdf(tmp_path / "map.wdf", X, spectra, RASTER, grid=(4, 3))
    scene, theirs = cf.open_scene(path), WDFReader(path)
    theirs.close()
    assert_array_equal(scene, theirs.spectra)
    assert_array_equal(scene.wavelengths, theirs.xdata)
    assert_array_equal(pickle.loads(pickle.dumps(scene)), scene)
    assert (scene.unit, scene.raman, describe(path)["kind"]) == ("cm-1", True, "cube")
    assert_array_equal(cf.open_samples(path).values, spectra)


@given(st.permutations(range(12)), st.floats(0.01, 500), st.floats(-1e4, 1e4), st.booleans())
def test_a_wdf_map_follows_the_stage(tmp_path_factory, order, step, origin, shaky):
    rng = np.random.default_rng(0)
    spectra = rng.uniform(size=(12, 10)).astype("f4")
    places = origin + step * (np.array(RASTER) + shaky * rng.uniform(-0.02, 0.02, (12, 2)))
    path = write_wdf(tmp_path_factory.mktemp("wdf") / "a.wdf", X, spectra[order], places[order])
    assert_array_equal(cf.open_scene(path), spectra.reshape(3, 4, 10))


def test_what_a_stopped_wdf_map_did_not_reach_is_nodata(tmp_path, spectra):
    with pytest.warns(cf.CubefoldWarning, match="stopped after 10 of 12"):
        cube = cf.open_scene(write_wdf(tmp_path / "a.wdf", X, spectra[:10], RASTER[:10], 12)).read()
    assert np.isnan(cube).all(axis=2).ravel().tolist() == [False] * 10 + [True] * 2


@pytest.mark.parametrize(
    "places", [None, [(n, 0) for n in range(12)], [(n, n) for n in range(12)], RASTER[:6] * 2]
)
def test_a_wdf_series_line_or_volume_is_a_set(tmp_path, spectra, places):
    path = write_wdf(tmp_path / "a.wdf", X, spectra, places, unit=3)
    assert [describe(path)[key] for key in ("kind", "shape", "unit")] == ["samples", [12, 10], "nm"]
    with pytest.raises(cf.CubefoldError, match="set of samples"):
        cf.open_scene(path)


def test_spc_sets_and_maps(tmp_path, spectra):
    samples = cf.open_samples(write_spc(tmp_path / "a.spc", X, spectra, "XRAMANS"))
    assert_array_equal(samples.values, spectra)
    assert (samples.wavelengths.tolist(), samples.raman) == (X.tolist(), True)
    scene = cf.open_scene(write_spc(tmp_path / "b.spc", X, spectra, planes=3))
    assert_array_equal(scene, spectra.reshape(3, 4, 10))


def test_a_lone_spc_spectrum_is_scaled_by_the_main_header(tmp_path):
    head = struct.pack("<BBBbIddIB", 0, 0x4B, 0, 2, 2, 400, 500, 1, 3).ljust(512 + 32, b"\0")
    (tmp_path / "a.spc").write_bytes(head + struct.pack("<2I", 0x40000000, 0xC0000000))
    assert cf.open_samples(tmp_path / "a.spc").values.tolist() == [[1, -1]]


@given(st.lists(st.integers(-(2**31), 2**31 - 1), min_size=2, max_size=9), st.integers(-20, 40))
def test_old_spc(tmp_path_factory, stored, exponent):
    head = struct.pack("<BBhfffB", 0, 0x4D, exponent, len(stored), 400, 500, 3).ljust(256, b"\0")
    path = tmp_path_factory.mktemp("spc") / "old.spc"
    path.write_bytes(head + b"".join(struct.pack("<hH", *divmod(n, 2**16)) for n in stored))
    samples = cf.open_samples(path)
    assert samples.values.tolist() == [[n * 2.0 ** (exponent - 32) for n in stored]]
    assert samples.wavelengths[[0, -1]].tolist() == [400, 500]


def test_peaks_of_mass_spectra_are_not_interpolated(tmp_path):
    peaks = [([27.9, 44.1], [5, 7]), ([28.05, 31.9, 32.1], [1, 2, 3])]
    with pytest.warns(cf.CubefoldWarning, match="whole m/z"):
        samples = cf.open_samples(write_spc(tmp_path / "a.spc", None, peaks, "XMUNITS"))
    assert (samples.wavelengths.tolist(), samples.unit) == ([28, 32, 44], "m/z")
    assert samples.values.tolist() == [[5, 0, 7], [1, 5, 0]]


@pytest.fixture
def mosaic(tmp_path, rng):
    names = [f"_{x:04d}_{y:04d}.dmd" for x in range(3) for y in range(2)]
    return write_agilent(tmp_path / "scan.dmt", {n: rng.uniform(size=(5, 4, 4)) for n in names})


def test_an_agilent_mosaic_agrees_with_the_library(mosaic):
    from agilent_format import agilentMosaic

    scene, theirs = cf.open_scene(mosaic), agilentMosaic(mosaic)
    assert_array_equal(scene, theirs.data)
    assert_array_equal(scene.read(slice(3, 6), slice(1, 11, 3)), theirs.data[3:6, 1:11:3])
    assert_array_equal(cf.open_scene(mosaic.with_name("SCAN_0001_0000.dmd")), theirs.data)
    assert (scene.wavelengths.tolist(), scene.unit) == (theirs.wavenumbers, "cm-1")


def test_missing_tiles(mosaic):
    mosaic.with_name("SCAN_0002_0001.dmd").unlink()
    with pytest.warns(cf.CubefoldWarning, match="1 tiles are missing"):
        assert np.isnan(cf.open_scene(mosaic).read()[:4, 8:]).all()
    mosaic.with_name("SCAN_0000_0000.dmd").unlink()
    with pytest.raises(cf.CubefoldError, match="whole folder"):
        cf.open_scene(mosaic)


@pytest.mark.parametrize("name", ["scan.bsp", "SCAN.dat"])
def test_a_single_agilent_tile(tmp_path, rng, name):
    tile = rng.uniform(size=(5, 4, 4)).astype("f4")
    write_agilent(tmp_path / "scan.bsp", {".dat": tile})
    assert_array_equal(cf.open_scene(tmp_path / name), tile.transpose(1, 2, 0))


def test_a_tivita_cube_is_upright(tmp_path, rng):
    cube, path = rng.uniform(size=(4, 6, 100)).astype("f4"), tmp_path / "08_59_25_SpecCube.dat"
    data = struct.pack(">3i", 6, 4, 100) + cube[::-1].swapaxes(0, 1).astype(">f4").tobytes()
    path.write_bytes(data)
    scene = cf.open_scene(path)
    assert_array_equal(pickle.loads(pickle.dumps(scene)), cube)
    assert (scene.wavelengths[[0, -1]].tolist(), scene.unit) == ([500, 995], "nm")
    (tmp_path / "cut_SpecCube.dat").write_bytes(data[:-4])
    with pytest.raises(cf.CubefoldError, match="truncated"):
        cf.open_scene(tmp_path / "cut_SpecCube.dat")


@pytest.mark.parametrize("suffix", [".0", ".wdf", ".spc"])
def test_a_file_that_is_cut_short_or_zeroed_is_refused(tmp_path, spectra, suffix):
    path = tmp_path / f"a{suffix}"
    if suffix == ".0":
        write_opus(path, X, {"sm": spectra[0], "a": spectra[1]})
    else:
        (write_wdf if suffix == ".wdf" else write_spc)(path, X, spectra)
    data = path.read_bytes()
    for damaged in (
        *(data[:size] for size in range(5, len(data) - 300 * (suffix == ".spc"), 37)),
        data[:4] + bytes(999),
    ):
        path.write_bytes(damaged)
        with pytest.raises(cf.CubefoldError, match=path.name):
            cf.open_samples(path)


def test_a_missing_extra_is_named(tmp_path, spectra, monkeypatch):
    monkeypatch.setitem(sys.modules, "brukeropus", None)
    write_opus(tmp_path / "a.0", X, {"a": spectra[0]})
    for source in (tmp_path / "a.0", tmp_path):
        with pytest.raises(cf.CubefoldError, match=r"pip install 'cubefold\[spectrometers\]'"):
            cf.open_samples(source)


def test_real_opus_agrees_with_its_text_export(real):
    ours, export = (cf.open_samples(real / f"peach_juice.{end}") for end in ("0", "dpt"))
    assert_allclose(ours.values, export.values, atol=1e-5)
    assert_allclose(ours.wavelengths, export.wavelengths, atol=1e-4)


def test_real_wdf_agrees_with_the_library(real):
    from renishawWiRE import WDFReader

    ours, theirs = cf.open_samples(real / "sp.wdf"), WDFReader(real / "sp.wdf")
    theirs.close()
    assert_array_equal(ours.values[0], theirs.spectra)
    assert_array_equal(ours.wavelengths, theirs.xdata)


def test_real_spc_agrees_with_the_library(real):
    from spc_io import SpcRaw

    with pytest.warns(cf.CubefoldWarning, match="whole m/z"):
        ours = cf.open_samples(real / "m_xyxy.spc")
    with (real / "m_xyxy.spc").open("rb") as file:
        totals = [sub.yarray.sum() for sub in SpcRaw.from_bytes_io(file).subs]
    # The first subfile was rewritten at the file's end, where the library does not look.
    assert_array_equal(ours.values.sum(axis=1)[1:], totals[1:])


def test_a_real_mosaic_agrees_with_its_envi_export(real):
    ours = cf.open_scene(real / "agilent_mosaic" / "5_mosaic_agg1024.dmt")
    export = cf.open_scene(real / "agilent_mosaic" / "5_Mosaic_agg1024.dat")
    assert_array_equal(ours, export)
    assert_allclose(ours.wavelengths, export.wavelengths, atol=1e-4)
