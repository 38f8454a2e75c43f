"""The outcome of evaluating or diagnosing, and the files that it is written to."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.cohort.checking import Check
from cubefold.cohort.model import CohortModel
from cubefold.cohort.patients import Image, Patient, Rule
from cubefold.cohort.report import write_report
from cubefold.cohort.wording import findings, probability_text
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.report.text import assumed
from cubefold.runner.tasks import versions

EVALUATION, DIAGNOSIS = "cohort evaluation", "cohort diagnosis"
FILES = ("patients.csv", "images.csv", "summary.json", "report.html")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A call for each patient. Printing it gives the main findings.

    Attributes
    ----------
    summary : what ``summary.json`` holds
    patients : list of Patient
        Each has ``patient``, ``diagnosis``, ``leading``, ``share``, ``call``, ``reason``,
        ``likeliest``, ``probability``, ``probabilities``, ``agreement_call`` and ``images``.
    wavelengths : of the bands that were used, if known
    inputs : the files that were read
    folder : where it was written, if it was
    assumptions : whatever was assumed about the inputs
    axis_title : what a plot calls the wavelengths
    """

    title: str
    summary: dict[str, Any]
    patients: list[Patient]
    wavelengths: np.ndarray | None
    inputs: tuple[Path, ...]
    folder: Path | None = None
    assumptions: tuple[str, ...] = ()
    axis_title: str = "Band"

    @property
    def calls(self) -> dict[str, str]:
        return {patient.patient: patient.call for patient in self.patients}

    @property
    def failures(self) -> list[str]:
        """The images that could not be diagnosed, or the compared methods that failed."""
        return self.summary["failures"]

    def saved(self, output: PathLike | None, files: Output) -> Result:
        """Write the tables, the summary and the report into a folder, if one is given."""
        if output is None:
            return self
        patients, images, summary, report = files.check_folder(output, FILES)
        names = self.summary["diagnoses"]
        counts = ["pixels", *(f"pixels {name}" for name in names)]
        write_table(
            patients,
            [
                "patient",
                "diagnosis",
                "leading",
                "share",
                "call",
                "reason",
                *counts,
                "agreement_call",
                *(f"probability {name}" for name in names),
            ],
            (
                [
                    *_verdict(each, each.pooled),
                    each.call,
                    each.reason,
                    *_counts(each.pooled),
                    each.agreement_call,
                    *(
                        round(each.probabilities[name], 4) if each.probabilities else ""
                        for name in names
                    ),
                ]
                for each in self.patients
            ),
            files,
        )
        write_table(
            images,
            ["patient", "diagnosis", "leading", "share", "image", "remark", *counts],
            (
                [*_verdict(each, image), image.name, image.remark, *_counts(image)]
                for each in self.patients
                for image in each.images
            ),
            files,
        )
        files.write_text(summary, json.dumps(self.summary, indent=1, allow_nan=False) + "\n")
        axis = self.wavelengths, self.axis_title
        write_report(report, self.title, self.summary, self.patients, *axis, files)
        return replace(self, folder=report.parent)

    def __str__(self) -> str:
        evaluated = "protocol" in self.summary
        lines = [f"{self.title}. For research use only.", *findings(self.summary)]
        for each in self.patients:
            if each.reason:
                lines.append(f"  {each.patient}: {each.call}. {each.reason}")
            elif not evaluated or each.call != each.diagnosis:
                truth = f", but the diagnosis is {each.diagnosis}" * evaluated
                sure = (
                    f"probability {probability_text(each.probability)}; "
                    if each.probability
                    else ""
                )
                agree = f"{each.pooled.share_of(each.call):.1%} of {each.pooled.n_pixels:,} agree"
                lines.append(f"  {each.patient}: {each.call} ({sure}{agree}){truth}")
        if self.folder is not None:
            lines.append(f"Wrote {self.folder / FILES[-1]}, with {', '.join(FILES[:-1])}.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self) + assumed(self.assumptions)


def check_folder(output: PathLike | None, files: Output) -> None:
    """Refuse, before long work, a folder in which a result would replace what it must not."""
    if output is not None:
        files.check_folder(output, FILES)


def describe_cohort(
    found: Check, diagnoses: Sequence[str], rule: Rule, models: Sequence[CohortModel]
) -> dict[str, Any]:
    """What the summaries of both jobs begin with."""
    cohort = found.cohort
    return {
        "table": cohort.path.name,
        "versions": versions(),
        "n_patients": len(cohort.patients),
        "n_images": len(cohort.entries) if cohort.has_images else 0,
        "diagnoses": list(diagnoses),
        "threshold": rule.threshold,
        "min_probability": rule.min_probability
        if any(each.calibration for each in models)
        else None,
        "fewest_trained": min(min(each.n_patients) for each in models),
        "glass": models[0].glass,
        "confounding": models[0].confounding,
        "warnings": found.warnings,
    }


def _verdict(patient: Patient, image: Image) -> list[object]:
    share = round(image.share_of(image.leading), 6)
    return [patient.patient, patient.diagnosis, image.leading, share]


def _counts(image: Image) -> list[int]:
    return [image.n_pixels, *image.votes.values()]
