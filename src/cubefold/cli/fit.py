from typing import Any

import click

from cubefold.cli import options


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="CUBE LABELS [CUBE LABELS]...")
@options.output("MODEL", "The model file to write, such as kidney.cubefold.")
@options.method
@options.device
@options.training_input
@options.table_columns
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Learn a model from one or more labelled scenes.

    A file that holds its own labels is given alone: a table of spectra, a MATLAB file, or a
    folder with a folder of images for each class.
    """
    from cubefold.report.expectation import expectation
    from cubefold.workflows.fitting import fit

    if len(inputs) > 1 and len(inputs) % 2:
        raise click.UsageError(f"Each cube needs its labels after it; got {len(inputs)} files.")
    model = fit(inputs[::2], inputs[1::2] or None, **options.with_settings(given))
    click.echo(f"Wrote {given['output']}: {model.summary}.")
    if model.reduction is not None:
        is_table = model.sample_shape is not None
        click.echo(expectation(model.expected_accuracy, "data like these", is_table))
