"""Plain rivals that show how much of a score is owed to a method's own idea."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from cubefold.arrays.block_diagonal import BlockDiagonal
from cubefold.arrays.blocks import blocks
from cubefold.arrays.order import class_blocks
from cubefold.data.pixels import Pixels
from cubefold.methods.base import Embedding, Training
from cubefold.methods.lda import LDA
from cubefold.methods.tlapslrg import TLapSLRG
from cubefold.scatter.graph import Graph
from cubefold.stages.protocol import Stage
from cubefold.stages.window_filter import WindowFilter
from cubefold.validation.fields import positions


class MeanFilterLDA(Embedding):
    """Shrinkage LDA on the mean of each pixel's window: what plain smoothing is worth."""

    supervised = True

    def __init__(self, *, window: int = 9) -> None:
        self.window = window

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        pixels = self._positions(training)
        batches = blocks(len(pixels), 8 * self.window**2 * pixels.shape[1])
        means = [pixels[b].windows(self.window, np.float64).mean(axis=(1, 2)) for b in batches]
        lda = LDA().fit(np.concatenate(means), training.classes)
        self.components_ = lda.components_
        # Both steps are linear, so the filter can follow the projection, on far fewer bands.
        box = np.full((1, self.window), 1 / self.window)
        return *lda.stages_, WindowFilter(box, box, np.zeros(len(self.components_)))


class UniformGraph(TLapSLRG):
    """T-LapSLRG without its learned graph: each patch is linked alike to all of its class."""

    def __init__(self, n_components: int | None = None, *, window: int = 9) -> None:
        super().__init__(n_components, window=window)

    def graph(self, samples: np.ndarray, training: Training) -> Graph:
        sizes = [block.stop - block.start for block in class_blocks(training.classes)]
        return BlockDiagonal([(1 - np.eye(size)) / max(1, size - 1) for size in sizes])


class Position(TransformerMixin, BaseEstimator):
    """A pixel's row and column, and nothing of its spectrum."""

    needs_positions = True

    def fit(self, X: Pixels, y: Any = None) -> Self:
        return self

    def transform(self, X: Pixels) -> np.ndarray:
        return positions(X, 1).astype(np.float64)
