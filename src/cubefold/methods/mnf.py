"""MNF: the minimum noise fraction transform."""

import numpy as np
from numpy.typing import ArrayLike

from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.methods.about import About
from cubefold.methods.base import Table
from cubefold.methods.linear import LinearTransform, require_scatters
from cubefold.scatter.moments import scaled_moments
from cubefold.scatter.noise import noise_covariance
from cubefold.solvers.eigen import ScatterPair, Shrinkage, top_directions
from cubefold.stages.protocol import Stage


class MNF(LinearTransform):
    """The directions with the most variance in the training samples for the least noise.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    noise : covariance of shape (bands, bands), a variance for each band, or one for all; optional
        In the input's units. By default it is estimated from the differences between adjacent
        pixels, all over the scenes that the training pixels lie in.
    shrinkage : float from 0 to 1, or "auto"
        "auto" leaves a given ``noise`` as it is.

    Attributes
    ----------
    ratios_ : array of shape (n_components,)
        Each feature's variance over that of its noise.
    """

    about = About(
        family="baseline",
        summary="The directions of greatest signal-to-noise ratio",
        source="Green et al., 1988",
        checked="Spectral Python's results",
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        noise: ArrayLike | None = None,
        shrinkage: Shrinkage = "auto",
    ) -> None:
        self.n_components = n_components
        self.noise = noise
        self.shrinkage = shrinkage

    @property
    def needs_positions(self) -> bool:
        return self.noise is None

    def _fit(self, table: Table, labels: np.ndarray | None) -> tuple[Stage, ...]:
        if self.noise is None and not isinstance(table, Pixels):
            raise self._lost_positions()
        require_scatters(*table.shape)
        (n, mean, scatter), self.scale_ = scaled_moments(table)
        noise, self.n_noise_pairs_ = self._noise(table)
        as_given = self.noise is not None and self.shrinkage == "auto"
        found = top_directions(
            ScatterPair(large=scatter / (n - 1), small=noise / self.scale_**2),
            self.n_components,
            n_samples=self.n_noise_pairs_,
            shrinkage=0.0 if as_given else self.shrinkage,
        )
        return self._keep(found, mean)

    def _noise(self, table: Table) -> tuple[np.ndarray, int]:
        """Its covariance, and how many pairs of pixels that rests on."""
        if self.noise is not None or not isinstance(table, Pixels):
            return self._given_noise(table.shape[1]), 0
        scenes = [scene for scene, _ in table.by_scene()]
        noise, n_pairs = noise_covariance(scenes)
        if n_pairs < 2:
            raise CubefoldError(
                f"MNF finds no adjacent pixels with data in {scenes[0].name} to estimate the "
                "noise from. Give its variance as `noise`, or use PCA."
            )
        return noise, n_pairs

    def _given_noise(self, bands: int) -> np.ndarray:
        noise = np.asarray(self.noise)
        if noise.dtype.kind in "iuf" and np.isfinite(noise).all():
            if noise.shape in ((), (bands,)):
                noise = np.eye(bands) * noise
            if noise.shape == (bands, bands) and _is_covariance(noise):
                return noise
        raise CubefoldError(
            f"noise must be a variance, {bands} of them, or a covariance of shape ({bands}, "
            f"{bands}): finite, symmetric, and with no direction of negative variance."
        )

    def _lost_positions(self) -> CubefoldError:
        return CubefoldError(
            "MNF estimates the noise from adjacent pixels, and plain spectra have none. Pass the "
            "Pixels from scene.labelled_pixels(labels) or scene.pixels(), or give the noise's "
            "covariance as `noise`."
        )


def _is_covariance(matrix: np.ndarray) -> bool:
    rounding = 1e-6 * np.trace(matrix)
    symmetric = np.abs(matrix - matrix.T).max() < rounding
    return bool(symmetric and np.linalg.eigvalsh(matrix)[0] > -rounding)
