"""A cube that is read only as far as it is needed."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cubefold.arrays.blocks import blocks, require_memory
from cubefold.arrays.order import cap_classes
from cubefold.data.bands import Bands, choose_bands
from cubefold.data.display import false_colour
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels, as_labels
from cubefold.data.nodata import Fills, Kept, empty_bands, sample_places
from cubefold.data.notebook import notebook_html, thinning
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.data.preprocessing.steps import Steps, spelt_out
from cubefold.data.sources import Source, as_source, gather
from cubefold.data.to_xarray import data_array
from cubefold.data.units import checked_unit
from cubefold.errors import CubefoldError
from cubefold.messages import notice, under, warn

if TYPE_CHECKING:
    from xarray import DataArray


class Scene:
    """A hyperspectral cube of shape (rows, columns, bands).

    A value is ``stored * gain + offset``. A pixel with NaN or infinity in any band is no-data.
    Fills that the file does not declare read as NaN too, and empty bands are left out.

    Parameters
    ----------
    source : array of shape (rows, columns, stored bands), or a lazy reader
    wavelengths : array with one value for each stored band, optional
    unit : {"nm", "cm-1", "m/z"}, optional
        That of the wavelengths, if it is known.
    raman : bool
        Whether the wavenumbers are Raman shifts, which stand for no wavelength.
    nodata : number, optional
        The stored value that reads as NaN.
    gain, offset : number, or array with one value for each stored band, optional
    good_bands : booleans, one for each stored band, optional
        The other bands are left out of ``shape``, ``wavelengths`` and all that is read.
    georeference : Georeference, optional
    files : tuple of Path
        The files that the scene came from. Messages name the first; none is ever overwritten.
    find_fills : bool
        False takes the values as they are, but for ``nodata``.

    Attributes
    ----------
    assumptions : tuple of str
        Whatever was assumed about the file.
    """

    assumptions: tuple[str, ...] = ()
    kept: Kept = None

    def __init__(
        self,
        source: Source | ArrayLike,
        wavelengths: ArrayLike | None = None,
        *,
        unit: str | None = None,
        raman: bool = False,
        nodata: float | None = None,
        gain: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        good_bands: ArrayLike | None = None,
        georeference: Georeference | None = None,
        files: tuple[Path, ...] = (),
        find_fills: bool = True,
    ) -> None:
        self.files, self.find_fills = files, find_fills
        self._fills: list[Fills] = []  # shared with its prepared copies
        if isinstance(source, Scene):
            raise TypeError("This is a Scene already; use it as it is.")
        self.source = as_source(source, self.name)
        self.unit = None if wavelengths is None else checked_unit(unit, self.name)
        self.raman = raman and self.unit == "cm-1"
        self.nodata = nodata
        self.georeference = georeference
        self.good_bands = np.ones(self.source.shape[2], bool)
        if good_bands is not None:
            self.good_bands = self._for_good_bands(good_bands, "good_bands").astype(bool)
        if not self.good_bands.any():
            raise CubefoldError(f"{self.name}: every band is marked as bad. Mend that list.")
        self._given = {"wavelengths": wavelengths, "gain": gain, "offset": offset}
        self.gain, self.offset = (
            None if value is None else self._for_good_bands(value, what, or_one=True)
            for value, what in ((gain, "gains"), (offset, "offsets"))
        )
        self._wavelengths = (
            None if wavelengths is None else self._for_good_bands(wavelengths, "wavelengths")
        )

    @property
    def name(self) -> str:
        return str(self.files[0]) if self.files else "the scene"

    @property
    def fills(self) -> Fills:
        """What stands for no data here, settled when the first value is needed."""
        if not self._fills:
            self._fills.append(Fills.of(self.stored(*sample_places(self.size))))
        return self._fills[0]

    @cached_property
    def preparation(self) -> Preparation:
        """At first it only leaves out the empty bands, which would make every pixel no-data."""
        return self._without_empty_bands(Preparation())

    @property
    def empty_bands(self) -> np.ndarray:
        """For each good band, whether the file, or the white reference, has no data in it."""
        return self._empty_bands(self.preparation)

    @property
    def size(self) -> tuple[int, int]:
        """Its rows and columns. Unlike the bands, these are known without reading any value."""
        return self.source.shape[0], self.source.shape[1]

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.size, self.preparation.count_bands(int(self.good_bands.sum()))

    @property
    def dtype(self) -> np.dtype:
        """What values are read as: float32, or float64 where float32 would lose digits."""
        wide = self.source.dtype.itemsize > (4 if self.source.dtype.kind == "f" else 2)
        return np.dtype(np.float64 if wide else np.float32)

    @property
    def wavelengths(self) -> np.ndarray | None:
        """In ``unit``, or as the file gives them if it names none; None if absent."""
        return self.preparation.wavelengths_from(self._wavelengths)

    def read(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """A new array of the scene's values, or of a window of them, with no-data as NaN."""
        row_index, column_index = (
            np.arange(*window.indices(size))
            for window, size in zip((rows, columns), self.source.shape, strict=False)
        )
        require_memory(
            len(row_index) * len(column_index) * self.shape[2] * self.dtype.itemsize,
            f"Reading {self.name} at once",
            "Read it by windows: scene.read(rows=slice(0, 100)).",
        )
        values = self._decode(self.source[rows, columns])
        return self.preparation(values, row_index[:, None], column_index)

    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The spectra at the given positions, of shape (positions, bands)."""
        return self.preparation(self._decode(gather(self.source, rows, columns)), rows, columns)

    def stored(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Those spectra as the file has them, with NaN only for the no-data that it declares."""
        return self._as_floats(self._good(gather(self.source, rows, columns)))

    def pixels(self, within: Labels | ArrayLike | None = None) -> Pixels:
        """All pixels, or those where ``within`` is not 0, in row-major order."""
        mask = Labels(np.ones(self.size, bool)) if within is None else as_labels(within)
        mask.check_covers(self.shape, self.name)
        return Pixels((self,), *np.nonzero(mask.values))

    def labelled_pixels(self, labels: Labels | ArrayLike) -> tuple[Pixels, np.ndarray]:
        """The labelled pixels that have data, and their labels, in row-major order."""
        labels = as_labels(labels)
        return self.keeping(self.flat_classes(labels)).with_data(labels)

    def with_data(self, labels: Labels) -> tuple[Pixels, np.ndarray]:
        """As :meth:`labelled_pixels`, where the flat spectra that are data have been settled."""
        pixels = self.pixels(labels)
        values, has_data = labels.values[pixels.rows, pixels.columns], pixels.have_data()
        if not has_data.all():
            notice(f"{self.name}: left out {(~has_data).sum():,} labelled pixels with no data.")
            for lost in np.setdiff1d(values, values[has_data]) if has_data.any() else ():
                warn(f"{self.name}: no pixel of {labels.class_name(lost)} has data, so it is lost.")
        return pixels[has_data], values[has_data].astype(np.int64)

    def flat_classes(self, labels: Labels) -> tuple[float, ...]:
        """The values of the flat spectra that these labels make a class, such as 0 for black."""
        pixels = self.pixels(labels)
        values = labels.values[pixels.rows, pixels.columns]
        some = cap_classes(np.arange(len(values)), values, 100)
        stored = self.stored(pixels.rows[some], pixels.columns[some])
        return self.fills.flat_classes(stored, values[some])

    def keeping(self, flat_values: Kept) -> Scene:
        """The same scene, in which flat spectra are fills unless they have one of these values."""
        scene = self.with_preparation(self.preparation)
        scene.kept = flat_values
        return scene

    def prepare(
        self,
        *,
        white: Scene | ArrayLike | None = None,
        dark: Scene | ArrayLike | None = None,
        bands: Bands | None = None,
        preprocess: Steps | None = None,
        normalise: str | None = None,
    ) -> Scene:
        """The same scene, lazily calibrated, cut to some bands, preprocessed and normalised.

        What is left out stays as an earlier call set it. A model that is fitted on the result
        repeats the preparation on every scene that it maps.

        Parameters
        ----------
        white, dark : Scene or array
            References for ``(value - dark) / (white - dark)``: a spectrum, a line, many lines
            (which are averaged) or a whole frame.
        bands : indices or text
            Indices count from 0 in the unprepared scene. Text gives inclusive ranges of indices
            (``"0-102,108-148"``) or of wavelengths (``"450-900nm"``, ``"900-1500cm-1"``).
        preprocess : text, or a list of steps
            Such as ``"despike,baseline,derivative:1,snv"``, which run in that order. Until a
            fit gives emsc the training samples' mean, its reference is the scene's.
        normalise : {"none", "unit", "snv"}
            Each spectrum to unit length, or to zero mean and unit deviation.
        """
        raw = self.with_preparation(Preparation())
        changes: dict[str, Any] = {
            role: reference_frame(_as_reference(reference), raw, role)
            for role, reference in (("white", white), ("dark", dark))
            if reference is not None
        }
        if bands is not None:
            changes["bands"] = choose_bands(bands, raw.shape[2], raw, self.name)
        if normalise is not None:
            changes["normalise"] = normalise.lower() if isinstance(normalise, str) else normalise
        prepared = self.with_preparation(self.preparation.replace(**changes))
        if white is not None or dark is not None:
            prepared.preparation.check_references(self.name)
        if changes.keys() - {"normalise"}:
            prepared.preparation = prepared._without_empty_bands(prepared.preparation)
        if preprocess is not None or changes.keys() - {"normalise"}:
            steps = self.preparation.steps if preprocess is None else spelt_out(preprocess)
            prepared.preparation = prepared._with_steps(steps)
        for reference in (white, dark):
            prepared.files += getattr(reference, "files", ()) if self.files else ()
        return prepared

    def with_preparation(self, preparation: Preparation) -> Scene:
        """The same stored values under another preparation."""
        scene = copy.copy(self)
        scene.preparation = preparation
        return scene

    def as_reference(self) -> Scene:
        """The same values with every band, as a white or dark reference, which may be flat."""
        scene = self.with_preparation(vars(self).get("preparation", Preparation()))
        scene.preparation, scene.kept = scene.preparation.replace(bands=None, steps=()), None
        if np.isinf(self.fills.flat_range[0]):  # with no other value, 65535 is the full scale
            scene._fills = [replace(self.fills, limits=())]
        return scene

    def with_good_bands(self, good_bands: np.ndarray) -> Scene:
        """The same stored values under another list of bad bands; unprepared if that differs."""
        if np.array_equal(good_bands, self.good_bands):
            return self
        return self.restated(good_bands=good_bands)

    def restated(self, **changes: Any) -> Scene:
        """An unprepared scene with the same arguments, but for these."""
        names = ("source", "unit", "raman", "nodata", "good_bands", "georeference", "files")
        arguments: dict[str, Any] = {name: getattr(self, name) for name in (*names, "find_fills")}
        arguments.update(self._given, **changes)
        return Scene(**arguments)

    def to_xarray(self, values: ArrayLike | None = None) -> DataArray:
        """The cube as ``(band, y, x)`` with its wavelengths and georeference, for rioxarray.

        Parameters
        ----------
        values : array of shape (rows, columns) or (rows, columns, n), optional
            What to put on the scene's grid in place of the cube, such as its features.
        """
        given = self.read() if values is None else np.asarray(values)
        if given.shape[:2] != self.size or given.ndim > 3:
            raise CubefoldError(
                f"These values have shape {given.shape}. Give an array with the rows and columns "
                f"of {self.name}, {self.size}, first."
            )
        nodata = np.nan if given.dtype.kind == "f" else None
        array = data_array(given, self.georeference, "cube" if values is None else "values", nodata)
        if values is None and self.wavelengths is not None:
            unit = {"units": self.unit} if self.unit else {}
            array.coords["wavelength"] = ("band", self.wavelengths, unit)
        return array

    def _repr_html_(self) -> str:
        picture = false_colour(self, step=thinning(self.size))
        return notebook_html(repr(self), {"False colour": picture})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.read(), dtype=dtype)

    def __repr__(self) -> str:
        headline = "<Scene {}×{}×{}{}>".format(*self.shape, f", {self.name}" if self.files else "")
        return under(headline, self.assumptions)

    def _with_steps(self, steps: tuple[str, ...]) -> Preparation:
        preparation = self.preparation.replace(steps=steps)
        preparation = preparation.along(self._wavelengths, self.good_bands, self.name)
        if not preparation.learns:
            return preparation
        plain = self.with_preparation(preparation.plain)
        return preparation.fitted_to(plain.spectra(*sample_places(self.size)))

    def _empty_bands(self, preparation: Preparation) -> np.ndarray:
        can_be_empty = self.source.dtype.kind not in "bu" or self.nodata is not None
        is_empty = np.zeros(self.good_bands.sum(), bool)
        if self.find_fills and can_be_empty:
            is_empty |= self.fills.is_empty
        if preparation.white is not None:
            is_empty |= empty_bands(preparation.unlit())
        return is_empty

    def _without_empty_bands(self, preparation: Preparation) -> Preparation:
        is_empty = self._empty_bands(preparation)
        chosen = np.arange(len(is_empty)) if preparation.bands is None else preparation.bands
        if not (empty := chosen[is_empty[chosen]]).size:
            return preparation
        if len(empty) == len(chosen):
            raise CubefoldError(f"The chosen bands of {self.name} have no data. Choose others.")
        text = f"{self.name}: left out the bands that have no data: {', '.join(map(str, empty))}."
        if text not in self.assumptions:
            self.assumptions += (text,)
            notice(text)
        return preparation.replace(bands=chosen[~is_empty[chosen]])

    def _good(self, stored: np.ndarray) -> np.ndarray:
        return stored if self.good_bands.all() else stored[..., self.good_bands]

    def _as_floats(self, stored: np.ndarray) -> np.ndarray:
        # Keeping the stored layout makes this one straight pass, whatever the interleave.
        values = np.array(stored, dtype=self.dtype, order="K", subok=False)
        if self.nodata is not None:
            with np.errstate(over="ignore"):
                values[values == values.dtype.type(self.nodata)] = np.nan
        return values

    def _decode(self, stored: np.ndarray) -> np.ndarray:
        values = self._as_floats(stored := self._good(stored))
        for fill in self.fills.mark(stored, values, self.kept) if self.find_fills else ():
            notice(f"{self.name}: took {fill} for no-data, though the file does not declare that.")
        if self.gain is not None:
            values *= self.gain.astype(values.dtype)
        if self.offset is not None:
            values += self.offset.astype(values.dtype)
        return values

    def _for_good_bands(self, given: ArrayLike, what: str, or_one: bool = False) -> np.ndarray:
        values, count = np.asarray(given, dtype=np.float64).ravel(), self.source.shape[2]
        if values.size != count and not (or_one and values.size == 1):
            raise CubefoldError(
                f"{self.name} has {count} bands but {values.size} {what}. Give one for each band."
            )
        return np.broadcast_to(values, count)[self.good_bands]


def reference_frame(reference: Scene, scene: Scene, role: str) -> np.ndarray:
    """A reference as it lines up with a scene: whole if of the same size, else its mean line."""
    if reference.source.shape[2] == scene.source.shape[2]:
        reference = reference.with_good_bands(scene.good_bands)
    reference, scene = reference.as_reference(), scene.with_preparation(Preparation())
    lines, columns, bands = reference.shape
    called = f"The {role} reference{f' {reference.name}' if reference.files else ''}"
    remedy = "Use a reference taken with the same camera settings."
    if bands != scene.shape[2] or columns not in (1, scene.shape[1]):
        raise CubefoldError(
            f"{called} has {columns} columns and {bands} bands, but {scene.name} has "
            f"{scene.shape[1]} and {scene.shape[2]}. {remedy}"
        )
    ours, theirs = scene.wavelengths, reference.wavelengths
    if ours is not None and theirs is not None and np.ptp(ours):
        # One of the two may be in micrometres, without saying so.
        gap = min(np.abs(ours - theirs * unit).max() for unit in (1, 1e3, 1e-3))
        if gap > np.ptp(ours) / (bands - 1):
            raise CubefoldError(
                f"{called} has wavelengths from {theirs[0]:g} to {theirs[-1]:g}, but {scene.name} "
                f"from {ours[0]:g} to {ours[-1]:g}. {remedy}"
            )
    if reference.shape == scene.shape:
        return reference.read()
    total, count = np.zeros((2, 1, columns, bands))
    for block in blocks(lines, columns * bands * 8):
        values = reference.read(block)
        total += np.nansum(values, axis=0, dtype=np.float64)
        count += (~np.isnan(values)).sum(axis=0)
    return total / np.where(count > 0, count, np.nan)


def _as_reference(reference: Scene | ArrayLike) -> Scene:
    if isinstance(reference, str | Path):
        raise CubefoldError(f"Open the reference first: open_scene({str(reference)!r}).")
    return reference if isinstance(reference, Scene) else Scene(np.array(reference, ndmin=3))
