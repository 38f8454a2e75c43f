"""The spatial factors of a tensor method, applied to a whole image at once."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cubefold.data.pixels import mirrored
from cubefold.stages.protocol import have_data, saved_as


@saved_as("window_filter")
@dataclass(frozen=True, eq=False)
class WindowFilter:
    """Projects the rows and columns of each pixel's patch, without making the patches.

    The result is that of :meth:`Pixels.windows`, at borders and beside no-data too.

    Attributes
    ----------
    rows, columns : arrays of shape (filters, window)
    offset : array of shape (row filters × column filters × features,), which is subtracted
    """

    rows: np.ndarray
    columns: np.ndarray
    offset: np.ndarray

    @property
    def halo(self) -> int:
        return self.rows.shape[1] // 2

    def __call__(self, image: np.ndarray) -> np.ndarray:
        present = have_data(image)[..., None]
        if present.all():
            features = separable_filter(image, self.rows, self.columns)
        else:
            # Filling each window's gaps with its mean is linear, so it too is a set of filters.
            image, gaps = np.where(present, image, 0), (~present).astype(image.dtype)
            box = np.ones((1, self.rows.shape[1]))
            means = separable_filter(image, box, box)
            means /= np.maximum(separable_filter(1 - gaps, box, box), 1)
            features = separable_filter(image, self.rows, self.columns)
            features += separable_filter(gaps, self.rows, self.columns) * means
            features[~present[..., 0]] = np.nan
        features = features.reshape(*image.shape[:2], -1)
        # A whole row at a time, since NumPy is slow to repeat a short vector.
        features -= np.tile(self.offset.astype(image.dtype), (image.shape[1], 1))
        return features


def separable_filter(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Correlate an image, mirrored at its borders, with each pair of a row and a column filter.

    The result has shape (rows, columns, row filters, column filters, features).
    """
    across = _filter_first_axis(_whole_pixels(image).swapaxes(0, 1), columns, image.dtype)
    both = _filter_first_axis(_whole_pixels(across).transpose(2, 0, 1, 3), rows, image.dtype)
    return both.swapaxes(1, 2)


def _whole_pixels(image: np.ndarray) -> np.ndarray:
    """Each pixel's features as one item, which NumPy transposes twice as fast."""
    return np.ascontiguousarray(image).view((np.void, image.shape[-1] * image.itemsize))


def _filter_first_axis(pixels: np.ndarray, filters: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Shape (n, ...) in, (n, filters, ...) out, by one matrix product for each of the n."""
    n, window = len(pixels), filters.shape[1]
    padded = pixels.take(mirrored(np.arange(n + window - 1) - window // 2, n), axis=0).view(dtype)
    runs = sliding_window_view(padded.reshape(len(padded), -1), window, axis=0)
    filtered = filters.astype(dtype) @ runs.swapaxes(1, 2)
    return filtered.reshape(n, len(filters), *padded.shape[1:])
