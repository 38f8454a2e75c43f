"""PCA: principal component analysis."""

import numpy as np

from cubefold.methods.about import About
from cubefold.methods.base import Table, Training, require_variation
from cubefold.methods.linear import LinearTransform, require_scatters
from cubefold.scatter.classes import mean_row
from cubefold.scatter.moments import scaled_moments
from cubefold.solvers.eigen import Directions, fix_signs, principal_directions
from cubefold.stages.protocol import Stage


class PCA(LinearTransform):
    """The orthogonal directions along which the samples vary most.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.

    Attributes
    ----------
    explained_variance_ratio_ : array of shape (n_components,)
        Each direction's share of the total variance.
    """

    about = About(
        family="baseline",
        summary="The directions of greatest variance",
        source="Pearson, 1901",
        checked="scikit-learn's results",
    )

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def _fit(self, table: Table, labels: np.ndarray | None) -> tuple[Stage, ...]:
        n, size = table.shape
        require_scatters(n, size, in_span=n < size)
        if n < size:
            return super()._fit(table, labels)
        moments, self.scale_ = scaled_moments(table)
        return self._keep(self._explain(moments.scatter), moments.mean)

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        """For few long samples: their Gram matrix is smaller, and has the scatter's eigenvalues."""
        require_variation(training.samples)
        mean = mean_row(training.samples)
        centred = training.samples - mean
        found = self._explain(centred @ centred.T)
        axes = found.components @ centred
        # Rounding leaves a little of the strong axes in the weak ones.
        axes = np.linalg.inv(np.linalg.cholesky(axes @ axes.T)) @ axes
        return self._keep(found._replace(components=fix_signs(axes)), mean)

    def _explain(self, total: np.ndarray) -> Directions:
        found = self._axes(total)
        self.explained_variance_ratio_ = found.ratios / np.trace(total)
        return found

    def _axes(self, total: np.ndarray) -> Directions:
        return principal_directions(
            total, self.n_components, default_components=self.default_components
        )
