import subprocess
import sys

import h5py
import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.io import loadmat, savemat
from scipy.ndimage import gaussian_filter

from cubefold import CubefoldError, Labels, Samples, open_samples
from cubefold.io.samples import is_sample_set, write_samples


def save(path, **arrays):
    if path.suffix == ".mat":
        savemat(path, arrays)
    elif path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


@pytest.mark.parametrize("suffix", [".mat", ".npz", ".h5"])
@pytest.mark.parametrize(("x", "y"), [("fea", "gnd"), ("X", "y"), ("X_train", "y_train")])
def test_containers(tmp_path, rng, suffix, x, y):
    values = rng.random((4, 6))
    path = save(tmp_path / f"set{suffix}", **{x: values, y: [3.0, 0, 3, 1]})
    samples = open_samples(path)
    assert is_sample_set(path)
    np.testing.assert_array_equal(samples.values, values)
    assert [samples.names[label] for label in samples.labels] == ["3", "0", "3", "1"]
    assert samples.labels.tolist() == [3, 4, 3, 1]


@pytest.mark.parametrize("kind", [object, str])
def test_matlab_text_labels_and_samples_in_columns(tmp_path, rng, kind):
    values, gnd = rng.random((5, 3)), np.array(["woods", "corn", "Woods"], kind)
    samples = open_samples(save(tmp_path / "set.mat", fea=values, gnd=gnd))
    np.testing.assert_array_equal(samples.values, values.T)
    assert (samples.labels.tolist(), samples.names) == ([2, 1, 2], {1: "corn", 2: "woods"})


def test_labels_of_another_length_are_refused(tmp_path):
    with pytest.raises(CubefoldError, match="4 samples in fea, but 3 labels"):
        open_samples(save(tmp_path / "set.mat", fea=np.ones((4, 6)), gnd=[1, 2, 3]))


def test_rows_become_upright_images_but_spectra_do_not(tmp_path, rng):
    images = gaussian_filter(rng.normal(size=(20, 16, 16)), (0, 1.5, 1.5))
    path = save(tmp_path / "faces.mat", fea=images.transpose(0, 2, 1).reshape(20, 256))
    np.testing.assert_array_equal(open_samples(path).values, images)
    assert open_samples(path, image_shape=None).shape == (20, 256)
    assert open_samples(path, image_shape=(32, 8)).shape == (20, 32, 8)
    with pytest.raises(CubefoldError, match="cannot be an image of 5×5"):
        open_samples(path, image_shape=(5, 5))
    for smoothness in (0, 2, 20):
        spectra = gaussian_filter(rng.normal(size=(20, 256)), (0, smoothness))
        assert open_samples(save(tmp_path / "spectra.mat", fea=spectra)).shape == (20, 256)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ({"fea": (4, 6)}, True),
        ({"X": (4, 5, 6), "y": (4,)}, True),
        ({"X": (4, 5, 6)}, False),
        ({"X": (4, 5, 6), "y": (4, 5)}, False),
        ({"data": (4, 5, 6), "x": (5,), "y": (4,)}, False),
        ({"cube": (4, 5, 6), "spectra": (3, 6)}, False),
        ({"gt": (4, 5)}, False),
    ],
)
@pytest.mark.parametrize("suffix", [".mat", ".npz"])
def test_sets_are_told_from_cubes_and_maps(tmp_path, shapes, expected, suffix):
    arrays = {name: np.ones(shape) for name, shape in shapes.items()}
    assert is_sample_set(save(tmp_path / f"file{suffix}", **arrays)) is expected


def test_telling_a_cube_imports_nothing_heavy(tmp_path):
    np.save(tmp_path / "cube.npy", np.ones((2, 3, 4)))
    (tmp_path / "cube.hdr").write_text("ENVI\n")
    script = (
        "import sys; from cubefold.io.samples import is_sample_set\n"
        "assert not is_sample_set('cube.npy') and not is_sample_set('cube.hdr')\n"
        "print({'scipy', 'pandas', 'h5py', 'PIL', 'openpyxl'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr


def put_images(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)


def test_a_folder_for_each_class(tmp_path, rng):
    images = rng.integers(0, 255, (3, 4, 5), np.uint8)
    names = ["s2/2.PNG", "s2/10.pgm", "s10/1.bmp"]
    put_images(tmp_path, dict(zip(names, images, strict=True)))
    (tmp_path / "s2" / "._2.png").write_bytes(b"resource fork")
    (tmp_path / "README.txt").write_text("Faces")
    samples = open_samples(tmp_path)
    np.testing.assert_array_equal(samples.values, images)
    assert (samples.labels.tolist(), samples.names) == ([1, 1, 2], {1: "s2", 2: "s10"})
    assert samples.ids.tolist() == names
    assert open_samples(tmp_path / "s2").labels is None


def test_colour_and_sixteen_bits_are_kept(tmp_path, rng):
    colour = rng.integers(0, 255, (4, 5, 3), np.uint8)
    put_images(tmp_path / "colour", {"a.png": colour, "b.png": colour[..., 0]})
    np.testing.assert_array_equal(open_samples(tmp_path / "colour").values[0], colour)
    put_images(tmp_path / "deep", {"a.png": np.full((4, 5), 40_000, np.uint16)})
    assert open_samples(tmp_path / "deep").values.max() == 40_000


def test_folders_that_are_no_set_are_refused(tmp_path):
    with pytest.raises(CubefoldError, match="no images"):
        open_samples(tmp_path)
    put_images(
        tmp_path, {"train/a/1.png": np.ones((4, 5), "u1"), "test/a/1.png": np.ones((4, 5), "u1")}
    )
    with pytest.raises(CubefoldError, match="parts of a split"):
        open_samples(tmp_path)
    put_images(tmp_path, {"train/b/1.png": np.ones((5, 4), "u1")})
    with pytest.raises(CubefoldError, match=r"is 5×4, but .* is 4×5"):
        open_samples(tmp_path / "train")
    (tmp_path / "test/a/2.png").write_text("not an image")
    with pytest.raises(CubefoldError, match=r"2\.png"):
        open_samples(tmp_path / "test")


@pytest.fixture
def biopsies(rng):
    return Samples(
        rng.random((3, 4)),
        np.array([2, 0, 1]),
        {1: "=cmd", 2: "正常"},
        groups=np.array(["007", "7", "7"]),
        wavelengths=np.array([450.5, 500, 550, 600]),
        ids=np.array(["a", "b", "-c"]),
    )


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".mat", ".npz"])
def test_a_written_set_opens_the_same(tmp_path, biopsies, suffix):
    write_samples(tmp_path / f"set{suffix}", biopsies)
    again = open_samples(tmp_path / f"set{suffix}")
    np.testing.assert_allclose(again.values, biopsies.values, rtol=1e-12)
    for field in ("labels", "groups", "wavelengths", "ids"):
        np.testing.assert_array_equal(getattr(again, field), getattr(biopsies, field))
    assert again.names == biopsies.names
    with pytest.raises(CubefoldError, match="one of the inputs"):
        write_samples(tmp_path / f"set{suffix}", again)


def test_predictions_are_written_in_the_models_classes(tmp_path, biopsies):
    predicted = Labels([[2], [1], [2]], {1: "1", 2: "0"})
    for name in ("out.csv", "out.npy", "out.mat"):
        write_samples(tmp_path / name, biopsies, [[0.5], [-1], [2]], predicted)
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[:3] == [
        "id,group,label,predicted,feature_1",
        "a,007,正常,0,0.5",
        "b,7,,1,-1.0",
    ]
    assert np.load(tmp_path / "out.npy").tolist() == [0, 1, 0]
    assert loadmat(tmp_path / "out.mat")["predicted"].tolist() == [[0], [1], [0]]
    with pytest.raises(CubefoldError, match=r"End the name in \.csv"):
        write_samples(tmp_path / "out.png", biopsies)


@pytest.mark.parametrize("name", ["YaleB_32x32", "COIL20", "ORL_32x32", "PIE_pose27"])
def test_the_public_image_sets_are_seen_to_be_images(real_data, name):
    path = real_data / "faces" / f"{name}.mat"
    upright = loadmat(path)["fea"][5].reshape(32, 32).T
    np.testing.assert_array_equal(open_samples(path).values[5], upright)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_large_images_come_upright_and_in_natural_order(tmp_path, rng, suffix):
    images = rng.integers(256, size=(3, 190, 200), dtype=np.uint8)
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 3
    (tmp_path / "a" / "day 1").mkdir(parents=True)
    for name, image in zip(("2", "10", "day 1/1"), images, strict=True):
        path = tmp_path / "a" / (name + suffix)
        Image.fromarray(image[::-1, ::-1]).save(path, exif=turned, lossless=True)
    samples = open_samples(tmp_path)
    assert samples.ids.tolist() == [f"a/{name}{suffix}" for name in ("2", "10", "day 1/1")]
    np.testing.assert_array_equal(samples.values, images)
