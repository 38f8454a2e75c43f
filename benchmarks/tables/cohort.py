"""The tables of docs/cohort.md, on simulated patients: python -m benchmarks.tables.cohort"""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubefold import cohort

SETTINGS = {"shape": (36, 36, 56), "region_pixels": 320, "signal": 0.9, "variation": 1.1}
SEEDS = range(2000, 2010)
"""These seeds were not used in developing the calls."""

GLASS, DEPOSIT = {"glass": True}, {"disease": "deposit"}
TILTED, DIMMER = {"lamp": (1, -0.4)}, {"lamp": (0.67, 0)}
CASES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "Clean": ({}, {}),
    "No masks": ({**GLASS, "masks": False}, {}),
    "Lesions cover 30% of the region": ({**DEPOSIT, "lesion": 0.3}, {}),
    "Lesions cover 10%": ({**DEPOSIT, "lesion": 0.1}, {}),
    "Lesions cover 10%, and all of it in training": (DEPOSIT, {"lesion": 0.1}),
    "The signal is a slope; a tilted lamp; glass": ({**GLASS, "disease": "slope"}, TILTED),
    "The same without glass": ({"disease": "slope"}, TILTED),
    "The signal is brightness; a dimmer lamp; glass": ({**GLASS, "disease": "density"}, DIMMER),
    "The same, without glass": ({"disease": "density"}, DIMMER),
    "The signal is a band; a tilted lamp; no glass": ({}, TILTED),
    "A third diagnosis": (DEPOSIT, {"patients": (0, 0, 20)}),
    "No disease; lots split 8 to 2 and 2 to 8": (
        {"signal": 0, "lots": [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8},
        {},
    ),
    "One spectrum a patient, and a weak signal": ({"spectra": 20, "signal": 0.2}, {"spectra": 1}),
    "20 spectra a patient, and that signal": ({"spectra": 20, "signal": 0.2}, {}),
}
"""How both cohorts are simulated, and what differs for the new patients."""


def outcomes(case: str, seed: int, settings: Mapping[str, Any] = SETTINGS) -> Counter[str]:
    """The calls for 20 new patients, by a model of 20 others."""
    both, new = CASES[case]
    both = {"patients": (10, 10), "images": 20, **settings, **both}
    with tempfile.TemporaryDirectory() as name:
        model = cohort.fit(cohort.simulate(Path(name, "old"), **both, random_state=seed))
        table = cohort.simulate(Path(name, "new"), **both | new, random_state=seed + 500)
        patients = cohort.diagnose(model, table, n_jobs=1).patients
    return Counter(
        "undecided" if each.reason else "right" if each.call == each.diagnosis else "wrong"
        for each in patients
    )


def calls_table() -> Iterator[str]:
    yield "| Simulated cohort | Right, % | Wrong, % | Undecided, % |\n|---|--:|--:|--:|"
    for case in CASES:
        counts = sum((outcomes(case, seed) for seed in SEEDS), Counter[str]())
        shares = (100 * counts[key] / counts.total() for key in ("right", "wrong", "undecided"))
        yield f"| {case} | {' | '.join(f'{share:g}' for share in shares)} |"


def chance_table(cohorts: int = 200) -> Iterator[str]:
    """Cohorts of 12 patients with no disease, each tested in three groups."""
    yield f"| Simulated, no signal | p ≤ 0.05, of {cohorts} cohorts |\n|---|--:|"
    uneven = [0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1]
    for name, lots in {"One lot": None, "Lots split 4 to 2 and 2 to 4": uneven}.items():
        found = []
        for seed in range(SEEDS[0], SEEDS[0] + cohorts):
            size: Any = {"patients": (6, 6), "spectra": 6, "shape": (1, 1, 16)}
            with tempfile.TemporaryDirectory() as folder:
                table = cohort.simulate(folder, **size, signal=0, lots=lots, random_state=seed)
                result = cohort.evaluate(table, method="lda", normalise="snv", folds=3, n_jobs=1)
            found.append(result.summary["permutation_p"])
        yield f"| {name} | {np.sum(np.array(found) <= 0.05)} |"


if __name__ == "__main__":
    for table in (calls_table(), chance_table()):
        print(*table, sep="\n", end="\n\n", flush=True)
