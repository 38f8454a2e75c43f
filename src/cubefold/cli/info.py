"""``cubefold info``."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from cubefold.cli import options

_COUNTED = {"cube": "pixels", "labels": "pixels", "shapes": "shapes", "samples": "samples"}


@click.command("info")
@click.argument("file")
@click.option("--variable", metavar="NAME", help="Which array of a container, or field of shapes.")
@click.option("--scene", metavar="CUBE", help="Read FILE as labels of this cube.")
@click.option("--preview", metavar="PNG", help="Also write a picture: false colour, or classes.")
@options.axes
@options.encoding
@options.overwrite
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(file: str, as_json: bool, **given: Any) -> None:
    """Describe a cube, labels, a sample set or a model.

    Shows its shape, type, wavelengths, no-data, dead or saturated bands, and class counts.
    """
    from cubefold.workflows.info import describe

    facts = describe(file, **given)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    click.echo(facts["file"])
    for title, text in _lines(facts):
        click.echo(f"  {title:<17}{''.join(c if c.isprintable() else ' ' for c in text)}")


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    kind = facts["kind"]
    axes = {"cube": " (rows × columns × bands)", "labels": " (rows × columns)"}.get(kind, "")
    yield "Kind", f"{kind} ({facts['format']})"
    if "shape" in facts:
        yield "Shape", _size(facts["shape"]) + axes
    if facts.get("dtype"):
        yield "Type", facts["dtype"]
    if "wavelengths" in facts:
        values = facts["wavelengths"]
        title = {"cm-1": "Wavenumbers", "m/z": "Masses"}.get(facts["unit"], "Wavelengths")
        span = f"{_span(values[0], values[-1])} {facts['unit'] or ''}" if values else "none given"
        yield "Raman shifts" if facts["raman"] else title, span.rstrip()
    if kind == "cube":
        yield from _cube_lines(facts)
    if kind == "model":
        yield "Steps", facts["summary"]
        yield "References", " and ".join(facts["references"]) or "none"
        if facts["preprocess"]:
            yield "Preprocessing", ",".join(facts["preprocess"])
        yield "Normalisation", facts["normalise"]
        yield from ((f"Class {value}", name) for value, name in facts["names"].items())
    if place := facts.get("georeference"):
        width, _, x, _, height, y = place["transform"]
        system = (place["crs"] or "no coordinate system").split(",")[0].split("[")[-1].strip('"')
        grid = f"corner {x:.10g}, {y:.10g}; step {width:g}, {height:g}"
        points = place.get("control_points")
        yield "Georeference", f"{system}; {f'{points} control points' if points else grid}"
    if "variables" in facts:
        shapes = facts["variables"].items()
        yield "Variables", ", ".join(f"{name} ({_size(shape)})" for name, shape in shapes)
    if facts.get("groups"):
        yield "Groups", str(facts["groups"])
    if "unlabelled" in facts:
        yield "Unlabelled", f"{facts['unlabelled']:>9,} {_COUNTED[kind]}"
    for entry in facts.get("classes", ()):
        known = "  ".join(filter(None, (entry["colour"], entry["name"])))
        yield f"Class {entry['value']}", f"{entry['count']:>9,} {_COUNTED[kind]}  {known}".rstrip()


def _cube_lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    rows, columns, _ = facts["shape"]
    if facts["pixels_checked"] < rows * columns:
        yield "Checked", f"{facts['pixels_checked']:,} pixels, in some of the rows"
    yield "Values", _span(*facts["range"]) if facts["range"] else "none"
    marker = "" if facts["nodata"] is None else f", marked {_plain(facts['nodata'])}"
    yield "No-data", f"{facts['nodata_pixels']:,} pixels{marker}"
    if facts["bad_bands"]:
        yield "Bad bands", f"{_ranges(facts['bad_bands'])} of the file, left out"
    if facts["empty_bands"]:
        yield "Empty bands", f"{_ranges(facts['empty_bands'])}, left out"
    yield "Dead bands", _ranges(facts["dead_bands"])
    yield "Saturated bands", _ranges(facts["saturated_bands"])


def _size(shape: list[int]) -> str:
    return " × ".join(map(str, shape))


def _plain(number: float | str) -> str:
    return f"{float(number):g}"


def _span(first: float | str, last: float | str) -> str:
    return f"{_plain(first)} to {_plain(last)}"


def _ranges(bands: list[int]) -> str:
    """Indices from 0, written as ``--bands`` takes them."""
    runs = [
        [band for _, band in run] for _, run in groupby(enumerate(bands), lambda p: p[1] - p[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs) or "none"
