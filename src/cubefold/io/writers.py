"""Write maps and features in the format that the extension names."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.display import false_colour
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels, as_labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io import envi
from cubefold.io.atomic import PathLike, atomic_output, check_output
from cubefold.io.formats import format_by_name
from cubefold.io.legend import LEGEND_KEY, compact, legend_text
from cubefold.io.matlab import save_matlab
from cubefold.io.png import save_map, save_picture


def check_raster_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse, before long work, an unknown extension or a file that would replace an input."""
    inputs = tuple(inputs)
    path = check_output(path, inputs)
    if _output_format(path) == "envi":
        envi.output_pair(path, inputs)
    return path


def write_map(path: PathLike, labels: Labels | ArrayLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write a map in its own label values, with its names, colours and georeference."""
    path, labels = Path(path).expanduser(), as_labels(labels)
    kind = _output_format(path)
    if kind == "envi":
        header, data = envi.output_pair(path, inputs)
        with _replacing(data):
            envi.write_map(header, data, labels)
        return
    with _replacing(path), atomic_output(path, inputs) as draft:
        if kind == "npy":
            _save_npy(draft, labels.values)
        elif kind == "png":
            save_map(draft, labels)
        elif kind == "matlab":
            legend = {LEGEND_KEY: legend_text(labels)} if labels.names or labels.colours else {}
            save_matlab(draft, {"labels": compact(labels.values), **legend})
        else:
            from cubefold.io import tiff

            tiff.save_map(draft, labels)


def write_features(
    path: PathLike,
    features: np.ndarray,
    georeference: Georeference | None = None,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write an array of shape (rows, columns, features), in which NaN is no-data.

    A PNG shows the first three features as red, green and blue.
    """
    path, scene = Path(path).expanduser(), Scene(features)
    kind = _output_format(path)
    if features.dtype.kind != "f" or features.dtype.itemsize < 4:
        features = scene.read()
    if kind == "envi":
        header, data = envi.output_pair(path, inputs)
        with _replacing(data):
            envi.write_features(header, data, features, georeference)
        return
    with _replacing(path), atomic_output(path, inputs) as draft:
        if kind == "npy":
            _save_npy(draft, features)
        elif kind == "png":
            count = features.shape[2]
            save_picture(draft, false_colour(Scene(features[:, :, :3]), (0, 1 % count, 2 % count)))
        elif kind == "matlab":
            save_matlab(draft, {"features": features})
        else:
            from cubefold.io import tiff

            tiff.save_features(draft, features, georeference)


def write_picture(path: PathLike, picture: np.ndarray, inputs: Iterable[PathLike] = ()) -> None:
    """Write bytes of shape (rows, columns, 3) as a PNG."""
    if Path(path).suffix.lower() != ".png":
        raise CubefoldError(f"Cannot write {path}: a picture's name must end in .png.")
    with atomic_output(path, inputs) as draft:
        save_picture(draft, picture)


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    """Remove what a GIS keeps beside an earlier output, or it would go on showing that one."""
    existed = path.is_file()
    yield
    for suffix in (".ovr", ".aux.xml") if existed else ():
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _output_format(path: Path) -> str:
    kind = "png" if path.suffix.lower() == ".png" else format_by_name(path)
    if kind not in ("envi", "tiff", "matlab", "npy", "png"):
        raise CubefoldError(
            f"Cannot write {path}: its extension must pick a format. "
            "End it in .png, .tif, .hdr (ENVI), .mat or .npy."
        )
    return kind


def _save_npy(draft: Path, values: np.ndarray) -> None:
    with draft.open("wb") as file:  # given a name, NumPy would turn "MAP.NPY" into "MAP.NPY.npy"
        np.save(file, values)
