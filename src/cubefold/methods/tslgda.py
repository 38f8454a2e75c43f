"""TSLGDA: tensor sparse and low-rank graph-based discriminant analysis."""

from cubefold.graphs.sparse_low_rank import MAX_ITER
from cubefold.methods.about import About
from cubefold.methods.tensor import Sizes
from cubefold.methods.tlapslrg import TLapSLRG
from cubefold.solvers.eigen import Shrinkage


class TSLGDA(TLapSLRG):
    """T-LapSLRG without its manifold term.

    Within each class, the flattened patches X rebuild each other with the weights that minimise

        ½‖X − XW‖² + λ‖W‖* + β‖W‖₁    with diag(W) = 0.

    It is a reconstruction, from the abstract of its paper and the T-LapSLRG paper's account.
    See :class:`TLapSLRG` for the parameters. Without that term the objective is nearly flat, so
    ``tol`` is looser.
    """

    about = About(
        family="tensor",
        summary="Keeps each class's patches together, on a sparse and low-rank graph",
        source="Pan, Li, Deng, Zhang, Chen and Du, 2017",
        checked="the paper's abstract, and the T-LapSLRG paper",
        reconstruction=True,
    )
    manifold_penalty = 0.0
    n_neighbors = 1

    def __init__(
        self,
        n_components: Sizes = None,
        *,
        window: int = 9,
        rank_penalty: float = 0.1,
        sparse_penalty: float = 0.1,
        shrinkage: Shrinkage = "auto",
        max_class_size: int | None = 1000,
        tol: float = 0.02,
        max_iter: int = MAX_ITER,
        max_sweeps: int = 5,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.rank_penalty = rank_penalty
        self.sparse_penalty = sparse_penalty
        self.shrinkage = shrinkage
        self.max_class_size = max_class_size
        self.tol = tol
        self.max_iter = max_iter
        self.max_sweeps = max_sweeps
        self.n_jobs = n_jobs
        self.device = device
