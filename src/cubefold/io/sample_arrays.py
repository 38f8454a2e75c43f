"""A sample set in a MATLAB, NumPy or HDF5 file: ``fea`` and ``gnd``, or ``X`` and ``y``."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.class_names import number_classes, unify_spellings
from cubefold.io.containers import Arrays, choose, cube_names, list_arrays
from cubefold.io.formats import file_format
from cubefold.io.group_names import kind_of
from cubefold.io.groups import find_groups, is_none
from cubefold.io.legend import LEGEND_KEY, parse_legend
from cubefold.io.named_cubes import spectral_axis
from cubefold.messages import notice

_SAMPLE_NAMES = ("fea", "x", "features", "spectra", "samples", "images", "data")
_LABEL_NAMES = ("gnd", "y", "labels", "label", "classes", "class", "target", "targets", "diagnosis")
_SMALLEST_SIDE = 8


def holds_samples(path: Path, variable: str | None = None) -> bool:
    """Whether a container is a set: a table of samples, or a stack with a label for each."""
    arrays = list_arrays(path)
    if file_format(path) == "npy":
        (array,) = arrays.values()
        # Whole numbers in two dimensions are a map.
        is_table = len(array.shape) == 2 and array.is_real and array.dtype.kind == "f"
        return is_table and bool(np.nansum(array.source((0, 1))[:64, :] % 1))
    names = _candidates(arrays)
    if variable is not None:
        names = [choose(path, arrays, names, variable, "samples")]
    for name in names:
        shape, role = arrays[name].shape, _role(name)
        # Beside a cube, a vector called y is a coordinate, and one called x is its twin.
        has_axes = any(_role(other) == "x" and other != name for other in arrays)
        labels = _companion(arrays, name, _LABEL_NAMES)
        if labels and not has_axes and _length(arrays, labels) in (shape[0], shape[-1]):
            return True
        is_alone = variable is not None or role == "fea" or not cube_names(arrays)
        if len(shape) == 2 and role in _SAMPLE_NAMES and role != "data" and is_alone:
            return True
    return False


def read_sample_arrays(
    path: Path, variable: str | None, label_name: str | None, group_name: str | None
) -> Samples:
    """The samples as they are stored, with the vectors that describe them."""
    arrays = list_arrays(path)
    name = choose(path, arrays, _candidates(arrays), variable, "samples (one in each row)")
    if not arrays[name].is_real or len(arrays[name].shape) < 2:
        raise CubefoldError(f"{path}: {name} is not real numbers with a sample in each row.")
    values = arrays[name].load()
    labels = _vector(path, arrays, name, label_name, _LABEL_NAMES)
    ids = _vector(path, arrays, name, None, ("ids",))
    asked = None if is_none(group_name) else _vector(path, arrays, name, group_name, ())
    if labels is not None and len(labels) != len(values) and len(labels) == values.shape[-1]:
        notice(f"{path}: the last axis of {name} matches the labels, so it counts the samples.")
        values = np.moveaxis(values, -1, 0)
    described = {} if group_name else _described(path, arrays, name, len(values), label_name)
    for what, vector in (("labels", labels), ("groups", asked), *described.items()):
        if vector is not None and len(vector) != len(values):
            raise CubefoldError(
                f"{path} has {len(values):,} samples in {name}, but {len(vector):,} {what}. "
                "Give one for each sample."
            )
    classes, names = (None, {}) if labels is None else number_classes(labels, path)
    if LEGEND_KEY in arrays:
        names = parse_legend(arrays[LEGEND_KEY].load().item())[0]
    groups, question = find_groups(path, described, classes)
    return Samples(
        np.ascontiguousarray(values),
        classes,
        names,
        groups=groups if asked is None else np.array(unify_spellings(asked)),
        **(spectral_axis(arrays, values.shape[1], name) if values.ndim == 2 else {}),
        ids=np.array(ids) if ids and len(ids) == len(values) else None,
        files=(path,),
        group_question=question,
    )


def as_images(samples: Samples, shape: tuple[int, ...], by_columns: bool) -> Samples:
    """Fold each row into an image. MATLAB flattens one column by column."""
    if samples.shape[1:] == tuple(shape):
        return samples
    if samples.values.ndim != 2 or min(shape) < 1 or math.prod(shape) != samples.shape[1]:
        raise CubefoldError(
            f"{samples.name}: a sample of shape {samples.shape[1:]} cannot be an image of "
            f"{'×'.join(map(str, shape))}. Give sides whose product is the length of a row."
        )
    images = samples.values.reshape((len(samples), *shape), order="F" if by_columns else "C")
    return replace(samples, values=np.ascontiguousarray(images), wavelengths=None, unit=None)


def square_image_shape(samples: Samples) -> tuple[int, int] | None:
    """The shape of the images that the rows plainly are; None for anything else.

    In a flattened image, values one side apart are neighbours, and so are more alike than values
    half a side apart. In a spectrum of 256 or 1,024 bands they are less alike.
    """
    side = math.isqrt(samples.shape[1])
    is_square = samples.shape[1:] == (side * side,) and side >= _SMALLEST_SIDE
    if not is_square or samples.wavelengths is not None:
        return None
    rows = np.nan_to_num(
        samples.values[evenly(len(samples), 200)].astype(float), posinf=0, neginf=0
    )
    whole, half = (np.abs(rows[:, lag:] - rows[:, :-lag]).mean() for lag in (side, side // 2))
    return (side, side) if whole < 0.75 * half else None


def _role(name: str) -> str:
    return re.split(r"[./]", name)[-1].lower()


def _candidates(arrays: Arrays) -> list[str]:
    """The arrays with the likeliest name for samples, else all that have the shape."""
    tables = [name for name, array in arrays.items() if array.is_real and len(array.shape) > 1]
    wide = [name for name in tables if math.prod(arrays[name].shape[1:]) > 1]
    for role in _SAMPLE_NAMES:
        if named := [name for name in wide if _role(name) == role]:
            return named
    return [name for name in wide if arrays[name].shape[0] > 1] or wide


def _companions(arrays: Arrays, samples: str) -> dict[str, str]:
    """The vectors beside samples, by role: ``s.gnd`` for ``s.fea``, ``y_train`` for ``X_train``."""
    stem = re.fullmatch(r"(.*?)(?:fea|x)([^./]*)", samples.lower())
    folder = samples.lower().removesuffix(_role(samples))
    vectors = [
        name.removesuffix("{1}")
        for name, array in arrays.items()
        if array.shape and max(array.shape) == math.prod(array.shape) and name != samples
    ]
    found: dict[str, str] = {}
    for start, end in [*([stem.groups()] if stem else []), (folder, "")]:
        pattern = re.compile(f"{re.escape(start)}([^./{{]+){re.escape(end)}", re.IGNORECASE)
        for name in vectors:
            if (match := pattern.fullmatch(name)) and name not in found.values():
                found.setdefault(match[1].lower(), name)
    return found


def _companion(arrays: Arrays, samples: str, roles: tuple[str, ...]) -> str | None:
    found = _companions(arrays, samples)
    return next((found[role] for role in roles if role in found), None)


def _described(
    path: Path, arrays: Arrays, samples: str, count: int, label_name: str | None
) -> dict[str, list[str]]:
    """The vectors that may say whose each sample is. One value alone says whose file this is."""
    labels = label_name or _companion(arrays, samples, _LABEL_NAMES)
    described = {}
    for role, name in _companions(arrays, samples).items():
        length = _length(arrays, name)
        is_due = length > 1 and (role == "groups" or kind_of(role) == "subject")
        is_other_part = re.search(r"(train|test|val|valid)$", role)
        fits = length == count and (name not in arrays or arrays[name].dtype.kind in "biufSU")
        if name != labels and (fits or is_due) and not is_other_part:
            typed = re.search(re.escape(role), name, re.IGNORECASE)
            described[typed[0] if typed else role] = _vector(path, arrays, samples, name, ()) or []
    return described


def _cells(arrays: Arrays, name: str) -> list[str]:
    """The members of a MATLAB cell array, which a container lists one by one."""
    return [member for member in arrays if member.startswith(name + "{")]


def _length(arrays: Arrays, name: str) -> int:
    return math.prod(arrays[name].shape) if name in arrays else len(_cells(arrays, name))


def _vector(
    path: Path, arrays: Arrays, samples: str, asked: str | None, usual: tuple[str, ...]
) -> list[str] | None:
    name = asked or _companion(arrays, samples, usual)
    if name is None:
        return None
    if cells := _cells(arrays, name):
        return ["".join(_texts(arrays[member].load())) for member in cells]
    return _texts(arrays[choose(path, arrays, (), name, "a vector")].load())


def _texts(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return [
        str(int(value) if isinstance(value, bool | float) and value % 1 == 0 else value).strip()
        for value in values.ravel().tolist()
    ]
