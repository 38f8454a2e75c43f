"""No reduction: the control that every method has to beat."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.pixels import Pixels
from cubefold.methods.about import About
from cubefold.methods.base import Embedding, Table


class RawSpectra(Embedding):
    """The spectra as they are, in their own units."""

    about = About(
        family="baseline",
        summary="The spectra as they are",
        source="",
        checked="",
    )

    def fit(self, X: Pixels | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Note the number of bands. There is nothing to learn, so no pixel is read."""
        self._check_samples(X, reset=True)
        self.scale_, self.stages_ = 1.0, ()
        return self

    def _project(self, table: Table) -> np.ndarray:
        return super()._project(table) if isinstance(table, Pixels) else table.copy()
