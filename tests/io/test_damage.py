"""Damage that a format can show is refused, and never read as data."""

import gzip

import h5py
import numpy as np
import pytest
import rasterio
import spectral
import tifffile
from PIL import Image
from scipy.io import savemat

import cubefold as cf
from cubefold.io.scenes import open_reference

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

CUBE = np.random.default_rng(0).integers(1, 900, (40, 36, 6), "u2")


def pages(values):
    return np.atleast_3d(values).transpose(2, 0, 1)


def by_h5py(path, values, matlab=False, **filters):
    with h5py.File(path, "w", userblock_size=512 * matlab) as file:
        file.create_dataset("c", data=values.T if matlab else values, chunks=True, **filters)
    if matlab:
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def by_gzip(path, values):
    header = path.with_suffix(".hdr")
    spectral.envi.save_image(str(header), values, force=True, metadata={"file compression": 1})
    path.write_bytes(gzip.compress(path.read_bytes()))


def by_rasterio(path, values, **options):
    count, height, width = pages(values).shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="uint16", **options) as out:
        out.write(pages(values))


def by_tifffile(**options):
    return lambda path, values: tifffile.imwrite(path, pages(values), **options)


def by_pillow(path, values, compression):
    first, *rest = map(Image.fromarray, pages(values))
    first.save(path, save_all=True, append_images=rest, compression=compression)


WITH_CHECKSUM = {
    "v7.mat": lambda path, values: savemat(path, {"c": values}, do_compression=True),
    "struct.mat": lambda path, values: savemat(path, {"s": {"c": values}}, do_compression=True),
    "v73.mat": lambda path, values: by_h5py(path, values, True, compression="gzip"),
    "stored.npz": np.savez,
    "deflated.npz": np.savez_compressed,
    "gzip.h5": lambda path, values: by_h5py(path, values, compression="gzip", shuffle=True),
    "fletcher.h5": lambda path, values: by_h5py(path, values, fletcher32=True),
    "gzip.img": by_gzip,
    "deflate.tif": lambda path, values: by_rasterio(path, values, compress="deflate", predictor=2),
    "shaped.tif": by_tifffile(compression="zlib", metadata={"axes": "CYX"}),
    "imagej.tif": by_tifffile(compression="zlib", imagej=True),
    "ome.tif": by_tifffile(compression="zlib", ome=True),
    "pages.tif": by_tifffile(compression="zlib", metadata=None),
    "lzma.tif": by_tifffile(compression="lzma", metadata=None),
}
WRITERS = WITH_CHECKSUM | {
    "lzw.tif": lambda path, values: by_rasterio(path, values, compress="lzw"),
    "lzw_pages.tif": lambda path, values: by_pillow(path, values, "tiff_lzw"),
    "packbits_pages.tif": lambda path, values: by_pillow(path, values, "packbits"),
    "raw_pages.tif": lambda path, values: by_pillow(path, values, "raw"),
    "plain_pages.tif": by_tifffile(metadata=None),
}


def zeroed(data, start):
    return data[:start] + bytes(len(data) - start)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]


def read(path):
    return cf.open_scene(path).read()


def read_white(path):
    return open_reference(path, "white").read()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("use", [read, read_white])
def test_a_zeroed_second_half_is_refused(tmp_path, name, use):
    WRITERS[name](path := tmp_path / name, CUBE)
    np.testing.assert_array_equal(use(path), CUBE)
    path.write_bytes(zeroed(path.read_bytes(), path.stat().st_size // 2))
    with pytest.raises(cf.CubefoldError, match=rf"{name}.*(damaged|truncated)"):
        use(path)


@pytest.mark.parametrize("name", WITH_CHECKSUM)
@pytest.mark.parametrize(
    ("values", "use"), [(CUBE, read), (CUBE.reshape(120, 72), cf.open_labels)], ids=["cube", "map"]
)
def test_a_flipped_bit_among_the_values_is_refused(tmp_path, name, values, use):
    WRITERS[name](path := tmp_path / name, values)
    use(path)
    path.write_bytes(flipped(path.read_bytes(), int(0.6 * path.stat().st_size)))
    with pytest.raises(cf.CubefoldError, match=rf"{name}.*damaged"):
        use(path)


def assert_right_or_refused(path, versions, expected):
    for data in versions:
        path.write_bytes(data)
        try:
            values = read(path)
        except cf.CubefoldError:
            continue
        np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("name", ["v7.mat", "struct.mat", "stored.npz", "deflated.npz"])
def test_no_flipped_bit_in_a_header_changes_the_cube_or_crashes(tmp_path, name):
    WRITERS[name](path := tmp_path / name, CUBE)
    data = path.read_bytes()
    assert_right_or_refused(path, (flipped(data, at) for at in range(300)), CUBE)


@pytest.mark.parametrize("name", ["gzip.h5", "v73.mat", "pages.tif", "ome.tif", "lzw.tif"])
def test_zeros_from_anywhere_on_lose_no_chunk_or_page_unseen(tmp_path, name):
    WRITERS[name](path := tmp_path / name, small := CUBE[:12, :10])
    data = path.read_bytes()
    assert_right_or_refused(path, (zeroed(data, at) for at in range(0, len(data), 23)), small)


def test_a_damaged_sample_set_is_refused(tmp_path):
    np.savez(path := tmp_path / "x.npz", X=CUBE.reshape(40, -1), y=np.arange(40) % 2 + 1)
    path.write_bytes(flipped(path.read_bytes(), 9000))
    with pytest.raises(cf.CubefoldError, match="damaged"):
        cf.open_samples(path)


def test_a_refusal_is_repeated_on_the_next_read(tmp_path):
    np.savez(path := tmp_path / "x.npz", CUBE)
    path.write_bytes(flipped(path.read_bytes(), 9000))
    scene = cf.open_scene(path)
    for _ in range(2):
        with pytest.raises(cf.CubefoldError, match="damaged"):
            scene.read(slice(1))
