"""Apply a model to files, and write what comes out."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import blocks, spilling_array
from cubefold.arrays.device import check_device
from cubefold.data.labels import Labels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import DataLike, Reading, is_path
from cubefold.io.labels import LabelsLike
from cubefold.io.outputs import Output
from cubefold.io.samples import check_samples_output, write_samples
from cubefold.io.writers import check_raster, write_bands
from cubefold.messages import collecting, send
from cubefold.model.class_map import LAYERS, check_map_outputs, layers_beside
from cubefold.model.model import Model, load_model
from cubefold.progress import track
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Outcome, Task

OPEN_CUBES = 128
"""How many go to a cluster at once. Each holds a file open."""

LEAST_ROWS = 64
"""Thinner strips would be mostly halo."""


def predict(
    model: Model | PathLike,
    data: DataLike | Sequence[DataLike],
    output: PathLike | None = None,
    *,
    within: LabelsLike | None = None,
    confidence: bool = False,
    novelty: bool = False,
    unknown: bool = False,
    resample: bool = False,
    device: str = "cpu",
    n_jobs: int | None = None,
    scheduler: Any = None,
    extension: str | None = None,
    overwrite: bool = False,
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
    novelty : bool
        The same for its ``novelty``, from a model of auto.
    scheduler : address or ``distributed.Client``, optional
        Map on this Dask cluster. Its workers read the cubes; the maps are written here.
    extension : str, optional
        The format within a folder. By default ``npy``; ``tif`` for a scene with a georeference,
        and ``csv`` for a sample set.
    overwrite : bool
        Replace files even if they are not unedited results of ours.
    **reading
        ``variable``, ``axes``, ``white`` and so on, as in :func:`cubefold.fit`.

    Returns
    -------
    The result for one input. For a list, the list of results; or with ``output``, of the paths
    written, so that the maps are never all in memory.
    """
    if scheduler is None:
        check_device(device)
    fitted, how = _as_model(model), _as_reading(reading)
    several = isinstance(data, list | tuple)
    sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    protected = [source for source in sources if is_path(source)]
    folder, stems = _as_folder(output, len(sources)), _stems(sources)
    options: dict[str, Any] = {
        "confidence": confidence or novelty,
        "unknown": unknown,
        "resample": resample,
    }
    options |= {"device": device, "n_jobs": n_jobs}
    beside = layers_beside(confidence, novelty)
    results: list[Any] = [None] * len(sources)

    def start(index: int) -> _Input:
        job = _Input.open(fitted, sources[index], within, how, protected)
        if folder is not None:
            job.path = folder / f"{stems[index]}.{_extension(job.data, extension)}"
        elif output is not None:
            job.path = Path(output)
        job.check_output(beside, overwrite)
        return job

    def finish(job: _Input, outcomes: list[Outcome]) -> Any:
        result = job.result(fitted, outcomes, unknown)
        job.save(fitted.legend(unknown).names, result, beside, overwrite)
        return job.path if several and job.path is not None else result

    # Here each cube has all the cores in turn. A cluster needs enough strips to keep it busy.
    with Runner.open(1, scheduler, protected) as runner:
        n_strips = max(1, math.ceil(2 * runner.remote_threads / max(1, len(sources))))
        batches = blocks(len(sources), 1, OPEN_CUBES if runner.remote_threads else 1)
        for batch in track(batches, "Mapping", len(batches)):
            results[batch] = [_or_error(start, index) for index in range(batch.start, batch.stop)]
            tasks = {
                index: job.tasks(fitted, n_strips, options)
                for index, job in enumerate(results[batch], batch.start)
                if isinstance(job, _Input)
            }
            for index, outcomes in _as_each_finishes(runner, tasks):
                results[index] = _or_error(finish, results[index], outcomes)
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
    overwrite: bool = False,
    **reading: Any,
) -> np.ndarray:
    """The features of a scene or a sample set, as :meth:`Model.transform` gives them.

    With ``output`` they are saved too, in the format that the extension names.
    """
    fitted = _as_model(model)
    job = _Input.open(fitted, data, within, _as_reading(reading))
    opened, files, out = job.data, Output("features", job.files, overwrite), None
    if output is not None and isinstance(opened, Samples):
        check_samples_output(output, files)
    elif output is not None and isinstance(opened, Scene):
        check_raster(output, files)
        shape = (*opened.size, fitted.n_features)
        out = spilling_array(shape, opened.dtype, f"Holding the features of {opened.name}")
    features = fitted.transform(opened, job.mask, resample=resample, device=device, out=out)
    if output is not None and isinstance(opened, Samples):
        write_samples(output, opened, features, inputs=job.files, overwrite=overwrite)
    elif output is not None and isinstance(opened, Scene):
        write_bands(output, features, opened.georeference, files)
    return features


@dataclass
class _Input:
    """One opened scene or sample set, its region, all files that were read, and its output."""

    data: Scene | Samples
    mask: Labels | None
    files: tuple[PathLike, ...]
    assumptions: list[str]
    path: Path | None = None

    @classmethod
    def open(
        cls,
        model: Model,
        source: DataLike,
        within: LabelsLike | None,
        reading: Reading,
        others: Sequence[PathLike] = (),
    ) -> "_Input":
        with collecting() as heard:
            data = model.open(source, reading)
            if isinstance(data, Scene):
                mask = reading.mask(within, data)
            elif any(each is not None for each in (within, reading.white, reading.dark)):
                raise CubefoldError(
                    f"{data.name} is a sample set: masks and references are for scenes."
                )
            else:
                mask = None
        files = (*data.files, *model.files, *(mask.files if mask else ()), *others)
        return cls(data, mask, files, [*heard])

    def check_output(self, beside: list[str], overwrite: bool) -> None:
        if self.path is not None and isinstance(self.data, Scene):
            check_map_outputs(self.path, beside, self.files, overwrite)
        elif self.path is not None:
            check_samples_output(self.path, Output("predictions", self.files, overwrite))

    def tasks(self, model: Model, n_strips: int, options: dict[str, Any]) -> list[Task]:
        strips = [slice(None)]
        if isinstance(self.data, Scene) and n_strips > 1:
            height = self.data.size[0]
            strips = blocks(height, 1, max(LEAST_ROWS, math.ceil(height / n_strips)))
        return [
            Task(_decide, (model, self.data, self.mask, rows, options), all_cores=True)
            for rows in strips
        ]

    def result(self, model: Model, outcomes: list[Outcome], unknown: bool) -> Any:
        with collecting() as heard:
            for outcome in outcomes:
                if outcome.error is not None:
                    raise CubefoldError(outcome.error)
                for message in outcome.messages:
                    send(message)
            strips = [each.value for each in outcomes]
            result = model.assemble(self.data, self.mask, strips, unknown)
        if isinstance(result, Labels):
            result.assumptions = tuple(dict.fromkeys([*self.assumptions, *heard]))
        return result

    def save(
        self, names: Mapping[int, str], result: Any, beside: list[str], overwrite: bool
    ) -> None:
        if self.path is not None and isinstance(self.data, Scene):
            result.save(self.path, **{name: name in beside for name in LAYERS}, overwrite=overwrite)
        elif self.path is not None and isinstance(self.data, Samples):
            predicted = Labels(result[:, None], names)
            write_samples(self.path, self.data, None, predicted, self.files, overwrite=overwrite)


def _decide(model: Model, data: Any, mask: Any, rows: slice, options: dict[str, Any]) -> Any:
    return model.decide(data, mask, rows, **options)


def _as_each_finishes(
    runner: Runner, tasks: dict[int, list[Task]]
) -> Iterator[tuple[int, list[Outcome]]]:
    """Each input's index and outcomes, once all its tasks are done."""
    owners = [index for index, own in tasks.items() for _ in own]
    finished: dict[int, dict[int, Outcome]] = {index: {} for index in tasks}
    for number, outcome in runner.stream([task for own in tasks.values() for task in own]):
        index = owners[number]
        finished[index][number] = outcome
        if len(finished[index]) == len(tasks[index]):
            yield index, [outcome for _, outcome in sorted(finished.pop(index).items())]


def _or_error(work: Any, *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except CubefoldError as error:
        return error


def _as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _as_reading(options: dict[str, Any]) -> Reading:
    if fixed := {"bands", "preprocess", "normalise"} & options.keys():
        raise CubefoldError(f"The model repeats its own preparation, so leave out {min(fixed)}.")
    return Reading(**options)


def _as_folder(output: PathLike | None, count: int) -> Path | None:
    if output is None:
        return None
    path = Path(output).expanduser()
    if path.is_dir() or not path.suffix or str(output).endswith(("/", os.sep)):
        return path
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
    return "tif" if data.georeference else "npy"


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
        taken = Counter(
            stem.casefold() + end
            for stem in stems
            for end in ("", *(f"_{name}" for name in LAYERS))
        )
        if max(taken.values(), default=1) == 1:
            return stems
    return [f"{number}_{path.stem}" for number, path in enumerate(paths, start=1)]
