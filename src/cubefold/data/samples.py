"""Samples that have no place in a scene: point spectra, or a stack of images."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from cubefold.data.bands import covered, interpolation
from cubefold.data.labels import Labels
from cubefold.data.preparation import Preparation
from cubefold.data.scene import Scene
from cubefold.data.units import converted
from cubefold.errors import CubefoldError
from cubefold.messages import notice, under


@dataclass(frozen=True, eq=False)
class Samples:
    """A set of samples of one shape, with what is known about each.

    Attributes
    ----------
    values : array of shape (n, bands), (n, height, width) or with more modes
    labels : whole numbers of shape (n,), optional
        0 is unlabelled, as in a map.
    names : mapping from a label to its name, as the file wrote it
    groups : text of shape (n,), optional
        What a split must keep together, such as a patient.
    wavelengths : array of shape (bands,), optional
    ids : text of shape (n,), optional
        What each sample is called, such as its image's file name.
    files : the files that the samples came from
    band_names : what each band's column is called, where the columns have names
    group_question : str
        If the file leaves open what must stay together: why, and how to say it. A job that
        measures accuracy raises this as an error.
    assumptions : whatever was assumed about the file
    unit : that of the wavelengths, "nm", "cm-1" or "m/z", if it is known
    raman : whether the wavenumbers are Raman shifts, which stand for no wavelength
    """

    values: np.ndarray
    labels: np.ndarray | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    groups: np.ndarray | None = None
    wavelengths: np.ndarray | None = None
    ids: np.ndarray | None = None
    files: tuple[Path, ...] = ()
    band_names: tuple[str, ...] | None = None
    group_question: str = ""
    assumptions: tuple[str, ...] = ()
    unit: str | None = None
    raman: bool = False

    @property
    def name(self) -> str:
        return str(self.files[0]) if self.files else "the samples"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def as_scene(self) -> Scene:
        """One column of pixels, a flattened sample each, so that one code path serves both."""
        column = self.values.reshape(len(self), 1, -1)
        scene = Scene(column, self.wavelengths, unit=self.unit, raman=self.raman, files=self.files)
        # An image cannot lose a pixel as a spectrum can lose an empty band.
        return scene if self.values.ndim == 2 else scene.with_preparation(Preparation())

    def at_bands_of(self, scene: Scene) -> "Samples":
        """The spectra interpolated to a scene's bands. Those that either lacks are left empty."""
        own, raw = self.as_scene(), scene.with_preparation(Preparation())
        targets = converted(raw, scene.name, None)
        known = converted(own, self.name, scene.unit, scene.raman)
        shared = covered(known, targets) & ~scene.empty_bands
        if not shared.any():
            raise CubefoldError(
                f"{self.name} runs from {known.min():g} to {known.max():g}, and {scene.name} from "
                f"{targets.min():g} to {targets.max():g}. Check the units of both."
            )
        used, weights = interpolation(known, targets[shared])
        values = np.full((len(self), len(targets)), np.nan)
        values[:, shared] = own.read()[:, 0, used] @ weights
        notice(f"{self.name}: interpolated to {shared.sum()} of the bands of {scene.name}.")
        return replace(
            self,
            values=values,
            wavelengths=targets,
            unit=scene.unit,
            raman=scene.raman,
            band_names=None,
            files=(*self.files, *scene.files),
        )

    def as_labels(self) -> Labels:
        """The labels that go with :meth:`as_scene`."""
        values = np.zeros(len(self), int) if self.labels is None else np.asarray(self.labels)
        return Labels(values[:, None], self.names, files=self.files)

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return under(f"<Samples {'×'.join(map(str, self.shape))}>", self.assumptions)
