"""PLS: partial least squares on class membership."""

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.methods.about import About
from cubefold.methods.base import Embedding, Training, require_variation
from cubefold.methods.linear import linear_stage
from cubefold.solvers.pls import latent_variables
from cubefold.stages.protocol import Stage

DEFAULT_COMPONENTS = 30


class PLS(Embedding):
    """The latent scores of PLS-DA: uncorrelated, and each of greatest covariance with the classes.

    For the classic decision on these scores, use the classifier plsda on the raw spectra.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The features are ``(X - mean_) / scale_ @ components_.T``.
    """

    about = About(
        family="baseline",
        summary="Uncorrelated scores of greatest covariance with the classes",
        source="Wold's NIPALS, as in scikit-learn",
        checked="scikit-learn's results",
    )
    supervised = True
    nested_components = True

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        require_variation(training.samples)
        wanted = self.n_components
        found = latent_variables(training.samples, training.classes, wanted or DEFAULT_COMPONENTS)
        if not found.size:
            raise CubefoldError("The classes have the same mean spectrum. Check the labels.")
        if wanted and found.size < wanted:
            raise CubefoldError(
                f"n_components={wanted} is more than these samples allow. "
                f"Ask for at most {found.size}."
            )
        self.components_ = np.ascontiguousarray(found.rotations.T)
        self.mean_ = found.mean * self.scale_
        return (linear_stage(self.components_, self.mean_, self.scale_),)
