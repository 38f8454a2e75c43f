"""The tables of docs/cohort.md, on simulated patients: python -m benchmarks.tables.cohort"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cubefold import cohort
from cubefold.cohort.simulation import SimulatedPatient
from cubefold.io.table_writer import write_table

BANDS = 64
AXIS = np.linspace(0, 1, BANDS)
STAIN = np.exp(-0.5 * np.square((AXIS - 0.45) / 0.06))
TRAINED = (1, 2, 5, 9)
TRAINING_SETS, NEW_PATIENTS = 40, 6

Scan = tuple[int, np.ndarray, np.ndarray]
"""A patient's diagnosis, cube and mask."""

SHIFTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "**No shift**": lambda cube: cube,
    "Exposure × 1.5": lambda cube: cube * 1.5,
    "Lamp tilted by ±15%": lambda cube: cube * (0.85 + 0.3 * AXIS),
    "Lamp tilted by ±50%": lambda cube: cube * (0.5 + AXIS),
    "Another stain, absorbing 25% at its peak": lambda cube: cube * (1 - 0.25 * STAIN),
    "Dark level off by 10% of the lamp": lambda cube: cube + 300,
    "Wavelengths off by 2 of 64 bands": lambda cube: cube[..., np.maximum(np.arange(BANDS) - 2, 0)],
}


def write_cohort(folder: Path, patients: Sequence[Scan]) -> Path:
    rows = []
    for number, (diagnosis, cube, mask) in enumerate(patients):
        np.save(folder / f"{number}.npy", cube.astype(np.float32))
        np.save(folder / f"{number}_mask.npy", mask)
        rows.append([number, "AB"[diagnosis], f"{number}.npy", f"{number}_mask.npy"])
    write_table(folder / "cohort.csv", ["patient", "diagnosis", "image", "mask"], rows)
    return folder / "cohort.csv"


def outcomes(per_diagnosis: int) -> list[str]:
    """One column: for each shift, the percentages of right and of wrong calls."""
    rng, counts = np.random.default_rng(per_diagnosis), np.zeros((len(SHIFTS), 2))

    def draw(diagnosis: int) -> Scan:
        return diagnosis, *SimulatedPatient.draw(diagnosis, BANDS, rng).image((16, 16), 60, rng)

    for _ in range(TRAINING_SETS):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            model = cohort.fit(write_cohort(folder, [*map(draw, [0, 1] * per_diagnosis)]))
            new = [draw(number % 2) for number in range(NEW_PATIENTS)]
            for row, shift in zip(counts, SHIFTS.values(), strict=True):
                table = write_cohort(folder, [(own, shift(cube), mask) for own, cube, mask in new])
                for each in cohort.diagnose(model, table, n_jobs=1).patients:
                    row[int(each.call != each.diagnosis)] += not each.reason
    counts *= 100 / (TRAINING_SETS * NEW_PATIENTS)
    return [f"{right:.0f} / {wrong:.1f}" for right, wrong in counts]


def shift_table() -> Iterator[str]:
    yield f"| Training patients of each diagnosis | {' | '.join(map(str, TRAINED))} |"
    yield "|---|" + "--:|" * len(TRAINED)
    for row in zip(SHIFTS, *map(outcomes, TRAINED), strict=True):
        yield f"| {' | '.join(row)} |"


def accuracy_table() -> Iterator[str]:
    def summary(signal: float, seed: int) -> dict:
        with tempfile.TemporaryDirectory() as folder:
            table = cohort.simulate(
                folder, images=19, shape=(16, 16, 32), signal=signal, random_state=seed
            )
            return cohort.evaluate(table).summary

    yield "| Cohort, with the default settings | Result |\n|---|---|"
    right = sum(summary(1, seed)["right"] for seed in range(10))
    yield f"| Simulated, 19 patients, a clear signal, 10 seeds | {right} of 190 calls right |"
    significant = sum(summary(0, seed)["permutation_p"] <= 0.05 for seed in range(20))
    yield f"| Simulated, 19 patients, no signal, 20 seeds | p ≤ 0.05 in {significant} |"


if __name__ == "__main__":
    for table in (shift_table(), accuracy_table()):
        print(*table, sep="\n", end="\n\n", flush=True)
