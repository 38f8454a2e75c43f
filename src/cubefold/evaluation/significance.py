"""Paired tests between methods that were scored on the same splits."""

from collections.abc import Mapping

import numpy as np


def paired_t(differences: np.ndarray, test_to_train: float = 0.0) -> float:
    """The two-sided p-value that the differences between two methods have a mean of 0.

    ``test_to_train``, the ratio of the two sets' sizes, adds Nadeau and Bengio's (2003)
    correction for repeats that draw on the same few units.
    """
    from scipy.special import stdtr

    count = len(differences)
    error = np.sqrt(np.var(differences, ddof=1) * (1 / count + test_to_train))
    if error == 0:
        return float(not differences.any())
    return float(2 * stdtr(count - 1, -abs(differences.mean()) / error))


def mcnemar(first_right: np.ndarray, second_right: np.ndarray) -> float:
    """McNemar's exact two-sided p-value, from which test samples each method got right."""
    from scipy.special import bdtr

    wins, losses = (first_right & ~second_right).sum(), (second_right & ~first_right).sum()
    return float(min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5)))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's correction for making several tests at once."""
    adjusted, largest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        largest = max(largest, min(1.0, (len(p_values) - rank) * p_values[name]))
        adjusted[name] = largest
    return adjusted
