from typing import Any

import click

from cubefold.cli import options

add_option = click.option(
    "--add",
    multiple=True,
    metavar="LABELS",
    help="More labels, such as a filled-in suggestions.csv. May be repeated.",
)


@click.command()
@click.argument("cube")
@click.argument("labels", required=False)
@options.output("MAP", "The map to write: .png, .tif, .hdr, .mat or .npy.")
@options.method
@options.device
@click.option(
    "--confidence/--no-confidence",
    default=True,
    help="Write NAME_confidence beside the map.  [default: yes]",
)
@options.unknown
@options.scheduler
@add_option
@options.within
@options.training_input
def command(cube: str, labels: str | None, **given: Any) -> None:
    """Map a scene from a few labels on it.

    LABELS marks some pixels of each class, and leaves the rest 0.
    """
    from cubefold.model.class_map import layer_path
    from cubefold.report.expectation import expectation
    from cubefold.workflows.fitting import classify

    result = classify(cube, labels, **options.with_settings(given))
    counts = result.counts()
    click.echo(
        f"Wrote {given['output']}: {sum(counts.values()):,} pixels in {len(counts)} classes."
    )
    if given["confidence"] and result.confidence is not None:
        click.echo(f"Wrote {layer_path(given['output'], 'confidence')}: how sure each pixel is.")
    if given["novelty"]:
        click.echo(f"Wrote {layer_path(given['output'], 'novelty')}: above 1 is like no class.")
    if result.choice is not None:
        click.echo(expectation(result.expected_accuracy, "unlabelled ground"))
