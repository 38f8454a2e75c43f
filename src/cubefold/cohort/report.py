"""The report on a cohort, for a reader who knows the patients and not the method."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubefold.cohort.patients import Image, Patient
from cubefold.data.display import class_colours
from cubefold.data.labels import Colour
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.report.page import embed_figure, hex_colour, write_page
from cubefold.report.wording import counted

SIGNIFICANT = 0.05
FEW_ARRANGEMENTS = 120


def findings(summary: Mapping[str, Any]) -> list[str]:
    """The main results as sentences, for the report and the terminal alike."""
    caution = [
        "Caution: a diagnosis was learned from a single patient, so the model cannot tell the "
        "disease from what is peculiar to that person."
    ] * (summary["fewest_trained"] == 1)
    if "protocol" not in summary:
        counts = ", ".join(f"{count} {call}" for call, count in summary["counts"].items() if count)
        return [
            f"Calls for {counted(summary['n_patients'], 'patient')}: {counts}.",
            f"Model: {summary['model']}.",
            *caution,
        ]
    total, pixels = summary["n_tested"], summary["pixels"]
    control, hits = max(summary["controls"].items(), key=lambda item: item[1])
    kappa = "" if pixels["kappa"] is None else f", kappa {pixels['kappa']:.3f}"
    lines = [
        f"{summary['right']} of {total} patients were called right, {summary['wrong']} wrong, "
        f"and {summary['undecided']} left undecided. {_protocol(summary)}",
        f"The leading diagnosis was right for {summary['leading_right']} of {total}. The best "
        f"control ({control.lower()}) gets {hits}.",
        _chance(summary),
        *caution,
        f"By {'pixel' if summary['n_images'] else 'spectrum'}: OA {pixels['oa']:.1f}%, "
        f"AA {pixels['aa']:.1f}%{kappa}, with {_models(summary)}{_share(summary)}.",
    ]
    return lines + [
        f"Compared with {_models(run)}{_share(run)}: {run['right']} right, {run['wrong']} wrong, "
        f"{run['undecided']} undecided; OA {run['pixels']['oa']:.1f}%."
        for run in summary["runs"][1:]
    ]


def write_report(
    path: PathLike,
    title: str,
    summary: Mapping[str, Any],
    patients: Sequence[Patient],
    wavelengths: np.ndarray | None,
    axis_title: str,
    output: Output,
) -> None:
    """One HTML file: the cohort at a line_hash, the mean spectra, then each patient."""
    palette = list(class_colours(range(len(summary["diagnoses"])), {}).values())
    colours = dict(zip(summary["diagnoses"], palette, strict=True))
    evaluated = "protocol" in summary
    write_page(
        path,
        "cohort.html",
        output,
        heading=title,
        summary=summary,
        evaluated=evaluated,
        findings=findings(summary),
        patients=patients,
        colours=colours,
        unit="pixels" if summary["n_images"] else "spectra",
        spectra=_spectra_chart(patients, colours, wavelengths, axis_title, evaluated),
        layers=lambda image: _layers(image, palette),
    )


def _protocol(summary: Mapping[str, Any]) -> str:
    folds = summary["folds"]
    if summary["protocol"] == "role":
        return f"The model learned from {len(folds[0]['train'])} other patients."
    if summary["protocol"] == "grouped folds":
        return f"They were tested in {len(folds)} groups, each by a model of all the others."
    return "Each was tested by a model of all the others."


def _chance(summary: Mapping[str, Any]) -> str:
    p, smallest = summary["permutation_p"], summary["permutation_smallest_p"]
    verdict = f"The diagnoses differ by more than chance: p = {p:.2g}."
    if smallest > SIGNIFICANT and summary["permutation_arrangements"] <= FEW_ARRANGEMENTS:
        verdict = (
            f"Chance cannot be ruled out: p = {p:.2g}, and with only "
            f"{counted(summary['permutation_arrangements'], 'arrangement')} of the diagnoses it "
            f"could not have been below {smallest:.2g}."
        )
    elif p > SIGNIFICANT:
        verdict = f"The result may be chance: p = {p:.2g}."
    return f"{verdict} This shuffles diagnoses over patients, with {summary['permutation_model']}."


def _models(run: Mapping[str, Any]) -> str:
    models = run["models"]
    if len(models) == 1:
        return next(iter(models))
    return " or ".join(
        f"{name} ({count} of {sum(models.values())} folds)" for name, count in models.items()
    )


def _share(run: Mapping[str, Any]) -> str:
    return "" if run["train_share"] is None else f" on {100 * run['train_share']:g}% of the pixels"


def _layers(image: Image, palette: Sequence[Colour]) -> tuple[str, str]:
    """The false-colour picture and the map above it, as addresses that hold their own data."""
    from PIL.Image import fromarray

    assert image.picture is not None
    assert image.classes is not None
    # A veil over the rest of the tissue makes small regions stand out.
    overlay = np.array([(255, 255, 255, 130), *((*colour, 190) for colour in palette)], np.uint8)

    def address(values: np.ndarray, kind: str) -> str:
        content = io.BytesIO()
        fromarray(values).save(content, kind, quality=85)
        return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"

    return address(image.picture, "jpeg"), address(overlay[image.classes], "png")


def _spectra_chart(
    patients: Sequence[Patient],
    colours: Mapping[str, Colour],
    wavelengths: np.ndarray | None,
    axis_title: str,
    evaluated: bool,
) -> str:
    """Each patient's mean spectrum under the mean of their diagnosis, or of their call."""
    from matplotlib.figure import Figure

    groups: dict[str, list[np.ndarray]] = {}
    for patient in patients:
        own = [image.spectrum for image in patient.images if image.spectrum is not None]
        if own:
            name = patient.diagnosis if evaluated else patient.call
            groups.setdefault(name, []).append(np.mean(own, axis=0))
    if not groups:
        return ""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axis = np.arange(len(next(iter(groups.values()))[0])) if wavelengths is None else wavelengths
    for name, spectra in groups.items():
        colour = hex_colour(colours.get(name, (120, 120, 120)))
        axes.plot(axis, np.transpose(spectra[:50]), color=colour, linewidth=0.5, alpha=0.35)
        axes.plot(axis, np.mean(spectra, axis=0), color=colour, linewidth=2, zorder=3)
    axes.set(xlabel=axis_title, ylabel="Mean value")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)
    return embed_figure(figure, "The mean spectrum of each patient and each diagnosis")
