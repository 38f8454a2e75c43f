"""Axes come from the file or from the user, never from which sides look alike."""

import pickle
from itertools import permutations

import h5py
import numpy as np
import pytest
import rasterio
import spectral
import tifffile
from scipy.io import savemat

import cubefold as cf
from cubefold.io.scenes import open_reference

CUBE = np.arange(18 * 20 * 7, dtype="u2").reshape(18, 20, 7)
PAGES = CUBE.transpose(2, 0, 1).copy()
ORDERS = ["".join(letters) for letters in permutations("YXC")]


def stored_as(letters):
    return np.ascontiguousarray(CUBE.transpose(["YXC".index(letter) for letter in letters]))


def by_h5py(path, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("cube", data=values, **options)


def by_matlab_v73(path, values):
    with h5py.File(path, "w") as file:
        file.create_dataset("cube", data=values.T, chunks=True).attrs["MATLAB_class"] = "uint16"


STATING_NONE = {
    "x.npy": np.save,
    "x.npz": np.savez,
    "x.mat": lambda path, values: savemat(path, {"cube": values}),
    "v73.h5": by_matlab_v73,
    "x.h5": by_h5py,
    "chunks.h5": lambda path, values: by_h5py(path, values, chunks=(4, 3, 5), compression=1),
    "x.tif": tifffile.imwrite,
    "zlib.tif": lambda path, values: tifffile.imwrite(path, values, compression="zlib"),
    "tiles.tif": lambda path, values: tifffile.imwrite(path, values, tile=(16, 16)),
    "pages.tif": lambda path, values: tifffile.imwrite(path, values, metadata=None),
    "batch.tif": lambda path, values: tifffile.imwrite(path, values[None]),
}


@pytest.fixture(autouse=True)
def _in_many_strips(monkeypatch):
    monkeypatch.setattr("cubefold.io.sources._STRIP_BYTES", 1)
    monkeypatch.setattr("cubefold.io.tiff_segments.BATCH_BYTES", 1)


@pytest.mark.parametrize("name", STATING_NONE)
@pytest.mark.parametrize("order", ORDERS)
def test_the_user_s_order_opens_any_array_or_stack(tmp_path, name, order):
    STATING_NONE[name](path := tmp_path / name, stored_as(order))
    sent = pickle.dumps(cf.open_scene(path, axes=order))
    assert len(sent) < CUBE.nbytes / 2
    np.testing.assert_array_equal(pickle.loads(sent), CUBE)
    np.testing.assert_array_equal(open_reference(path, "white", axes=order), CUBE)


@pytest.mark.parametrize(
    "axes", ["bands,rows,columns", "Band, Lines, Samples", "BYX", "cyx", "b,y,x", "CHW", "BSQ"]
)
def test_the_spellings_of_an_order(axes):
    np.testing.assert_array_equal(cf.open_scene(PAGES, axes=axes), CUBE)


@pytest.mark.parametrize("axes", ["", "yx", "yyb", "rcb", "bands,rows", "tyxb", "last"])
def test_other_words_are_refused(axes):
    with pytest.raises(cf.CubefoldError, match="bands,rows,columns"):
        cf.open_scene(CUBE, axes=axes)


def test_a_saved_array_is_refused_with_both_readings(tmp_path, rng):
    cube = rng.integers(0, 999, (100, 120, 224), "u2")
    tifffile.imwrite(path := tmp_path / "x.tif", cube)
    with pytest.raises(cf.CubefoldError) as refusal:
        cf.open_scene(path)
    assert "--axes rows,columns,bands for 100×120 pixels of 224 bands" in str(refusal.value)
    assert "--axes bands,rows,columns for 120×224 pixels of 100 bands" in str(refusal.value)
    np.testing.assert_array_equal(cf.open_scene(path, axes="rows,columns,bands"), cube)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("shape", [(30, 30, 8), (8, 30, 30), (1, 20, 9), (3, 20, 9), (1, 6, 7, 8)])
def test_no_shape_is_taken_as_a_sign(tmp_path, shape):
    values = np.arange(np.prod(shape), dtype="u2").reshape(shape)
    tifffile.imwrite(path := tmp_path / "x.tif", values)
    with pytest.raises(cf.CubefoldError, match="--axes"):
        cf.open_scene(path)
    np.testing.assert_array_equal(cf.open_scene(path, axes="bip"), values.reshape(shape[-3:]))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("order", "options"),
    [
        *((order, {"metadata": {"axes": order}}) for order in ORDERS),
        *((order, {"metadata": {"wavelengths": [*range(7)]}}) for order in ("YXC", "YCX", "CYX")),
        ("YXC", {"photometric": "minisblack", "planarconfig": "contig"}),
        ("CYX", {"photometric": "minisblack", "planarconfig": "separate"}),
    ],
)
def test_a_saved_array_that_states_its_axes(tmp_path, order, options, compression):
    tifffile.imwrite(tmp_path / "x.tif", stored_as(order), compression=compression, **options)
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.tif"), CUBE)


@pytest.mark.parametrize("shape", [(18, 20), (1, 18, 20), (18, 20, 1)])
def test_a_saved_map_needs_no_axes(tmp_path, shape):
    tifffile.imwrite(tmp_path / "x.tif", CUBE[:, :, 0].reshape(shape) % 3)
    np.testing.assert_array_equal(cf.open_labels(tmp_path / "x.tif"), CUBE[:, :, 0] % 3)


def test_the_user_can_correct_a_stack_but_a_reference_keeps_its_word(tmp_path):
    tifffile.imwrite(path := tmp_path / "x.tif", CUBE, imagej=True)
    with pytest.warns(cf.CubefoldWarning, match="shows the axes bands,rows,columns"):
        np.testing.assert_array_equal(cf.open_scene(path, axes="yxb"), CUBE)
    tifffile.imwrite(path, PAGES, imagej=True)
    np.testing.assert_array_equal(open_reference(path, "white", axes="yxb"), CUBE)


def test_references_in_memory_or_of_fewer_dimensions(tmp_path):
    np.testing.assert_array_equal(open_reference(PAGES, "dark", axes="bsq"), CUBE)
    np.save(tmp_path / "line.npy", CUBE[0])
    assert open_reference(tmp_path / "line.npy", "dark", axes="bsq").shape == (1, 20, 7)


@pytest.mark.parametrize("axes", ["bsq", "bil", "bip", "xyb"])
def test_a_job_s_axes_leave_fixed_formats_alone(tmp_path, axes):
    spectral.envi.save_image(str(tmp_path / "x.hdr"), CUBE, interleave="bil")
    grid = rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)
    with rasterio.open(tmp_path / "x.tif", "w", "GTiff", 20, 18, 7, None, grid, "uint16") as raster:
        raster.write(PAGES)
    for path in (tmp_path / "x.hdr", tmp_path / "x.tif"):
        scene = cf.open_scene(path, axes=axes)
        np.testing.assert_array_equal(scene, CUBE)
        assert "fixes its axes" in scene.assumptions[0]
        np.testing.assert_array_equal(open_reference(path, "white", axes=axes), CUBE)


@pytest.mark.parametrize("order", ["CYX", "YCX", "YXC"])
@pytest.mark.parametrize("as_scales", [False, True])
def test_named_dimensions_show_the_bands(tmp_path, order, as_scales):
    with h5py.File(tmp_path / "x.nc", "w") as file:
        file["cube"] = stored_as(order)
        for axis, letter, size in zip(file["cube"].dims, order, file["cube"].shape, strict=True):
            name = {"Y": "lat", "X": "lon", "C": "band"}[letter]
            if as_scales:
                axis.attach_scale(file.create_dataset(name, data=np.arange(size)))
            else:
                axis.label = name
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.nc"), CUBE)


def test_wavelengths_that_fit_two_axes_decide_nothing(tmp_path):
    savemat(path := tmp_path / "x.mat", {"cube": PAGES[:, :7], "wl": np.arange(7.0)})
    with pytest.raises(cf.CubefoldError, match=r"bands,rows,columns .* rows,bands,columns"):
        cf.open_scene(path)
    scene = cf.open_scene(path, axes="bsq")
    np.testing.assert_array_equal(scene, CUBE[:7])
    assert scene.wavelengths.tolist() == [*range(7)]


def test_a_map_beside_a_cube_shows_that_the_bands_may_come_first(tmp_path):
    savemat(path := tmp_path / "x.mat", {"cube": PAGES, "gt": CUBE[:, :, 0] % 3})
    with pytest.raises(cf.CubefoldError, match=r"gt suggests.*18×20 pixels of 7 bands"):
        cf.open_scene(path)
    savemat(path, {"cube": CUBE, "white": CUBE[0]})
    np.testing.assert_array_equal(cf.open_scene(path), CUBE)
