"""The base of the methods that project each mode of a tensor by its own factor."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cubefold.arrays.blocks import blocks, require_memory
from cubefold.arrays.modes import project_modes
from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.methods.base import Embedding, Table, Training, require_variation
from cubefold.methods.linear import require_components, require_scatters
from cubefold.parameters import COUNT, Allowed
from cubefold.scatter.graph import Graph
from cubefold.scatter.modes import mode_scatters
from cubefold.solvers.eigen import Directions, ScatterPair, Shrinkage, top_directions
from cubefold.solvers.tensor import embed_modes
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage
from cubefold.stages.window_filter import WindowFilter

Sizes = int | Sequence[int] | None

SIZES = Allowed(
    f"{COUNT.description}, or one for each mode",
    lambda v: all(map(COUNT.accepts, v if isinstance(v, tuple | list) else [v])),
).or_(None)

USUAL_WINDOW = 9

BYTES_PER_VALUE = 16
"""The patches, and the copies of them that a graph or a sweep makes."""

HOT = 10.0
"""A neighbour this many times as bright as the data's scale is cut to that, in training."""


class TensorEmbedding(Embedding):
    """A method names its graph; this finds a factor for each mode that keeps linked samples close.

    The samples are the patches around ``Pixels``, or an array of shape (n, *modes).

    Attributes
    ----------
    factors_ : list with an array of shape (new size, size) for each mode
        For patches: rows, columns, bands. Each row has unit length.
    components_ : array of shape (n_components, n_bands)
        The last factor: for patches, the spectral directions.
    mean_ : array with the shape of one sample
    shrinkage_ : float
        The shrinkage that was used in the last mode.
    window_ : int
        The side of the patches, or 1 where the samples were taken as they came.
    n_sweeps_ : int
    converged_ : bool
        Whether the factors had stopped turning.
    """

    n_components: Sizes
    window: int | None
    shrinkage: Shrinkage
    max_sweeps: int
    orthonormal: bool = False
    default_components: ClassVar[int] = 30
    takes_tensors = True
    allowed: ClassVar = {"n_components": SIZES}

    @abstractmethod
    def graph(self, samples: np.ndarray, training: Training) -> Graph:
        """The weights between the samples, which are scaled and not yet centred."""

    def transform_tensors(self, X: Pixels | ArrayLike) -> np.ndarray:
        """The features of ``transform``, in the shape (n, *new sizes of the modes)."""
        features = np.asarray(self.transform(X))
        return features.reshape(len(features), *map(len, self.factors_))

    def _sweep_limits(self) -> tuple[float, int]:
        """The turn of the factors at which to stop, and the most sweeps."""
        return 1e-4, self.max_sweeps

    @property
    def needs_positions(self) -> bool:
        # A window of None follows the input, so it needs them only once it has met Pixels.
        return (self.window or getattr(self, "window_", 1)) != 1

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        samples = self._training_tensors(training)
        require_variation(samples)
        modes = samples.shape[1:]
        sizes = self._sizes(modes)
        require_scatters(len(samples), max(modes))
        for wanted, size in zip(sizes, modes, strict=True):
            require_components(wanted, size)
        graph = self.graph(samples, training)
        mean = samples.mean(axis=0, dtype=np.float64)
        if samples.dtype == np.float32:  # or the mean would take up the projections' few digits
            samples -= mean.astype(samples.dtype)

        def directions(mode: int, scatters: ScatterPair, n_fibres: int) -> Directions:
            return top_directions(
                scatters,
                sizes[mode],
                n_samples=n_fibres,
                shrinkage=self.shrinkage,
                default_components=self.default_components,
            )

        start: list[np.ndarray | None] = [None] * len(modes)
        order = list(range(len(modes)))
        if self.needs_positions:
            # From any other start, the spatial factors can collapse into a high-pass filter.
            start[:2] = [np.full((1, self.window_), self.window_**-0.5)] * 2
            order = [2, 0, 1]
        tol, max_sweeps = self._sweep_limits()
        self.factors_, shrinkages, self.n_sweeps_, self.converged_ = embed_modes(
            samples.shape,
            mode_scatters(samples, graph),
            directions,
            start,
            order=order,
            tol=tol,
            max_sweeps=max_sweeps,
            orthonormal=self.orthonormal,
        )
        self.components_, self.shrinkage_ = self.factors_[-1], shrinkages[-1]
        self.mean_ = mean * training.scale
        whole = self._sample_projection()
        if not self.needs_positions:
            return (whole,)
        rows, columns, bands = whole.factors
        return Projection((bands,), np.zeros(len(bands))), WindowFilter(rows, columns, whole.offset)

    def _training_tensors(self, training: Training) -> np.ndarray:
        if not self.needs_positions:
            return training.samples
        if training.samples.shape[1:-1] == (self.window_, self.window_):
            return training.samples
        if training.samples.ndim > 2:
            raise CubefoldError(
                f"With window={self.window_}, patches have shape (n, {self.window_}, "
                f"{self.window_}, bands); got {training.samples.shape}. For whole images, set "
                "window=1."
            )
        pixels, side = self._positions(training), self.window_
        require_memory(
            BYTES_PER_VALUE * training.samples.size * side**2,
            f"Learning from {len(pixels):,} patches of {side}×{side}×{pixels.shape[1]}",
            f"Lower {' or '.join(['window', *self._caps()])}.",
        )
        patches = pixels.windows(side, np.float32)
        patches /= training.scale
        return np.clip(patches, -HOT, HOT, out=patches)

    def _sizes(self, modes: tuple[int, ...]) -> list[int | None]:
        """What each mode is reduced to. None stands for the default."""
        wanted = self.n_components
        if not isinstance(wanted, Sequence):
            if self.needs_positions:
                return [1, 1, wanted]
            if wanted is not None and min(modes) < wanted <= max(modes):
                fitting = "x".join(str(min(wanted, size)) for size in modes)
                raise CubefoldError(
                    f"n_components={wanted} is for every mode, and a sample's shape is {modes}. "
                    f"Give a size for each, such as {fitting}, or a tuple in Python."
                )
            return [wanted] * len(modes)
        if len(wanted) != len(modes):
            raise CubefoldError(
                f"n_components={tuple(wanted)} needs one size for each mode of a sample, "
                f"whose shape is {modes}."
            )
        return list(wanted)

    def _sample_projection(self) -> Projection:
        """The projection of whole flattened samples, patches included."""
        factors = (*self.factors_[:-1], self.factors_[-1] / self.scale_)
        return Projection(factors, project_modes(self.mean_[None], factors).ravel())

    def _project(self, table: Table) -> np.ndarray:
        project = self._sample_projection()
        if not isinstance(table, Pixels):
            if table.ndim > 2 or not self.needs_positions:
                self._check_shape(table.shape[1:])
                return project(table.reshape(len(table), -1))
        elif self.needs_positions and table.are_few(self.window_):
            batches = (table[block] for block in blocks(len(table), self.mean_.nbytes))
            patches = (batch.windows(self.window_, np.float64) for batch in batches)
            return np.concatenate([project(each.reshape(len(each), -1)) for each in patches])
        return super()._project(table)

    def _check_samples(self, X: Pixels | ArrayLike, reset: bool) -> Table:
        if reset:
            self.window_ = self.window or (USUAL_WINDOW if isinstance(X, Pixels) else 1)
        # Patches and Pixels are two forms of one input, and their features are the bands.
        if self.needs_positions and not isinstance(X, Pixels) and np.ndim(X) == 4:
            patches = np.asarray(X, np.float64)
            super()._check_samples(patches.reshape(-1, patches.shape[-1]), reset)
            return patches
        if not reset and self.mean_.ndim > 1 and not self.needs_positions:
            self._check_shape(np.shape(X)[1:])  # scikit-learn would call the rows features
        return super()._check_samples(X, reset)

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self.mean_.shape:
            raise CubefoldError(
                f"{type(self).__name__} was fitted on samples of shape {self.mean_.shape}, "
                f"but these have shape {shape}."
            )

    def _flat_size(self) -> int:
        return self.mean_.shape[-1] if self.needs_positions else self.mean_.size
