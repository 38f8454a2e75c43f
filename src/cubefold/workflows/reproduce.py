"""Run a study: one of the papers', a user's own TOML file, or the record of a comparison."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from cubefold.datasets.download import is_at_hand
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.text import decode
from cubefold.messages import notice, warn, with_assumptions
from cubefold.progress import status
from cubefold.report.comparison import Comparison
from cubefold.report.comparison_page import write_study
from cubefold.report.text import assumed
from cubefold.report.wording import listing
from cubefold.runner.tasks import versions
from cubefold.workflows.compare.job import RUNS, run_plan
from cubefold.workflows.compare.plan import SIZES, Plan, beside
from cubefold.workflows.compare.record import FORMAT, needs_python

KIND = "study report"
STUDIES = Path(__file__).with_name("studies")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The comparisons of a study, by the names of its experiments. ``print`` shows them all.

    Attributes
    ----------
    notes : what was skipped or cut short
    assumptions : whatever was assumed about the inputs
    """

    title: str
    experiments: dict[str, Comparison]
    notes: list[str]
    assumptions: tuple[str, ...] = ()

    def __getitem__(self, experiment: str) -> Comparison:
        return self.experiments[experiment]

    def __repr__(self) -> str:
        return str(self) + assumed(self.assumptions)

    def __str__(self) -> str:
        return "\n\n\n".join([*map(str, self.experiments.values()), *self.notes])


@with_assumptions
def reproduce(
    study: PathLike,
    output: PathLike | None = None,
    *,
    quick: bool = False,
    only: str | Sequence[str] | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    **changes: Any,
) -> Study:
    """Run the experiments of a study.

    Parameters
    ----------
    study : name or path
        "ssrshe", "tlapslrg", "tensor-lpp" or "joint-low-rank"; a TOML file like theirs; or the
        ``record.json`` of a comparison.
    output : folder, optional
        Gets a report, and a folder for each experiment. A second run resumes from it.
        A paper's study file is copied there too.
    quick : bool
        Apply the file's ``quick`` tables, which ask for fewer repeats and points.
    only : names, optional
        The experiments to run, as a list or with commas between.
    **changes
        Keywords of :func:`cubefold.compare`, which replace the file's.
    """
    path = _find(study)
    running: dict[str, Any] = {"n_jobs": n_jobs, "scheduler": scheduler, "overwrite": overwrite}
    if path.suffix.lower() == ".json":
        if quick or only:
            raise CubefoldError(
                f"{path} is one comparison, with no quick form or experiments. "
                "To do less, give fewer repeats."
            )
        comparison = _rerun(path, output, changes, running)
        return Study(comparison.title, {"record": comparison}, [])

    text = decode(path.read_bytes())
    content = _parse(tomllib.loads, text, path)
    title, description = str(content.pop("title", path.stem)), content.pop("description", "")
    experiments = _experiments(content, path, quick, only)
    needs = {name: str(each.pop("requires", "")) for name, each in experiments.items()}
    plans = {}
    for name, keywords in experiments.items():
        with _naming(path, name):
            plans[name] = Plan.of(_over(keywords, changes))
    folder = None if output is None else Path(output).expanduser()
    if folder:
        Output(KIND, [path], overwrite).check(folder / "report.html")

    notes = ["This is the quick form, with fewer repeats and points than the paper."] * quick
    for file in dict.fromkeys(filter(None, needs.values())):
        if not is_at_hand(file):
            skipped = [name for name in plans if needs[name] == file]
            plans = {name: plan for name, plan in plans.items() if name not in skipped}
            notes.append(
                f"Skipped {listing(skipped)}, for want of {file}. Put it in a folder that the "
                "variable CUBEFOLD_DATA names."
            )
            notice(notes[-1])
    done = {}
    for name, plan in plans.items():
        status(f"Running {name}.")
        with _naming(path, name):
            done[name] = run_plan(
                plan, folder and folder / name, runs=folder and folder / RUNS, **running
            )
    if not done:
        raise CubefoldError(" ".join(notes))
    if folder:
        inputs = [path, *(file for each in done.values() for file in each.files)]
        files = Output(KIND, inputs, overwrite)
        write_study(
            folder / "report.html", done, files, title=title, description=description, notes=notes
        )
        if path.parent == STUDIES and not (folder / path.name).exists():
            files.write_text(folder / path.name, text)
    return Study(title, done, notes)


@contextmanager
def _naming(path: Path, experiment: str) -> Iterator[None]:
    try:
        yield
    except CubefoldError as error:
        raise CubefoldError(f"{path.name}, experiment {experiment}: {error}") from error


def _find(study: PathLike) -> Path:
    shipped = {path.stem: path for path in sorted(STUDIES.glob("*.toml"))}
    path = Path(study).expanduser()
    if path.is_file():
        return path
    if (name := str(study).lower().replace("_", "-")) in shipped:
        return shipped[name]
    if (path / "record.json").is_file():
        return path / "record.json"
    raise CubefoldError(
        f"There is no study {str(study)!r}. Choose from {', '.join(shipped)}; or give a TOML "
        "file, or a comparison's record.json."
    )


def _parse(loads: Any, text: str, path: Path) -> Any:
    try:
        return loads(text)
    except (ValueError, RecursionError) as error:
        raise CubefoldError(f"Cannot read {path}: {error}. Mend that line.") from error


def _experiments(
    common: dict[str, Any], path: Path, quick: bool, only: str | Sequence[str] | None
) -> dict[str, dict[str, Any]]:
    """Each experiment's keywords: the file's own, then the experiment's, then the quick ones."""
    tables = common.pop("experiment", {"results": {}})
    if not isinstance(tables, dict) or not tables:
        raise CubefoldError(f"{path}: give each experiment its own table, as in [experiment.main].")
    names = only.split(",") if only and isinstance(only, str) else only
    wanted = [name.strip() for name in names] if names else list(tables)
    experiments = {}
    for name in wanted:
        if name not in tables:
            raise CubefoldError(
                f"{path} has no experiment {name!r}. Choose from: {', '.join(tables)}."
            )
        if not re.fullmatch(r"[\w-]+", name) or name.lower() == RUNS:
            raise CubefoldError(
                f"{path}: {name!r} cannot name an experiment's folder. Use letters, digits and "
                f"hyphens, other than {RUNS!r}."
            )
        layers = [common, tables[name]]
        layers += [each.get("quick", {}) for each in layers if quick and isinstance(each, dict)]
        if not all(isinstance(layer, dict) for layer in layers):
            raise CubefoldError(f"{path}: [experiment.{name}] and any [quick] must be tables.")
        keywords = reduce(_over, map(_as_keywords, layers), {"title": name})
        keywords.pop("quick", None)
        experiments[name] = beside(path.parent, keywords)
    return experiments


def _as_keywords(table: Mapping[str, Any]) -> dict[str, Any]:
    """A study may spell a key as the command's option does, such as per-class or seed."""
    return {
        "random_state" if key == "seed" else key.replace("-", "_"): value
        for key, value in table.items()
    }


def _over(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new training size replaces the old one, even if it is of the other kind."""
    resized = any(key in changes for key in SIZES)
    return {**{k: v for k, v in base.items() if not (resized and k in SIZES)}, **changes}


def _rerun(
    path: Path, output: PathLike | None, changes: dict[str, Any], running: Any
) -> Comparison:
    record = _parse(json.loads, decode(path.read_bytes()), path)
    settings = record.get("settings") if isinstance(record, dict) else None
    if not isinstance(settings, dict) or record.get("format") != FORMAT:
        raise CubefoldError(f"{path} is not the record of a comparison. Give its record.json.")
    if lacking := [key for key in settings if needs_python(settings[key]) and key not in changes]:
        raise CubefoldError(
            f"{path} cannot hold the Python objects that were given as {', '.join(lacking)}. "
            f"Pass them again: cubefold.reproduce(record, {lacking[0]}=...)."
        )
    if output is not None:
        Output(KIND, [path], overwrite=True).check(Path(output, "record.json"))
    if record.get("versions", {}).get("cubefold") != versions()["cubefold"]:
        warn(f"{path} was made by another release of cubefold, so the numbers may differ.")
    settings.setdefault("controls", "basic")  # a record without the key had no others
    plan = Plan.of(_over(beside(path.parent, settings), changes))
    return run_plan(plan, output, hashes=record.get("hashes"), **running)
