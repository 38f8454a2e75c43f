"""Pictures of scenes and maps, side by side."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from cubefold.data.display import class_colours
from cubefold.data.labels import Labels


def map_figure(panels: Mapping[str, np.ndarray], legend: Labels, caption: str = "") -> Figure:
    """RGB images under their titles, above the classes of ``legend`` and a caption."""
    colours = class_colours({*legend.classes.tolist(), *legend.colours} - {0}, legend.colours)
    rows, columns, _ = next(iter(panels.values())).shape
    width, legend_columns = 4 * len(panels), 2 * len(panels) - len(panels) // 3 * 2
    heights = [
        3.8 * min(max(rows / columns, 0.3), 1.8) + 0.7,
        0.24 * -(-len(colours) // legend_columns) + 0.2,
        0.5,
    ]
    figure = Figure(figsize=(width, sum(heights)), dpi=130, layout="constrained")
    above, middle, below = figure.subfigures(3, height_ratios=heights, squeeze=False)[:, 0]
    for axes, (title, image) in zip(
        above.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        axes.imshow(image, interpolation="nearest")
        axes.set_title(title, parse_math=False)
        axes.set_axis_off()
    swatches = [
        Patch(facecolor=f"#{bytes(rgb).hex()}", edgecolor="0.3") for rgb in colours.values()
    ]
    key = middle.legend(
        swatches, [" "] * len(swatches), loc="center", ncols=legend_columns, frameon=False
    )
    # Set afterwards, because Matplotlib hides names that start with _ and typesets those with $.
    for text, value in zip(key.get_texts(), colours, strict=True):
        text.set(text=legend.class_name(value), parse_math=False)
    lines = textwrap.fill(caption, 14 * width)
    below.text(0.5, 0.5, lines, ha="center", va="center", size=8, color="0.3", parse_math=False)
    # Laid out now and for good, or saving would draw it twice.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    return figure
