"""A fitted model, which maps scenes with NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.device import to_device
from cubefold.data.dataset import Dataset
from cubefold.data.display import class_colours
from cubefold.data.labels import Colour, Labels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import DataLike, Reading, is_path
from cubefold.io.formats import format_by_name
from cubefold.io.labels import LabelsLike, open_mask
from cubefold.io.samples import open_samples
from cubefold.messages import recall, under, with_assumptions
from cubefold.model.archive import ModelOutput, read_archive, write_archive
from cubefold.model.class_map import ClassMap, report_blanks
from cubefold.model.input_spec import InputSpec
from cubefold.model.layers import ONE_EACH, Layers, Legend
from cubefold.model.lighting import refuse_other_quantities
from cubefold.spatial.tiles import Window, apply_stages, count_features, for_each_tile
from cubefold.stages.ensemble import Ensemble, Estimate
from cubefold.stages.protocol import ConfidentRule, Rule, Stage, have_data, saved_as


@saved_as("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that is needed to repeat a fit on other data. :func:`cubefold.fit` makes one.

    Attributes
    ----------
    method, classifier : str
    settings : dict
        Every parameter of the two, and the values that they chose for themselves.
    classes : array of the user's label values, in rising order
    names, colours : mappings from a label value
    intake, stages, rule
        The preparation of a scene, the steps from it to features, and the step to a class.
    sample_shape : the shape of one sample, for a model of a sample set
    reduction : the stage from the rule's features to those of :meth:`transform`, if they differ
    expected_accuracy : as in :class:`ClassMap`; from ``auto``, where the labels can tell
    assumptions : whatever was assumed about the training data; not saved, as it names files
    """

    method: str
    classifier: str
    settings: Mapping[str, Any]
    classes: np.ndarray
    names: Mapping[int, str]
    colours: Mapping[int, Colour]
    intake: InputSpec
    stages: tuple[Stage, ...]
    rule: Rule | None
    sample_shape: tuple[int, ...] | None = None
    reduction: Stage | None = None
    expected_accuracy: Estimate | None = None
    files: tuple[Path, ...] = field(default=(), compare=False)
    assumptions: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, dataset: Dataset, **parts: Any) -> "Model":
        """With all that the training data settle."""
        classes = dataset.classes_to_learn()
        return cls(
            classes=classes,
            names=dataset.names,
            colours=class_colours(classes, dataset.colours),  # fixed now, so that its maps agree
            intake=InputSpec.of(dataset),
            sample_shape=dataset.sample_shape,
            files=dataset.files,
            **parts,
        )

    def __post_init__(self) -> None:
        if self.foreign_parts:
            return
        # A dry run finds parts that do not fit together, before any scene is read.
        features = apply_stages(self.stages, np.ones((1, 1, self.intake.n_bands)))[0]
        if not np.isfinite(features).all():
            raise CubefoldError("the model's numbers are not finite")
        if self.intake.lighting is not None:
            self.intake.lighting.distance(np.ones((1, self.intake.n_bands)), 1)
        if self.rule is not None:
            self.classes.take(self.rule.decide(features))

    @property
    def wavelengths(self) -> np.ndarray | None:
        """Those of the bands that the model uses."""
        return self.intake.preparation.wavelengths_from(self.intake.wavelengths)

    @property
    def foreign_parts(self) -> list[str]:
        """The estimators from elsewhere that it holds, for which a model file has no place."""
        estimators = (getattr(part, "estimator", None) for part in (*self.stages, self.rule))
        return [type(each).__name__ for each in estimators if each is not None]

    @property
    def n_features(self) -> int:
        return count_features(self._to_features, self.intake.n_bands)

    @property
    def _to_features(self) -> tuple[Stage, ...]:
        return self.stages if self.reduction is None else (*self.stages, self.reduction)

    @property
    def summary(self) -> str:
        reduction = f"{self.method}, {self.intake.n_bands} bands to {self.n_features} features"
        decision = f"; {self.classifier}, {len(self.classes)} classes"
        if self.rule is not None and self.classifier == "none":
            return f"{self.method}, {self.intake.n_bands} bands, {len(self.classes)} classes"
        return reduction if self.rule is None else reduction + decision

    @with_assumptions
    def predict(
        self,
        data: DataLike,
        within: LabelsLike | None = None,
        *,
        confidence: bool = False,
        unknown: bool = False,
        resample: bool = False,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> Any:
        """The :class:`ClassMap` of a scene, or an array with a label for each of some samples.

        Parameters
        ----------
        within : mask, optional
            Map only where this is not 0.
        confidence : bool
            Give the map its ``confidence`` too, which takes a little longer. A model of ``auto``
            then adds ``probabilities`` and ``novelty``.
        unknown : bool
            Give what is like no labelled class a class of its own, above the others.
        resample : bool
            Interpolate a scene with other wavelengths to the model's, rather than refuse it.
        n_jobs : int, optional
            How many threads share the tiles. By default, one on each core.
        device : {"cpu", "cuda"}
            Where the bands are projected and the classes decided.
        """
        data = self.open(data)
        mask = None if within is None else open_mask(within, _as_scene(data))
        asked: Any = {"confidence": confidence, "unknown": unknown, "resample": resample}
        layers = self.decide(data, mask, n_jobs=n_jobs, device=device, **asked)
        return self.assemble(data, mask, [layers], unknown)

    def predict_proba(self, data: DataLike, *, resample: bool = False) -> np.ndarray:
        """From a model of ``auto``: the probability of each of its classes, along the last axis."""
        self._ensemble("Probabilities")
        data = self.open(data)
        found: Any = self.decide(data, None, confidence=True, resample=resample).probabilities
        return found[:, 0] if isinstance(data, Samples) else found

    def legend(self, unknown: bool = False) -> Legend:
        return Legend.of(self.classes, self.names, self.colours, unknown)

    def decide(
        self,
        data: Scene | Samples,
        mask: Labels | None,
        rows: slice = slice(None),
        *,
        confidence: bool = False,
        unknown: bool = False,
        resample: bool = False,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> Layers:
        """The work of :meth:`predict`, for all rows or for a strip of them."""
        if (rule := self.rule) is None:
            raise CubefoldError("This model was fitted without labels, so it can only transform.")
        if confidence and not isinstance(rule, ConfidentRule):
            raise CubefoldError("This model's classifier gives no confidence. Leave that out.")
        assesses = unknown or (confidence and isinstance(rule, Ensemble))
        ensemble = self._ensemble("An unknown class") if assesses else None
        if unknown and ensemble and not ensemble.novelty_weights.any():
            raise CubefoldError(ONE_EACH)
        (scene, distance), legend = self._prepare(data, resample), self.legend(unknown)
        if not unknown:
            is_raw = isinstance(data, Scene) and not scene.preparation.all_steps
            refuse_other_quantities(scene, distance, is_raw, self.stages, rule)
        region = None if mask is None else mask.values != 0
        top, bottom, _ = rows.indices(scene.size[0])
        layers = Layers.empty(scene, bottom - top, legend, (2 + 2 * assesses) if confidence else 1)

        def decide(tile: Window, features: np.ndarray) -> None:
            wanted = have_data(features) if region is None else have_data(features) & region[tile]
            window = slice(tile[0].start - top, tile[0].stop - top), tile[1]
            table = features.reshape(wanted.size, -1) if wanted.all() else features[wanted]
            if ensemble is not None:
                layers.fill(window, wanted, ensemble.assess(table), legend)
                return
            if layers.confidence is not None and isinstance(rule, ConfidentRule):
                chosen, sureness = rule.decide_with_confidence(to_device(table, device))
                layers.confidence[window][wanted] = sureness
            else:
                chosen = rule.decide(to_device(table, device))
            layers.values[window][wanted] = legend.classes[chosen]

        for_each_tile(
            scene,
            self.stages,
            decide,
            within=region,
            part=(slice(top, bottom), slice(0, scene.size[1])),
            n_jobs=n_jobs,
            device=device,
            description="Mapping",
        )
        return layers

    def assemble(
        self, data: Scene | Samples, mask: Labels | None, strips: Sequence[Layers], unknown: bool
    ) -> Any:
        """What :meth:`predict` gives, from the strips that :meth:`decide` gave."""
        layers = Layers.joined(strips)
        report_blanks(data.name, layers.values, None if mask is None else mask.values)
        if isinstance(data, Scene):
            files = (*data.files, *self.files, *(mask.files if mask else ()))
            return ClassMap.of(layers, self.legend(unknown), data, files, self.expected_accuracy)
        if layers.confidence is not None:
            raise CubefoldError("Confidence is for maps of scenes. For samples, use predict_proba.")
        return layers.values[:, 0]

    def transform(
        self,
        data: DataLike,
        within: LabelsLike | None = None,
        *,
        resample: bool = False,
        n_jobs: int | None = None,
        device: str = "cpu",
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Features of shape (rows, columns, n_features), or (n, n_features) for samples.

        Pixels with no data, and those outside ``within``, get NaN. A scene's features go into
        ``out`` if it is given, which may be a memory map. See :meth:`predict` for the rest.
        """
        data = self.open(data)
        scene, _ = self._prepare(data, resample)
        region = None if within is None else open_mask(within, scene).values != 0
        shape = (*scene.shape[:2], self.n_features)
        if out is None:
            require_memory(
                np.prod(shape, dtype=float) * scene.dtype.itemsize,
                f"Holding the features of {scene.name}",
                "Write them to a file with cubefold.transform, or lower n_components.",
            )
        elif out.shape != shape or out.dtype.kind != "f":
            raise CubefoldError(f"out must be an array of floats, of shape {shape}.")
        features = np.empty(shape, scene.dtype) if out is None else out
        if region is not None:
            features.fill(np.nan)

        def keep(window: Window, tile: np.ndarray) -> None:
            wanted = have_data(tile) if region is None else have_data(tile) & region[window]
            features[window] = tile if wanted.all() else np.where(wanted[..., None], tile, np.nan)

        for_each_tile(
            scene,
            self._to_features,
            keep,
            within=region,
            n_jobs=n_jobs,
            device=device,
            description="Projecting",
        )
        return features[:, 0] if isinstance(data, Samples) else features

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file. Later releases will open it."""
        refuse_to_save(self.foreign_parts)
        with ModelOutput("model", self.files, overwrite).file(path) as draft:
            write_archive(draft, self)

    def __repr__(self) -> str:
        return under(f"<Model {self.summary}>", self.assumptions)

    def open(self, data: DataLike, reading: Reading | None = None) -> Scene | Samples:
        """The data as a scene; or as a sample set, also for an array or image like the model's."""
        recall(self)
        shape = self.sample_shape or (int(self.intake.good_bands.sum()),)
        image_shape = shape if len(shape) == 2 else None
        if (
            is_path(data)
            and len(shape) > 1
            and format_by_name(Path(str(data))) in ("image", "tiff")
        ):
            return open_samples(data, image_shape=image_shape)
        if isinstance(data, np.ndarray) and (data.ndim == 2 or data.shape[1:] == shape):
            return Samples(data)
        return (reading or Reading()).open(data, image_shape)

    def _ensemble(self, what: str) -> Ensemble:
        if not isinstance(self.rule, Ensemble):
            raise CubefoldError(f"{what} can only come from auto. Fit without naming a method.")
        return self.rule

    def _prepare(self, data: Scene | Samples, resample: bool) -> tuple[Scene, float]:
        if isinstance(data, Samples):
            data = data if resample else self.intake.match_columns(data)
            self._check_samples(data)
        return self.intake.inspect(
            self.intake(_as_scene(data), resample), isinstance(data, Samples)
        )

    def _check_samples(self, samples: Samples) -> None:
        if any(stage.halo for stage in self.stages):
            raise CubefoldError(
                f"The model looks at each pixel's surroundings, which {samples.name} lack. "
                "Give it a cube of shape (rows, columns, bands), or fit with window=1."
            )
        own, theirs = self.sample_shape or (self.intake.n_bands,), samples.shape[1:]
        if max(len(own), len(theirs)) > 1 and own != theirs:
            raise CubefoldError(
                f"The model learned from samples of shape {own}, but those of {samples.name} "
                f"have shape {theirs}. Give them that shape."
            )


def _as_scene(data: Scene | Samples) -> Scene:
    return data.as_scene() if isinstance(data, Samples) else data


def refuse_to_save(foreign_parts: list[str]) -> None:
    if foreign_parts:
        raise CubefoldError(
            f"A model file holds only arrays, and no code, so it cannot hold a {foreign_parts[0]}. "
            "Use this model without saving it, or fit one of cubefold's methods and classifiers."
        )


def load_model(path: PathLike) -> Model:
    """Open a model file, of this release or an earlier one. Nothing in the file is run."""
    model = read_archive(path)
    if not isinstance(model, Model):
        raise CubefoldError(
            f"{path} is not a model for mapping. If `cubefold cohort fit` made it, use it with "
            "`cubefold cohort diagnose`."
        )
    return replace(model, files=(Path(path),))
