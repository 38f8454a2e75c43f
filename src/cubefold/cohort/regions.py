"""One entry's region of interest, and the little that is read of it at a time."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.arrays.order import evenly, order_by_value
from cubefold.cohort.glass import Glass
from cubefold.cohort.table import Entry
from cubefold.data.labels import Labels
from cubefold.data.nodata import HUGE
from cubefold.data.pixels import Pixels, mirrored
from cubefold.data.preparation import Preparation
from cubefold.data.scene import Scene, reference_frame
from cubefold.errors import CubefoldError
from cubefold.io.class_names import fold_name
from cubefold.io.dataset import Reading
from cubefold.io.labels import open_labels
from cubefold.io.scenes import open_reference, open_scene
from cubefold.messages import notice

SAMPLE_SIZE = 400
"""How many of a region's spectra its mean, scatter and saturation are judged by."""

PATCH = 4
"""Neighbouring pixels vouch for each other, so a square of this side counts as one spectrum."""


class RegionScene(Scene):
    """A scene with no data outside a region, so that a window sees nothing but the region.

    Other tissue bears the patient's staining and not their disease. A method whose windows reach
    it takes the disease's contrast for noise, and learns the staining.
    """

    def __init__(self, scene: Scene, positions: np.ndarray) -> None:
        vars(self).update(vars(scene))
        self.kept = ()  # in a patient's data, a flat spectrum is a failed reading
        self.inside = np.zeros(scene.size, bool)
        self.inside.flat[positions] = True

    def read(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        values = super().read(rows, columns)
        values[~self.inside[rows, columns]] = np.nan
        return values

    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        values = super().spectra(rows, columns)
        values[~self.inside[rows, columns]] = np.nan
        return values


@dataclass(frozen=True, eq=False)
class Region:
    """An entry whose headers and mask have been read, and of its cube only the glass.

    Attributes
    ----------
    positions : the flat index of each of its pixels
    outline : a scene with the image's shape, bands and name, and no values
    files : all that it depends on
    independent : how many independent spectra it holds
    lamp : the spectrum of its bare glass, if that is its white reference
    folder : where the entry's paths start from, as a worker has a working folder of its own
    """

    entry: Entry
    reading: Reading
    positions: np.ndarray
    outline: Scene
    files: tuple[Path, ...]
    independent: int
    lamp: np.ndarray | None = None
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def open(cls, entry: Entry, reading: Reading, use_glass: bool = False) -> Region:
        """Raise one error for all that is wrong with the entry's files, a line for each."""
        if entry.spectra is not None:
            order = order_by_value(np.nan_to_num(entry.spectra.values))
            outline = entry.spectra.as_scene().with_preparation(Preparation())
            return cls(entry, reading, order, outline, entry.spectra.files, len(order))
        faults = [] if "image" in entry.paths else ["The image is missing. Name its file."]
        opened: dict[str, Any] = {}
        for key, path in entry.paths.items():
            try:
                if key == "image":
                    opened[key] = _every_band(path, reading)
                elif key != "mask":
                    opened[key] = open_reference(path, key, axes=reading.axes)
                elif "image" in opened:
                    opened[key] = _mask(path, opened["image"], entry.region_class, reading)
                elif not path.is_file():
                    raise CubefoldError(f"There is no file {path}. Check its name and folder.")
            except (CubefoldError, OSError) as error:
                faults.append(" ".join(str(error).split("\n")))
        if "mask" in opened and not opened["mask"].values.any():
            faults.append(f"The mask {entry.paths['mask']} is empty. Paint the region on it.")
        if entry.region_class and "mask" not in entry.paths:
            faults.append(f"The mask is missing, so there is no class {entry.region_class!r}.")
        if faults:
            raise CubefoldError("\n".join(faults))
        scene = opened["image"]
        wavelengths = None
        if scene.wavelengths is not None:
            wavelengths = np.zeros(len(scene.good_bands))
            wavelengths[scene.good_bands] = scene.wavelengths
        blank = np.broadcast_to(np.float32(0), (1, 1, len(scene.good_bands)))
        outline = Scene(
            blank,
            wavelengths,
            unit=scene.unit,
            raman=scene.raman,
            good_bands=scene.good_bands,
            files=scene.files,
            find_fills=False,
        )
        use_glass &= "white" not in entry.paths
        glass = Glass.find(scene) if use_glass or "mask" not in opened else None
        if "mask" in opened:
            positions = np.flatnonzero(opened["mask"].values)
        elif glass is None:
            notice(f"{entry.name} has no mask and shows no bare glass, so all of it is the region.")
            positions = np.arange(scene.size[0] * scene.size[1])
        else:
            notice(f"{entry.name} has no mask, so the region is all that is not bare glass.")
            positions = glass.tissue(scene)
        lamp = None
        if use_glass and glass is not None and saturation(glass.places).any(axis=1).mean() < 0.05:
            lamp = glass.lamp
        rows, columns = np.divmod(positions, scene.shape[1])
        patches = np.count_nonzero(np.bincount(rows // PATCH * scene.shape[1] + columns // PATCH))
        files = tuple(path for each in opened.values() for path in each.files)
        return cls(entry, reading, positions.astype(np.uint32), outline, files, int(patches), lamp)

    @property
    def identity(self) -> Any:
        """Plain values that change whenever the region does."""
        if self.entry.spectra is not None:
            return [self.entry.spectra.values, self.entry.spectra.wavelengths]
        stats = [(str(path.resolve()), path.stat()) for path in self.files]
        stamps = [[name, at.st_size, at.st_mtime_ns, at.st_ctime_ns] for name, at in stats]
        return [
            stamps,
            repr(self.reading),
            self.entry.references,
            self.entry.region_class,
            self.lamp is None,
        ]

    def scene(self) -> RegionScene:
        """The calibrated cube, opened anew so that nothing unpacked outlives its use."""
        if self.entry.spectra is not None:
            return RegionScene(self.outline, self.positions)
        scene = _every_band(self.folder / self.entry.paths["image"], self.reading)
        frames: dict[str, Any] = {
            role: _frame(
                open_reference(self.folder / path, role, axes=self.reading.axes), scene, role
            )
            for role, path in self.entry.paths.items()
            if role in self.entry.references
        }
        if self.lamp is not None:
            frames["white"] = self.lamp[None, None]
        lines: dict[str, Any] = {role: frame[len(frame) // 2] for role, frame in frames.items()}
        Preparation(**lines).check_references(scene.name)
        return RegionScene(scene.with_preparation(Preparation(**frames)), self.positions)

    def pixels(self, scene: Scene, which: np.ndarray | slice = slice(None)) -> Pixels:
        return Pixels((scene,), *np.divmod(self.positions[which].astype(np.intp), scene.shape[1]))

    def sample(self, scene: Scene) -> Pixels:
        """Pixels from all over the region."""
        return self.pixels(scene, evenly(len(self.positions), SAMPLE_SIZE))


def _mask(path: Path, scene: Scene, name: str, reading: Reading) -> Labels | None:
    """All that is marked, or the class of this name."""
    if not name:
        return reading.mask(path, scene)
    labels = open_labels(path, scene, encoding=reading.encoding)
    values = [value for value, own in labels.names.items() if fold_name(own) == fold_name(name)]
    if not values:
        known = ", ".join(map(repr, labels.names.values())) or "no named classes"
        raise CubefoldError(f"{path} has no class {name!r}; it has {known}. Check --region.")
    return Labels(np.isin(labels.values, values), files=labels.files)


def _every_band(path: Path, reading: Reading) -> Scene:
    """Which bands are empty is settled for the whole cohort, and not for each cube."""
    return open_scene(path, reading.variable, axes=reading.axes).with_preparation(Preparation())


def _frame(reference: Scene, scene: Scene, role: str) -> np.ndarray:
    """A whole frame that needs no decoding stays on disk, as only the region of it is used."""
    decoding = (reference.gain, reference.offset, reference.nodata)
    is_plain = all(each is None for each in decoding) and reference.good_bands.all()
    if (
        is_plain
        and reference.source.shape == scene.shape
        and isinstance(reference.source, np.ndarray)
    ):
        return reference.source
    return reference_frame(reference, scene, role)


def saturation(pixels: Pixels) -> np.ndarray:
    """Where the sensor hit its ceiling: booleans of shape (n, bands)."""
    stored = pixels.scenes[0].stored(pixels.rows, pixels.columns)
    values = np.where(np.abs(stored) < HUGE, stored, 0)
    ceiling = values.max()
    hits = values == ceiling
    if ceiling in 2.0 ** np.arange(8, 33) - 1:
        return hits
    # At any other ceiling, far more values pile up than just below it, in runs of bands.
    below = (values == values[~hits].max(initial=-np.inf)).sum()
    piled_up = ceiling > 0 and hits.sum() > 20 * below > 0
    return hits & (hits.sum(axis=1, keepdims=True) > 1) & piled_up


def content_hash(scene: Scene, whole: bool = False) -> str:
    """Equal for copies of a cube in any format: of its middle line, or of all its lines."""
    lines, columns, bands = scene.source.shape
    digest = hashlib.sha256(f"{lines} {columns} {bands}".encode())
    middle = slice(lines // 2, lines // 2 + 1)
    for strip in blocks(lines, 4 * columns * bands) if whole else [middle]:
        digest.update(np.ascontiguousarray(scene.source[strip, :], np.float32).data)
    return digest.hexdigest()


def cut_out(pixels: Pixels, reach: int) -> Pixels:
    """The same pixels in a small scene in memory, with all that lies within ``reach`` of them.

    It is either the lines and columns that they need, or their windows in a stack.
    """
    scene, offsets = pixels.scenes[0], np.arange(-reach, reach + 1)
    down = mirrored(pixels.rows[:, None] + offsets, scene.shape[0])
    across = mirrored(pixels.columns[:, None] + offsets, scene.shape[1])
    lines, columns = np.unique(down), np.unique(across)
    if len(lines) * len(columns) < len(pixels) * len(offsets) ** 2:
        grid = np.broadcast_arrays(lines[:, None], columns)
        places = np.searchsorted(lines, pixels.rows), np.searchsorted(columns, pixels.columns)
    else:
        grid = np.broadcast_arrays(down[:, :, None], across[:, None, :])
        places = reach + len(offsets) * np.arange(len(pixels)), np.full(len(pixels), reach)
    values = np.asarray(Pixels((scene,), grid[0].ravel(), grid[1].ravel()))
    values = values.reshape(-1, grid[0].shape[-1], scene.shape[2])
    small = Scene(values, scene.wavelengths, unit=scene.unit, raman=scene.raman, find_fills=False)
    return Pixels((small,), *places)
