"""Learn from labels: a model to keep, or the map of the labelled scene itself."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from cubefold.arrays.device import check_device
from cubefold.auto.fitting import fit_auto
from cubefold.auto.settings import Settings
from cubefold.data.dataset import Dataset
from cubefold.errors import CubefoldError
from cubefold.io.answers import MoreLabels
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import DataLike, Reading, open_dataset
from cubefold.io.labels import LabelsLike
from cubefold.io.scenes import SceneLike
from cubefold.messages import with_assumptions
from cubefold.model.archive import ModelOutput
from cubefold.model.catalogue import METHODS, find, name_of
from cubefold.model.class_map import ClassMap, check_map_outputs, layers_beside
from cubefold.model.model import Model, refuse_to_save
from cubefold.stages.protocol import ConfidentRule

AUTO = "auto"
IMAGE_METHOD = "lda"
UNLABELLED_METHOD = "pca"


@with_assumptions
def fit(
    data: DataLike | Sequence[DataLike],
    labels: LabelsLike | Sequence[LabelsLike] | None = None,
    method: Any = None,
    classifier: Any = None,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    device: str = "cpu",
    **options: Any,
) -> Model:
    """Learn a model that can map other scenes, or classify other samples.

    Parameters
    ----------
    data : a scene, a list of scenes, or a sample set; each an object, an array or a path
    labels : one for each scene
        Not needed where the file holds them too.
    method : name or estimator, optional
        By default "auto"; "lda" for sets of images, and "pca" for sets without labels.
        An estimator is any scikit-learn transformer, classifier or pipeline.
    classifier : name or estimator, optional
        It decides from the method's features. By default "svm", unless the method classifies
        by itself, as "auto" does.
    output : path, optional
        Save the model there. Only cubefold's own estimators can be saved.
    overwrite : bool
        Replace a file even if it is not an unedited output of ours, of the same kind.
    device : {"cpu", "cuda"}
        Where the dense work runs, for the steps that can use a GPU.
    **options
        Parameters of the method and of the classifier, such as ``window=7``; and those of
        :class:`~cubefold.io.dataset.Reading`, such as ``normalise="snv"``.
    """
    reading, settings = Reading.split(options)
    dataset = open_dataset(data, labels, reading)
    if method is None and (shape := dataset.sample_shape) is not None:
        supervised = AUTO if len(shape) == 1 else IMAGE_METHOD
        method = supervised if dataset.labels.any() else UNLABELLED_METHOD
    if output is not None:
        ModelOutput("model", dataset.files, overwrite).check(output)
    model = _train(dataset, method, classifier, settings, device, saving=output is not None)
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model


@with_assumptions
def classify(
    scene: SceneLike,
    labels: LabelsLike | None = None,
    method: Any = None,
    classifier: Any = None,
    *,
    within: LabelsLike | None = None,
    add: MoreLabels = None,
    output: PathLike | None = None,
    confidence: bool = True,
    novelty: bool = False,
    unknown: bool = False,
    scheduler: Any = None,
    overwrite: bool = False,
    device: str = "cpu",
    **options: Any,
) -> ClassMap:
    """Map a scene from a few labels on it.

    Parameters
    ----------
    method : name or estimator, optional
        By default "auto", which adds the evidence of the labels' positions to its model.
    within : mask, optional
        Map only where this is not 0.
    add : labels, or a list of them, optional
        More labels, such as suggestions that have been filled in.
    output : path, optional
        Save the map there, in the format that the extension names.
    confidence : bool
        Save the map's ``confidence`` beside it, as ``<name>_confidence``. Without it, only
        "auto" works that out.
    novelty : bool
        Save the map's ``novelty`` beside it, as ``<name>_novelty``.
    unknown : bool
        Give what is like no labelled class a class of its own, above the others.
    scheduler : address or ``distributed.Client``, optional
        Map the parts of a large scene on this Dask cluster.

    The other parameters are those of :func:`fit`.
    """
    reading, settings = Reading.split(options)
    dataset = open_dataset([scene], None if labels is None else [labels], reading, add)
    if dataset.sample_shape is not None:
        raise CubefoldError(f"{dataset.scene.name} is a sample set. Use fit, and then predict.")
    mask = reading.mask(within, dataset.scene)
    if output is not None:
        inputs = (*dataset.files, *(mask.files if mask else ()))
        check_map_outputs(output, layers_beside(confidence, novelty), inputs, overwrite)
    if (own := _auto_settings(method, classifier, settings, device)) is not None:
        from cubefold.workflows.auto import map_with_auto

        result = map_with_auto(dataset, mask, own, unknown, scheduler)
    elif novelty or unknown:
        raise CubefoldError("Only auto finds what is unknown. Give no method or classifier.")
    else:
        from cubefold.workflows.applying import predict

        model = _train(dataset, method, classifier, settings, device)
        asked = confidence and isinstance(model.rule, ConfidentRule)
        where: Any = {"device": device, "scheduler": scheduler, "n_jobs": settings.get("n_jobs")}
        result = predict(model, dataset.scene, within=mask, confidence=asked, **where)
    if output is not None:
        beside = confidence and result.confidence is not None
        result.save(output, confidence=beside, novelty=novelty, overwrite=overwrite)
    return result


def _train(
    dataset: Dataset,
    method: Any,
    classifier: Any,
    settings: dict[str, Any],
    device: str,
    saving: bool = False,
) -> Model:
    if (own := _auto_settings(method, classifier, settings, device)) is not None:
        return _train_auto(dataset, own)
    # These import scikit-learn, which auto does without.
    from cubefold.model.adapters import foreign_steps
    from cubefold.model.candidate import Candidate
    from cubefold.model.training import train

    method = AUTO if method is None else method
    candidate = Candidate.of(method, classifier, has_positions=dataset.sample_shape is None)
    if saving:
        refuse_to_save(foreign_steps(candidate.estimators))
    return train(dataset, candidate.with_settings(settings), device=device).model()


def _train_auto(dataset: Dataset, settings: Settings) -> Model:
    if not len(classes := dataset.classes_to_learn()):
        raise CubefoldError("auto needs labels. Give some, or use pca.")
    rows = dataset[dataset.labels != 0]
    samples = rows.pixels if dataset.sample_shape is None else np.asarray(rows.pixels)
    fitted = fit_auto(samples, np.searchsorted(classes, rows.labels), rows.groups, settings)
    return Model.of(
        dataset,
        method="auto",
        classifier="none",
        settings=asdict(settings) | {"window_": fitted.window},
        stages=fitted.stages,
        rule=fitted.rule,
        reduction=fitted.reduction(settings.n_components),
        expected_accuracy=fitted.expected_accuracy,
    )


def _auto_settings(
    method: Any, classifier: Any, settings: dict[str, Any], device: str
) -> Settings | None:
    """None unless auto itself is to decide."""
    check_device(device)
    is_named = method is None or isinstance(method, str)
    name = find(method or AUTO, METHODS, "method") if is_named else name_of(method)
    if name != AUTO or classifier is not None:
        return None
    return Settings.of(settings if is_named else method.get_params() | settings)
