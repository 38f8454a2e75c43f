"""The record of a comparison: all that is needed to run it again, and to know that it was."""

import hashlib
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.evaluation.results import ScoreTable
from cubefold.io.dataset import is_path
from cubefold.model.catalogue import METHODS, name_of
from cubefold.runner.tasks import fingerprint, versions
from cubefold.workflows.compare.competitors import Competitor
from cubefold.workflows.compare.data import ComparisonData, public_credit
from cubefold.workflows.compare.plan import FILES, Plan

FORMAT = 1
IN_PYTHON = "python_object"
"""The key that stands in for what only Python can give again."""


def make_record(
    plan: Plan, data: ComparisonData, tables: Mapping[str, ScoreTable]
) -> dict[str, Any]:
    """What JSON can hold, and paths."""
    settings = {k: _located(v) if k in FILES else v for k, v in plan.keywords.items()}
    methods = next(iter(tables.values())).scores
    if plan.methods is None:
        settings["methods"] = [name for name, each in methods.items() if not each.method.control]
    elif isinstance(plan.methods, list | tuple):
        settings["methods"] = [_by_name(each, plan) for each in plan.methods]
    elif isinstance(plan.methods, Mapping):
        settings["methods"] = {name: _by_name(each, plan) for name, each in plan.methods.items()}
    record = {
        "format": FORMAT,
        "settings": settings,
        "hashes": data.hashes,
        "files": [
            {"path": _located(path), "sha256": _sha256(path)}
            for path in data.dataset.files
            if path.is_file()
        ],
        "splits": {name: fingerprint(each.split.folds) for name, each in tables.items()},
        "methods": {name: each.method.settings for name, each in methods.items()},
        "versions": {**versions(), "python": platform.python_version()},
    }
    return _plain(record)


def needs_python(value: Any) -> bool:
    if isinstance(value, dict):
        return IN_PYTHON in value or needs_python(list(value.values()))
    return isinstance(value, list) and any(map(needs_python, value))


def _by_name(method: Any, plan: Plan) -> Any:
    """One of this package's estimators as its name, and the settings that the plan leaves."""
    # The classifier "lda" has a method's name.
    if name_of(method) not in METHODS or not _is_ours(method):
        return method
    competitor = Competitor(method, name=name_of(method))
    replaced = {name for key in (*plan.settings, *plan.tuning) for name in competitor.takes(key)}
    defaults = type(method)().get_params()
    own = method.get_params().items()
    changed = {k: v for k, v in own if k not in replaced and not np.array_equal(v, defaults[k])}
    return {"method": competitor.name, **changed}


def _is_ours(method: Any) -> bool:
    return type(method) is METHODS[name_of(method)].load()


def _located(source: Any) -> Any:
    if isinstance(source, Scene | Labels | Samples) and source.files:
        source = source.files[0]  # If it was changed since it was opened, the hashes tell.
    if not is_path(source) or public_credit(source):
        return source
    path = Path(source).expanduser().absolute()
    return path.parent.resolve() / path.name


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim < 2 and value.size <= 1000:
            return _plain(value.tolist())
        return {IN_PYTHON: f"an array of shape {value.shape}"}
    if isinstance(value, float) and not np.isfinite(value):
        return {IN_PYTHON: str(value)}
    if isinstance(value, str | int | float | Path | None):
        return value
    return {IN_PYTHON: " ".join(repr(value).split())}
