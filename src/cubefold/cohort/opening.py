"""Open a cohort to learn from or to diagnose, with the checks that each needs."""

from __future__ import annotations

from dataclasses import replace

from cubefold.cohort.checking import MAX_SATURATED, Check
from cubefold.cohort.model import CohortModel
from cubefold.cohort.protocol import protocol_problems
from cubefold.cohort.shares import as_share
from cubefold.cohort.table import Cohort, read_cohort
from cubefold.data.bands import Bands
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.messages import with_assumptions


@with_assumptions
def check(
    table: PathLike,
    model: CohortModel | PathLike | None = None,
    *,
    variable: str | None = None,
    axes: str | None = None,
    encoding: str | None = None,
    bands: Bands | None = None,
    max_saturated: float | str = MAX_SATURATED,
    resample: bool = False,
    region: str | None = None,
    allow_confounding: bool = False,
) -> Check:
    """Find every problem of a cohort. Only a table that cannot be read at all raises an error.

    Parameters
    ----------
    model : CohortModel or path, optional
        Check new patients against this, for :func:`diagnose`. Without it, the table is checked
        for :func:`evaluate`.

    The other parameters are as in those two.
    """
    limit = as_share(max_saturated, "max_saturated", least=0)
    reading = Reading(variable, axes=axes, encoding=encoding)
    if model is None:
        cohort = read_cohort(table, encoding=encoding, region=region)
        found = open_for_learning(cohort, reading, True, allow_confounding)
    else:
        model = model if isinstance(model, CohortModel) else CohortModel.load(model)
        found = open_for_diagnosis(table, model, reading, resample, region)
        fits = all(
            each.outline.shape[2] == model.model.intake.good_bands.sum()
            for each in found.regions.values()
        )
        bands = model.model.intake.preparation.bands if fits else None
    found.sample({})
    found.check_values(bands, limit)
    return found


def open_for_learning(
    cohort: Cohort, reading: Reading, testing: bool, allow_confounding: bool
) -> Check:
    """The checks that need no region's values."""
    found = Check(cohort, [*cohort.problems, *protocol_problems(cohort, testing)])
    found.open_regions(reading, use_glass=True)
    found.settle_glass()
    found.check_batches(allow_confounding)
    found.compare_with_each_other()
    return found


def open_for_diagnosis(
    table: PathLike, model: CohortModel, reading: Reading, resample: bool, region: str | None
) -> Check:
    cohort = read_cohort(
        table, labelled=False, encoding=reading.encoding, region=region or model.region
    )
    if not resample:
        cohort = _with_columns_of(model, cohort)
    found = Check(cohort, [*cohort.problems])
    found.open_regions(reading, model.glass)
    found.compare_with_model(model, resample)
    return found


def _with_columns_of(model: CohortModel, cohort: Cohort) -> Cohort:
    match = model.model.intake.match_columns
    entries = [
        entry if entry.spectra is None else replace(entry, spectra=match(entry.spectra))
        for entry in cohort.entries
    ]
    return replace(cohort, entries=entries)
