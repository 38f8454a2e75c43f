"""The whole job on a simulated cohort, which needs no download."""

from pathlib import Path

from cubefold.cohort.evaluating import evaluate
from cubefold.cohort.results import EVALUATION, Result, check_folder
from cubefold.cohort.simulation import simulate
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output


def demo(output: PathLike = "cubefold-demo", *, overwrite: bool = False) -> Result:
    """Simulate a small cohort in ``output``/simulated_cohort, and evaluate it into ``output``."""
    check_folder(output, Output(EVALUATION, (), overwrite))
    table = simulate(Path(output, "simulated_cohort"), patients=(6, 6), overwrite=overwrite)
    title = "A simulated cohort, evaluated by patient"
    return evaluate(table, output, title=title, overwrite=overwrite)
