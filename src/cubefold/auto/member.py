"""What one view of a scene says about the classes of its pixels."""

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.order import cap_classes, class_blocks, evenly, fair_share
from cubefold.scatter.within import within_class_whitening

RIDGE = 0.05
REFERENCES = 600
"""The most labels that a pixel is compared with, which bounds the time that a pixel takes."""

GAIN = 2
"""Brings the regression's scores to about the range of the other score's."""

LEAST_SQUARE = 0.1


@dataclass(frozen=True)
class Member:
    """An ensemble member. Its two scores come from whitened distances to labelled pixels.

    One is how near the nearest label of each class is. The other is a kernel ridge regression of
    the classes, with the kernel exp(−distance / width).
    """

    centre: np.ndarray
    whitening: np.ndarray
    references: np.ndarray
    members: list[slice]
    width: float
    coefficients: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, n_references: int = REFERENCES
    ) -> "Member":
        """From float32 features, sorted by class; the classes are numbered from 0."""
        centre = np.median(features, axis=0)
        whitening = within_class_whitening(features, labels).astype(np.float32)
        points = (features - centre) @ whitening
        chosen = thin_classes(labels, n_references)
        distances = _distances(points[chosen], points)
        width = float(np.median(distances[:, evenly(len(points), 97)]))
        kernel = _kernel(distances, width).astype(np.float64)
        targets = np.eye(labels[-1] + 1)[labels] - 1 / (labels[-1] + 1)
        system = kernel + RIDGE * np.eye(*kernel.shape)
        if len(chosen) < len(labels):  # Nyström: every label is fitted, by the references alone
            own = kernel[:, chosen] + RIDGE * np.eye(len(chosen))
            system, targets = kernel @ kernel.T + RIDGE * own, kernel @ targets
        coefficients = (GAIN * np.linalg.solve(system, targets).T).astype(np.float32)
        members = class_blocks(labels[chosen])
        return cls(centre, whitening, points[chosen], members, width, coefficients)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Scores of shape (2, classes, n); higher is likelier."""
        distances = _distances(self.references, (features - self.centre) @ self.whitening)
        nearest = np.stack([distances[own].min(axis=0) for own in self.members])
        regression = self.coefficients @ _kernel(distances, self.width)
        return np.stack([-2 * np.log(nearest), regression])


def thin_classes(sorted_labels: np.ndarray, at_most: int) -> np.ndarray:
    """Rows that leave about ``at_most`` in all, by thinning the largest classes evenly."""
    if len(sorted_labels) <= at_most:
        return np.arange(len(sorted_labels))
    cap = max(fair_share(np.bincount(sorted_labels), at_most), 4)
    return cap_classes(np.arange(len(sorted_labels)), sorted_labels, cap)


def _distances(references: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Of shape (references, points), and a little above 0 even between equal ones."""
    # With [x, ‖x‖², 1] for each point, one product gives the whole square. The excess over 1
    # outweighs its rounding.
    left, right = (1.00001 * np.einsum("nf,nf->n", each, each) for each in (references, points))
    squares = (
        np.column_stack([-2 * references, np.ones_like(left), left + LEAST_SQUARE])
        @ np.column_stack([points, right, np.ones_like(right)]).T
    )
    return np.sqrt(squares, out=squares)


def _kernel(distances: np.ndarray, width: float) -> np.ndarray:
    """Overwrites the distances."""
    distances *= np.float32(-1 / width)
    return np.exp(distances, out=distances)
