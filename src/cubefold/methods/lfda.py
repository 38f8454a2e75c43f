"""LFDA: local Fisher discriminant analysis."""

import numpy as np

from cubefold.graphs.neighbors import same_class_neighbors
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.scatter.local import local_fisher_scatters
from cubefold.solvers.eigen import ScatterPair, Shrinkage


class LFDA(LinearEmbedding):
    """LDA that pulls only near classmates together, so that a class may have several clusters.

    Within a class, A_ij = exp(−‖x_i − x_j‖² / (η_i η_j)), where η_i is the distance to i's k-th
    neighbour. A pair's weight in the within scatter is A_ij / n_c. In the between scatter it is
    A_ij (1/n − 1/n_c) within a class, and 1/n across classes.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    n_neighbors : int
        k.
    shrinkage : float from 0 to 1, or "auto"
    max_class_size : int or None
        A larger class is thinned evenly to this. Its time grows with the square of it.
    """

    about = About(
        family="discriminant",
        summary="LDA with local weights, for classes with several clusters",
        source="Sugiyama, 2007",
        checked="the results of the author's code",
    )
    supervised = True
    works_in_span = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 7,
        shrinkage: Shrinkage = "auto",
        max_class_size: int | None = 5000,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.max_class_size = max_class_size

    def scatters(self, training: Training) -> ScatterPair:
        X, y = training.samples, training.classes
        distances = same_class_neighbors(X, y, self.n_neighbors).distances
        widths = distances.max(axis=1, initial=0, where=np.isfinite(distances))
        return local_fisher_scatters(X, y, widths)
