"""SSCE: spatial-spectral coordination embedding."""

from cubefold.graphs.neighbors import (
    nearest_neighbors,
    one_way_graph,
    reconstruction_weights,
    require_links,
)
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.scatter.graph import reconstruction_scatters
from cubefold.solvers.eigen import ScatterPair, Shrinkage
from cubefold.spatial.windows import spatial_affinity, window_means


class SSCE(LinearEmbedding):
    """NPE with neighbours chosen by their windows, and more weight for those that lie nearby.

    Two windows are as far apart as their weighted mean spectra. A neighbour p pixels away adds
    exp(−p² / (2 window²)) / k to its weight, and then the weights sum to one again. This is a
    reconstruction from the paper's abstract, which gives neither formula.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    window : odd int
        The side of a window. With 1, it takes plain arrays of spectra too, and is NPE.
    n_neighbors : int
        k.
    shrinkage : float from 0 to 1, or "auto"
    """

    about = About(
        family="spatial-spectral",
        summary="NPE with neighbours chosen by their windows, favouring nearby pixels",
        source="Huang and Zheng, 2016",
        checked="the paper's abstract",
        reconstruction=True,
    )
    works_in_span = True  # the windows only choose the neighbours

    def __init__(
        self,
        n_components: int | None = None,
        *,
        window: int = 5,
        n_neighbors: int = 5,
        shrinkage: Shrinkage = "auto",
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage

    def scatters(self, training: Training) -> ScatterPair:
        X = training.samples
        require_links(len(X), self.n_neighbors)  # before the windows are gathered
        pixels = self._positions(training) if self.window > 1 else None
        compared = X if pixels is None else window_means(pixels, self.window)
        indices = nearest_neighbors(compared, self.n_neighbors).indices
        weights = reconstruction_weights(X, indices)
        if pixels is not None:
            extra = spatial_affinity(pixels, indices, self.window) / indices.shape[1]
            weights = (weights + extra) / (1 + extra.sum(axis=1, keepdims=True))
        return reconstruction_scatters(X, one_way_graph(indices, weights))
