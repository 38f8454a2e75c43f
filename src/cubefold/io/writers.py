"""Write maps and features in the format that the extension names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.display import false_colour
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels, as_labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io import envi
from cubefold.io.atomic import PathLike
from cubefold.io.formats import format_by_name
from cubefold.io.legend import LEGEND_KEY, compact, legend_text
from cubefold.io.matlab import save_matlab
from cubefold.io.outputs import Output
from cubefold.io.png import save_map, save_picture


def write_map(
    path: PathLike,
    labels: Labels | ArrayLike,
    inputs: Iterable[PathLike] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Write labels in their own values, with their names, colours and georeference."""
    write_classes(path, as_labels(labels), Output("labels", (*inputs,), overwrite))


def write_features(
    path: PathLike,
    features: np.ndarray,
    georeference: Georeference | None = None,
    inputs: Iterable[PathLike] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Write an array of shape (rows, columns, features), in which NaN is no-data.

    A PNG shows the first three features as red, green and blue.
    """
    write_bands(path, features, georeference, Output("cube", (*inputs,), overwrite))


def raster_files(path: PathLike) -> tuple[Path, ...]:
    """The files that a raster's name stands for: two for ENVI, else one."""
    path = Path(path).expanduser()
    return envi.output_pair(path) if _output_format(path) == "envi" else (path,)


def check_raster(path: PathLike, output: Output) -> None:
    """Refuse, before long work, an unknown extension or a file that must not be replaced."""
    path = Path(path).expanduser()
    if path.is_dir() or _output_format(path) != "envi":
        output.check(path)
    else:
        envi.check_pair(path, output)


def write_classes(path: PathLike, labels: Labels, output: Output) -> None:
    if (kind := _output_format(path := Path(path))) == "envi":
        envi.write_map(path, labels, output)
        return
    with output.file(path) as draft:
        if kind == "npy":
            save_npy(draft, labels.values)
        elif kind == "png":
            save_map(draft, labels)
        elif kind == "matlab":
            legend = {LEGEND_KEY: legend_text(labels)} if labels.names or labels.colours else {}
            save_matlab(draft, {"labels": compact(labels.values), **legend})
        else:
            from cubefold.io import tiff

            tiff.save_map(draft, labels)


def write_bands(
    path: PathLike, features: np.ndarray, georeference: Georeference | None, output: Output
) -> None:
    scene, kind = Scene(features, find_fills=False), _output_format(path := Path(path))
    if features.dtype.kind != "f" or features.dtype.itemsize < 4:
        features = scene.read()
    if kind == "envi":
        envi.write_features(path, features, georeference, output)
        return
    with output.file(path) as draft:
        if kind == "npy":
            save_npy(draft, features)
        elif kind == "png":
            count = features.shape[2]
            save_picture(draft, false_colour(scene, (0, 1 % count, 2 % count)))
        elif kind == "matlab":
            save_matlab(draft, {"features": features})
        else:
            from cubefold.io import tiff

            tiff.save_features(draft, features, georeference)


def write_picture(path: PathLike, picture: np.ndarray, output: Output) -> None:
    """Write bytes of shape (rows, columns, 3) as a PNG."""
    if Path(path).suffix.lower() != ".png":
        raise CubefoldError(f"Cannot write {path}: a picture's name must end in .png.")
    with output.file(path) as draft:
        save_picture(draft, picture)


def _output_format(path: Path) -> str:
    kind = "png" if path.suffix.lower() == ".png" else format_by_name(path)
    if kind not in ("envi", "tiff", "matlab", "npy", "png"):
        raise CubefoldError(
            f"Cannot write {path}: its extension must pick a format. "
            "End it in .png, .tif, .hdr (ENVI), .mat or .npy."
        )
    return kind


def save_npy(draft: Path, values: np.ndarray) -> None:
    with draft.open("wb") as file:  # given a name, NumPy would turn "MAP.NPY" into "MAP.NPY.npy"
        np.save(file, values)
