from typing import Any

import click

from cubefold.cli import options


@click.command()
@click.argument("cubes", nargs=-1, required=True, metavar="CUBE...")
@options.output("DIR", "A folder for the strokes and the exports. Give it again to resume.")
@click.option(
    "--labels", multiple=True, metavar="FILE", help="Start from these; one for each cube."
)
@options.page
@options.training_input
def command(cubes: tuple[str, ...], **given: Any) -> None:
    """Paint a few strokes in the browser, and watch the map follow.

    Several cubes share their classes and one model.
    """
    from cubefold.app.server import label

    label(cubes, announce=click.echo, **options.with_settings(given))
