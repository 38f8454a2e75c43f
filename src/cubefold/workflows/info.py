"""Say what a file holds, and what is wrong with it."""

from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.data.display import false_colour, paint
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.preparation import Preparation
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io import containers
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.io.formats import recognise
from cubefold.io.labels import open_labels
from cubefold.io.outputs import Output
from cubefold.io.samples import is_sample_set, open_samples
from cubefold.io.scenes import SceneLike, open_scene
from cubefold.io.views import sliced
from cubefold.io.writers import write_picture
from cubefold.messages import collecting

Description = dict[str, Any]

_MOST_BLOCKS = 512
_MOST_DECODED = 2**24
_SATURATED_SHARE = 0.01
_FULL_SCALES = {2**bits - 1 for bits in (8, 10, 12, 14, 15, 16)}


def describe(
    path: PathLike,
    variable: str | None = None,
    *,
    scene: SceneLike | None = None,
    preview: PathLike | None = None,
    axes: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> Description:
    """Describe a cube, labels, a sample set or a model, in values that JSON can hold.

    Parameters
    ----------
    path : path
    variable : str, optional
        Which array of a container, or which field of shapes.
    scene : path or Scene, optional
        Take the file as labels of this scene, which places shapes and points.
    preview : path, optional
        Write a PNG here: a cube in false colour, or labels in their own.
    axes, encoding, overwrite
        As in :func:`cubefold.fit`.

    Returns
    -------
    dict
        ``kind`` is ``"cube"``, ``"labels"``, ``"shapes"``, ``"samples"`` or ``"model"``, and
        ``assumptions`` lists whatever was assumed about the file.
    """
    with collecting() as heard:
        reading = Reading(variable, axes=axes, encoding=encoding)
        facts = _describe(Path(path).expanduser(), reading, scene, preview, overwrite)
    return {**facts, "assumptions": [*heard]}


def _describe(
    path: Path, reading: Reading, scene: SceneLike | None, preview: PathLike | None, overwrite: bool
) -> Description:
    variable = reading.variable
    if path.suffix.lower() == ".cubefold" and not (preview or scene):
        return {"file": str(path), "format": "cubefold", **_of_model(path)}
    kind = recognise(path).name
    arrays = containers.list_arrays(path) if kind in containers.CONTAINER_FORMATS else {}
    if scene is None and (kind == "shapes" or is_sample_set(path, variable)):
        if preview:
            raise CubefoldError(f"{path} is not a cube or a map, so it has no preview.")
        facts = _of_shapes(path, variable) if kind == "shapes" else _of_samples(path, reading)
    else:
        cube = None if scene is None else open_scene(scene, axes=reading.axes)
        found = (
            open_labels(path, cube, variable, encoding=reading.encoding)
            if cube
            else _open(path, kind, arrays, reading)
        )
        facts = _of_labels(found) if isinstance(found, Labels) else _of_cube(found, arrays)
        if preview:
            picture = paint(found) if isinstance(found, Labels) else false_colour(_screened(found))
            inputs = (*found.files, *(cube.files if cube else ()))
            write_picture(preview, picture, Output("preview", inputs, overwrite))
    if len(arrays) > 1:
        facts["variables"] = {name: list(array.shape) for name, array in arrays.items()}
    return {"file": str(path), "format": kind, **facts}


def _open(path: Path, kind: str, arrays: containers.Arrays, reading: Reading) -> Scene | Labels:
    """A picture, or a single band of whole numbers, is taken for labels."""
    variable = reading.variable
    if kind in ("image", "envi_roi"):
        return open_labels(path, encoding=reading.encoding)
    if arrays:
        cubes = containers.cube_names(arrays)
        name = containers.choose(path, arrays, (), variable, "") if variable else None
        flat = any(len(array.shape) == 2 for array in arrays.values())
        if len(arrays[name].shape) == 2 if name else flat and not cubes:
            return open_labels(path, None, variable)
    cube = open_scene(path, variable, axes=reading.axes)
    if cube.source.shape[2] == 1 and cube.wavelengths is None and not arrays:
        corner = np.nan_to_num(cube.read(slice(256)))
        if (corner == corner.round()).all() and corner.min() >= 0:
            return open_labels(path)
    return cube


def _screened(cube: Scene) -> Scene:
    """With no labels to make them a class, flat spectra are fills."""
    return cube.keeping(cube.flat_classes(Labels(np.zeros(cube.size, bool))))


def _affordable(cube: Scene) -> Scene:
    """Rows that are spread over a cube which must be decoded would touch all its blocks."""
    rows, columns, bands = cube.source.shape
    count = max(1, _MOST_DECODED // (columns * bands))
    if isinstance(cube.source, np.ndarray) or count >= rows:
        return cube
    return cube.restated(source=sliced(cube.source, slice(top := (rows - count) // 2, top + count)))


def _of_model(path: Path) -> Description:
    from cubefold.model.archive import read_archive

    content = read_archive(path)
    model = getattr(content, "model", content)  # a cohort's model has one of pixels inside it
    return {
        "kind": "model",
        "summary": model.summary,
        "wavelengths": _listed(model.wavelengths),
        "unit": model.intake.unit,
        "raman": model.intake.raman,
        "references": list(getattr(content, "references", model.intake.references)),
        "preprocess": list(model.intake.preparation.steps),
        "normalise": model.intake.preparation.normalise,
        "names": {str(value): model.names.get(value, "") for value in model.classes.tolist()},
    }


def _of_cube(cube: Scene, arrays: containers.Arrays) -> Description:
    scene = _screened(_affordable(cube))
    (rows, columns), bands = cube.size, scene.shape[2]
    facts = {
        "kind": "cube",
        "shape": [rows, columns, bands],
        "dtype": scene.source.dtype.name,
        "wavelengths": _listed(scene.wavelengths),
        "unit": scene.unit,
        "raman": scene.raman,
        "nodata": _number(scene.nodata),
        "bad_bands": np.flatnonzero(~scene.good_bands).tolist(),
        "empty_bands": np.flatnonzero(scene.empty_bands).tolist(),
        **_band_health(scene),
        "georeference": _of_place(scene.georeference),
    }
    maps = [name for name, array in arrays.items() if array.shape == (rows, columns)]
    if len(maps) == 1 and containers.is_whole(arrays[maps[0]]):
        values = arrays[maps[0]].load()
        if not (values < 0).any():
            facts["classes"] = _classes(Labels(values))
    return facts


def _band_health(scene: Scene) -> Description:
    """One pass over the stored values, or over evenly spread rows of a large cube."""
    stored = scene.with_preparation(Preparation())
    stored.gain = stored.offset = None
    (rows, columns, bands), in_use = stored.shape, ~scene.empty_bands
    strips = blocks(rows, columns * bands * stored.dtype.itemsize, CACHE_BYTES)
    lows, highs, at_peak = [], [], []
    pixels = missing = 0
    for number in evenly(len(strips), _MOST_BLOCKS):
        values = stored.read(strips[number])
        finite = np.isfinite(values)
        if not finite.all():
            values[~finite] = np.nan
            missing += int((~finite[..., in_use].all(axis=2)).sum())
        pixels += values.shape[0] * columns
        lows.append(np.fmin.reduce(values, axis=(0, 1)))
        highs.append(np.fmax.reduce(values, axis=(0, 1)))
        peaking = highs[-1] == np.fmax.reduce(highs[-1])
        at_peak.append(np.zeros(bands, int))
        at_peak[-1][peaking] = (values[:, :, peaking] == highs[-1][peaking]).sum(axis=(0, 1))
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    peak = np.fmax.reduce(high)
    clipped = np.sum(at_peak, axis=0, where=np.equal(highs, peak))
    dead = ~(low < high) & ~((high == peak) & (float(peak) in _FULL_SCALES))
    saturated = ~dead & (clipped >= max(2, _SATURATED_SHARE * pixels))
    ends = np.array([low, high], np.float64) * (1 if scene.gain is None else scene.gain)
    ends += 0 if scene.offset is None else scene.offset
    return {
        "range": None if np.isnan(peak) else [_number(np.nanmin(ends)), _number(np.nanmax(ends))],
        "pixels_checked": pixels,
        "nodata_pixels": missing,
        "dead_bands": np.flatnonzero(dead).tolist(),
        "saturated_bands": np.flatnonzero(saturated).tolist(),
    }


def _of_labels(labels: Labels) -> Description:
    return {
        "kind": "labels",
        "shape": list(labels.shape),
        "dtype": labels.values.dtype.name,
        "unlabelled": int((labels.values == 0).sum()),
        "classes": _classes(labels),
        "georeference": _of_place(labels.georeference),
    }


def _of_shapes(path: Path, field: str | None) -> Description:
    from cubefold.io.shapes import shape_classes

    labels = shape_classes(path, field)
    return _of_labels(labels) | {"kind": "shapes", "shape": [labels.shape[0]], "dtype": None}


def _of_samples(path: Path, reading: Reading) -> Description:
    samples = open_samples(path, reading.variable, encoding=reading.encoding)
    return _of_labels(samples.as_labels()) | {
        "kind": "samples",
        "shape": list(samples.shape),
        "dtype": samples.values.dtype.name,
        "wavelengths": _listed(samples.wavelengths),
        "unit": samples.unit,
        "raman": samples.raman,
        "groups": None if samples.groups is None else len(np.unique(samples.groups)),
    }


def _classes(labels: Labels) -> list[Description]:
    return [
        {
            "value": value,
            "name": labels.names.get(value),
            "colour": f"#{bytes(labels.colours[value]).hex()}" if value in labels.colours else None,
            "count": count,
        }
        for value, count in labels.counts().items()
    ]


def _of_place(place: Georeference | None) -> Description | None:
    if not place:
        return None
    points = {"control_points": len(place.control_points)} if place.control_points else {}
    return {"crs": place.crs, "transform": list(place.transform), **points}


def _listed(values: np.ndarray | None) -> list[float | str | None] | None:
    return None if values is None else [_number(value) for value in values]


def _number(value: float | None) -> float | str | None:
    """JSON has no NaN or infinity, so those become text."""
    if value is None:
        return None
    return float(value) if np.isfinite(value) else str(float(value))
