"""A comparison as LaTeX tables that need no package."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cubefold.evaluation.results import ComparisonResults, ScoreTable
from cubefold.report.findings import footnotes, heading, leaders, leaders_note, marks, protocol
from cubefold.report.wording import printable, spread

METHODS_ACROSS = 5
CLASSES_DOWN = 40

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "–": "--",
    "\N{MINUS SIGN}": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "≠": r"$\neq$",
    **{sign: rf"\textsubscript{{{n}}}" for n, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{
        sign: rf"\textsuperscript{{{plain}}}"
        for sign, plain in zip("⁰⁴⁵⁶⁷⁸⁹⁺⁻", "0456789+-", strict=True)
    },
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " - pi rho varsigma sigma tau upsilon phi chi psi omega"
_ESCAPES |= {chr(0x3B1 + n): f"$\\{name}$" for n, name in enumerate(_GREEK.split()) if name != "-"}
_ESCAPES |= {sign: _ESCAPES[sign.lower()].title() for sign in "ΓΔΘΛΞΠΣΦΨΩ"}


def escape(text: str) -> str:
    """Text that LaTeX prints as it was typed."""
    text = printable(text)
    # Doubled signs would join into dashes or quotes, and a row's leading [ or * is an option.
    parts = re.split(r"(?<=[-',])(?=[-',])|^(?= *[\[*])", text)
    return "{}".join(part.translate(str.maketrans(_ESCAPES)) for part in parts)


def latex_tables(comparison: ComparisonResults) -> str:
    """The main table, and then each split's accuracy by class."""
    by_class = (t for each in comparison.tables.values() for t in _classes(each, comparison))
    return "\n".join([_summary(comparison), *by_class])


def _summary(comparison: ComparisonResults) -> str:
    everything = list(comparison.tables.values())
    spans = [rf"\multicolumn{{3}}{{c}}{{{escape(heading(s.split.name))}}}" for s in everything]
    header = [["", *spans], ["Method", *["OA", "AA", r"$\kappa$"] * len(everything)]]
    methods: list[list[str]] = []
    controls: list[list[str]] = []
    for name, first in comparison.first.scores.items():
        row = [escape(name + marks(first.method))]
        for table in everything:
            scores = table[name]
            cells = [spread(scores.overall), spread(scores.average), spread(scores.kappa, 3)]
            cells = ["failed", "", ""] if scores.errors else list(map(_figure, cells))
            row += [
                rf"\textbf{{{cells[0]}}}" if name in leaders(table) else cells[0],
                *cells[1:],
            ]
        (controls if first.method.control else methods).append(row)
    caption = [
        f"{comparison.title}: mean ± standard deviation, with accuracies in percent.",
        f"Bold: {leaders_note(everything)}. The last block holds the controls.",
        *(f"{heading(s.split.name)}: {protocol(s.split, comparison.unit)}" for s in everything),
        *(f"{mark} {meaning}." for mark, meaning in footnotes(comparison.first).items()),
    ]
    return _table(" ".join(caption), header, methods, controls)


def _classes(table: ScoreTable, comparison: ComparisonResults) -> Iterator[str]:
    columns = [(s.method.name, s.per_class) for s in table.scores.values() if not s.errors]
    names = [comparison.truth.class_name(value) for value in table.split.classes]
    for left in range(0, len(columns), METHODS_ACROSS):
        shown = columns[left : left + METHODS_ACROSS]
        header = [["Class", *(escape(method) for method, _ in shown)]]
        rows = [
            [escape(name), *(_figure(spread(figures[index])) for _, figures in shown)]
            for index, name in enumerate(names)
        ]
        for top in range(0, len(rows), CLASSES_DOWN):
            caption = f"{heading(table.split.name)}: accuracy of each class, in percent."
            yield _table(caption, header, rows[top : top + CLASSES_DOWN])


def _figure(text: str) -> str:
    return escape(text.replace(" ", "")).replace("-0.", "$-$0.")


def _table(caption: str, *sections: Sequence[Sequence[str]]) -> str:
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.2}",
        rf"\caption{{{escape(caption)}}}\smallskip",
        rf"\begin{{tabular}}{{l{'r' * (len(sections[0][-1]) - 1)}}}",
    ]
    for rows in filter(None, sections):
        lines += [r"\hline", *(" & ".join(row) + r" \\" for row in rows)]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])
