import re
from pathlib import Path
from typing import Any

import click

from cubefold.cli import options


def parse_grid(text: str) -> dict[str, list[Any]]:
    """``a=1,2 b=3,4`` as the values of each parameter."""
    grid = {}
    for part in re.sub(r"\s*([,=])\s*", r"\1", text).split():
        key, _, values = part.partition("=")
        if not key or not values.strip(","):
            raise click.BadParameter(f"{part!r} is not KEY=A,B,…, as in window=5,7,9.")
        grid[key.replace("-", "_")] = [options.parse_value(v) for v in values.split(",") if v]
    return grid


@click.command()
@click.argument("data")
@click.argument("labels", required=False)
@options.output("DIR", "The folder for the report and its tables. A second run resumes from it.")
@click.option("--methods", metavar="A,B", help="From `cubefold methods`. Controls are added.")
@options.settings
@options.classifier
@click.option(
    "--controls",
    type=click.Choice(["strong", "basic"], case_sensitive=False),
    help="basic leaves out the slower ones, such as the forests.  [default: strong]",
)
@click.option(
    "--split",
    metavar="KINDS",
    help="random, disjoint or group, or several with commas.  "
    "[default: group if groups are known; else random, and for a scene disjoint too]",
)
@click.option("--per-class", type=int, metavar="N", help="Train on N a class.  [default: 20]")
@click.option("--fraction", type=float, metavar="F", help="Or on this share of each class.")
@click.option("--floor", type=int, metavar="N", help="But on at least N a class.")
@click.option("--cap", type=float, metavar="F", help="N takes at most this share.  [default: 0.5]")
@click.option("--repeats", type=int, metavar="N", help="Splits of each kind.  [default: 10]")
@click.option("--seed", "random_state", type=int, metavar="N", help="Of the splits.  [default: 0]")
@click.option("--train", metavar="MASK", help="Your own training pixels.")
@click.option("--test", metavar="MASK", help="Your own test pixels.")
@click.option("--groups", metavar="MAP", help="Numbered regions of a scene to keep apart.")
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=A,B",
    callback=lambda _, __, texts: list(map(parse_grid, texts)),
    help='Draw accuracy against a parameter, or two: "a=1,2 b=3,4". May be repeated.',
)
@click.option(
    "--tune",
    multiple=True,
    metavar="KEY=A,B",
    callback=lambda _, __, texts: parse_grid(" ".join(texts)),
    help="Choose among these values within the training data. May be repeated.",
)
@options.running
@options.training_input
@options.table_columns
def command(data: str, labels: str | None, **given: Any) -> None:
    """Score methods on the same splits, and write a report.

    DATA is a scene, a sample set, or a public data set such as indian_pines.
    """
    from cubefold.workflows.compare import compare

    click.echo(compare(data, labels, **options.with_settings(given)))
    click.echo(f"\nWrote {Path(given['output'], 'report.html')}.")
