"""LPSNPE: local pixel spatial neighbourhood preserving embedding."""

import numpy as np

from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.scatter.classes import total_scatter
from cubefold.solvers.eigen import Directions, ScatterPair, Shrinkage, top_directions
from cubefold.spatial.windows import window_scatter


class LPSNPE(LinearEmbedding):
    """Features that vary over the training pixels, but little within each pixel's window.

    The directions make the total scatter B large against Σ_i Σ_k v_ik (x_i − x_ik)(x_i − x_ik)ᵀ,
    where the heat weights v sum to one in each window. It uses no labels. This is a
    reconstruction from the SSRSHE paper, of whose method it is the case ξ = 0.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    window : odd int
        The side of a window. With 1, it takes plain arrays of spectra too, and is PCA.
    shrinkage : float from 0 to 1, or "auto"
    max_samples : int or None
        More pixels are thinned evenly to this.
    """

    about = About(
        family="spatial-spectral",
        summary="Keeps each pixel close to its window, against the total scatter",
        source="Zhou, Peng and Chen, 2015",
        checked="its outline in the SSRSHE paper",
        reconstruction=True,
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        window: int = 7,
        shrinkage: Shrinkage = "auto",
        max_samples: int | None = 10_000,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.shrinkage = shrinkage
        self.max_samples = max_samples

    def scatters(self, training: Training) -> ScatterPair:
        total = total_scatter(training.samples)
        if self.window == 1:
            return ScatterPair(large=total, small=np.zeros_like(total))
        local = window_scatter(self._positions(training), self.window) / training.scale**2
        return ScatterPair(large=total, small=local)

    def _directions(self, training: Training) -> Directions:
        return top_directions(
            self.scatters(training),
            self.n_components,
            n_samples=len(training.samples) * self.window**2,  # the neighbours are samples too
            shrinkage=self.shrinkage,
        )
