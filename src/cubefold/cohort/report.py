"""The report on a cohort, for a reader who knows the patients and not the method."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubefold.cohort.charts import curves_chart, spectra_chart
from cubefold.cohort.patients import Image, Patient
from cubefold.cohort.wording import findings, methods_paragraph, probability_text
from cubefold.data.display import class_colours
from cubefold.data.labels import Colour
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.report.page import write_page


def write_report(
    path: PathLike,
    title: str,
    summary: Mapping[str, Any],
    patients: Sequence[Patient],
    wavelengths: np.ndarray | None,
    axis_title: str,
    output: Output,
) -> None:
    """One HTML file: the cohort at a glance, the mean spectra, then each patient."""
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
        spectra=spectra_chart(patients, colours, wavelengths, axis_title, evaluated),
        curves=curves_chart(patients, colours) if evaluated else "",
        methods=methods_paragraph(summary) if evaluated else "",
        probability_text=probability_text,
        axis_title=axis_title,
        layers=lambda image: _layers(image, palette),
    )


def _layers(image: Image, palette: Sequence[Colour]) -> tuple[str, str]:
    """The false-colour picture and the map above it, as addresses that hold their own data."""
    from PIL.Image import fromarray

    assert image.picture is not None
    assert image.classes is not None
    # A veil over the rest of the tissue makes small regions stand out.
    veil, other_tissue = (255, 255, 255, 130), (0, 0, 0, 0)
    overlay = np.array([veil, *((*colour, 190) for colour in palette), other_tissue], np.uint8)

    def address(values: np.ndarray, kind: str) -> str:
        content = io.BytesIO()
        fromarray(values).save(content, kind, quality=85)
        return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"

    return address(image.picture, "jpeg"), address(overlay[image.classes], "png")
