import click

from cubefold.cli import options


@click.command()
@click.option("-o", "--output", default="cubefold-demo", show_default=True, metavar="DIR")
@click.option("--per-class", default=10, show_default=True, help="Labels to learn from.")
@click.option("--method", metavar="NAME", help="One of `cubefold methods`.")
@click.option("--cohort", is_flag=True, help="Instead, call the patients of a simulated cohort.")
@options.overwrite
def command(output: str, per_class: int, method: str | None, cohort: bool, overwrite: bool) -> None:
    """Map Indian Pines from a few labels; needs no download."""
    import cubefold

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
