"""Plain shrinkage LDA, as scikit-learn defines it."""

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from cubefold.arrays.order import class_blocks
from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.stages.discriminant import DiscriminantRule

RIDGE = 1e-8
"""Of each feature's total variance, for where no class varies."""


class ShrinkageLDA(LinearDiscriminant):
    """The likeliest class, for Gaussians of one covariance, with the classes' shares as priors.

    Each class's covariance is shrunk towards its own diagonal before they are pooled. This is
    scikit-learn's ``LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")``, but that a
    class of one or two samples and features that never vary do no harm. Groups play no part.

    Parameters
    ----------
    shrinkage : float from 0 to 1, or "auto"
        "auto" is Ledoit and Wolf's amount, for each class.
    max_class_size : int or None
        A larger class is thinned evenly to this.

    Attributes
    ----------
    shrinkage_ : float
        The mean amount over the samples.
    """

    def _learn(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> DiscriminantRule:
        origin = features[0]
        residuals = features - origin  # so that rounding cannot make a constant band tell classes
        centre, spread = residuals.mean(axis=0), _or_one(residuals.std(axis=0))
        residuals = (residuals - centre) / spread
        priors = np.bincount(labels) / len(labels)
        means, amounts, diagonal = [], [], np.full(len(spread), RIDGE)
        for prior, block in zip(priors, class_blocks(labels), strict=True):
            own = residuals[block]
            means.append(own.mean(axis=0))
            own -= own[0].copy()
            own -= own.mean(axis=0)
            deviations = own.std(axis=0)
            amounts.append(self._amount(own / _or_one(deviations)))
            diagonal += prior * amounts[-1] * np.mean(deviations > 0) * _or_one(deviations) ** 2
            own *= np.sqrt((1 - amounts[-1]) / len(labels))
        self.shrinkage_ = float(priors @ amounts)
        targets = np.transpose(means)
        directions = _solve(residuals, diagonal, targets)
        biases = np.log(priors) - (directions * targets).sum(axis=0) / 2
        return DiscriminantRule(origin + centre, directions / spread[:, None], biases)

    def _amount(self, standardised: np.ndarray) -> float:
        if self.shrinkage != "auto":
            return float(self.shrinkage)
        if len(standardised) < 3:
            return 1.0  # two samples show no correlation, though the formula trusts them fully
        return float(np.clip(ledoit_wolf_shrinkage(standardised, assume_centered=True), 0, 1))


def _or_one(deviations: np.ndarray) -> np.ndarray:
    return np.where(deviations > 0, deviations, 1)


def _solve(rows: np.ndarray, diagonal: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(rowsᵀ rows + diag(diagonal))⁻¹ targets; by Woodbury's identity if the rows are few."""
    root = np.sqrt(diagonal)
    rows, targets = rows / root, targets / root[:, None]
    if len(rows) >= len(root):
        solved = np.linalg.solve(rows.T @ rows + np.eye(len(root)), targets)
    else:
        inner = np.linalg.solve(rows @ rows.T + np.eye(len(rows)), rows @ targets)
        solved = targets - rows.T @ inner
    return solved / root[:, None]
