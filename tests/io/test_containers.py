import pickle

import h5py
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from hypothesis.extra.numpy import arrays as any_array
from scipy.io import loadmat, savemat

import cubefold as cf
from cubefold.io.containers import list_arrays

CUBE = np.arange(5 * 7 * 4, dtype="u2").reshape(5, 7, 4)
TRUTH = (CUBE[:, :, 0] % 3).astype("u1")


def save_v5(path, arrays, **options):
    nested = {}
    for name, values in arrays.items():
        struct, _, field = name.rpartition(".")
        (nested.setdefault(struct, {}) if struct else nested)[field] = values
    savemat(path, nested, **options)


def save_hdf5(path, arrays, matlab=False, **options):
    with h5py.File(path, "w", userblock_size=512 if matlab else 0) as file:
        for name, values in arrays.items():
            stored = np.atleast_2d(values).T if matlab else values
            file.create_dataset(name.replace(".", "/"), data=stored, **options)
    if matlab:
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "v5.mat": save_v5,
    "packed.mat": lambda path, arrays: save_v5(path, arrays, do_compression=True),
    "v73.mat": lambda path, arrays: save_hdf5(path, arrays, True),
    "packed73.mat": lambda path, arrays: save_hdf5(path, arrays, True, compression="gzip"),
    "plain.h5": save_hdf5,
    "packed.h5": lambda path, arrays: save_hdf5(path, arrays, compression="gzip"),
    "plain.npz": lambda path, arrays: np.savez(path, **arrays),
    "packed.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
}


@pytest.fixture(params=SAVERS)
def save(request, tmp_path):
    def write(arrays):
        SAVERS[request.param](tmp_path / request.param, arrays)
        return tmp_path / request.param

    return write


@pytest.mark.parametrize("order", "CF")
def test_a_cube_its_labels_and_wavelengths_in_one_file(save, order):
    beside = {"s.wavelength_um": np.array([0.4, 0.5, 0.6, 0.7]), "depth": TRUTH + 0.5}
    path = save({"s.cube": np.asarray(CUBE, order=order), "gt": TRUTH, **beside})
    scene = pickle.loads(pickle.dumps(cf.open_scene(path)))
    np.testing.assert_array_equal(scene.read(), CUBE)
    assert scene.wavelengths.tolist() == [400, 500, 600, 700]
    np.testing.assert_array_equal(cf.open_labels(path, scene), TRUTH)
    np.testing.assert_array_equal(cf.open_labels(path), TRUTH)


def test_several_candidates_are_listed_and_one_can_be_picked(save):
    path = save({"raw": CUBE, "s.white": CUBE + 1, "train": TRUTH, "test": TRUTH * 2})
    with pytest.raises(cf.CubefoldError, match=r"raw \(5×7×4 uint16\), s.white"):
        cf.open_scene(path)
    with pytest.raises(cf.CubefoldError, match="several"):
        cf.open_labels(path)
    with pytest.raises(cf.CubefoldError, match="no variable 'dark'"):
        cf.open_scene(path, "dark")
    with pytest.raises(cf.CubefoldError, match="is not a cube"):
        cf.open_scene(path, "train")
    np.testing.assert_array_equal(cf.open_scene(path, "s.white").read(), CUBE + 1)
    np.testing.assert_array_equal(cf.open_labels(path, variable="test"), TRUTH * 2)


def test_wavelengths_show_that_bands_come_first(save):
    path = save({"cube": CUBE.transpose(2, 0, 1).copy(), "wl": np.arange(4.0)})
    np.testing.assert_array_equal(cf.open_scene(path).read(), CUBE)


def test_transposed_labels_are_called_so(save):
    with pytest.raises(cf.CubefoldError, match="transposed"):
        cf.open_labels(save({"gt": TRUTH.T, "other": np.ones((3, 3))}), cf.Scene(CUBE))


def test_a_sample_set_is_called_so(save):
    with pytest.raises(cf.CubefoldError, match="set of samples"):
        cf.open_scene(save({"fea": np.ones((6, 9)), "gnd": np.arange(6) // 3 + 1}))


@given(share=st.floats(0, 0.99))
def test_a_cut_anywhere_is_refused(save, share):
    path = save({"cube": CUBE})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(cf.CubefoldError, match=path.name):
        cf.open_scene(path)


@pytest.mark.parametrize("suffix", [".mat", ".npy", ".npz", ".h5", ".tif", ".hdr", ".png", ".xyz"])
@pytest.mark.parametrize("opener", [cf.open_scene, cf.open_labels])
def test_a_file_of_another_kind_is_refused(tmp_path, suffix, opener):
    path = tmp_path / f"page{suffix}"
    path.write_text("<html>403 Forbidden</html>" * 20)
    with pytest.raises(cf.CubefoldError, match=path.name):
        opener(path)


def test_a_petabyte_is_refused(tmp_path):
    shape = (10**6, 10**6, 500)
    with h5py.File(tmp_path / "big.h5", "w") as file:
        file.create_dataset("cube", shape, "u2", chunks=(64, 64, 10))
    with (tmp_path / "big.npy").open("wb") as file:
        layout = {"descr": "<u2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, layout)
    for name, cause in (("big.h5", "limit"), ("big.npy", "truncated")):
        with pytest.raises(cf.CubefoldError, match=cause):
            cf.open_scene(tmp_path / name)


@given(
    any_array(
        st.sampled_from(["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]),
        array_shapes(min_dims=2, max_dims=4, min_side=0, max_side=4),
    ),
    st.text("abcXYZ", min_size=1, max_size=31),
    st.booleans(),
)
def test_v5_variables_agree_with_scipy(tmp_path, values, name, packed):
    path = tmp_path / "x.mat"
    savemat(path, {"before": "text", name: values, "more": 1.5}, do_compression=packed)
    found = list_arrays(path)
    assert set(found) == {"before", name, "more"}
    np.testing.assert_array_equal(found[name].load(), loadmat(path)[name])


def test_doubles_that_matlab_stored_as_integers_stay_compact(real_data):
    path = real_data / "salinas_a" / "SalinasA_corrected.mat"
    assert cf.open_scene(path).dtype == np.float32


@pytest.mark.parametrize("name", ["cube", "s.cube"])
def test_a_v5_cube_is_loaded_once_however_often_it_is_listed(tmp_path, rng, monkeypatch, name):
    cube, loads = rng.random((60, 50, 50)), []
    save_v5(path := tmp_path / "x.mat", {name: cube})
    monkeypatch.setattr("scipy.io.loadmat", lambda *a, **k: loads.append(1) or loadmat(*a, **k))
    cf.describe(path)
    list_arrays(path)
    assert len(loads) == 1
    save_v5(path, {name: cube + 1})
    np.testing.assert_array_equal(cf.open_scene(path), cube + 1)


def test_a_matlab_object_does_not_hide_the_cube_beside_it(tmp_path):
    def field(code, content):
        return np.uint32([code, len(content)]).tobytes() + content + bytes(-len(content) % 8)

    # SciPy cannot write an object: its flags, name, kind and class, then an empty array.
    names = b"".join(field(1, text) for text in (b"note", b"MCOS", b"string"))
    string = field(14, field(6, np.uint32([17, 0]).tobytes()) + names + field(14, b""))
    savemat(path := tmp_path / "x.mat", {"cube": CUBE})
    path.write_bytes(path.read_bytes() + string)
    np.testing.assert_array_equal(cf.open_scene(path), CUBE)


def test_a_cube_pickles_as_its_file(save, rng):
    cube = rng.random((30, 20, 10))
    for name in ("cube", "s.cube"):
        scene = cf.open_scene(save({name: cube}))
        scene.read()
        sent = pickle.dumps(scene)
        assert len(sent) < cube.nbytes / 10
        np.testing.assert_array_equal(pickle.loads(sent), cube)


def test_a_v5_cube_beyond_the_memory_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    savemat(tmp_path / "x.mat", {"cube": np.zeros((200, 200, 200))}, do_compression=True)
    little = psutil.virtual_memory()._replace(available=10**6)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: little)
    with pytest.raises(cf.CubefoldError, match=r"x\.mat needs .* ENVI or \.npy"):
        cf.open_scene(tmp_path / "x.mat")


def test_pickles_are_never_opened(tmp_path):
    np.save(tmp_path / "x.npy", np.full((2, 2, 2), None))
    with pytest.raises(cf.CubefoldError, match="object"):
        cf.open_scene(tmp_path / "x.npy")
    np.savez(tmp_path / "x.npz", cube=CUBE, notes={"a": 1})
    assert cf.open_scene(tmp_path / "x.npz").shape == CUBE.shape


@pytest.mark.parametrize("version", ["earliest", "latest"])
@pytest.mark.parametrize("chunks", [(2, 3, 2), CUBE.shape])
@pytest.mark.parametrize("maxshape", [None, (5, None, 4), (None, None, 4)])
def test_every_kind_of_chunk_index_is_taken_as_sound(tmp_path, version, chunks, maxshape):
    with h5py.File(tmp_path / "x.h5", "w", libver=version) as file:
        file.create_dataset("c", data=CUBE, chunks=chunks, maxshape=maxshape, compression=1)
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.h5"), CUBE)


def test_netcdf_attributes_are_applied(tmp_path):
    with h5py.File(tmp_path / "x.nc", "w") as file:
        file["cube"], file["wavelength"] = CUBE, [1, 2, 3, 4]
        file["cube"].attrs.update(_FillValue=[3], scale_factor=0.5, add_offset=1)
        file["wavelength"].attrs["units"] = np.bytes_("microns")
    scene = cf.open_scene(tmp_path / "x.nc")
    np.testing.assert_array_equal(scene.read(), np.where(CUBE == 3, np.nan, CUBE / 2 + 1))
    assert scene.wavelengths[0] == 1000


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4"])
@pytest.mark.parametrize("written", [23, 10, 0])
@pytest.mark.parametrize("from_matlab", [False, True])
@pytest.mark.parametrize(
    "filters",
    [{}, {"compression": "lzf"}]
    + [{"compression": 4, **more} for more in ({}, {"shuffle": True}, {"fletcher32": True})],
)
def test_hdf5_chunks_read_as_h5py_reads_them(
    tmp_path, rng, monkeypatch, dtype, written, from_matlab, filters
):
    monkeypatch.setattr("cubefold.io.sources._STRIP_BYTES", 1)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        cube = file.create_dataset(
            "c", (23, 9, 11), dtype, chunks=(5, 4, 3), fillvalue=7, **filters
        )
        cube[:written] = rng.integers(0, 200, (written, 9, 11))
        cube.attrs["MATLAB_class"] = "double" * from_matlab
        expected = cube[()].T if from_matlab else cube[()]
    np.testing.assert_array_equal(cf.open_scene(tmp_path / "x.h5"), expected)
