"""A model that names a patient's diagnosis."""

from __future__ import annotations

import hashlib
import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from cubefold.cohort.novelty import NoveltyDetector
from cubefold.cohort.probability import Calibration
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.messages import under
from cubefold.model.archive import ModelOutput, read_archive, write_archive
from cubefold.model.model import Model, refuse_to_save
from cubefold.stages.protocol import saved_as

KIND = "cohort model"


@saved_as("cohort_model")
@dataclass(frozen=True, eq=False, repr=False)
class CohortModel:
    """What :func:`cubefold.cohort.fit` learns. It holds no patient's ID and no path.

    Attributes
    ----------
    model : Model
        Classifies pixels. Its classes are 1, 2, …, and their names are the diagnoses.
        A further class is tissue that bears none of them.
    familiarity : NoveltyDetector
        Tells a sample that is unlike the training data.
    threshold : float
        The share of a patient's pixels that must agree under the paper's rule.
    references : tuple
        Which of "white" and "dark" each image was calibrated with. The frames are not stored.
    n_patients : how many of each diagnosis it learned from
    n_pixels : how many pixels it was given
    second_opinion : ShiftCheck or None
        Tells a sample that could have another diagnosis. Not every model has one.
    calibration : Calibration or None
        Turns votes into probabilities. There is none if no patient could be held out.
    min_probability : what a call needs; None if the paper's rule gives the calls
    glass : whether each image's bare glass is its white reference
    lamp_like : the diagnoses that differ mainly as lamps do, which are never called
    focal : whether it learned from lesions alone
    region : the class of the masks that is the region; empty for all that is marked
    confounding : why the batch gave the diagnosis away in training, if it did
    assumptions : whatever was assumed about the training data; not saved, as it names files
    """

    model: Model
    familiarity: NoveltyDetector
    threshold: float
    references: tuple[str, ...]
    n_patients: tuple[int, ...]
    n_pixels: int
    second_opinion: ShiftCheck | None = None
    calibration: Calibration | None = None
    min_probability: float | None = None
    glass: bool = False
    lamp_like: tuple[str, ...] = ()
    focal: bool = False
    region: str = ""
    confounding: str = ""
    files: tuple[Path, ...] = field(default=(), compare=False)
    assumptions: tuple[str, ...] = field(default=(), compare=False)

    @property
    def diagnoses(self) -> list[str]:
        return [self.model.names[value] for value in self.model.classes[: len(self.n_patients)]]

    @property
    def recipe(self) -> str:
        """The preprocessing, the method and the classifier, in a few words."""
        steps = *self.model.intake.preparation.all_steps, self.model.method, self.model.classifier
        text = " + ".join(step for step in steps if step != "none")
        return (
            text.replace("LinearDiscriminant", "linear discriminant") + " on lesions" * self.focal
        )

    @property
    def summary(self) -> str:
        counts = (f"{n} {name}" for n, name in zip(self.n_patients, self.diagnoses, strict=True))
        return f"{self.recipe}, learned from {sum(self.n_patients)} patients ({', '.join(counts)})"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file. Later releases will open it."""
        refuse_to_save(self.model.foreign_parts)
        with ModelOutput(KIND, self.files, overwrite).file(path) as draft:
            write_archive(draft, self)

    @classmethod
    def load(cls, path: PathLike) -> CohortModel:
        """Open a model file. Nothing in it is run."""
        model = read_archive(path)
        if not isinstance(model, cls):
            raise CubefoldError(
                f"{path} is a model for mapping, not for patients. Make one with "
                "`cubefold cohort fit`."
            )
        return replace(model, files=(Path(path),))

    @property
    def identity(self) -> str:
        """A hash of its file. A model that cannot have one never matches again."""
        if self.model.foreign_parts:
            return os.urandom(16).hex()
        write_archive(content := io.BytesIO(), self)
        return hashlib.sha256(content.getvalue()).hexdigest()

    def __repr__(self) -> str:
        return under(f"<CohortModel {self.summary}>", self.assumptions)
