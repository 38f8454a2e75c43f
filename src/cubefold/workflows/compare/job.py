"""A comparison, from its plan to its results and their files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike, check_output
from cubefold.messages import warn
from cubefold.report.comparison import FILE_NAMES, Comparison
from cubefold.runner.cluster import connect
from cubefold.workflows.compare.entrants import enter
from cubefold.workflows.compare.plan import Plan
from cubefold.workflows.compare.record import make_record
from cubefold.workflows.compare.schedule import Schedule
from cubefold.workflows.compare.subject import KINDS, Subject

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
    n_jobs : int, optional
        How many processes. The numbers do not depend on it.
    scheduler : address or ``distributed.Client``, optional
        Run on this Dask cluster instead.
    classifier : {"svm", "1nn"} or estimator
        What classifies each method's features.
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
        :class:`~cubefold.workflows.inputs.Reading`.
    """
    plan = Plan.of({"data": data, "labels": labels, "methods": methods, **options})
    return run_plan(plan, output, n_jobs=n_jobs, scheduler=scheduler)


def run_plan(
    plan: Plan,
    output: PathLike | None,
    *,
    runs: Path | None = None,
    hashes: Mapping[str, str] | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
) -> Comparison:
    """``runs`` is another folder to resume from, and ``hashes`` are those that a record expects."""
    subject = Subject.open(plan)
    for role, expected in (hashes or {}).items():
        if subject.hashes.get(role) != expected:
            raise CubefoldError(
                f"The {role} of {subject.name} are not those of the record. Restore them; or, to "
                'run the same study on other data, delete "hashes" from a copy of the record.'
            )
    if output is not None:
        output = Path(output).expanduser()
        runs = runs or output / RUNS
        for path in (*(output / name for name in FILE_NAMES), runs / "result"):
            check_output(path, subject.files)

    schedule = Schedule(subject, plan, enter(plan, subject.sample_shape))
    standings, sweeps, notes = {}, [], []
    kinds = subject.kinds(plan.split)
    if (plan.per_class or plan.fraction) and not any(kind in KINDS for kind in kinds):
        warn("The training size is not used: your own split says which samples train.")
    for kind in kinds:
        tables: list[Any] = []
        for sweep in (None, *plan.sweeps):
            try:
                tables.append(schedule.sweep(sweep, kind) if sweep else schedule.standings(kind))
            except CubefoldError as error:
                # The disjoint figure is an extra by default, and a small scene may not allow it.
                if plan.split is not None or kind != "disjoint":
                    raise
                what = f"sweep of {' and '.join(sweep.grid)}" if sweep else "figure"
                notes.append(f"There is no disjoint {what}. {error}")
                warn(notes[-1])
                if not sweep:
                    break
        if tables:
            standings[tables[0].split.name] = tables[0]
            sweeps += tables[1:]
    with connect(scheduler, subject.scene.files) as client:
        schedule.run(folder=runs, n_jobs=n_jobs, scheduler=client)

    scores = [each for table in standings.values() for each in table.scores.values()]
    if not any(each.accuracies for each in scores):
        raise CubefoldError(
            f"Every method failed. {scores[0].method.name}: {scores[0].runs[0].error}"
        )
    comparison = Comparison(
        title=str(plan.title or f"Methods compared on {subject.name}"),
        credit=subject.credit,
        pixels=subject.pixels,
        truth=subject.truth,
        sample_shape=subject.sample_shape,
        standings=standings,
        sweeps=sweeps,
        notes=notes,
        record=make_record(plan, subject, standings),
        files=subject.files,
    )
    if output is not None:
        comparison.save(output)
    return comparison
