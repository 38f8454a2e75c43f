"""A model that names a patient's diagnosis."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from cubefold.cohort.novelty import NoveltyDetector
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.model.archive import read_archive, write_archive
from cubefold.model.model import Model
from cubefold.stages.protocol import saved_as


@saved_as("cohort_model")
@dataclass(frozen=True, eq=False, repr=False)
class CohortModel:
    """What :func:`cubefold.cohort.fit` learns. It holds no patient's ID and no path.

    Attributes
    ----------
    model : Model
        Classifies pixels. Its classes are 1, 2, …, and their names are the diagnoses.
    familiarity : NoveltyDetector
        Tells a sample that is unlike the training data.
    threshold : float
        The share of a patient's pixels that must agree for a call.
    references : tuple
        Which of "white" and "dark" each image was calibrated with. The frames are not stored.
    n_patients : how many of each diagnosis it learned from
    n_pixels : how many pixels it was given
    second_opinion : ShiftCheck or None
        Tells a sample that could have another diagnosis. Files of the first release have none.
    """

    model: Model
    familiarity: NoveltyDetector
    threshold: float
    references: tuple[str, ...]
    n_patients: tuple[int, ...]
    n_pixels: int
    second_opinion: ShiftCheck | None = None
    files: tuple[Path, ...] = field(default=(), compare=False)

    @property
    def diagnoses(self) -> list[str]:
        return [self.model.names[value] for value in self.model.classes]

    @property
    def recipe(self) -> str:
        """The normalisation, the method and the classifier, in a few words."""
        steps = self.model.intake.preparation.normalise, self.model.method, self.model.classifier
        text = " + ".join(step for step in steps if step != "none")
        return text.replace("LinearDiscriminant", "linear discriminant")

    @property
    def summary(self) -> str:
        counts = (f"{n} {name}" for n, name in zip(self.n_patients, self.diagnoses, strict=True))
        return f"{self.recipe}, learned from {sum(self.n_patients)} patients ({', '.join(counts)})"

    def save(self, path: PathLike) -> None:
        """Write the model file. Later releases will open it."""
        write_archive(path, self, self.files)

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

    def to_bytes(self) -> bytes:
        """What the model file holds."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model"))
            return Path(folder, "model").read_bytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> CohortModel:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(content)
            return replace(cls.load(Path(folder, "model")), files=())

    def __repr__(self) -> str:
        return f"<CohortModel {self.summary}>"
