import json
from typing import Any

import click

from cubefold.cli import options


@click.command()
@click.argument("class_map", metavar="MAP")
@click.argument("truth")
@click.option("-o", "--output", metavar="DIR", help="Also write a report and tables here.")
@click.option("--exclude", metavar="MASK", help="Do not score these pixels: the training labels.")
@options.within
@options.encoding
@options.overwrite
@click.option("--variable", metavar="NAME", help="The map's array in a MATLAB or HDF5 file.")
@click.option("--label-variable", metavar="NAME", help="The truth's array in its file.")
@click.option(
    "--first-class",
    type=click.IntRange(0, 1),
    metavar="0|1",
    help="0 if the map numbers its classes from 0 where the truth starts at 1.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(class_map: str, truth: str, as_json: bool, **given: Any) -> None:
    """Score a map from any tool, and measure each class's area.

    Only pixels that TRUTH labels are scored. One of them that MAP leaves 0 counts as an error.
    """
    from cubefold.workflows.score import score

    result = score(class_map, truth, **given)
    click.echo(json.dumps(result.as_dict(), indent=2) if as_json else result)
