"""Mode products of a stack of tensors."""

import math
from collections.abc import Sequence

import numpy as np


def project_modes(samples: np.ndarray, factors: Sequence[np.ndarray | None]) -> np.ndarray:
    """Multiply each sample by a factor of shape (new size, size) along each mode.

    A mode whose factor is None stays as it is. Unlike a general mode product, this never
    transposes the stack, which would cost more than the arithmetic.
    """
    given = [(mode, factor) for mode, factor in enumerate(factors, 1) if factor is not None]
    if len(given) == len(factors) > 1:
        return _project_all(samples, [factor for _, factor in given])
    for mode, factor in sorted(given, key=lambda pair: pair[1].shape[0] / pair[1].shape[1]):
        before, size, after = samples.shape[:mode], samples.shape[mode], samples.shape[mode + 1 :]
        factor = factor.astype(samples.dtype, copy=False)
        if math.prod(after) == 1:
            product = samples.reshape(-1, size) @ factor.T
        else:
            product = factor @ samples.reshape(-1, size, math.prod(after))
        samples = product.reshape(*before, len(factor), *after)
    return samples


def _project_all(samples: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    """One large product a mode: each takes the last axis, and puts its new axis first."""
    n, sizes = len(samples), [len(factor) for factor in factors]
    for factor in factors[::-1]:
        samples = factor.astype(samples.dtype, copy=False) @ samples.reshape(-1, factor.shape[1]).T
    return np.ascontiguousarray(samples.reshape(math.prod(sizes), n).T).reshape(n, *sizes)
