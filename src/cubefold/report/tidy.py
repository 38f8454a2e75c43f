"""A comparison as tidy tables: a header, and then one row for each observation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cubefold.evaluation.results import ComparisonResults, Run, Scores, ScoreTable
from cubefold.report.wording import setting, settings

Rows = Iterator[list[Any]]

_RUN = ["repeat", "n_train", "n_test", "oa", "aa", "kappa", "fit_seconds", "predict_seconds"]
_RUN += ["tuned", "error", "remarks"]


def summary(comparison: ComparisonResults) -> Rows:
    yield [
        *("split", "method", "control", "classifier", "window", "uses_unlabelled", "repeats"),
        *("oa", "oa_sd", "aa", "aa_sd", "kappa", "kappa_sd", "p_against_best"),
        *("fit_seconds", "predict_seconds", "window_overlap", "error"),
    ]
    for table, scores in _all_scores(comparison):
        method, split = scores.method, table.split
        yield [
            *(split.name, method.name, bool(method.control), method.classifier),
            *(method.window or "unbounded", method.uses_unlabelled, len(scores.accuracies)),
            *(*scores.overall, *scores.average, *scores.kappa, table.p_values.get(method.name)),
            *(*scores.seconds, split.overlap, next(iter(scores.errors), None)),
        ]


def runs(comparison: ComparisonResults) -> Rows:
    yield ["split", "method", *_RUN]
    for table, scores in _all_scores(comparison):
        for run in scores.runs:
            yield [table.split.name, scores.method.name, *_run_cells(run)]


def classes(comparison: ComparisonResults) -> Rows:
    yield ["split", "method", "repeat", "class", "name", "n_train", "n_test", "accuracy"]
    for table, scores in _all_scores(comparison):
        split = table.split
        for run in scores.runs:
            for index, accuracy in enumerate(run.accuracy.per_class if run.accuracy else ()):
                value, counts = split.classes[index], split.counts[run.repeat, :, index]
                name = comparison.truth.class_name(value)
                yield [
                    split.name,
                    scores.method.name,
                    run.repeat + 1,
                    value,
                    name,
                    *counts,
                    accuracy,
                ]


def confusion(comparison: ComparisonResults) -> Rows:
    """Summed over the repeats, without the cells that are 0."""
    yield [
        "split",
        "method",
        "true_class",
        "true_name",
        "predicted_class",
        "predicted_name",
        "count",
    ]
    for table, scores in _all_scores(comparison):
        named = [(value, comparison.truth.class_name(value)) for value in table.split.classes]
        counts = np.atleast_2d(scores.confusion)
        for true, predicted in np.argwhere(counts):
            pair = *named[true], *named[predicted]
            yield [table.split.name, scores.method.name, *pair, counts[true, predicted]]


def sweeps(comparison: ComparisonResults) -> Rows:
    yield ["split", "method", "parameter", "value", "second_parameter", "second_value", *_RUN]
    for sweep in comparison.sweeps:
        for method, points in sweep.points.items():
            for point, scores in points.items():
                values = [v if isinstance(v, int | float) else setting(v) for v in point]
                where = [cell for pair in zip(sweep.grid, values, strict=True) for cell in pair]
                for run in scores.runs:
                    yield [sweep.split, method, *[*where, None, None][:4], *_run_cells(run)]


TABLES: dict[str, Callable[[ComparisonResults], Rows]] = {
    table.__name__: table for table in (summary, runs, classes, confusion, sweeps)
}


def _all_scores(comparison: ComparisonResults) -> Iterator[tuple[ScoreTable, Scores]]:
    return ((s, scores) for s in comparison.tables.values() for scores in s.scores.values())


def _run_cells(run: Run) -> list[Any]:
    found = run.accuracy
    figures = (found.overall, found.average, found.kappa) if found else (None,) * 3
    times = run.fit_seconds, run.predict_seconds
    tuned = settings(run.tuned) or None
    notes = tuned, run.error, " ".join(run.messages) or None
    return [run.repeat + 1, run.n_train, run.n_test, *figures, *times, *notes]
