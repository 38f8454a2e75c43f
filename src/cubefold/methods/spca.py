"""SPCA: sparse principal component analysis."""

from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cubefold.errors import CubefoldError
from cubefold.messages import warn
from cubefold.methods.about import About
from cubefold.methods.base import Table, fixed_order
from cubefold.methods.linear import linear_stage, require_scatters
from cubefold.methods.pca import PCA
from cubefold.parameters import NOT_NEGATIVE
from cubefold.scatter.moments import scaled_moments
from cubefold.solvers.eigen import Directions, standardise
from cubefold.solvers.sparse_pca import sparse_loadings
from cubefold.stages.protocol import Stage

RIDGE = 0.01


class SPCA(PCA):
    """Principal axes that each use only some of the bands.

    The axes are the rows of the V that minimises ½‖X − UV‖² + α‖V‖₁, where no column of U is
    longer than 1. That is the problem of scikit-learn's ``SparsePCA``, not the elastic net of Zou,
    Hastie and Tibshirani. As there, the axes overlap, so the features are not projections on them
    but the coefficients of a ridge regression.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data and the penalty allow if that is less.
    sparse_penalty : float, optional
        α, for data scaled to a peak of about 1, as ``fit`` does. By default, half of what would
        empty the weakest principal axis.
    tol, max_iter : float, int
        The relative fall of the objective at which to stop, and the most iterations.

    Attributes
    ----------
    sparse_penalty_ : float
    n_iter_ : int
    explained_variance_ratio_ : array of shape (n_components,)
        The axes are not orthogonal, so their shares of the variance overlap.
    """

    about = About(
        family="baseline",
        summary="Principal axes that each use only some of the bands",
        source="the objective of scikit-learn's SparsePCA",
        checked="scikit-learn's results",
    )
    nested_components = False
    allowed: ClassVar = {"sparse_penalty": NOT_NEGATIVE.or_(None)}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        sparse_penalty: float | None = None,
        tol: float = 1e-6,
        max_iter: int = 5000,
    ) -> None:
        self.n_components = n_components
        self.sparse_penalty = sparse_penalty
        self.tol = tol
        self.max_iter = max_iter

    def _fit(self, table: Table, labels: np.ndarray | None) -> tuple[Stage, ...]:
        require_scatters(*table.shape)
        # The iterations could magnify rounding, so the rows go in a fixed order.
        moments, self.scale_ = scaled_moments(table[fixed_order(table)])
        self._keep(self._explain(moments.scatter), moments.mean)
        axes = self.components_
        regression = np.linalg.solve(axes @ axes.T + RIDGE * np.eye(len(axes)), axes)
        return (linear_stage(regression, self.mean_, self.scale_),)

    def _axes(self, total: np.ndarray) -> Directions:
        start, variances, _ = super()._axes(total)
        self.sparse_penalty_ = self.sparse_penalty
        if self.sparse_penalty_ is None:
            self.sparse_penalty_ = float(np.min(np.sqrt(variances) * abs(start).max(axis=1))) / 2
        rows, self.n_iter_, converged = sparse_loadings(
            total, start, self.sparse_penalty_, tol=self.tol, max_iter=self.max_iter
        )
        if not converged:
            message = f"SPCA has not converged in {self.max_iter} iterations. Raise max_iter."
            warn(message, ConvergenceWarning)
        rows = rows[rows.any(axis=1)]
        if len(rows) < (self.n_components or 1):
            raise CubefoldError(
                f"sparse_penalty={self.sparse_penalty_:.3g} leaves {len(rows)} of {len(start)} "
                "components with any band in them. Lower it, or n_components."
            )
        axes = standardise(rows)
        variances = np.vecdot(axes @ total, axes)
        order = np.argsort(-variances, kind="stable")
        return Directions(axes[order], variances[order], 0.0)
