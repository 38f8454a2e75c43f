"""The whole job on a simulated cohort, which needs no download."""

from pathlib import Path

from cubefold.cohort.evaluating import evaluate
from cubefold.cohort.results import Result, check_folder
from cubefold.cohort.simulation import simulate
from cubefold.io.atomic import PathLike


def demo(output: PathLike = "cubefold-demo") -> Result:
    """Simulate a small cohort in ``output``/simulated_cohort, and evaluate it into ``output``."""
    check_folder(output, ())
    table = simulate(Path(output, "simulated_cohort"), patients=(6, 6))
    return evaluate(table, output, title="A simulated cohort, evaluated by patient")
