"""What a comparison found, in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from cubefold.evaluation.results import SIGNIFICANT, MethodFacts, Scores, ScoreTable, Split
from cubefold.report.wording import counted, listing

if TYPE_CHECKING:
    from cubefold.report.comparison import Comparison

MARKS = {
    "†": "also learns from the spectra of the test pixels, though never from their labels",
    "‡": "has no bounded window, so no buffer fully parts its test pixels from its training pixels",
}
_SPLITS = {
    "random": ("Random split", "On random splits"),
    "disjoint": ("Disjoint split", "On separate ground"),
    "group": ("Held-out groups", "On held-out groups"),
    "masks": ("Given split", "On the given split"),
}


def findings(comparison: Comparison) -> list[str]:
    """The winners first, then how far to trust them, then what went wrong."""
    everything = comparison.standings.values()
    return [
        *(_winner(standings) for standings in everything if standings.ranking),
        *(line for standings in everything for line in _leaks(standings, comparison)),
        *(line for standings in everything for line in _missing_classes(standings, comparison)),
        *comparison.notes,
        *dict.fromkeys(_failures(comparison)),
    ]


def heading(split: str) -> str:
    return _SPLITS.get(split, (split,))[0]


def marks(method: MethodFacts) -> str:
    return "†" * method.uses_unlabelled + "‡" * (method.window is None)


def footnotes(standings: ScoreTable) -> dict[str, str]:
    """The marks that are in use, with their meanings."""
    used = "".join(marks(scores.method) for scores in standings.scores.values())
    return {mark: meaning for mark, meaning in MARKS.items() if mark in used}


def leaders(standings: ScoreTable) -> list[str]:
    """The best method, and those that the paired test cannot tell from it."""
    tested = {} if _too_few(standings) else standings.p_values
    return [
        scores.method.name
        for scores in standings.ranking
        if np.isclose(scores.overall.mean, standings.ranking[0].overall.mean, rtol=1e-12)
        or tested.get(scores.method.name, 0) >= SIGNIFICANT
    ]


def leaders_note(everything: Iterable[ScoreTable]) -> str:
    """What it means to be among the leaders."""
    rider = " (with 2 to 4 repeats, the highest alone)" * any(map(_too_few, everything))
    return f"the best, or not clearly behind it{rider}"


def _too_few(standings: ScoreTable) -> bool:
    """A t-test of so few repeats cannot tell even the worst method from the best."""
    return 1 < len(standings.split.folds) < 5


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


def _winner(standings: ScoreTable) -> str:
    best, *rest = standings.ranking
    text = (
        f"{_where(standings.split)}, {_called(best)} does best, with an overall accuracy of "
        f"{best.overall.mean:.1f}%."
    )
    if close := [standings[name] for name in leaders(standings)[1:]]:
        names = listing(map(_with_score, close))
        text += f" The paired test cannot tell it from {names}."
    elif rest and _too_few(standings):
        text += f" Next is {_with_score(rest[0])}; use at least 5 repeats to tell them apart."
    elif rest:
        text += f" It is clearly ahead of the next, {_with_score(rest[0])}."
    methods = [each for each in standings.ranking if not each.method.control]
    if methods and any(standings[name].method.control for name in leaders(standings)):
        text += " So no method is clearly better than the best control."
    return text + _unbuffered(standings)


def _unbuffered(standings: ScoreTable) -> str:
    """A winner that reads the whole scene has seen the ground that a buffer is meant to hide."""
    best, split = standings.ranking[0].method, standings.split
    bounded = [each for each in standings.ranking if not marks(each.method)]
    if split.name == "random" or split.overlap != 0 or not marks(best) or not bounded:
        return ""
    return (
        f" But {best.name} learns from the whole scene's spectra, test pixels included. "
        f"The best that does not is {_with_score(bounded[0])}."
    )


def _leaks(standings: ScoreTable, comparison: Comparison) -> Iterator[str]:
    split, where = standings.split, _where(standings.split)
    if split.mixes_groups:
        yield (
            f"{where}, some groups supply both training and test {comparison.unit}s, so that "
            "figure does not hold for new groups."
        )
    position = standings.scores.get("position")
    if position in standings.ranking and position and split.overlap > 0:
        others = [each for each in standings.ranking if each is not position]
        beaten = sum(each.overall.mean < position.overall.mean for each in others)
        text = (
            f"{where}, {_share(split.overlap).lower()} of the test windows overlap a training "
            f"window. Position alone, with no spectra, scores {position.overall.mean:.1f}%"
        )
        share = "all" if beaten == len(others) else f"{beaten} of the"
        text += f" and beats {share} {len(others)} others." if beaten else "."
        if split.name == "random" and "disjoint" in comparison.standings:
            text += (
                " Use the random split to compare with the literature, and the disjoint one for "
                "what to expect on new ground."
            )
        elif split.overlap > 10:
            text += " Do not expect this accuracy on new ground: a disjoint split measures that."
        yield text


def _missing_classes(standings: ScoreTable, comparison: Comparison) -> Iterator[str]:
    split, repeats = standings.split, len(standings.split.folds)
    for lacking, fate in ((split.untested, "untested"), (split.untrained, "untrained")):
        names = [
            comparison.truth.class_name(value)
            + ("" if count == repeats else f" (in {count} of {repeats} repeats)")
            for value, count in lacking.items()
        ]
        if names:
            verb = "is" if len(names) == 1 else "are"
            yield f"{_where(split)}, {listing(names, len(names))} {verb} left {fate}."


def _failures(comparison: Comparison) -> Iterator[str]:
    for name in comparison.first.scores:
        runs = [run for each in comparison.standings.values() for run in each[name].runs]
        if errors := [run.error for run in runs if run.error]:
            yield f"{name} failed in {len(errors)} of {counted(len(runs), 'run')}: {errors[0]}"
    for sweep in comparison.sweeps:
        for name, points in sweep.points.items():
            if errors := [next(iter(each.errors)) for each in points.values() if each.errors]:
                yield (
                    f"In the sweep of {listing(sweep.grid)}, {name} has no score "
                    f"at {len(errors)} of {counted(len(points), 'point')}: {errors[0]}"
                )
