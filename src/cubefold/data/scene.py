"""A cube that is read only as far as it is needed."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cubefold.arrays.blocks import CACHE_BYTES, blocks, require_memory
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels, as_labels
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Bands, Preparation, choose_bands, reference_frame
from cubefold.errors import CubefoldError
from cubefold.messages import notice


class Source(Protocol):
    """Stored values of shape (rows, columns, bands): an array, a memory map or a lazy reader."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray: ...


class Scene:
    """A hyperspectral cube of shape (rows, columns, bands).

    A value is ``stored * gain + offset``. A pixel with NaN or infinity in any band is no-data.

    Parameters
    ----------
    source : array of shape (rows, columns, stored bands), or a lazy reader
    wavelengths : array with one value for each stored band, optional
    nodata : number, optional
        The stored value that reads as NaN.
    gain, offset : number, or array with one value for each stored band, optional
    good_bands : booleans, one for each stored band, optional
        The other bands are left out of ``shape``, ``wavelengths`` and all that is read.
    georeference : Georeference, optional
    files : tuple of Path
        The files that the scene came from. Messages name the first; none is ever overwritten.

    Attributes
    ----------
    padded : bool, or None until a job has settled it
        Whether a prepared spectrum that is 0 in every band reads as NaN.
    """

    padded: bool | None = None
    assumptions: tuple[str, ...] = ()

    def __init__(
        self,
        source: Source | ArrayLike,
        wavelengths: ArrayLike | None = None,
        *,
        nodata: float | None = None,
        gain: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        good_bands: ArrayLike | None = None,
        georeference: Georeference | None = None,
        files: tuple[Path, ...] = (),
    ) -> None:
        self.files = files
        self.source = _as_source(source, self.name)
        self.nodata = nodata
        self.georeference = georeference
        self.preparation = Preparation()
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
    def shape(self) -> tuple[int, int, int]:
        rows, columns, _ = self.source.shape
        return rows, columns, self.preparation.count_bands(int(self.good_bands.sum()))

    @property
    def dtype(self) -> np.dtype:
        """What values are read as: float32, or float64 where float32 would lose digits."""
        wide = self.source.dtype.itemsize > (4 if self.source.dtype.kind == "f" else 2)
        return np.dtype(np.float64 if wide else np.float32)

    @property
    def wavelengths(self) -> np.ndarray | None:
        """In nm where the file gives a unit of length, else as given; None if absent."""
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
        return self._unpad(self.preparation(values, row_index[:, None], column_index))

    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The spectra at the given positions, of shape (positions, bands)."""
        if isinstance(self.source, np.ndarray):
            stored = self.source[rows, columns]
        else:
            stored = _gather_by_strips(self.source, rows, columns)
        return self._unpad(self.preparation(self._decode(stored), rows, columns))

    def pixels(self, within: Labels | ArrayLike | None = None) -> Pixels:
        """All pixels, or those where ``within`` is not 0, in row-major order."""
        mask = Labels(np.ones(self.shape[:2], bool)) if within is None else as_labels(within)
        mask.check_covers(self.shape, self.name)
        return Pixels((self,), *np.nonzero(mask.values))

    def labelled_pixels(self, labels: Labels | ArrayLike) -> tuple[Pixels, np.ndarray]:
        """The labelled pixels that have data, and their labels, in row-major order."""
        labels = as_labels(labels)
        pixels = self.pixels(labels)
        has_data = pixels.have_data()
        if not has_data.all():
            notice(f"{self.name}: left out {(~has_data).sum():,} labelled pixels with no data.")
            pixels = pixels[has_data]
        return pixels, labels.values[pixels.rows, pixels.columns].astype(np.int64)

    def prepare(
        self,
        *,
        white: Scene | ArrayLike | None = None,
        dark: Scene | ArrayLike | None = None,
        bands: Bands | None = None,
        normalise: str | None = None,
    ) -> Scene:
        """The same scene, lazily calibrated, cut to some bands and normalised, in that order.

        What is left out stays as an earlier call set it. A model that is fitted on the result
        repeats the preparation on every scene that it maps.

        Parameters
        ----------
        white, dark : Scene or array
            References for ``(value - dark) / (white - dark)``: a spectrum, a line, many lines
            (which are averaged) or a whole frame.
        bands : indices or text
            Indices count from 0 in the unprepared scene. Text gives inclusive ranges of indices
            (``"0-102,108-148"``) or of wavelengths (``"450-900nm"``).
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
            changes["bands"] = choose_bands(bands, raw)
        if normalise is not None:
            changes["normalise"] = normalise.lower() if isinstance(normalise, str) else normalise
        prepared = self.with_preparation(self.preparation.replace(**changes))
        if white is not None or dark is not None:
            prepared.preparation.check_references(self.name)
        for reference in (white, dark):
            prepared.files += getattr(reference, "files", ()) if self.files else ()
        return prepared

    def with_preparation(self, preparation: Preparation) -> Scene:
        """The same stored values under another preparation."""
        scene = copy.copy(self)
        scene.preparation = preparation
        return scene

    def with_good_bands(self, good_bands: np.ndarray) -> Scene:
        """The same stored values under another list of bad bands; unprepared if that differs."""
        if np.array_equal(good_bands, self.good_bands):
            return self
        return Scene(
            self.source,
            nodata=self.nodata,
            good_bands=good_bands,
            georeference=self.georeference,
            files=self.files,
            **self._given,
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.read(), dtype=dtype)

    def __repr__(self) -> str:
        return "<Scene {}×{}×{}{}>".format(*self.shape, f", {self.name}" if self.files else "")

    def _decode(self, stored: np.ndarray) -> np.ndarray:
        if not self.good_bands.all():
            stored = stored[..., self.good_bands]
        # Keeping the stored layout makes this one straight pass, whatever the interleave.
        values = np.array(stored, dtype=self.dtype, order="K", subok=False)
        if self.nodata is not None:
            with np.errstate(over="ignore"):
                values[values == values.dtype.type(self.nodata)] = np.nan
        if self.gain is not None:
            values *= self.gain.astype(values.dtype)
        if self.offset is not None:
            values += self.offset.astype(values.dtype)
        return values

    def _unpad(self, values: np.ndarray) -> np.ndarray:
        # One band rules out nearly every pixel.
        if self.padded and (zeros := values[..., values.shape[-1] // 2] == 0).any():
            zeros[zeros] = ~values[zeros].any(axis=-1)
            values[zeros] = np.nan
        return values

    def _for_good_bands(self, given: ArrayLike, what: str, or_one: bool = False) -> np.ndarray:
        values, count = np.asarray(given, dtype=np.float64).ravel(), self.source.shape[2]
        if values.size != count and not (or_one and values.size == 1):
            raise CubefoldError(
                f"{self.name} has {count} bands but {values.size} {what}. Give one for each band."
            )
        return np.broadcast_to(values, count)[self.good_bands]


def _as_source(source: Any, name: str) -> Source:
    if hasattr(source, "filled"):  # a masked array
        source = source.astype(np.result_type(source, np.float32)).filled(np.nan)
    elif not (hasattr(source, "shape") and isinstance(getattr(source, "dtype", 0), np.dtype)):
        source = np.asarray(source)
    elif isinstance(source, Scene):
        raise TypeError("This is a Scene already; use it as it is.")
    if len(source.shape) != 3 or 0 in source.shape or source.dtype.kind not in "buif":
        raise CubefoldError(
            f"{name}: a cube holds real numbers of shape (rows, columns, bands); "
            f"this has shape {tuple(source.shape)} and type {source.dtype}."
        )
    return source


def _as_reference(reference: Scene | ArrayLike) -> Scene:
    if isinstance(reference, str | Path):
        raise CubefoldError(f"Open the reference first: open_scene({str(reference)!r}).")
    return reference if isinstance(reference, Scene) else Scene(np.array(reference, ndmin=3))


def _gather_by_strips(source: Source, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Lazy readers serve only windows, so read the box around each strip's positions."""
    height, width, bands = source.shape
    stored = np.empty((len(rows), bands), source.dtype)
    for strip in blocks(height, width * bands * source.dtype.itemsize, 8 * CACHE_BYTES):
        here = np.flatnonzero((rows >= strip.start) & (rows < strip.stop))
        if here.size:
            top, left = int(rows[here].min()), int(columns[here].min())
            box = source[top : int(rows[here].max()) + 1, left : int(columns[here].max()) + 1]
            stored[here] = np.asarray(box)[rows[here] - top, columns[here] - left]
    return stored
