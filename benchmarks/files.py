"""Readers and writers of a simulated cube and its labels. Reading a cube ends in float32."""

import gzip
import json
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import rasterio
import spectral
import tifffile
from PIL import Image
from rasterio.features import rasterize
from scipy.io import loadmat, savemat

import cubefold as cf
from benchmarks.harness import Job, Limit, Process, command
from benchmarks.inputs import MICROSCOPE, draw_labels, simulate_tissue
from cubefold.io.table_writer import write_table
from cubefold.io.writers import write_features, write_map

GRID = {"crs": "EPSG:32616", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}


def jobs(size: str, folder: Path) -> Iterator[Job]:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    shape = MICROSCOPE if size == "large" else (220, 165, 128)
    truth = simulate_tissue(folder / "cube.npy", shape).astype(np.uint8)
    cube, title = np.load(folder / "cube.npy"), "{}×{}×{}".format(*shape)
    yield from _envi(folder, cube, title)
    yield from _other_cubes(folder, cube, title)
    yield from _writers(folder, cube[:, :, :30].astype(np.float32), truth, title)
    yield from _commands(folder, truth, title)


def same(ours: object, theirs: object) -> str:
    return "equal" if np.array_equal(np.asarray(ours), np.asarray(theirs)) else "DIFFERENT"


def _read(
    name: str,
    path: Path,
    peer_name: str,
    peer: Callable[[Path], np.ndarray],
    limit: Limit | None = None,
) -> Job:
    def theirs() -> np.ndarray:
        return np.asarray(peer(path), np.float32)

    return Job(f"Read {name}", lambda: cf.open_scene(path).read(), peer_name, theirs, same, limit)


def _envi(folder: Path, cube: np.ndarray, title: str) -> Iterator[Job]:
    for values in (cube, cube.astype(np.float32)):
        for interleave in ("bsq", "bil", "bip"):
            header = folder / f"{interleave}_{values.dtype}.hdr"
            spectral.envi.save_image(str(header), values, interleave=interleave)
            name = f"ENVI {interleave} {values.dtype} {title}"
            yield _read(name, header, "Spectral Python", _by_spectral, _copying(values))
    white = cube[:50] + 500.0
    scene = cf.open_scene(folder / "bil_uint16.hdr").prepare(white=white, dark=white * 0 + 100)

    def calibrate_by_rows() -> None:
        for top in range(0, len(cube), 4):
            scene.read(slice(top, top + 4))

    def calibrate_whole() -> np.ndarray:
        loaded = np.asarray(spectral.open_image(folder / "bil_uint16.hdr").load())
        return (loaded - 100) / (white.mean(axis=0, dtype=np.float32) - 100)

    yield Job(f"Calibrate ENVI {title}", calibrate_by_rows, "Spectral Python", calibrate_whole)
    header = folder / "bil_uint16.hdr"
    load = f"import spectral; c = spectral.open_image({str(header)!r}).load(); c.min(), c.max()"
    yield Job(f"describe {title}", partial(cf.describe, header))
    imports = "importing NumPy and click", Process("-c", "import click, numpy")
    ours, theirs = command("info", header), Process("-c", load)
    yield Job(f"cubefold info {title}", ours, "Spectral Python", theirs, limit=imports)
    (folder / "packed.hdr").write_text(header.read_text() + "file compression = 1\n")
    (folder / "packed.img").write_bytes(gzip.compress(header.with_suffix(".img").read_bytes(), 1))

    def by_gzip(path: Path) -> np.ndarray:
        lines = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint16)
        return lines.reshape(len(cube), cube.shape[2], -1).transpose(0, 2, 1)

    packed = folder / "packed.img"
    yield _read(f"ENVI gzip {title}", packed, "gzip and NumPy", by_gzip, _unpacking(packed))


def _unpacking(path: Path) -> Limit:
    """A file that is one compressed stream can be read no faster than one core unpacks it."""
    return "zlib's inflate", partial(zlib.decompress, path.read_bytes(), wbits=47)


def _renaming(name: str, save: Callable[[str], object], path: Path) -> Limit:
    """An output that must never be half-written is saved under another name first."""

    def save_and_rename() -> None:
        save(str(draft := path.with_stem("draft")))
        draft.replace(path)

    return f"{name} and a rename", save_and_rename


def _writing(values: np.ndarray, peer_name: str, peer: Callable, path: Path) -> Limit | None:
    """The library's own call where we make it too, or ENVI's bare values."""
    if peer_name in ("SciPy", "NumPy") or (peer_name == "rasterio" and values.ndim == 2):
        return _renaming(peer_name, peer, path)
    if path.suffix != ".hdr":
        return None
    return _renaming("the disk", lambda draft: Path(draft).write_bytes(values.data), path)


def _copying(values: np.ndarray) -> Limit:
    return "a copy", partial(values.astype, np.float32)


def _other_cubes(folder: Path, cube: np.ndarray, title: str) -> Iterator[Job]:
    yield _read(f".npy {title}", folder / "cube.npy", "NumPy", np.load, _copying(cube))
    for packed, how in ((False, "plain"), (True, "compressed")):
        savemat(folder / f"{how}.mat", {"cube": cube}, do_compression=packed)
        name = f"{how} {title}"
        path, copying = folder / f"{how}.mat", None if packed else _copying(cube)
        yield _read(f"MATLAB {name}", path, "SciPy", lambda p: loadmat(p)["cube"])
        with h5py.File(folder / f"{how}.h5", "w") as file:
            file.create_dataset("cube", data=cube, compression=1 if packed else None)
        yield _read(f"HDF5 {name}", folder / f"{how}.h5", "h5py", _by_h5py, copying)
        _save_by_rasterio(folder / f"{how}.tif", cube, compress="lzw" if packed else None)
        path = folder / f"{how}.tif"
        limit = copying or (
            "GDAL on all cores",
            partial(_by_rasterio, path, num_threads="all_cpus"),
        )
        yield _read(f"GeoTIFF {name}", path, "rasterio", _by_rasterio, limit)
    tifffile.imwrite(folder / "stack.tif", cube.transpose(2, 0, 1), imagej=True)
    yield _read(
        f"TIFF stack {title}",
        folder / "stack.tif",
        "tifffile",
        lambda path: tifffile.imread(path).transpose(1, 2, 0),
        _copying(cube),
    )


def _writers(folder: Path, features: np.ndarray, truth: np.ndarray, title: str) -> Iterator[Job]:
    size, place = title.rpartition("×")[0], cf.open_scene(folder / "plain.tif").georeference
    labels = cf.Labels(truth, georeference=place)
    colours = np.array([(0, 0, 0), (200, 0, 0), (0, 200, 0)], np.uint8)
    save_envi = partial(spectral.envi.save_image, image=features, force=True)
    save_classes = partial(spectral.envi.save_classification, image=truth, force=True)
    for suffix, peer_name, peer in (
        (".hdr", "Spectral Python", save_envi),
        (".tif", "rasterio", lambda path: _save_by_rasterio(path, features)),
        (".mat", "SciPy", lambda path: savemat(path, {"features": features})),
        (".npy", "NumPy", lambda path: np.save(path, features)),
    ):
        ours = partial(write_features, folder / f"features{suffix}", features, place)
        theirs = partial(peer, str(folder / f"peer_features{suffix}"))
        limit = _writing(features, peer_name, peer, folder / f"bare{suffix}")
        yield Job(f"Write 30 features {suffix} {size}", ours, peer_name, theirs, limit=limit)
    for suffix, peer_name, peer in (
        (".hdr", "Spectral Python", save_classes),
        (".tif", "rasterio", lambda p: _save_by_rasterio(p, truth[..., None], compress="deflate")),
        (".png", "Spectral Python", partial(spectral.save_rgb, data=truth, colors=colours)),
        (".mat", "SciPy", lambda path: savemat(path, {"labels": truth})),
        (".npy", "NumPy", lambda path: np.save(path, truth)),
    ):
        ours = partial(write_map, folder / f"map{suffix}", labels)
        theirs = partial(peer, str(folder / f"peer_map{suffix}"))
        limit = _writing(truth, peer_name, peer, folder / f"bare{suffix}")
        yield Job(f"Write a map {suffix} {size}", ours, peer_name, theirs, limit=limit)
    yield from _label_readers(folder, truth, colours, size)


def _label_readers(
    folder: Path, truth: np.ndarray, colours: np.ndarray, size: str
) -> Iterator[Job]:
    for suffix, peer_name, peer in (
        (".hdr", "Spectral Python", lambda path: spectral.open_image(path).read_band(0)),
        (".tif", "rasterio", lambda path: _by_rasterio(path)[..., 0]),
        (".mat", "SciPy", lambda path: loadmat(path)["labels"]),
    ):
        path = folder / f"map{suffix}"
        write_map(path, cf.Labels(truth))
        ours = partial(cf.open_labels, path)
        yield Job(f"Read labels {suffix} {size}", ours, peer_name, partial(peer, path), same)
    scene = cf.open_scene(folder / "plain.tif")
    corners = np.argwhere(truth[::10, ::10]) * 10
    shapes = [(_square(*corner), int(truth[tuple(corner)])) for corner in corners]
    polygons = [
        {"type": "Feature", "geometry": shape, "properties": {"class": value}}
        for shape, value in shapes
    ]
    crs = {"type": "name", "properties": {"name": GRID["crs"]}}
    path = folder / "fields.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": polygons}))

    def rasterise() -> np.ndarray:
        found = json.loads(path.read_text())["features"]
        pairs = [(each["geometry"], each["properties"]["class"]) for each in found]
        return rasterize(pairs, truth.shape, transform=GRID["transform"])

    ours = partial(cf.open_labels, path, scene=scene)
    yield Job(f"Read polygons {size}", ours, "json and rasterio", rasterise, same)
    points = folder / "points.csv"
    write_table(points, ["row", "column", "class"], [(*at, truth[tuple(at)]) for at in corners])

    def place_points() -> np.ndarray:
        rows, columns, values = pd.read_csv(points).to_numpy().T
        placed = np.zeros_like(truth)
        placed[rows, columns] = values
        return placed

    ours = partial(cf.open_labels, points, scene=scene)
    yield Job(f"Read points {size}", ours, "pandas", place_points, same)
    mask = folder / "mask.png"
    Image.fromarray(colours[truth]).save(mask)

    def number_colours() -> np.ndarray:
        pixels = np.array(Image.open(mask)).reshape(-1, 3)[:, ::-1]
        return np.unique(pixels, axis=0, return_inverse=True)[1].reshape(truth.shape) + 1

    ours = partial(cf.open_labels, mask)
    yield Job(f"Read an RGB mask {size}", ours, "Pillow and NumPy", number_colours, same)


def _square(row: int, column: int) -> dict:
    steps = (0, 0), (0, 4), (4, 4), (4, 0), (0, 0)
    ring = [GRID["transform"] * (int(column) + x, int(row) + y) for x, y in steps]
    return {"type": "Polygon", "coordinates": [ring]}


def _commands(folder: Path, truth: np.ndarray, title: str) -> Iterator[Job]:
    """A model file; then each kind of file, in a whole run of ``cubefold predict``."""
    cube, model = folder / "cube.npy", folder / "model.cubefold"
    cf.fit(cube, draw_labels(truth, 50), "lda", output=model)
    yield Job(f"Load a model {title}", partial(cf.load_model, model))
    yield Job(f"Save a model {title}", partial(cf.load_model(model).save, folder / "copy.cubefold"))
    for name in ("bil_uint16.hdr", "plain.mat", "plain.h5", "plain.tif", "stack.tif"):
        run = command("predict", model, folder / name, "-o", folder / "mapped.npy")
        yield Job(f"cubefold predict from {name} {title}", run)
    for suffix in (".npy", ".hdr", ".tif", ".png", ".mat"):
        run = command("predict", model, cube, "-o", folder / f"mapped{suffix}")
        yield Job(f"cubefold predict to {suffix} {title}", run)


def _by_spectral(path: Path) -> np.ndarray:
    return spectral.open_image(path).load()


def _by_rasterio(path: Path, **options: object) -> np.ndarray:
    with rasterio.open(path, **options) as raster:
        return raster.read().transpose(1, 2, 0)


def _by_h5py(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["cube"][()]


def _save_by_rasterio(path: Path | str, values: np.ndarray, **options: object) -> None:
    rows, columns, bands = values.shape
    with rasterio.open(
        path, "w", "GTiff", columns, rows, bands, dtype=values.dtype, **GRID, **options
    ) as raster:
        raster.write(values.transpose(2, 0, 1))
