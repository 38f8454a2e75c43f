from typing import TYPE_CHECKING, Any

import click

from cubefold.cli import options

if TYPE_CHECKING:
    from cubefold.cohort import Result

table = click.argument("table")
variable = click.option(
    "--variable", metavar="NAME", help="The cube's array in MATLAB or HDF5 files."
)
bands = click.option("--bands", metavar="RANGES", help="Keep these: 0-102,108-148 or 450-900nm.")
saturation = click.option(
    "--max-saturated", metavar="SHARE", help="Refuse a region with more.  [default: 5%]"
)
threshold = click.option(
    "--threshold",
    metavar="SHARE",
    help="Call by the paper's rule: when this many pixels agree, such as 85%.",
)
min_probability = click.option(
    "--min-probability", metavar="SHARE", help="What a call needs.  [default: 80%, or the model's]"
)
region = click.option("--region", metavar="CLASS", help="The masks' class that is the region.")
same_lamp = click.option(
    "--same-lamp", is_flag=True, help="The cubes are calibrated, or their lamp cannot vary."
)
confounding = click.option(
    "--allow-confounding", is_flag=True, help="Go on although the batch determines the diagnosis."
)
normalise = click.option(
    "--normalise",
    type=click.Choice(["none", "unit", "snv"], case_sensitive=False),
    help="Of each spectrum.  [default: chosen within the training patients, if no --preprocess]",
)
seed = click.option(
    "--seed", "random_state", type=click.IntRange(0), help="Of all that is drawn.  [default: 0]"
)
title = click.option("--title", metavar="TEXT", help="Of the report.")


@click.group()
def command() -> None:
    """From a table of patients to a call for each patient.

    The table has the columns patient, diagnosis and image, and perhaps mask, white, dark, batch
    and role (train or test). For point spectra it has patient, diagnosis and a column for each
    band. For research use only.
    """


@command.command()
@table
@click.option("--model", metavar="MODEL", help="Check new patients against this model.")
@variable
@options.axes
@options.encoding
@bands
@saturation
@options.resample
@region
@confounding
def check(table: str, **given: Any) -> None:
    """Report every problem of a table and its files at once."""
    from cubefold import cohort

    found = cohort.check(table, **options.with_settings(given))
    click.echo(found)
    if not found.ok:
        raise SystemExit(1)


@command.command()
@table
@options.output("DIR", "For patients.csv, images.csv, summary.json and report.html.")
@options.method
@click.option("--methods", metavar="A,B", help="Compare these. The first gives the calls.")
@click.option(
    "--train-share", metavar="A,B", help="Of the training patients' pixels, such as 5%,10%,50%."
)
@min_probability
@threshold
@region
@same_lamp
@confounding
@click.option("--folds", type=int, help="Test the patients in this many groups.")
@click.option("--permutations", type=int, help="How many to try.  [default: 1999]")
@options.preprocess
@normalise
@bands
@variable
@options.axes
@options.encoding
@saturation
@seed
@title
@options.running
@options.device
def evaluate(table: str, methods: str | None, **given: Any) -> None:
    """Call each patient with a model that has not seen them."""
    from cubefold import cohort

    given["method"] = ",".join(filter(None, (given["method"], methods))) or None
    result = cohort.evaluate(table, **options.with_settings(given))
    _finish(result, "Some of the compared methods failed (see above).")


@command.command()
@table
@options.output("MODEL", "The model file to write, such as kidney.cubefold.")
@options.method
@click.option("--train-share", metavar="SHARE", help="Of the patients' pixels, such as 10%.")
@min_probability
@threshold
@region
@same_lamp
@confounding
@options.preprocess
@normalise
@bands
@variable
@options.axes
@options.encoding
@saturation
@seed
@options.device
def fit(table: str, **given: Any) -> None:
    """Learn a model for the patients to come."""
    from cubefold import cohort

    model = cohort.fit(table, **options.with_settings(given))
    click.echo(f"Wrote {given['output']}: {model.summary}.")


@command.command()
@click.argument("model")
@table
@options.output("DIR", "For the calls and the report. A rerun into it resumes.")
@min_probability
@threshold
@region
@variable
@options.axes
@options.encoding
@saturation
@options.resample
@title
@options.running
@options.device
def diagnose(model: str, table: str, **given: Any) -> None:
    """Call new patients with a saved model."""
    from cubefold import cohort

    result = cohort.diagnose(model, table, **options.with_settings(given))
    _finish(
        result,
        "Some samples could not be used (see above). Mend them and run again, which resumes.",
    )


def _finish(result: "Result", if_failed: str) -> None:
    click.echo(result)
    if result.failures:
        raise click.ClickException(if_failed)
