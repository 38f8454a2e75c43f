from typing import Any

import click

from cubefold.cli import options


@click.command()
@click.argument("model")
@click.argument("cubes", nargs=-1, required=True, metavar="CUBE...")
@options.output("MAP|DIR", "The map to write, or a folder for a map of each cube.")
@click.option(
    "--format",
    "extension",
    type=click.Choice(["npy", "png", "tif", "hdr", "mat", "csv"], case_sensitive=False),
    help="Of the maps in a folder.  [default: npy; tif if georeferenced; csv for samples]",
)
@click.option("--confidence", is_flag=True, help="Write NAME_confidence beside each map.")
@options.unknown
@options.within
@options.resample
@options.device
@options.scheduler
@options.reading
def command(model: str, cubes: tuple[str, ...], **given: Any) -> None:
    """Map scenes, or classify sample sets, with a saved model."""
    from cubefold.workflows.applying import predict

    for path in predict(model, cubes, **options.with_settings(given)):
        click.echo(f"Wrote {path}")
