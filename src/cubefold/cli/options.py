"""Options that several commands share."""

import json
from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from cubefold.model.catalogue import CLASSIFIERS

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), options[::-1], command)


def parse_value(text: str) -> Any:
    """A number, true, false or none; several of those with commas or x between; else the text."""
    text = text.strip()
    try:
        return json.loads(text.lower().replace("none", "null")) if text.isalpha() else _number(text)
    except ValueError:
        parts = text.strip("()[]").lower().replace("x", ",").replace("×", ",").split(",")
    try:
        return tuple(map(_number, parts))
    except ValueError:
        return text


def _number(text: str) -> float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def _parse_settings(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in window=7.")
        settings[key.strip().replace("-", "_")] = parse_value(value)
    return settings


def with_settings(options: dict[str, Any]) -> dict[str, Any]:
    """A command's options as a workflow's keywords: those given, and the --set pairs."""
    given = {key: value for key, value in options.items() if value is not None}
    settings = given.pop("settings", {})
    if clash := settings.keys() & {*options, "data", "labels", "scene", "output"}:
        raise click.UsageError(f"{min(clash)} is not a setting. Give it as an option of its own.")
    return {**given, **settings}


def output(metavar: str, description: str) -> Decorator:
    named = click.option("-o", "--output", required=True, metavar=metavar, help=description)
    return _together(named, overwrite)


unknown = _together(
    click.option("--novelty", is_flag=True, help="Write NAME_novelty: how unlike every class."),
    click.option("--unknown", is_flag=True, help="Give unlabelled materials a class of their own."),
)
overwrite = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace files even if they are not cubefold's own unedited results of this kind.",
)
axes = click.option(
    "--axes", metavar="ORDER", help="How cubes are stored, such as bands,rows,columns."
)
encoding = click.option("--encoding", metavar="NAME", help="Of tables, such as gbk or cp1250.")

settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_settings,
    help="A parameter of the method or the classifier, such as window=7. May be repeated.",
)
classifier = click.option(
    "--classifier",
    type=click.Choice(list(CLASSIFIERS), case_sensitive=False),
    help="What classifies the features.  [default: svm; auto needs none]",
)
method = _together(
    click.option("--method", metavar="NAME", help="One of `cubefold methods`."),
    settings,
    classifier,
)
device = click.option("--device", metavar="cpu|cuda", help="Do the dense work on a GPU.")
within = click.option("--within", metavar="MASK", help="Work only where this mask is not 0.")
resample = click.option(
    "--resample", is_flag=True, help="Interpolate other wavelengths to the model's."
)
reading = _together(
    axes,
    encoding,
    click.option("--variable", metavar="NAME", help="The cube's array in a MATLAB or HDF5 file."),
    click.option("--white", metavar="FILE", help="A white reference, to calibrate with."),
    click.option("--dark", metavar="FILE", help="A dark reference, to subtract."),
)
preprocess = click.option(
    "--preprocess",
    metavar="STEPS",
    help="For each spectrum, in order: despike, baseline, smooth, derivative:N, absorbance, emsc, "
    "continuum, unit, snv, area, peak or minmax, with commas between.",
)
training_input = _together(
    reading,
    click.option(
        "--bands",
        metavar="RANGES",
        help="Keep these: 0-102,108-148, 450-900nm or 900-1500cm-1. "
        "A cube's name gives a set of spectra its bands.",
    ),
    preprocess,
    click.option(
        "--normalise",
        type=click.Choice(["none", "unit", "snv"], case_sensitive=False),
        help="Scale each spectrum to unit length, or to a standard normal variate.",
    ),
    click.option("--label-variable", metavar="NAME", help="The labels' array in their file."),
)
table_columns = _together(
    click.option("--label-column", metavar="NAME", help="The column of a table with the labels."),
    click.option(
        "--group-column", metavar="NAME", help="The column with groups to keep apart, or none."
    ),
)
page = _together(
    click.option("--port", default=0, metavar="N", help="The page's port.  [default: a free one]"),
    click.option(
        "--browser/--no-browser", default=True, help="Open the page, or only print its address."
    ),
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
running = _together(
    click.option("--jobs", "n_jobs", type=int, help="How many processes.  [default: all cores]"),
    scheduler,
)
