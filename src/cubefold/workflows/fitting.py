"""Learn from labels: a model to keep, or the map of the labelled scene itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cubefold.arrays.device import check_device
from cubefold.data.display import class_colours
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.labels import LabelsLike, open_mask
from cubefold.io.scenes import SceneLike
from cubefold.messages import notice
from cubefold.model.archive import check_model_output
from cubefold.model.catalogue import CLASSIFIERS, METHODS, find, name_of
from cubefold.model.class_map import ClassMap, check_map_outputs, confidence_path
from cubefold.model.model import Model
from cubefold.model.training import train
from cubefold.parameters import check_parameters
from cubefold.stages.protocol import ConfidentRule
from cubefold.workflows.answers import MoreLabels, add_labels
from cubefold.workflows.inputs import DataLike, Labelled, Reading

MAP_METHOD = "auto"
SCENE_METHOD = "tlapslrg"
SAMPLE_METHOD = "lda"
UNLABELLED_METHOD = "pca"


def fit(
    data: DataLike | Sequence[DataLike],
    labels: LabelsLike | Sequence[LabelsLike] | None = None,
    method: Any = None,
    classifier: Any = "svm",
    *,
    output: PathLike | None = None,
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
        By default "tlapslrg" for scenes, "lda" for sample sets, and "pca" for unlabelled ones.
    classifier : {"svm", "1nn"} or estimator
    output : path, optional
        Save the model there.
    device : {"cpu", "cuda"}
        Where the dense work runs, for the steps that can use a GPU.
    **options
        Parameters of the method and of the classifier, such as ``window=7``; and those of
        :class:`~cubefold.workflows.inputs.Reading`, such as ``normalise="snv"``.
    """
    reading, settings = Reading.split(options)
    inputs = Labelled.open(data, labels, reading).without_fills()
    if output is not None:
        check_model_output(output, inputs.files)
    model = fit_labelled(inputs, method, classifier, settings, device)
    if output is not None:
        model.save(output)
    return model


def classify(
    scene: SceneLike,
    labels: LabelsLike | None = None,
    method: Any = None,
    classifier: Any = "svm",
    *,
    within: LabelsLike | None = None,
    add: MoreLabels = None,
    output: PathLike | None = None,
    confidence: bool = True,
    device: str = "cpu",
    **options: Any,
) -> ClassMap:
    """Map a scene from a few labels on it.

    Parameters
    ----------
    method : name or estimator, optional
        By default "auto", which needs no classifier. With a setting, or a classifier other than
        "svm", it makes its features as for :func:`fit`, and the classifier decides.
    within : mask, optional
        Map only where this is not 0.
    add : labels, or a list of them, optional
        More labels, such as suggestions that have been filled in.
    output : path, optional
        Save the map there, in the format that the extension names.
    confidence : bool
        Save the map's ``confidence`` beside it, as ``<name>_confidence``. Without it, only
        "auto" works that out.

    The other parameters are those of :func:`fit`.
    """
    reading, settings = Reading.split(options)
    inputs = Labelled.open([scene], None if labels is None else [labels], reading)
    if inputs.samples is not None:
        raise CubefoldError(f"{inputs.samples.name} is a sample set. Use fit, and then predict.")
    inputs = replace(inputs, labels=[add_labels(inputs.labels[0], add, inputs.scenes[0])])
    inputs = inputs.without_fills()
    mask = None if within is None else open_mask(within, inputs.scenes[0])
    if output is not None:
        check_map_outputs(output, confidence, (*inputs.files, *(mask.files if mask else ())))
    method, n_jobs = MAP_METHOD if method is None else method, settings.get("n_jobs")
    result = None
    if _is_auto(method):
        from cubefold.workflows.auto import has_room, map_with_auto

        check_device(device)
        check_parameters({"n_jobs": settings.pop("n_jobs", None)}, {})
        if _leaves_choices_to_auto(method, classifier, settings) and has_room(inputs):
            result, _ = map_with_auto(inputs, mask, n_jobs)
    if result is None:
        model = fit_labelled(inputs, method, classifier, settings, device)
        confidence = confidence and isinstance(model.rule, ConfidentRule)
        result = model.predict(
            inputs.scenes[0], mask, confidence=confidence, n_jobs=n_jobs, device=device
        )
    if output is not None:
        result.save(output)
    if output is not None and confidence:
        result.save_confidence(confidence_path(output))
    return result


def _is_auto(method: Any) -> bool:
    name = find(method, METHODS, "method") if isinstance(method, str) else name_of(method)
    return name == MAP_METHOD


def _leaves_choices_to_auto(method: Any, classifier: Any, settings: dict[str, Any]) -> bool:
    untouched = isinstance(method, str) or method.get_params() == type(method)().get_params()
    usual = isinstance(classifier, str) and find(classifier, CLASSIFIERS, "classifier") == "svm"
    if untouched and usual and not settings:
        return True
    notice(
        "With a setting or a classifier, auto only makes features, and does not follow edges or "
        "paths from the labels. Leave them out for its best map."
    )
    return False


def fit_labelled(
    inputs: Labelled, method: Any, classifier: Any, settings: dict[str, Any], device: str
) -> Model:
    check_device(device)
    pixels, labels, groups = inputs.training_set()
    if method is None and inputs.samples is not None:
        method = SAMPLE_METHOD if labels.any() else UNLABELLED_METHOD
    model = train(
        pixels,
        labels,
        SCENE_METHOD if method is None else method,
        classifier,
        settings,
        groups=groups,
        device=device,
        sample_shape=inputs.sample_shape,
    )
    given = {k: v for each in inputs.labels for k, v in each.colours.items()}
    return replace(
        model,
        names={k: v for each in inputs.labels for k, v in each.names.items()},
        colours=class_colours(model.classes, given),  # fixed now, so that all its maps agree
        files=inputs.files,
    )
