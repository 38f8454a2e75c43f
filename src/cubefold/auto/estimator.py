"""``auto`` as a scikit-learn estimator."""

from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from cubefold.auto.fitting import fit_auto
from cubefold.auto.settings import ALLOWED, MOST_SAMPLES, Settings
from cubefold.data.pixels import Pixels, require_data
from cubefold.methods.about import About
from cubefold.methods.base import Embedding
from cubefold.parameters import check_parameters
from cubefold.spatial.tiles import apply_stages, features_at


class Auto(Embedding):
    """An ensemble of discriminants and kernels, on spectra, their shapes and their surroundings.

    It takes ``Pixels``, or plain rows of spectra. ``predict`` gives the ensemble's decision.
    ``transform`` gives a few of its features, in units of their spread within classes.

    Parameters
    ----------
    n_components : int, optional
        Of ``transform``. By default one for each class, and at least 10, if the data allow.
    window : odd int or "auto"
        The side of the surroundings that it looks at: 37 by default, and 1 for spectra alone.
    max_samples : int or None
        The largest classes are thinned evenly, to leave this many samples in all.

    Attributes
    ----------
    window_ : int
    expected_accuracy_ : Estimate or None
    """

    about = About(
        family="spatial-spectral",
        summary="Weighs spectra, shapes and texture by labels that it holds out",
        source="this package",
        checked="real and simulated scenes",
    )
    supervised = True
    nested_components = True
    allowed: ClassVar = ALLOWED

    def __init__(
        self,
        n_components: int | None = None,
        *,
        window: int | Literal["auto"] = "auto",
        max_samples: int | None = MOST_SAMPLES,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.max_samples = max_samples

    def fit(
        self, X: Pixels | ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Each of the ``groups``, such as a patient, is held out whole."""
        check_parameters(self.get_params(), self.allowed)
        table = self._check_samples(X, reset=True)
        if isinstance(table, Pixels):
            self._check_windows(table.shape[1])
        elif self.window not in (1, "auto"):
            raise self._lost_positions()
        labels = self._check_labels(table, y)
        assert labels is not None
        groups = None if groups is None else np.asarray(groups)
        fitted = fit_auto(table, labels, groups, Settings(**self.get_params()))
        self.stages_, self.rule_ = (
            (*fitted.stages, fitted.reduction(self.n_components)),
            fitted.rule,
        )
        self.window_, self.expected_accuracy_ = fitted.window, fitted.expected_accuracy
        return self

    def predict_proba(self, X: Pixels | ArrayLike) -> np.ndarray:
        check_is_fitted(self, "rule_")
        table, stages = self._check_samples(X, reset=False), self.stages_[:-1]
        if isinstance(table, Pixels):
            require_data(len(table), features := features_at(table, stages))
        elif self.window_ > 1:
            raise self._lost_positions()
        else:
            features = apply_stages(stages, table)
        return self.rule_.assess(features).probabilities

    def predict(self, X: Pixels | ArrayLike) -> np.ndarray:
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]
