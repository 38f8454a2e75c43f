"""Open and write sample sets, whatever their format."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.labels import Labels
from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.formats import SUFFIXES, recognise
from cubefold.io.legend import LEGEND_KEY, legend_text
from cubefold.io.matlab import save_matlab
from cubefold.io.outputs import Output
from cubefold.messages import notice, recall, with_assumptions

SamplesLike = Samples | PathLike | ArrayLike

_OUTPUT_SUFFIXES = (".csv", ".tsv", ".npy", ".npz", ".mat")


def is_sample_set(source: object, variable: str | None = None) -> bool:
    """Whether this is a sample set rather than a cube, without reading its values."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Samples)
    path = Path(source).expanduser()
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return path.suffix.lower() in SUFFIXES["table"]
    return recognise(path).holds_samples(path, variable)


@with_assumptions
def open_samples(
    source: SamplesLike,
    variable: str | None = None,
    *,
    label_column: str | None = None,
    group_column: str | None = None,
    image_shape: tuple[int, ...] | Literal["auto"] | None = "auto",
    encoding: str | None = None,
) -> Samples:
    """Open a sample set, wrap an array with a sample in each row, or pass Samples through.

    Parameters
    ----------
    source : path, array, data frame or Samples
        A table of spectra (CSV, TSV, text or xlsx); a MATLAB, NumPy or HDF5 file with ``fea`` and
        ``gnd`` or ``X`` and ``y``; a folder with a folder of images for each class; or an image.
        A spectrometer's file, an ENVI spectral library, or a folder or table of spectrum files.
        A data frame of numbers alone is all bands; any other is read as a table is.
    variable : str, optional
        The array in a container, the sheet in a workbook, or the block in an OPUS file.
    label_column, group_column : str, optional
        The column or variable, where its name is not a usual one. ``group_column="none"``
        says that the rows are independent.
    image_shape : (height, width), "auto" or None
        Folds each row into an upright image. By default, rows of a MATLAB file are folded when
        they plainly are square images. None leaves them as rows.
    encoding : str, optional
        That of a text table; by default it is guessed.

    Returns
    -------
    Samples
    """
    from cubefold.io.sample_arrays import as_images, square_image_shape

    is_matlab = False
    if isinstance(source, Samples):
        recall(samples := source)
    elif isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        from cubefold.io.frames import read_frame

        samples = read_frame(source, label_column, group_column)
    elif not isinstance(source, str | os.PathLike):
        samples = _from_array(source)
    else:
        kind = recognise(path := Path(source).expanduser())
        columns = {"label_column": label_column, "group_column": group_column}
        samples = kind.read("samples", path, variable=variable, encoding=encoding, **columns)
        is_matlab = kind.name == "matlab"
    shape = None if isinstance(image_shape, str) else image_shape
    if is_matlab and image_shape == "auto" and (shape := square_image_shape(samples)):
        notice(f"{samples.name}: took each row for an image of {shape[0]}×{shape[1]}.")
    return samples if shape is None else as_images(samples, shape, by_columns=is_matlab)


def from_container(
    path: Path, variable: str | None, label_column: str | None, group_column: str | None
) -> Samples:
    from cubefold.io.sample_arrays import read_sample_arrays

    return read_sample_arrays(path, variable, label_column, group_column)


def from_table(
    path: Path,
    variable: str | None,
    label_column: str | None,
    group_column: str | None,
    encoding: str | None,
) -> Samples:
    from cubefold.io.spectra_table import read_spectra

    return read_spectra(path, variable, label_column, group_column, encoding)


def from_folder(
    path: Path,
    variable: str | None,
    label_column: str | None,
    group_column: str | None,
    encoding: str | None,
) -> Samples:
    from cubefold.io.image_folder import read_image_folder
    from cubefold.io.spectra.listed import folder_table, holds_spectra
    from cubefold.io.spectra_table import spectra_from

    if not holds_spectra(path):
        return read_image_folder(path)
    table = folder_table(path, label_column, group_column)
    grouped_by = "none" if (group_column or "").lower() == "none" else None
    return spectra_from(table, None, grouped_by, variable=variable, encoding=encoding)


def _from_array(source: Any) -> Samples:
    values = np.asarray(source)
    if values.ndim < 2 or not values.size or values.dtype.kind not in "buif":
        raise CubefoldError(
            "Samples are real numbers of shape (n, bands) or (n, height, width); "
            f"these have shape {values.shape} and type {values.dtype}."
        )
    return Samples(values)


def check_samples_output(path: PathLike, output: Output) -> Path:
    """Refuse, before long work, an unknown extension or a file that must not be replaced."""
    if Path(path).suffix.lower() not in _OUTPUT_SUFFIXES:
        raise CubefoldError(
            f"Cannot write a sample set as {path}. End the name in {', '.join(_OUTPUT_SUFFIXES)}."
        )
    return output.check(path)


def write_samples(
    path: PathLike,
    samples: Samples,
    features: ArrayLike | None = None,
    predicted: Labels | ArrayLike | None = None,
    inputs: Iterable[PathLike] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Write a set's features or predicted classes; with neither, its own values.

    Parameters
    ----------
    path : path
        ``.csv`` and ``.tsv`` get the columns ``id``, ``group``, ``label``, ``predicted`` and
        ``feature_1``, …; ``.mat`` and ``.npz`` get ``ids``, ``groups``, ``gnd``, ``predicted``,
        ``predicted_names`` and ``fea``. ``.npy`` gets the predictions alone, or else the features.
    features : array with one row for each sample, optional
    predicted : Labels of shape (n, 1), or whole numbers of shape (n,), optional
        Labels bring their own class names; numbers take those of ``samples``.
    """
    kind = "features" if features is not None else "samples" if predicted is None else "predictions"
    output = Output(kind, (*inputs, *samples.files), overwrite)
    path = check_samples_output(path, output)
    values, wavelengths = None, None
    if features is not None:
        values = np.reshape(features, (len(samples), -1))
    elif predicted is None:
        values, wavelengths = samples.values, samples.wavelengths
    if predicted is not None and not isinstance(predicted, Labels):
        predicted = Labels(np.reshape(predicted, (len(samples), 1)), samples.names)
    if path.suffix.lower() in SUFFIXES["table"]:
        from cubefold.io.table_writer import write_table

        write_table(path, *_as_table(samples, values, wavelengths, predicted), output)
        return
    arrays = _as_arrays(samples, values, wavelengths, predicted)
    with output.file(path) as draft:
        if path.suffix.lower() == ".mat":
            save_matlab(draft, {name: _text_as_cells(array) for name, array in arrays.items()})
            return
        with draft.open("wb") as file:
            if path.suffix.lower() == ".npz":
                np.savez(file, **arrays)
            else:
                np.save(file, arrays["fea" if predicted is None else "predicted"])


def _as_table(
    samples: Samples,
    values: np.ndarray | None,
    wavelengths: np.ndarray | None,
    predicted: Labels | None,
) -> tuple[list[object], Iterable[list[object]]]:
    described = {
        "id": range(1, len(samples) + 1) if samples.ids is None else samples.ids,
        "group": samples.groups,
        "label": None if samples.labels is None else _class_names(samples.as_labels()),
        "predicted": None if predicted is None else _class_names(predicted),
    }
    columns = {name: cells for name, cells in described.items() if cells is not None}
    table = np.empty((len(samples), 0)) if values is None else values.reshape(len(samples), -1)
    bands = [f"feature_{number}" for number in range(1, table.shape[1] + 1)]
    header = [*columns, *(bands if wavelengths is None else wavelengths)]
    if wavelengths is not None and samples.unit:
        header[len(columns) :] = (f"{each} {samples.unit}" for each in wavelengths)
    # A float32 would gain false digits as a Python float.
    rows = (
        table if table.dtype.kind == "f" and table.itemsize < 8 else map(np.ndarray.tolist, table)
    )
    return header, ([*cells, *row] for *cells, row in zip(*columns.values(), rows, strict=True))


def _as_arrays(
    samples: Samples,
    values: np.ndarray | None,
    wavelengths: np.ndarray | None,
    predicted: Labels | None,
) -> dict[str, Any]:
    arrays: dict[str, Any] = {"fea": values, "wavelengths": wavelengths}
    arrays |= {"ids": samples.ids, "groups": samples.groups}
    if samples.labels is not None:
        # In gnd, 0 is a class like any other.
        arrays["gnd"] = np.where(samples.labels, samples.labels, np.nan)
        arrays[LEGEND_KEY] = legend_text(samples.as_labels())
    if predicted is not None:
        arrays["predicted"] = _in_users_numbers(predicted.values.ravel(), predicted.names)
        arrays["predicted_names"] = _class_names(predicted)
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def _class_names(labels: Labels) -> list[str]:
    return [labels.names.get(value, str(value or "")) for value in labels.values.ravel().tolist()]


def _in_users_numbers(values: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
    """Undo the renumbering of a class 0; a sample with no answer is then NaN."""
    from cubefold.io.class_names import whole_number

    numbers = {value: whole_number(name) for value, name in names.items()}
    if not numbers or None in numbers.values():
        return values
    return np.array([numbers.get(value, value or np.nan) for value in values.tolist()])


def _text_as_cells(array: np.ndarray) -> np.ndarray:
    return array.astype(object) if array.dtype.kind == "U" and array.ndim else array
