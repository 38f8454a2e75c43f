"""Inputs that several benchmarks share."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

import cubefold as cf

MICROSCOPE = (696, 520, 128)
"""The size of a cube from the T-LapSLRG paper's camera."""

LABELS_A_CLASS = {"small": 10, "large": 130}
"""On Indian Pines, these give 160 and about 1,600 labels."""


def real_scenes() -> Iterator[tuple[str, cf.Scene, cf.Labels]]:
    """Indian Pines, and the other scenes if CUBEFOLD_DATA holds them. Nothing is downloaded."""
    yield "Indian Pines", *cf.datasets.indian_pines()
    if Path(os.environ.get("CUBEFOLD_DATA") or "-").is_dir():
        yield "Salinas-A", *cf.datasets.salinas_a()
        yield "Jasper Ridge", *cf.datasets.jasper_ridge()


def simulate_tissue(
    path: Path, shape: tuple[int, int, int] = MICROSCOPE, seed: int = 0, contrast: float = 0.02
) -> np.ndarray:
    """Write a simulated cube of two kinds of tissue, in blobs, as uint16 .npy. Return its truth.

    ``contrast`` is how far the two spectra lie apart. Noise is 10% of the signal in each band,
    and each blob has its own staining, so that the classes overlap as real ones do.
    """
    rows, columns, bands = shape
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, bands, dtype=np.float32)
    base = 2000 + 800 * np.sin(5 * axis)
    difference = contrast * base * np.cos(9 * axis)
    stain = 0.05 * base * np.cos(4 * axis)
    coarse = (rows // 40 + 1, columns // 40 + 1)
    truth = np.kron(rng.integers(1, 3, coarse), np.ones((40, 40), int))[:rows, :columns]
    staining = np.kron(rng.standard_normal(coarse), np.ones((40, 40)))[:rows, :columns]
    noise = 200 * rng.standard_normal((columns * 16, bands), np.float32)
    cube = np.lib.format.open_memmap(path, "w+", np.uint16, shape)
    for row in range(rows):
        signal = base + truth[row, :, None] * difference + staining[row, :, None] * stain
        cube[row] = signal + noise[rng.integers(len(noise), size=columns)]
    cube.flush()
    return truth


def draw_labels(truth: np.ndarray, per_class: int, seed: int = 0) -> np.ndarray:
    """Keep some labels of each class, at most half of it."""
    rng = np.random.default_rng(seed)
    labels = np.zeros_like(truth)
    for value in np.unique(truth[truth > 0]):
        members = np.flatnonzero(truth == value)
        labels.flat[rng.choice(members, min(per_class, len(members) // 2), replace=False)] = value
    return labels


def draw_strokes(truth: np.ndarray, size: int = 15, seed: int = 0) -> np.ndarray:
    """Two round dabs of ``size`` pixels in each class, and at most a quarter of the class."""
    rng, labels = np.random.default_rng(seed), np.zeros_like(truth)
    for value in np.unique(truth[truth > 0]):
        fields, members = ndimage.label(truth == value, np.ones((3, 3)))[0], truth == value
        for middle in rng.choice(np.flatnonzero(members), 2, replace=False):
            field = np.argwhere(fields == fields.flat[middle])
            squares = np.square(field - divmod(middle, truth.shape[1])).sum(axis=1)
            dab = field[np.argsort(squares, kind="stable")[: np.clip(members.sum() // 8, 1, size)]]
            labels[tuple(dab.T)] = value
    return labels
