"""Accuracy, from a confusion matrix."""

from dataclasses import dataclass

import numpy as np

MOST_CLASSES = 2000
"""More than this are object numbers or a picture, and their confusion matrices would be huge."""


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How predictions agree with the truth. Accuracies are in percent.

    Attributes
    ----------
    classes : the label values, in rising order
    confusion : array of shape (classes, classes)
        Rows are the true classes and columns the predicted ones.
    """

    classes: np.ndarray
    confusion: np.ndarray

    @classmethod
    def of(
        cls, truth: np.ndarray, predicted: np.ndarray, classes: np.ndarray | None = None
    ) -> "Accuracy":
        """Count the agreement. ``classes``, in rising order, may list more than those present."""
        if classes is None:
            classes = np.union1d(truth, predicted)
        cells = _ranks(classes, truth) * len(classes) + _ranks(classes, predicted)
        counts = np.bincount(cells.ravel(), minlength=len(classes) ** 2)
        return cls(classes, counts.reshape(len(classes), len(classes)))

    @property
    def overall(self) -> float:
        """OA: the share of all samples that are right."""
        return float(100 * np.trace(self.confusion) / self.confusion.sum())

    @property
    def per_class(self) -> np.ndarray:
        """The share of each class that is found; NaN for a class with no true samples."""
        sizes = self.confusion.sum(axis=1)
        return 100 * np.diag(self.confusion) / np.where(sizes > 0, sizes, np.nan)

    @property
    def precision(self) -> np.ndarray:
        """The share of each class's predictions that are right; NaN where there are none."""
        return Accuracy(self.classes, self.confusion.T).per_class

    @property
    def average(self) -> float:
        """AA: the mean of the classes' accuracies."""
        return float(np.nanmean(self.per_class))

    @property
    def kappa(self) -> float:
        """Cohen's kappa: 0 for agreement by chance, and 1 for full agreement."""
        shares = self.confusion / self.confusion.sum()
        chance = shares.sum(axis=0) @ shares.sum(axis=1)
        return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else float("nan")

    def __str__(self) -> str:
        return f"OA {self.overall:.1f}%, AA {self.average:.1f}%, kappa {self.kappa:.3f}"


def _ranks(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's place among the classes. A map's small numbers are looked up in a table."""
    values = np.asarray(values)
    if (
        values.dtype.kind in "iu"
        and values.size
        and 0 <= values.min() <= values.max() < values.size
    ):
        return np.searchsorted(classes, np.arange(int(values.max()) + 1))[values]
    return np.searchsorted(classes, values)
