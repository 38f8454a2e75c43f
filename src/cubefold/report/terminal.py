"""A comparison as plain text."""

from __future__ import annotations

from collections.abc import Iterable

from cubefold.evaluation.results import ComparisonResults, Sweep
from cubefold.report.findings import (
    findings,
    footnotes,
    heading,
    leaders,
    leaders_note,
    marks,
    protocol,
)
from cubefold.report.text import text_table, wrap
from cubefold.report.wording import number, printable, setting, spread


def comparison_text(comparison: ComparisonResults) -> str:
    everything = list(comparison.tables.values())
    rows = [
        ["", *(cell for each in everything for cell in (f"{each.split.name}  ", "", "")), ""],
        ["Method", *["OA  ", "AA", "kappa"] * len(everything), "Fit, s"],
    ]
    for name, first in comparison.first.scores.items():
        row = [f"{name}{marks(first.method)}{' (control)' if first.method.control else ''}"]
        for table in everything:
            scores = table[name]
            flag = "*" if name in leaders(table) else "!" if scores.errors else " "
            overall = spread(scores.overall) if scores.accuracies else "failed"
            row += [f" {overall} {flag}", number(scores.average.mean), number(scores.kappa.mean, 3)]
        rows.append([*row, number(first.seconds[0], 2)])
    notes = [f"* {leaders_note(everything)}"]
    if any(scores.errors for each in everything for scores in each.scores.values()):
        notes.append("! failed in some or all repeats")
    notes += [f"{mark} {meaning}" for mark, meaning in footnotes(comparison.first).items()]
    notes += [f"{heading(s.split.name)}: {protocol(s.split, comparison.unit)}" for s in everything]
    parts = [
        printable(comparison.title),
        text_table(rows),
        "\n".join(wrap(note, "") for note in notes),
        *(table for sweep in comparison.sweeps for table in _sweep_tables(sweep)),
        "\n".join(wrap(finding, "- ") for finding in findings(comparison)),
    ]
    return "\n\n".join(parts)


def _sweep_tables(sweep: Sweep) -> Iterable[str]:
    key, values = list(sweep.grid.items())[-1]
    if len(sweep.grid) == 1:
        grids = {f"OA ({sweep.split}) by {key}": {m: sweep.overall(m) for m in sweep.points}}
    else:
        first, labels = next(iter(sweep.grid.items()))
        grids = {
            f"OA ({sweep.split}) of {method} by {first} (down) and {key} (across)": dict(
                zip(map(setting, labels), sweep.overall(method), strict=True)
            )
            for method in sweep.points
        }
    for title, lines in grids.items():
        body = [[name, *map(number, line)] for name, line in lines.items()]
        yield f"{printable(title)}\n{text_table([['', *map(setting, values)], *body])}"
