"""Run spectra through steps in turn, a block at a time, with no-data set aside."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.data.preprocessing.runs import runs_of
from cubefold.data.preprocessing.steps import KINDS, Step
from cubefold.errors import CubefoldError


def apply_steps(
    steps: Sequence[Step], values: np.ndarray, axis: np.ndarray, reference: np.ndarray | None = None
) -> np.ndarray:
    """Spectra (..., bands) in their own type, perhaps overwritten. No-data is NaN in all bands.

    ``reference`` is that of emsc.
    """
    table, axis = values.reshape(-1, values.shape[-1]), np.asarray(axis, np.float64)
    for block in blocks(len(table), 8 * table.shape[1], 2 * CACHE_BYTES):
        spectra = np.array(table[block], np.float64, order="C")
        lacks_data = np.zeros(len(spectra), bool)
        for step in steps:
            lacks_data |= ~np.isfinite(spectra).all(axis=1)
            spectra[lacks_data] = 0
            module = import_module(f"cubefold.data.preprocessing.{KINDS[step.name].module}")
            learned = (reference,) if step.name == "emsc" else ()
            spectra = getattr(module, step.name)(spectra, axis, *step.parameters, *learned)
        spectra[lacks_data | ~np.isfinite(spectra).all(axis=1)] = np.nan
        table[block] = spectra
    return table.reshape(values.shape)


def check_bands(steps: Sequence[Step], axis: np.ndarray, name: str) -> None:
    """Refuse steps that would leave nothing of spectra with so few, or so scattered, bands."""
    lengths = np.array([run.stop - run.start for run in runs_of(axis)])
    for step in steps:
        if step.name == "emsc" and len(axis) < (needed := step.parameters[0] + 3):
            raise CubefoldError(
                f"{step} needs at least {needed} bands, and {name} has {len(axis)}. "
                "Lower its degree, or leave it out."
            )
        needed = {"despike": 5, "baseline": 5, "smooth": 3}.get(step.name, 0)
        if step.name == "derivative":
            needed = step.parameters[0] + 1
        if 2 * lengths[lengths >= needed].sum() < len(axis):
            raise CubefoldError(
                f"{step.name} needs runs of at least {needed} neighbouring bands, in the order of "
                f"their wavelengths, and most bands of {name} lie in none. Leave that step out."
            )
