"""What a comparison found, in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from cubefold.evaluation.results import (
    SIGNIFICANT,
    ComparisonResults,
    MethodFacts,
    Scores,
    ScoreTable,
    Split,
)
from cubefold.report.wording import counted, listing

MARKS = {
    "†": "also learns from the spectra of the test pixels, though never from their labels",
    "‡": "looks beyond the buffer, so its test and training pixels are not fully parted",
}
_SPLITS = {
    "random": ("Random split", "On random splits"),
    "disjoint": ("Disjoint split", "On separate ground"),
    "group": ("Held-out groups", "On held-out groups"),
    "masks": ("Given split", "On the given split"),
}


def findings(comparison: ComparisonResults) -> list[str]:
    """The winners first, then how far to trust them, then what went wrong."""
    everything = comparison.tables.values()
    return [
        *(_winner(table) for table in everything if table.ranking),
        *(line for table in everything for line in _leaks(table, comparison)),
        *(line for table in everything for line in _missing_classes(table, comparison)),
        *comparison.notes,
        *dict.fromkeys(_failures(comparison)),
    ]


def heading(split: str) -> str:
    return _SPLITS.get(split, (split,))[0]


def marks(method: MethodFacts) -> str:
    return "†" * method.uses_unlabelled + "‡" * (method.window is None)


def footnotes(table: ScoreTable) -> dict[str, str]:
    """The marks that are in use, with their meanings."""
    used = "".join(marks(scores.method) for scores in table.scores.values())
    return {mark: meaning for mark, meaning in MARKS.items() if mark in used}


def leaders(table: ScoreTable) -> list[str]:
    """The best method, and those that the paired test cannot tell from it."""
    tested = {} if _too_few(table) else table.p_values
    return [
        scores.method.name
        for scores in table.ranking
        if np.isclose(scores.overall.mean, table.ranking[0].overall.mean, rtol=1e-12)
        or tested.get(scores.method.name, 0) >= SIGNIFICANT
    ]


def leaders_note(everything: Iterable[ScoreTable]) -> str:
    """What it means to be among the leaders."""
    rider = " (with 2 to 4 repeats, the highest alone)" * any(map(_too_few, everything))
    return f"the best, or not clearly behind it{rider}"


def _too_few(table: ScoreTable) -> bool:
    """A t-test of so few repeats cannot tell even the worst method from the best."""
    return 1 < len(table.split.folds) < 5


def protocol(split: Split, unit: str) -> str:
    """The sizes of a split, in a sentence or two."""
    train, test = split.counts.sum(axis=2).mean(axis=0)
    fewest, most = split.counts[:, 0].min(), split.counts[:, 0].max()
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    about = ["" if len(set(sizes)) == 1 else "about " for sizes in split.counts.sum(axis=2).T]
    text = (
        f"{counted(len(split.folds), 'repeat')} of {about[0]}{counted(train, f'training {unit}')} "
        f"({each} a class) and {about[1]}{counted(test, f'test {unit}')}."
    )
    if split.window is None:
        return text
    windows = f"{split.window}×{split.window} test windows"
    return f"{text} {_share(split.overlap)} of the {windows} overlap a training window."


def _share(percent: float) -> str:
    if percent in (0, 100):
        return "All" if percent else "None"
    return f"{np.clip(percent, 0.1, 99.9):.1f}%"


def _where(split: Split) -> str:
    return _SPLITS.get(split.name, ("", f"With {split.name}"))[1]


def _called(scores: Scores) -> str:
    method = scores.method
    return f"the control “{method.name}” ({method.control})" if method.control else method.name


def _with_score(scores: Scores) -> str:
    name = "the raw data" if scores.method.name == "none" else scores.method.name
    return f"{name} ({scores.overall.mean:.1f}%)"


def _winner(table: ScoreTable) -> str:
    best, *rest = table.ranking
    text = (
        f"{_where(table.split)}, {_called(best)} does best, with an overall accuracy of "
        f"{best.overall.mean:.1f}%."
    )
    if close := [table[name] for name in leaders(table)[1:]]:
        names = listing(map(_with_score, close))
        text += f" The paired test cannot tell it from {names}."
    elif rest and _too_few(table):
        text += f" Next is {_with_score(rest[0])}; use at least 5 repeats to tell them apart."
    elif rest:
        text += f" It is clearly ahead of the next, {_with_score(rest[0])}."
    methods = [each for each in table.ranking if not each.method.control]
    if methods and any(table[name].method.control for name in leaders(table)):
        text += " So no method is clearly better than the best control."
    return text + _unbuffered(table)


def _unbuffered(table: ScoreTable) -> str:
    """A winner that reads the whole scene has seen the ground that a buffer is meant to hide."""
    best, split = table.ranking[0].method, table.split
    bounded = [each for each in table.ranking if not marks(each.method)]
    if split.name == "random" or split.overlap != 0 or not marks(best) or not bounded:
        return ""
    return (
        f" But {best.name} learns from the whole scene's spectra, test pixels included. "
        f"The best that does not is {_with_score(bounded[0])}."
    )


def _leaks(table: ScoreTable, comparison: ComparisonResults) -> Iterator[str]:
    split, where = table.split, _where(table.split)
    if split.mixes_groups:
        yield (
            f"{where}, some groups supply both training and test {comparison.unit}s, so that "
            "figure does not hold for new groups."
        )
    position = table.scores.get("position")
    if position in table.ranking and position and split.overlap > 0:
        others = [each for each in table.ranking if each is not position]
        beaten = sum(each.overall.mean < position.overall.mean for each in others)
        text = (
            f"{where}, {_share(split.overlap).lower()} of the test windows overlap a training "
            f"window. Position alone, with no spectra, scores {position.overall.mean:.1f}%"
        )
        share = "all" if beaten == len(others) else f"{beaten} of the"
        text += f" and beats {share} {len(others)} others." if beaten else "."
        if split.name == "random" and "disjoint" in comparison.tables:
            text += (
                " Use the random split to compare with the literature, and the disjoint one for "
                "what to expect on new ground."
            )
        elif split.overlap > 10:
            text += " Do not expect this accuracy on new ground: a disjoint split measures that."
        yield text


def _missing_classes(table: ScoreTable, comparison: ComparisonResults) -> Iterator[str]:
    split, repeats = table.split, len(table.split.folds)
    for lacking, fate in ((split.untested, "untested"), (split.untrained, "untrained")):
        names = [
            comparison.truth.class_name(value)
            + ("" if count == repeats else f" (in {count} of {repeats} repeats)")
            for value, count in lacking.items()
        ]
        if names:
            verb = "is" if len(names) == 1 else "are"
            yield f"{_where(split)}, {listing(names, len(names))} {verb} left {fate}."


def _failures(comparison: ComparisonResults) -> Iterator[str]:
    for name in comparison.first.scores:
        runs = [run for each in comparison.tables.values() for run in each[name].runs]
        if errors := [run.error for run in runs if run.error]:
            yield f"{name} failed in {len(errors)} of {counted(len(runs), 'run')}: {errors[0]}"
    for sweep in comparison.sweeps:
        for name, points in sweep.points.items():
            if errors := [next(iter(each.errors)) for each in points.values() if each.errors]:
                yield (
                    f"In the sweep of {listing(sweep.grid)}, {name} has no score "
                    f"at {len(errors)} of {counted(len(points), 'point')}: {errors[0]}"
                )
