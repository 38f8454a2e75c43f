"""What a practised user would write with scikit-learn instead. Their settings are fixed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cubefold.arrays.order import cap_classes, evenly
from cubefold.classifiers.base import RuleClassifier
from cubefold.classifiers.plsda import PLSDA, USUAL
from cubefold.classifiers.shrinkage_lda import ShrinkageLDA
from cubefold.classifiers.svm import support_vector_rule
from cubefold.data.pixels import Pixels
from cubefold.data.preprocessing.pipeline import apply_steps
from cubefold.data.preprocessing.steps import parse_steps
from cubefold.methods.linear import linear_stage
from cubefold.methods.pca import PCA
from cubefold.spatial.tiles import features_at
from cubefold.stages.protocol import Rule, have_data

MAX_CLASS_SIZE = 2000
"""As for the tuned SVM, so that a control is not the slowest part of a large comparison."""

COMPONENTS, PCA_PIXELS = 10, 50_000
BLURS, EDGES, EDGE_COMPONENTS = (1, 2, 4, 8), (1, 3), 3
FEWEST_BANDS = 8
"""With fewer, a row is hardly a spectrum, and has no derivative worth the name."""


class Forest(ClassifierMixin, BaseEstimator):
    """scikit-learn's random forest of 100 trees."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rows = np.sort(cap_classes(np.arange(len(y)), y, MAX_CLASS_SIZE))
        # Its trees take values within 1e-7 for equal, so very small units need the scaling.
        self.forest_ = make_pipeline(StandardScaler(), RandomForestClassifier(100, random_state=0))
        self.classes_ = self.forest_.fit(X[rows], y[rows]).classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X)


class PlainSVC(RuleClassifier):
    """scikit-learn's ``SVC(C=100)`` for standardised features, with our faster prediction."""

    max_class_size = MAX_CLASS_SIZE

    def _learn(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> Rule:
        return support_vector_rule(features, labels, 100, 1 / (features.var(axis=0).sum() or 1))


class UsualPLSDA(PLSDA):
    """With 10 latent variables, or as many as the data allow."""

    def _choose(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> int:
        return USUAL


class Preprocessed(TransformerMixin, BaseEstimator):
    """SNV, perhaps after a Savitzky-Golay first derivative along the columns."""

    def __init__(self, *, derivative: bool = False) -> None:
        self.derivative = derivative

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        window = min(11, X.shape[1] // FEWEST_BANDS * 2 + 1)
        self.steps_ = parse_steps(f"derivative:1:{window},snv" if self.derivative else "snv")
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return apply_steps(self.steps_, np.array(X, np.float64), np.arange(X.shape[1]))


class FilterBank(TransformerMixin, BaseEstimator):
    """Blurs and edges of the whole scene's principal components, as ilastik's features are."""

    needs_positions = True

    def fit(self, X: Pixels, y: Any = None) -> Self:
        scene = X.scenes[0]
        places = evenly(scene.size[0] * scene.size[1], PCA_PIXELS)
        spectra = np.asarray(Pixels((scene,), *np.divmod(places, scene.size[1])))
        pca = PCA().fit(spectra[have_data(spectra)])
        projection = linear_stage(pca.components_[:COMPONENTS], pca.mean_, pca.scale_)
        self.stages_ = projection, _Filters()
        return self

    def transform(self, X: Pixels) -> np.ndarray:
        return features_at(X, self.stages_)


@dataclass(frozen=True)
class _Filters:
    halo = 4 * max(BLURS)  # where SciPy cuts a Gaussian off

    def __call__(self, image: np.ndarray) -> np.ndarray:
        present = have_data(image)
        if not present.all():
            image = _filled(image, present)
        blurs = [ndimage.gaussian_filter(image, (sigma, sigma, 0)) for sigma in BLURS]
        edges = [
            ndimage.gaussian_gradient_magnitude(plane, sigma)
            for sigma in EDGES
            for plane in np.moveaxis(image[..., :EDGE_COMPONENTS], -1, 0)
        ]
        features = np.dstack([image, *blurs, *edges])
        features[~present] = np.nan
        return features


def _filled(image: np.ndarray, present: np.ndarray) -> np.ndarray:
    """With the nearest pixel that has data in each gap, so that a gap makes no edge."""
    if not present.any():
        return np.zeros_like(image)
    nearest = ndimage.distance_transform_edt(~present, return_distances=False, return_indices=True)
    return image[tuple(nearest)]


class Peer(NamedTuple):
    description: str
    build: Callable[[], Any]


def _after(derivative: bool, classifier: type) -> Callable[[], Any]:
    return lambda: make_pipeline(Preprocessed(derivative=derivative), classifier())


PEERS = {
    "lda": Peer("shrinkage LDA", ShrinkageLDA),
    "svm": Peer(
        "an SVM on standardised bands", lambda: make_pipeline(StandardScaler(), PlainSVC())
    ),
    "forest": Peer("a random forest", Forest),
    "filters": Peer("a forest on blurs and edges", lambda: make_pipeline(FilterBank(), Forest())),
    "snv-lda": Peer("SNV, then LDA", _after(False, ShrinkageLDA)),
    "snv-pls": Peer("SNV, then PLS-DA", _after(False, UsualPLSDA)),
    "sg-lda": Peer("a derivative and SNV, then LDA", _after(True, ShrinkageLDA)),
    "sg-pls": Peer("a derivative and SNV, then PLS-DA", _after(True, UsualPLSDA)),
}


def peers_for(sample_shape: tuple[int, ...] | None) -> tuple[str, ...]:
    """The names of those that suit a scene, images, or a table of this many columns."""
    if sample_shape is None:
        return "lda", "svm", "forest", "filters"
    if len(sample_shape) > 1:
        return ("lda",)
    if sample_shape[0] < FEWEST_BANDS:
        return "lda", "forest"
    return "lda", "forest", "snv-lda", "snv-pls", "sg-lda", "sg-pls"
