"""A comparison, from its plan to its results and their files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.messages import collecting, warn
from cubefold.report.comparison import FILE_NAMES, KIND, Comparison
from cubefold.runner.runner import Runner
from cubefold.workflows.compare.competitors import enter
from cubefold.workflows.compare.data import KINDS, ComparisonData
from cubefold.workflows.compare.plan import Plan
from cubefold.workflows.compare.record import make_record
from cubefold.workflows.compare.schedule import Schedule

RUNS = "runs"
"""The folder, within the output, of finished results to resume from."""


def compare(
    data: Any,
    labels: Any = None,
    methods: Any = None,
    *,
    output: PathLike | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    **options: Any,
) -> Comparison:
    """Score methods and controls on the same splits of a scene or a sample set.

    Parameters
    ----------
    data, labels : as in :func:`cubefold.fit`, for one scene; or a public data set's name
    methods : list, or mapping from names of your choice, optional
        Each is a name, a scikit-learn transformer or classifier, or a mapping such as
        ``{"method": "lpp", "n_neighbors": 5}``. The controls are always added.
    output : folder, optional
        Write the report, the tables and the record there, and resume from it.
    overwrite : bool
        Replace files there even if they are not an unedited comparison of ours.
    n_jobs : int, optional
        How many processes. The numbers do not depend on it.
    scheduler : address or ``distributed.Client``, optional
        Run on this Dask cluster instead.
    classifier : {"svm", "1nn", "lda", "plsda"} or estimator
        What classifies each method's features.
    controls : {"strong", "basic"}
        "basic" leaves out the forests and their like, and its "lda" is the LDA projection with
        the classifier, as in the papers.
    split : {"random", "disjoint", "group"}, a scikit-learn splitter, or a list of these
        By default: your masks if given, else by group if groups are known, else random and,
        for a scene, disjoint too.
    per_class, fraction, floor, cap
        The training size, as in :class:`cubefold.splits.RandomSplit`. By default 20 pixels a
        class of a scene, and half of a sample set.
    repeats, random_state : int
        10 and 0 by default.
    train, test : masks, or stacks of masks, optional
    groups : a map of whole numbers, or one value for each sample, optional
    sweep : mapping from one or two parameters to their values, or a list of such, optional
        Draws test accuracy against them. It never changes the main result.
    tune : mapping from parameters to values, optional
        Each fit chooses among these within its training data.
    title : str, optional
    **options
        Parameters for every method that has them, such as ``window=7``; and those of
        :class:`~cubefold.io.dataset.Reading`.
    """
    plan = Plan.of({"data": data, "labels": labels, "methods": methods, **options})
    return run_plan(plan, output, n_jobs=n_jobs, scheduler=scheduler, overwrite=overwrite)


def run_plan(
    plan: Plan,
    output: PathLike | None,
    *,
    runs: Path | None = None,
    hashes: Mapping[str, str] | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
) -> Comparison:
    """``runs`` is another folder to resume from, and ``hashes`` are those that a record expects."""
    with collecting() as heard:
        data = ComparisonData.open(plan)
        hashed = data.hashes  # reading every pixel finds every fill
    for role, expected in (hashes or {}).items():
        if hashed.get(role) != expected:
            raise CubefoldError(
                f"The {role} of {data.name} are not those of the record. Restore them; or, to "
                'run the same study on other data, delete "hashes" from a copy of the record.'
            )
    if output is not None:
        output = Path(output).expanduser()
        runs = runs or output / RUNS
        files = Output(KIND, data.dataset.files, overwrite)
        files.check_folder(output, FILE_NAMES)
        files.check(runs / "result")

    schedule = Schedule(data, plan, enter(plan, data.dataset.sample_shape))
    tables, sweeps, notes = {}, [], []
    kinds = data.kinds(plan.split)
    if (plan.per_class or plan.fraction) and not any(kind in KINDS for kind in kinds):
        warn("The training size is not used: your own split says which samples train.")
    for kind in kinds:
        found: list[Any] = []
        for sweep in (None, *plan.sweeps):
            try:
                found.append(schedule.sweep(sweep, kind) if sweep else schedule.table(kind))
            except CubefoldError as error:
                # The disjoint figure is an extra by default, and a small scene may not allow it.
                if plan.split is not None or kind != "disjoint":
                    raise
                what = f"sweep of {' and '.join(sweep.grid)}" if sweep else "figure"
                notes.append(f"There is no disjoint {what}. {error}")
                warn(notes[-1])
                if not sweep:
                    break
        if found:
            tables[found[0].split.name] = found[0]
            sweeps += found[1:]
    with Runner.open(n_jobs, scheduler, data.dataset.scene.files, runs) as runner:
        schedule.run(runner)

    scores = [each for table in tables.values() for each in table.scores.values()]
    if not any(each.accuracies for each in scores):
        raise CubefoldError(
            f"Every method failed. {scores[0].method.name}: {scores[0].runs[0].error}"
        )
    comparison = Comparison(
        title=str(plan.title or f"Methods compared on {data.name}"),
        credit=data.credit,
        pixels=data.dataset.pixels,
        truth=data.dataset.maps[0],
        sample_shape=data.dataset.sample_shape,
        tables=tables,
        sweeps=sweeps,
        notes=notes,
        record=make_record(plan, data, tables),
        files=data.dataset.files,
        assumptions=tuple(heard),
    )
    if output is not None:
        comparison.save(output, overwrite=overwrite)
    return comparison
