"""NWFE: nonparametric weighted feature extraction."""

from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.scatter.classes import towards_diagonal
from cubefold.scatter.local import nonparametric_scatters
from cubefold.solvers.eigen import ScatterPair, Shrinkage


class NWFE(LinearEmbedding):
    """LDA about local means, with the most weight on samples near a boundary.

    For each sample and class, the local mean weighs that class's samples by their inverse distance.
    The sample's difference from it is weighted by its own inverse length. Differences from other
    classes make the between scatter. The rest make the within scatter, which is averaged with its
    diagonal. A sample's exact duplicates are left out of its local means, as it is itself.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    shrinkage : float from 0 to 1, or "auto"
    max_samples : int or None
        More are thinned evenly to this. Time grows with the square of it.
    """

    about = About(
        family="discriminant",
        summary="LDA about inverse-distance-weighted means, stressing the boundaries",
        source="Kuo and Landgrebe, 2004",
        checked="the paper's abstract, and the weights in the author's code in MultiSpec",
    )
    supervised = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: Shrinkage = "auto",
        max_samples: int | None = 4000,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.max_samples = max_samples

    def scatters(self, training: Training) -> ScatterPair:
        between, within = nonparametric_scatters(training.samples, training.classes)
        return ScatterPair(large=between, small=towards_diagonal(within, 0.5))
