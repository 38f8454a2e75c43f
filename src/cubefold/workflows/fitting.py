"""Learn from labels: a model to keep, or the map of the labelled scene itself."""

from collections.abc import Sequence
from typing import Any

from cubefold.arrays.device import check_device
from cubefold.data.dataset import Dataset
from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError
from cubefold.io.answers import MoreLabels
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import DataLike, Reading, open_dataset
from cubefold.io.labels import LabelsLike
from cubefold.io.scenes import SceneLike
from cubefold.messages import notice, with_assumptions
from cubefold.model.archive import ModelOutput
from cubefold.model.catalogue import CLASSIFIERS, METHODS, find, name_of
from cubefold.model.class_map import ClassMap, check_map_outputs
from cubefold.model.model import Model, refuse_to_save
from cubefold.parameters import check_parameters
from cubefold.stages.protocol import ConfidentRule

MAP_METHOD = "auto"
SCENE_METHOD = "tlapslrg"
SAMPLE_METHOD = "lda"
UNLABELLED_METHOD = "pca"


@with_assumptions
def fit(
    data: DataLike | Sequence[DataLike],
    labels: LabelsLike | Sequence[LabelsLike] | None = None,
    method: Any = None,
    classifier: Any = "svm",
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
        By default "tlapslrg" for scenes, "lda" for sample sets, and "pca" for unlabelled ones.
        An estimator is any scikit-learn transformer, classifier or pipeline.
    classifier : {"svm", "1nn"} or estimator
        Not used if the method is a classifier itself.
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
    if method is None and dataset.sample_shape is None:
        method = SCENE_METHOD
    elif method is None:
        method = SAMPLE_METHOD if dataset.labels.any() else UNLABELLED_METHOD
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
    classifier: Any = "svm",
    *,
    within: LabelsLike | None = None,
    add: MoreLabels = None,
    output: PathLike | None = None,
    confidence: bool = True,
    overwrite: bool = False,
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
    dataset = open_dataset([scene], None if labels is None else [labels], reading, add)
    if dataset.sample_shape is not None:
        raise CubefoldError(f"{dataset.scene.name} is a sample set. Use fit, and then predict.")
    mask = reading.mask(within, dataset.scene)
    if output is not None:
        inputs = (*dataset.files, *(mask.files if mask else ()))
        check_map_outputs(output, confidence, inputs, overwrite)
    method = MAP_METHOD if method is None else method
    result = map_scene(dataset, method, classifier, settings, mask, confidence, device)
    if output is not None:
        beside = confidence and result.confidence is not None
        result.save(output, confidence=beside, overwrite=overwrite)
    return result


def map_scene(
    dataset: Dataset,
    method: Any,
    classifier: Any,
    settings: dict[str, Any],
    mask: Labels | None = None,
    confidence: bool = False,
    device: str = "cpu",
) -> ClassMap:
    """The map of the one scene that the labels lie in."""
    n_jobs = settings.get("n_jobs")
    if _is_auto(method):
        from cubefold.workflows.auto import has_room, map_with_auto

        check_device(device)
        check_parameters({"n_jobs": n_jobs}, {})
        settings = {key: value for key, value in settings.items() if key != "n_jobs"}
        if _leaves_choices_to_auto(method, classifier, settings) and has_room(dataset):
            return map_with_auto(dataset, mask, n_jobs)[0]
    model = _train(dataset, method, classifier, settings, device)
    confidence = confidence and isinstance(model.rule, ConfidentRule)
    return model.predict(dataset.scene, mask, confidence=confidence, n_jobs=n_jobs, device=device)


def _train(
    dataset: Dataset,
    method: Any,
    classifier: Any,
    settings: dict[str, Any],
    device: str,
    saving: bool = False,
) -> Model:
    # These import scikit-learn, which auto does without.
    from cubefold.model.adapters import foreign_steps
    from cubefold.model.candidate import Candidate
    from cubefold.model.training import train

    check_device(device)
    candidate = Candidate.of(method, classifier, has_positions=dataset.sample_shape is None)
    if saving:
        refuse_to_save(foreign_steps(candidate.estimators))
    return train(dataset, candidate.with_settings(settings), device=device).model()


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
