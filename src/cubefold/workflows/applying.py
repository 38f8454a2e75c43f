"""Apply a model to files, and write what comes out."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import blocks, spilling_array
from cubefold.arrays.device import check_device
from cubefold.arrays.threads import thread_map
from cubefold.data.labels import Labels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.labels import LabelsLike, open_mask
from cubefold.io.samples import check_samples_output, write_samples
from cubefold.io.writers import write_features
from cubefold.model.class_map import check_map_outputs, confidence_path
from cubefold.model.model import Model, load_model
from cubefold.runner.cluster import connect, count_threads
from cubefold.workflows.inputs import DataLike, Reading, is_path

CUBES_A_TASK, OPEN_CUBES = 8, 128
"""Cubes share a task, which costs a tenth of what a small one does. Each holds a file open."""


def predict(
    model: Model | PathLike,
    data: DataLike | Sequence[DataLike],
    output: PathLike | None = None,
    *,
    within: LabelsLike | None = None,
    confidence: bool = False,
    resample: bool = False,
    device: str = "cpu",
    scheduler: Any = None,
    extension: str | None = None,
    **reading: Any,
) -> Any:
    """Map a scene or a list of them, or classify sample sets, as :meth:`Model.predict` does.

    One input that cannot be mapped does not stop the others; the error at the end names it.

    Parameters
    ----------
    output : path, optional
        A file for one result, or a folder in which each is named after its input.
    confidence : bool
        Give each map its ``confidence``, and save that beside it as ``<name>_confidence``.
    scheduler : address or ``distributed.Client``, optional
        Map on this Dask cluster. Its workers read the cubes; the maps are written here.
    extension : str, optional
        The format within a folder. By default ``npy``; ``tif`` for a scene with a georeference,
        and ``csv`` for a sample set.
    **reading
        ``variable``, ``white`` and ``dark``, as in :func:`cubefold.fit`.

    Returns
    -------
    The result for one input. For a list, the list of results; or with ``output``, of the paths
    written, so that the maps are never all in memory.
    """
    if scheduler is None:
        check_device(device)
    fitted = _as_model(model)
    several = isinstance(data, list | tuple)
    sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    protected = [source for source in sources if is_path(source)]
    folder = _as_folder(output, len(sources))

    options: dict[str, Any] = {"confidence": confidence, "resample": resample, "device": device}

    def start(source: DataLike, stem: str, consignment: Any) -> Callable[[], Any]:
        """Open and check an input. The call that is returned maps and saves it."""
        opened, mask, inputs = _open(fitted, source, within, reading)
        path = output if folder is None else folder / f"{stem}.{_extension(opened, extension)}"
        if path is not None:
            _check_output(opened, path, (*inputs, *protected), confidence)
        mapped = partial(fitted.predict, opened, mask, **options)
        if consignment is not None and isinstance(opened, Scene):
            mapped = consignment.add(opened, mask)

        def finish() -> Any:
            result = mapped()
            if path is not None:
                _save(path, result, opened, fitted, inputs)
            return Path(path) if several and path is not None else result

        return finish

    def run(some: slice) -> list[Any]:
        consignment = None
        if client is not None:
            from cubefold.workflows.distributing import Consignment

            consignment = Consignment(client, math.ceil(at_once / len(jobs)), fitted, options)
        started = [_or_error(start, *job, consignment) for job in jobs[some]]
        return [_or_error(each) if callable(each) else each for each in started]

    jobs = list(zip(sources, _stems(sources), strict=True))
    with connect(scheduler, protected) as client:
        # Here each cube has all the cores in turn. A cluster needs enough to keep it busy.
        at_once = 1 if client is None else 2 * count_threads(client)
        together = 1 if client is None else min(min(len(jobs), OPEN_CUBES) // at_once, CUBES_A_TASK)
        batches = thread_map(run, blocks(len(jobs), 1, together), at_once, "Mapping")
    results = [result for batch in batches for result in batch]
    failures = [result for result in results if isinstance(result, CubefoldError)]
    if failures and len(sources) == 1:
        raise failures[0]
    if failures:
        done = "" if folder is None or failures == results else f" The others are in {folder}."
        summary = f"{len(failures)} of {len(sources)} inputs could not be mapped.{done}"
        raise CubefoldError("\n".join([summary, *map(str, failures)]))
    return results if several else results[0]


def transform(
    model: Model | PathLike,
    data: DataLike,
    output: PathLike | None = None,
    *,
    within: LabelsLike | None = None,
    resample: bool = False,
    device: str = "cpu",
    **reading: Any,
) -> np.ndarray:
    """The features of a scene or a sample set, as :meth:`Model.transform` gives them.

    With ``output`` they are saved too, in the format that the extension names.
    """
    fitted = _as_model(model)
    opened, mask, inputs = _open(fitted, data, within, reading)
    if output is not None:
        _check_output(opened, output, inputs)
    out = None
    if output is not None and isinstance(opened, Scene):
        shape = (*opened.shape[:2], fitted.n_features)
        out = spilling_array(shape, opened.dtype, f"Holding the features of {opened.name}")
    features = fitted.transform(opened, mask, resample=resample, device=device, out=out)
    if output is not None and isinstance(opened, Samples):
        write_samples(output, opened, features=features, inputs=inputs)
    elif output is not None and isinstance(opened, Scene):
        write_features(output, features, opened.georeference, inputs)
    return features


def _or_error(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except CubefoldError as error:
        return error


def _as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _open(
    model: Model, source: DataLike, within: LabelsLike | None, reading: dict[str, Any]
) -> tuple[Scene | Samples, Labels | None, tuple[Path, ...]]:
    """The data, the region to do, and every file that was read for them."""
    if fixed := {"bands", "normalise"} & reading.keys():
        raise CubefoldError(f"The model repeats its own preparation, so leave out {min(fixed)}.")
    opened = model.as_samples(source) or Reading(**reading).open(source, model.image_shape)
    if isinstance(opened, Scene):
        mask = None if within is None else open_mask(within, opened)
        return opened, mask, (*opened.files, *model.files, *(mask.files if mask else ()))
    if within is not None or reading.get("white") is not None or reading.get("dark") is not None:
        raise CubefoldError(f"{opened.name} is a sample set: masks and references are for scenes.")
    return opened, None, (*opened.files, *model.files)


def _save(
    path: PathLike, result: Any, data: Scene | Samples, model: Model, inputs: Sequence[PathLike]
) -> None:
    if isinstance(data, Samples):
        write_samples(path, data, predicted=Labels(result[:, None], model.names), inputs=inputs)
        return
    result.save(path)
    if result.confidence is not None:
        result.save_confidence(confidence_path(path))


def _check_output(
    data: Scene | Samples, path: PathLike, inputs: Sequence[PathLike], confidence: bool = False
) -> None:
    if isinstance(data, Scene):
        check_map_outputs(path, confidence, inputs)
    else:
        check_samples_output(path, inputs)


def _as_folder(output: PathLike | None, count: int) -> Path | None:
    if output is None:
        return None
    if Path(output).is_dir() or not Path(output).suffix or str(output).endswith(("/", os.sep)):
        return Path(output)
    if count > 1:
        raise CubefoldError(
            f"{count} maps cannot all go to {output}. Give a folder, such as maps/, instead."
        )
    return None


def _extension(data: Scene | Samples, chosen: str | None) -> str:
    if chosen is not None:
        return chosen.lstrip(".")
    if isinstance(data, Samples):
        return "csv"
    return "npy" if data.georeference is None else "tif"


def _stems(sources: Sequence[Any]) -> list[str]:
    """A distinct name for each input: its own, else with its folder's, else with its place."""
    files = [
        source if is_path(source) else next(iter(getattr(source, "files", ())), "map")
        for source in sources
    ]
    paths = [Path(file).absolute() for file in files]
    choices = (
        [path.stem for path in paths],
        [f"{path.parent.name}_{path.stem}" for path in paths],
    )
    for stems in choices:
        taken = Counter(stem.casefold() + end for stem in stems for end in ("", "_confidence"))
        if max(taken.values(), default=1) == 1:
            return stems
    return [f"{number}_{path.stem}" for number, path in enumerate(paths, start=1)]
