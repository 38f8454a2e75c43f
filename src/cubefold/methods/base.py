"""What all methods share: checking the input, ordering and scaling it, and transforming."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.order import cap_classes, evenly, fair_share, order_by_value
from cubefold.arrays.scale import typical_peak
from cubefold.data.pixels import Pixels, require_data
from cubefold.errors import CubefoldError
from cubefold.messages import notice
from cubefold.methods.about import About
from cubefold.parameters import Allowed, check_parameters
from cubefold.solvers.eigen import NO_SPREAD
from cubefold.spatial.tiles import apply_stages, count_features, features_at
from cubefold.stages.protocol import Stage

Table = Pixels | np.ndarray

CAPS = ("max_class_size", "max_samples")


@dataclass(frozen=True)
class Training:
    """The training set as a method sees it: in a fixed order, sorted by class, and scaled.

    Attributes
    ----------
    samples : float64 array of shape (n, ...)
        Divided by ``scale``, and not centred.
    labels : array of shape (n,), or None for a method that uses none
        Classes numbered from 0.
    pixels : Pixels, or None where the input was a plain array
    indices : where each sample stood in the input
    scale : float
    """

    samples: np.ndarray
    labels: np.ndarray | None
    pixels: Pixels | None
    indices: np.ndarray
    scale: float

    @property
    def classes(self) -> np.ndarray:
        """The labels of a method that needs them."""
        assert self.labels is not None
        return self.labels

    def scaled(self, length: float | None) -> float | None:
        """A length in the input's own units, such as a kernel's width, in those of the samples."""
        return None if length is None else length / self.scale


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A method that learns stages from samples.

    Attributes
    ----------
    stages_ : tuple
        The fitted transform, as the model file stores it.
    scale_ : float
        The data is divided by this, so features do not depend on its units.
    classes_ : array
        The labels seen, for a method that uses them.
    """

    supervised: bool = False
    """Whether ``fit`` needs labels. A parameter of this name overrides it."""

    about: ClassVar[About]
    nested_components: ClassVar[bool] = False
    """Whether the first k features of a larger fit are those of a fit with k components."""

    takes_tensors: ClassVar[bool] = False
    allowed: ClassVar[Mapping[str, Allowed]] = {}
    """The rules for parameters that :mod:`cubefold.parameters` does not know by name."""

    def fit(self, X: Pixels | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from ``Pixels`` or an array of samples, and from their labels if it uses them."""
        check_parameters(self.get_params(deep=False), self.allowed)
        table = self._check_samples(X, reset=True)
        if isinstance(table, Pixels):
            self._check_windows(table.shape[1])
        self.stages_ = self._fit(table, self._check_labels(table, y))
        return self

    def transform(self, X: Pixels | ArrayLike) -> np.ndarray:
        """Features of shape (n, n_components). ``Pixels`` with no data get NaN."""
        check_is_fitted(self, "stages_")
        return self._project(self._check_samples(X, reset=False))

    @property
    def needs_positions(self) -> bool:
        """Whether ``fit`` looks at a pixel's surroundings, and so needs ``Pixels``."""
        return getattr(self, "window", 1) != 1

    def _fit(self, table: Table, labels: np.ndarray | None) -> tuple[Stage, ...]:
        """Order and scale the rows for ``_learn``. A method that needs neither overrides this."""
        training = self._training_set(table, labels)
        self.scale_ = training.scale
        return self._learn(training)

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        """Set the fitted attributes, and return the stages that take unscaled input."""
        raise NotImplementedError

    def _project(self, table: Table) -> np.ndarray:
        if isinstance(table, Pixels):
            return features_at(table, self.stages_)
        if any(stage.halo for stage in self.stages_):
            raise self._lost_positions()
        return apply_stages(self.stages_, table.reshape(len(table), -1))

    def _check_samples(self, X: Pixels | ArrayLike, reset: bool) -> Table:
        if isinstance(X, Pixels):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if self._is_clean(X) and (reset or X.dtype == np.float64):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32] if reset else np.float64,  # fit makes its own copy
            allow_nd=self.takes_tensors,
            ensure_min_samples=2 if reset else 1,
        )

    def _is_clean(self, X: Any) -> TypeGuard[np.ndarray]:
        """Whether scikit-learn's checks, which take a tenth of a small fit, would find nothing."""
        return (
            type(X) is np.ndarray
            and X.dtype in (np.float64, np.float32)
            and (X.ndim == 2 or (X.ndim > 2 and self.takes_tensors))
            and X.size >= len(X) > 1
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(np.einsum(X, range(X.ndim), [])))  # the fastest sum
        )

    def _check_labels(self, table: Table, y: ArrayLike | None) -> np.ndarray | None:
        if not self.supervised:
            return None
        if y is None:
            raise CubefoldError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if not (type(y) is np.ndarray and y.dtype.kind in "iu" and y.shape == (len(table),)):
            y = column_or_1d(y, warn=True)
            check_consistent_length(table, y)
            check_classification_targets(y)
        elif len(np.unique(y)) > len(y) / 2:
            check_classification_targets(y)  # which warns that they may be no classes
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise CubefoldError(
                f"The labels hold one class, and {type(self).__name__} learns what tells classes "
                "apart. Label at least two."
            )
        return labels

    def _training_set(self, table: Table, labels: np.ndarray | None) -> Training:
        order = self._thin(fixed_order(table), labels)
        labels = None if labels is None else labels[order]
        chosen = table[order]
        samples = np.asarray(chosen, np.float64)
        if isinstance(chosen, Pixels):
            require_data(len(samples), samples)
        scale = typical_peak(samples)
        samples /= scale
        return Training(
            samples, labels, chosen if isinstance(chosen, Pixels) else None, order, scale
        )

    def _thin(self, order: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
        """Group the rows by class, and keep to ``max_class_size`` and ``max_samples``, if set."""
        limits = {name: getattr(self, name, None) for name in CAPS}
        in_all = min(limits["max_samples"] or len(order), len(order))
        if labels is None:
            kept = order[evenly(len(order), in_all)]
            del limits["max_class_size"]
        else:
            cap = fair_share(np.bincount(labels), in_all)
            kept = cap_classes(order, labels, min(cap, limits["max_class_size"] or cap))
        if len(kept) < len(order):
            named = " and ".join(f"{name}={limit}" for name, limit in limits.items() if limit)
            notice(
                f"{type(self).__name__} uses {len(kept):,} of {len(order):,} samples, spread "
                f"evenly, to keep to {named}."
            )
        return kept

    def _caps(self) -> list[str]:
        """The names of the method's settings that limit its samples."""
        return [name for name in CAPS if hasattr(self, name)]

    def _check_windows(self, bands: int) -> None:
        """However few windows are worked on at once, one must fit, with its positions."""
        for name in ("window", "filter_window"):
            if isinstance(side := getattr(self, name, None), int | np.integer):
                what = f"A window of {side:,}×{side:,}×{bands}"
                require_memory(32 * float(side) ** 2 * (bands + 4), what, f"Lower {name}.")

    def _positions(self, training: Training) -> Pixels:
        """The training pixels, for a method that needs their surroundings."""
        if training.pixels is None:
            raise self._lost_positions()
        return training.pixels

    def _lost_positions(self) -> CubefoldError:
        return CubefoldError(
            f"{type(self).__name__} looks at each pixel's surroundings, and plain spectra have "
            "none. Pass the Pixels from scene.labelled_pixels(labels) or scene.pixels(), and make "
            "it a pipeline's first step: one such as StandardScaler drops the positions. "
            "For spectra alone, set window=1."
        )

    @property
    def _n_features_out(self) -> int:
        return count_features(self.stages_, self._flat_size())

    def _flat_size(self) -> int:
        return self.n_features_in_

    def __sklearn_tags__(self) -> Tags:
        tags: Any = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags


def fixed_order(table: Table) -> np.ndarray:
    """In this order, ties and rounding cannot depend on the order that the rows came in."""
    return table.order() if isinstance(table, Pixels) else order_by_value(table)


def require_variation(samples: np.ndarray) -> None:
    """Refuse samples that are all alike. Centred, they would vary by rounding."""
    if all(np.array_equal(sample, samples[0]) for sample in samples[::-1]):
        raise CubefoldError(NO_SPREAD)
