"""SLGDA: sparse and low-rank graph-based discriminant analysis."""

from cubefold.graphs.sparse_low_rank import MAX_ITER, within_class_graph
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.scatter.graph import graph_scatters
from cubefold.solvers.eigen import ScatterPair, Shrinkage


class SLGDA(LinearEmbedding):
    """LPP on the sparse, low-rank weights by which the samples of each class rebuild each other.

    The weights minimise ½‖X − XW‖² + λ‖W‖* + β‖W‖₁ with diag(W) = 0. It is a reconstruction,
    from the abstract of its paper and the T-LapSLRG paper's account.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    rank_penalty, sparse_penalty : float
        λ and β, for data scaled to a peak of about 1, as ``fit`` does.
    shrinkage : float from 0 to 1, or "auto"
    max_class_size, tol, max_iter, n_jobs, device : as in :class:`TLapSLRG`
        ``tol`` is loose, as W drifts on long after the objective has stopped falling.
    """

    about = About(
        family="self-representation",
        summary="Keeps each class together, on a sparse and low-rank graph",
        source="Li, Liu and Du, 2016",
        checked="the paper's abstract, and the T-LapSLRG paper",
        reconstruction=True,
    )
    supervised = True
    works_in_span = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rank_penalty: float = 0.1,
        sparse_penalty: float = 0.1,
        shrinkage: Shrinkage = "auto",
        max_class_size: int | None = 300,
        tol: float = 0.3,
        max_iter: int = MAX_ITER,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.rank_penalty = rank_penalty
        self.sparse_penalty = sparse_penalty
        self.shrinkage = shrinkage
        self.max_class_size = max_class_size
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.device = device

    def scatters(self, training: Training) -> ScatterPair:
        graph, self.n_iter_ = within_class_graph(
            training.samples,
            training.classes,
            self.n_jobs,
            self.device,
            rank_penalty=self.rank_penalty,
            sparse_penalty=self.sparse_penalty,
            manifold_penalty=0,
            n_neighbors=1,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        return graph_scatters(training.samples, graph, centre=True)
