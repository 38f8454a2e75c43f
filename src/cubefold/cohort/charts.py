"""The charts of a cohort's report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubefold.cohort.drivers import band_correlations
from cubefold.cohort.patients import Patient
from cubefold.data.labels import Colour
from cubefold.report.page import embed_figure, hex_colour

GREY = (120, 120, 120)


def spectra_chart(
    patients: Sequence[Patient],
    colours: Mapping[str, Colour],
    wavelengths: np.ndarray | None,
    axis_title: str,
    evaluated: bool,
) -> str:
    """Each patient's mean spectrum under the mean of their diagnosis, or of their call."""
    groups: dict[str, list[np.ndarray]] = {}
    for patient in patients:
        if patient.spectrum is not None:
            name = patient.diagnosis if evaluated else patient.call
            groups.setdefault(name, []).append(patient.spectrum)
    if not groups:
        return ""
    figure, panels = _figure((6.4, 5.2 if evaluated else 3.6), 1 + evaluated, 1)
    axis = np.arange(len(next(iter(groups.values()))[0])) if wavelengths is None else wavelengths
    for name, spectra in groups.items():
        colour = hex_colour(colours.get(name, GREY))
        panels[0].plot(axis, np.transpose(spectra[:50]), color=colour, linewidth=0.5, alpha=0.35)
        panels[0].plot(axis, np.mean(spectra, axis=0), color=colour, linewidth=2, zorder=3)
        if evaluated:
            panels[1].plot(axis, band_correlations(patients, name), color=colour)
            panels[1].set(ylabel="Correlation with the score", ylim=(-1.05, 1.05))
    panels[0].set(ylabel="Mean value")
    panels[-1].set(xlabel=axis_title)
    for axes in panels:
        axes.margins(x=0)
    return embed_figure(figure, "The mean spectrum of each patient and each diagnosis")


def curves_chart(patients: Sequence[Patient], colours: Mapping[str, Colour]) -> str:
    """The ROC curve of each diagnosis, and the error as ever less sure patients are called."""
    from sklearn.metrics import roc_curve

    figure, (roc, risk) = _figure((7.2, 3.4), 1, 2)
    roc.plot([0, 100], [0, 100], ":", color=hex_colour(GREY))
    for name, colour in colours.items():
        has = [each.diagnosis == name for each in patients]
        if any(has) and not all(has):
            false, true, _ = roc_curve(has, [each.score(name) for each in patients])
            roc.plot(100 * false, 100 * true, color=hex_colour(colour))
    roc.set(xlabel="100 − specificity, %", ylabel="Sensitivity, %", title="ROC")
    sureness = np.array([each.score(each.likeliest) for each in patients])
    wrong = np.array([each.likeliest != each.diagnosis for each in patients])
    called = sureness >= np.unique(sureness)[:, None]
    errors = 100 * (called & wrong).sum(axis=1) / called.sum(axis=1)
    risk.plot(100 * called.mean(axis=1), errors, ".-", color="black", clip_on=False)
    risk.set(xlabel="Patients called, surest first, %", ylabel="Calls that are wrong, %")
    risk.set(title="Error against coverage", xlim=(0, 100), ylim=(0, max(20, 1.1 * errors.max())))
    return embed_figure(figure, "ROC curves, and error against coverage")


def _figure(size: tuple[float, float], rows: int, columns: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels
