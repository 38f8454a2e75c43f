"""Lazy cubes made from others: turned, cropped, masked or joined. Each pickles as its parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cubefold.data.sources import Source
from cubefold.io.sources import pickled_as

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class View:
    """A cube whose windows come from ``read(rows, columns)``, given slices with both bounds."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[slice, slice], np.ndarray]

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray:
        rows, columns = range(self.shape[0])[window[0]], range(self.shape[1])[window[1]]
        if not (rows and columns):
            return np.empty((len(rows), len(columns), self.shape[2]), self.dtype)
        return self.read(_span(rows), _span(columns))[:: rows.step, :: columns.step]


def sliced(source: Source, rows: slice = _ALL, columns: slice = _ALL) -> Source:
    """Some of the rows and columns, or all in the other direction."""
    if isinstance(source, np.ndarray):
        return pickled_as(source[rows, columns], sliced, source, rows, columns)
    down, across = range(source.shape[0])[rows], range(source.shape[1])[columns]
    shape = (len(down), len(across), source.shape[2])
    return View(shape, source.dtype, partial(_read_sliced, source, down, across))


def joined(sources: Sequence[Source], bands: Sequence[int] | np.ndarray) -> Source:
    """These bands, counted through cubes of one size."""
    shape = (*sources[0].shape[:2], len(bands))
    dtype = np.result_type(*(source.dtype for source in sources))
    return View(shape, dtype, partial(_read_joined, tuple(sources), np.asarray(bands)))


def masked(source: Source, is_missing: Callable[[np.ndarray], np.ndarray]) -> Source:
    """NaN wherever a function of the stored values says so."""
    return View(source.shape, as_floats(source.dtype), partial(_read_masked, source, is_missing))


def outlined(source: Source, opacity: Source) -> Source:
    """NaN in the pixels where any band of ``opacity`` is 0."""
    return View(source.shape, as_floats(source.dtype), partial(_read_outlined, source, opacity))


def as_floats(dtype: np.dtype) -> np.dtype:
    return np.result_type(dtype, np.float32)


def _span(indices: range) -> slice:
    return slice(min(indices[0], indices[-1]), max(indices[0], indices[-1]) + 1)


def _read_sliced(
    source: Source, down: range, across: range, rows: slice, columns: slice
) -> np.ndarray:
    return source[_span(down[rows]), _span(across[columns])][:: down.step, :: across.step]


def _read_joined(
    sources: Sequence[Source], bands: np.ndarray, rows: slice, columns: slice
) -> np.ndarray:
    parts = [source[rows, columns] for source in sources]
    return (np.concatenate(parts, axis=2) if parts[1:] else parts[0])[:, :, bands]


def _read_masked(
    source: Source, is_missing: Callable[[np.ndarray], np.ndarray], rows: slice, columns: slice
) -> np.ndarray:
    stored = source[rows, columns]
    values = np.array(stored, as_floats(stored.dtype))
    values[is_missing(stored)] = np.nan
    return values


def _read_outlined(source: Source, opacity: Source, rows: slice, columns: slice) -> np.ndarray:
    values = np.array(source[rows, columns], as_floats(source.dtype))
    values[(opacity[rows, columns] == 0).any(axis=2)] = np.nan
    return values
