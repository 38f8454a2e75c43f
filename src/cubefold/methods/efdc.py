"""EFDC: enhanced Fisher discriminant criterion."""

from typing import ClassVar

import numpy as np

from cubefold.graphs.neighbors import (
    distance_graph,
    same_class_neighbors,
    typical_length,
)
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.parameters import SHARE
from cubefold.scatter.classes import (
    class_scatters,
)
from cubefold.scatter.graph import laplacian_scatter
from cubefold.solvers.eigen import ScatterPair, Shrinkage


class EFDC(LinearEmbedding):
    """LDA that also keeps the variation within each class.

    S_v is the scatter of a graph that links each sample to its k nearest classmates, with weights
    exp(−t² / d²) that grow with the distance d. Then a·S_b + (1 − a)·S_v is made large against
    S_w, where S_b and S_w are LDA's scatters.

    This is a reconstruction: only the paper's abstract could be checked.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    n_neighbors : int
        k.
    kernel_width : float, optional
        t, in the input's units. By default, the median length of the links.
    between_weight : float from 0 to 1
        a. With 1, this is LDA.
    shrinkage : float from 0 to 1, or "auto"
    """

    about = About(
        family="discriminant",
        summary="LDA that also keeps the variation within each class",
        source="Gao et al., 2012",
        checked="the paper's abstract",
        reconstruction=True,
    )
    supervised = True
    works_in_span = True
    allowed: ClassVar = {"between_weight": SHARE}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        kernel_width: float | None = None,
        between_weight: float = 0.5,
        shrinkage: Shrinkage = "auto",
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.kernel_width = kernel_width
        self.between_weight = between_weight
        self.shrinkage = shrinkage

    def scatters(self, training: Training) -> ScatterPair:
        X, a = training.samples, self.between_weight
        graph = distance_graph(same_class_neighbors(X, training.classes, self.n_neighbors))
        width = training.scaled(self.kernel_width) or typical_length(graph)
        with np.errstate(divide="ignore"):
            graph.data = np.exp(-np.square(width / graph.data))
        between, within = class_scatters(X, training.classes)
        return ScatterPair(large=a * between + (1 - a) * laplacian_scatter(X, graph), small=within)
