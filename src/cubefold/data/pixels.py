"""A table of spectra that remembers where each came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from cubefold.arrays.blocks import BATCH_BYTES, blocks, require_memory
from cubefold.arrays.order import order_by_position
from cubefold.errors import CubefoldError


class Cube(Protocol):
    """What ``Pixels`` needs of a scene."""

    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...


Scene = TypeVar("Scene", bound=Cube)


class Pixels(Generic[Scene]):
    """A lazy ``(n, bands)`` table whose rows know their scene and position.

    Indexing rows gives ``Pixels`` and ``np.asarray`` gives spectra, so it passes through
    scikit-learn's pipelines and splitters, and spatial methods can still gather windows.

    Attributes
    ----------
    scenes : tuple of Scene
    rows, columns : arrays of shape (n,)
    scene_index : array of shape (n,)
        Which of the scenes each pixel lies in; usable as ``groups`` in cross-validation.
    """

    ndim = 2

    def __init__(
        self,
        scenes: tuple[Scene, ...],
        rows: np.ndarray,
        columns: np.ndarray,
        scene_index: np.ndarray | None = None,
    ) -> None:
        self.scenes = scenes
        self.rows = rows
        self.columns = columns
        self.scene_index = np.zeros(len(rows), np.int32) if scene_index is None else scene_index

    @classmethod
    def concatenate(cls, tables: Sequence[Pixels]) -> Pixels:
        """Stack tables, from one scene or from several with the same bands."""
        scenes = tuple(dict.fromkeys(scene for table in tables for scene in table.scenes))
        for scene in scenes:
            if scene.shape[2] != scenes[0].shape[2]:
                raise CubefoldError(
                    f"{scene.name} has {scene.shape[2]} bands, but {scenes[0].name} has "
                    f"{scenes[0].shape[2]}. Use scenes with the same bands."
                )
        renumbered = [
            np.array([scenes.index(scene) for scene in table.scenes])[table.scene_index]
            for table in tables
        ]
        return cls(
            scenes,
            np.concatenate([table.rows for table in tables]),
            np.concatenate([table.columns for table in tables]),
            np.concatenate(renumbered),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.scenes[0].shape[2]

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(*{scene.dtype for scene in self.scenes})

    def by_scene(self) -> Iterator[tuple[Scene, np.ndarray]]:
        """Each scene in use, with the indices of the table's rows that lie in it."""
        for index in np.unique(self.scene_index):
            yield self.scenes[index], np.flatnonzero(self.scene_index == index)

    def order(self) -> np.ndarray:
        """An order of the rows that depends on their positions alone."""
        return order_by_position(self.scene_index, self.rows, self.columns)

    def are_few(self, window: int) -> bool:
        """Whether their windows are less to read than their scenes."""
        in_scenes = sum(scene.shape[0] * scene.shape[1] for scene, _ in self.by_scene())
        return 0 < len(self) * window**2 < in_scenes

    def have_data(self) -> np.ndarray:
        """Whether each pixel has a value in every band."""
        has_data = np.empty(len(self), bool)
        for block in blocks(len(self), self.shape[1] * self.dtype.itemsize):
            has_data[block] = np.isfinite(np.asarray(self[block])).all(axis=1)
        return has_data

    def windows(self, window: int, dtype: DTypeLike | None = None) -> np.ndarray:
        """The patches around the pixels, of shape (n, window, window, bands).

        A scene is mirrored at its borders. A neighbour with no data takes the mean of the
        window's other pixels; the patch of a pixel that has no data itself is NaN.
        """
        check_window(window)
        shape = (len(self), window, window, self.shape[1])
        dtype = np.dtype(dtype or self.dtype)
        patch_bytes = window * window * self.shape[1] * dtype.itemsize
        require_memory(
            len(self) * patch_bytes,
            f"Holding {len(self):,} patches of {window}×{window}×{self.shape[1]}",
            "Lower max_class_size or window.",
        )
        patches = np.empty(shape, dtype)
        for scene, members in self.by_scene():
            for block in blocks(len(members), patch_bytes):
                here = members[block]
                patches[here] = _gather_windows(scene, self.rows[here], self.columns[here], window)
        return patches

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        which, *bands = key if isinstance(key, tuple) else (key,)
        if which is Ellipsis or which is None:
            return np.asarray(self)[key]
        if not isinstance(which, slice) and np.ndim(which) == 0:
            return np.asarray(self[[which]])[(0, *bands)]
        if any(
            b is not Ellipsis and not (isinstance(b, slice) and b == slice(None)) for b in bands
        ):
            return np.asarray(self)[key]
        return Pixels(self.scenes, self.rows[which], self.columns[which], self.scene_index[which])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        dtype = np.dtype(dtype or self.dtype)
        row_bytes = self.shape[1] * dtype.itemsize
        require_memory(len(self) * row_bytes, f"Holding {len(self):,} spectra", "Use fewer pixels.")
        if len(self.scenes) == 1 and 0 < len(self) * row_bytes <= BATCH_BYTES:
            return np.ascontiguousarray(self.scenes[0].spectra(self.rows, self.columns), dtype)
        spectra = np.empty(self.shape, dtype)
        for scene, members in self.by_scene():
            for block in blocks(len(members), row_bytes):
                here = members[block]
                spectra[here] = scene.spectra(self.rows[here], self.columns[here])
        return spectra

    def __repr__(self) -> str:
        return f"<Pixels {len(self)}×{self.shape[1]}, from {len(self.scenes)} scene(s)>"


def require_data(n_pixels: int, values: np.ndarray) -> None:
    """Refuse training pixels if they are too few, or if these values of theirs are not finite."""
    if n_pixels < 2 or not np.isfinite(values).all():
        raise CubefoldError(
            "Training needs at least two pixels, all with data (no NaN). "
            "scene.labelled_pixels(labels) leaves out those with none."
        )


def check_window(window: Any) -> None:
    if not isinstance(window, int | np.integer) or window < 1 or window % 2 == 0:
        raise CubefoldError(
            f"window must be a positive odd number, so that it has a centre; got {window!r}. "
            "Try 5, 7 or 9."
        )


def mirrored(index: np.ndarray, size: int | np.ndarray) -> np.ndarray:
    """Fold positions back into ``range(size)``, as NumPy's ``symmetric`` padding does."""
    folded = index % (2 * size)
    return np.minimum(folded, 2 * size - 1 - folded)


def _gather_windows(scene: Cube, rows: np.ndarray, columns: np.ndarray, window: int) -> np.ndarray:
    height, width, _ = scene.shape
    offsets = np.arange(window) - window // 2
    flat = mirrored(rows[:, None, None] + offsets[:, None], height) * width + mirrored(
        columns[:, None, None] + offsets, width
    )
    # Windows overlap, so each pixel is read, prepared and checked only once.
    distinct, inverse = np.unique(flat, return_inverse=True)
    inverse = inverse.reshape(flat.shape)
    spectra = scene.spectra(*np.divmod(distinct, width))
    lacks_data = ~np.isfinite(spectra).all(axis=1)
    spectra[lacks_data] = 0
    patches = spectra[inverse]
    if lacks_data.any():
        missing = lacks_data[inverse]
        present = np.maximum((~missing).sum(axis=(1, 2)), 1)
        means = patches.sum(axis=(1, 2)) / present[:, None]
        patches[missing] = means[np.nonzero(missing)[0]]
        patches[missing[:, window // 2, window // 2]] = np.nan
    return patches
