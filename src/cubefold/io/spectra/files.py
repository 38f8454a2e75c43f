"""A spectrometer's file as a scene, if it is a map, and as a sample set."""

from importlib import import_module
from pathlib import Path

import numpy as np

from cubefold.data.samples import Samples
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.axes import UserAxes, ignore_axes
from cubefold.io.formats import reading, recognise
from cubefold.io.spectra.recording import Recording, join
from cubefold.messages import collecting


def recordings(path: Path, variable: str | None = None) -> list[Recording]:
    kind = recognise(path)
    kind.check_extra(path)
    with reading(path, kind.called):
        return import_module(f"{__package__}.{kind.name}").read(path, variable)


def holds_samples(path: Path, variable: str | None = None) -> bool:
    with collecting(pass_on=False):  # it is all said when the file is opened
        return not recordings(path, variable)[0].is_map


def read_cube(path: Path, variable: str | None = None, user: UserAxes | None = None) -> Scene:
    ignore_axes(path, user)
    found = recordings(path, variable)[0]
    if not found.is_map:
        raise CubefoldError(f"{path} holds spectra that form no map. Open it as a sample set.")
    return Scene(found.values, found.wavelengths, unit=found.unit, raman=found.raman, files=(path,))


def read_samples(path: Path, variable: str | None = None) -> Samples:
    return as_samples(join(recordings(path, variable), path))


def as_samples(found: Recording) -> Samples:
    return Samples(
        found.values,
        wavelengths=found.wavelengths,
        ids=np.array([found.path.name]) if len(found.values) == 1 else None,
        files=(found.path,),
        unit=found.unit,
        raman=found.raman,
    )
