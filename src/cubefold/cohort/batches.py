"""Lots, sites, days and instruments, any of which a model can learn in place of the disease."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cubefold.cohort.regions import Region
from cubefold.cohort.table import Cohort
from cubefold.messages import notice
from cubefold.validation.folds import deal_folds, held_out


@dataclass(frozen=True, eq=False)
class Batching:
    """One way in which the patients fall into batches.

    Attributes
    ----------
    name : what it is, such as "column 'lot'"
    batches : by patient, the batches that their samples are from
    """

    name: str
    batches: dict[str, frozenset[str]]

    def numbers(self, patients: list[str]) -> np.ndarray:
        """A number for each patient's batch."""
        names = ["\n".join(sorted(self.batches[patient])) for patient in patients]
        return np.unique(names, return_inverse=True)[1]

    def confounding(self, cohort: Cohort) -> str:
        """Why the batch gives a diagnosis away; empty if it does not."""
        used: dict[str, set[str]] = defaultdict(set)
        for patient, batches in self.batches.items():
            used[cohort.diagnosis[patient]] |= batches - {""}
        for name in cohort.diagnoses:
            others = {batch for other in used if other != name for batch in used[other]}
            if used[name] and others and not used[name] & others:
                return (
                    f"The {self.name} determines the diagnosis: {name} shares no batch with "
                    "another diagnosis. Whatever differs between the batches then differs between "
                    "the diagnoses too, so no analysis could tell the disease from the batch."
                )
        return ""

    def hits(self, cohort: Cohort) -> int:
        """For how many patients the commonest diagnosis of their batch is right."""
        pairs = zip(self.numbers(cohort.patients), cohort.diagnosis.values(), strict=True)
        return sum({batch: n for (batch, _), n in Counter(pairs).most_common()[::-1]}.values())


def find_batchings(cohort: Cohort, regions: Mapping[int, Region]) -> list[Batching]:
    """The table's columns and the spectral axes; first, that which says most of the diagnosis."""
    axes: dict[str, frozenset[str]] = dict.fromkeys(cohort.patients, frozenset())
    for region in regions.values():
        known = region.outline.wavelengths
        axis = "" if known is None else repr(known.round(2).tolist())
        axes[region.entry.patient] |= {axis}
    found = [Batching("spectral axis", axes)]
    for name, batches in cohort.batches.items():
        found.append(Batching(f"column {name!r}", {each: batches[each] for each in axes}))
    kept = []
    for batching in found:
        sizes = np.bincount(batching.numbers(cohort.patients))
        if 2 * (sizes == 1).sum() > sizes.sum():
            if batching is not found[0]:
                notice(f"Most patients are alone in the {batching.name}, so it gives no batches.")
        elif len(sizes) > 1:
            kept.append(batching)
    return sorted(kept, key=lambda each: -each.hits(cohort))


def strata(batchings: list[Batching], patients: list[str]) -> np.ndarray:
    """A number for each patient, equal for those who share every kind of batch."""
    columns = [np.zeros(len(patients), int), *(each.numbers(patients) for each in batchings)]
    return np.unique(np.transpose(columns), axis=0, return_inverse=True)[1].ravel()


def batch_folds(labels: np.ndarray, batches: np.ndarray) -> list[np.ndarray]:
    """Masks of patients that hold whole batches out, and leave every diagnosis trained."""
    return held_out(deal_folds(labels, batches))
