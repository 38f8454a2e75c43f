"""The proximal operator of the squared error of a self-representation."""

from functools import cached_property

import numpy as np

from cubefold.arrays.device import Array, like, namespace, to_device


class QuadraticFit:
    """Gives ``argmin_W  ½‖X − XW‖² + ½ tr(WᵀGW) + (μ/2)‖W − V‖²`` with diag(W) = 0.

    That is T-LapSLRG's equation 12 under the constraint, and takes one product with an inverse.

    Parameters
    ----------
    gram, smoothness : arrays of shape (n, n)
        M = XᵀX and G, both float64.
    example : array
        Of the dtype to work in.

    Attributes
    ----------
    smoothing : float
        G's usual diagonal entry, kept above zero.
    curvature : float
        A usual eigenvalue of M + G, from the last inverse. Those far above μ count for little.
    """

    def __init__(self, gram: Array, smoothness: Array, example: Array) -> None:
        self.xp = xp = namespace(gram)
        self.diagonal = (xp.arange(len(gram), device=gram.device),) * 2
        self.hessian, self.smoothness = gram + smoothness, like(smoothness, example)
        self.least = 1e-12 * (float(xp.mean(gram[self.diagonal])) or 1)
        self.smoothing = float(np.median(to_device(smoothness[self.diagonal], "cpu"))) + self.least
        self.steps: list[float] = []
        self.relief: Array | None = None

    def __call__(self, target: Array, step: float) -> Array:
        if self.steps[-1:] != [step]:
            self._invert(step)
        # Written as a departure from I, M cancels, and with it the need for float64.
        target *= step
        target -= self.smoothness
        target[self.diagonal] -= step
        if self.relief is None:
            weights = self.inverse @ target
        else:
            weights = target / step - self.relief @ (self.relief.T @ target)
        weights -= self.inverse * ((1 + weights[self.diagonal]) / self.inverse[self.diagonal])
        weights[self.diagonal] = 0
        return weights

    def _invert(self, step: float) -> None:
        """The eigenvectors cost three inverses, and then give each further one for a sixth."""
        xp = self.xp
        self.steps.append(step)
        if self.smoothing > 2 * self.least and len(self.steps) <= 3:
            damped = xp.asarray(self.hessian, copy=True)
            damped[self.diagonal] += step
            self.inverse = like(xp.linalg.inv(damped), self.smoothness)
        elif len(self._spectrum[0]) == len(self.hessian):
            values, vectors = self._spectrum
            root = vectors * like((values + step) ** -0.5, vectors)
            self.inverse = root @ root.T
        else:  # the inverse is I/μ − RRᵀ, for a narrow R
            values, vectors = self._spectrum
            self.relief = vectors * like((values / (values + step) / step) ** 0.5, vectors)
            self.inverse = -(self.relief @ self.relief.T)
            self.inverse[self.diagonal] += 1 / step
        self.curvature = max(1 / float(xp.mean(self.inverse[self.diagonal])) - step, self.least)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        """Without its null space where that is most of it, as for many spectra of few bands."""
        values, vectors = self.xp.linalg.eigh(self.hessian)
        n_null = int(self.xp.sum(values <= 1e-14 * values[-1]))
        spanning = vectors[:, n_null:]
        # A hot pixel lies almost wholly in the span, and its entry of I/μ − RRᵀ would round to 0.
        if 3 * n_null > 2 * len(values) and self.xp.all(self.xp.sum(spanning**2, axis=1) < 0.999):
            values, vectors = values[n_null:], spanning
        return self.xp.clip(values, 0, None), like(vectors, self.smoothness)
