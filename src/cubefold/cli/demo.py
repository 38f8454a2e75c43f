from typing import Any

import click

from cubefold.cli import options


@click.command()
@click.option("-o", "--output", default="cubefold-demo", show_default=True, metavar="DIR")
@click.option("--per-class", default=10, show_default=True, help="Labels to learn from.")
@click.option("--method", metavar="NAME", help="One of `cubefold methods`.")
@click.option("--cohort", is_flag=True, help="Instead, call the patients of a simulated cohort.")
@click.option("--label", is_flag=True, help="Instead, paint Indian Pines in the browser.")
@options.page
@options.overwrite
def command(
    output: str,
    per_class: int,
    method: str | None,
    cohort: bool,
    label: bool,
    overwrite: bool,
    **page: Any,
) -> None:
    """Map Indian Pines from a few labels; needs no download."""
    import cubefold

    if label:
        scene = cubefold.datasets.indian_pines()[0]
        page |= {"name": "indian_pines", "announce": click.echo}
        cubefold.label(scene, output, overwrite=overwrite, **page)
        return
    if cohort:
        click.echo(cubefold.cohort.demo(output, overwrite=overwrite))
        return
    from cubefold.workflows.demo import demo

    result = demo(output, per_class, method, overwrite=overwrite)
    click.echo(
        f"Indian Pines: learned from {result.n_train} labelled pixels, "
        f"tested on the other {result.n_test:,}.\n{result.accuracy}\n"
        "These test pixels share fields with the training pixels; expect less on new ground.\n"
        f"Wrote {result.picture}"
    )
