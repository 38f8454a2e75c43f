"""Pictures with captions and a legend, as HTML that a notebook shows."""

import base64
import io
import math
from collections.abc import Iterable, Mapping
from html import escape

import numpy as np

_SIDE = 360
_MOST_ENTRIES = 30


def thinning(size: tuple[int, ...]) -> int:
    """Every how many pixels to take, so that a large image does not swell the notebook."""
    return max(1, math.ceil(max(size[:2]) / (2 * _SIDE)))


def notebook_html(
    text: str,
    pictures: Mapping[str, np.ndarray],
    legend: Iterable[tuple[tuple[int, int, int], str]] = (),
) -> str:
    """RGB pictures by their captions, colours with their meanings, and the text below them."""
    entries = [
        f'<div><span style="color:#{bytes(colour).hex()};text-shadow:0 0 1px #888">■</span> '
        f"{escape(meaning)}</div>"
        for colour, meaning in legend
    ]
    if len(entries) > _MOST_ENTRIES:
        entries[_MOST_ENTRIES:] = [f"<div>and {len(entries) - _MOST_ENTRIES:,} more</div>"]
    figures = "".join(_figure(*pair) for pair in pictures.items())
    return (
        f'<div style="display:flex;flex-wrap:wrap;gap:1em">{figures}<div>{"".join(entries)}</div>'
        f'</div><pre style="white-space:pre-wrap">{escape(text)}</pre>'
    )


def _figure(caption: str, rgb: np.ndarray) -> str:
    from PIL import Image

    step, png = thinning(rgb.shape), io.BytesIO()
    Image.fromarray(np.ascontiguousarray(rgb[::step, ::step])).save(png, "png")
    height, width = (max(8, round(_SIDE * side / max(rgb.shape[:2]))) for side in rgb.shape[:2])
    return (
        f'<div><img alt="{escape(caption)}" width="{width}" height="{height}" '
        'style="image-rendering:pixelated" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
        f"<div>{escape(caption)}</div></div>"
    )
