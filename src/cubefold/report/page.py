"""One self-contained HTML page from a template, with its pictures inside it.

A template extends ``base.html``, which lists the blocks and the style sheet's classes.
"""

import base64
import io
import math
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cubefold.data.labels import Colour
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.report.wording import counted, number, p_value, setting, settings, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST_SIDE = 1200
"""A larger image is thinned to this many pixels, which keeps a report small enough to send."""


def render(template: str, **values: Any) -> str:
    """Fill a template of ``report/templates``. All text is escaped."""
    environment = Environment(
        loader=PackageLoader("cubefold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wording = counted, number, p_value, setting, settings, spread
    environment.filters.update({each.__name__: each for each in wording}, colour=hex_colour)
    return environment.get_template(template).render(version=version("cubefold"), **values)


def write_page(path: PathLike, template: str, output: Output, **values: Any) -> None:
    output.write_text(path, render(template, **values))


def embed_figure(figure: "Figure", description: str) -> Markup:
    """An ``<img>`` of a figure, as SVG. The description is for readers who cannot see it."""
    from matplotlib import rc_context

    drawing = io.BytesIO()
    with rc_context({"svg.hashsalt": "cubefold"}):
        figure.savefig(
            drawing, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Type"])
        )
    return _image("svg+xml", drawing.getvalue(), "chart", description)


def embed_image(rgb: np.ndarray, description: str) -> Markup:
    """An ``<img>`` of bytes of shape (rows, columns, 3), with sharp pixels."""
    from PIL import Image

    step = math.ceil(max(rgb.shape[:2]) / LARGEST_SIDE)
    picture = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(rgb[::step, ::step])).save(picture, "png")
    return _image("png", picture.getvalue(), "raster", description)


def hex_colour(rgb: Colour) -> str:
    return f"#{bytes(rgb).hex()}"


def _image(kind: str, content: bytes, role: str, description: str) -> Markup:
    return Markup('<img class="{}" alt="{}" src="data:image/{};base64,{}">').format(
        role, description, kind, base64.b64encode(content).decode()
    )
