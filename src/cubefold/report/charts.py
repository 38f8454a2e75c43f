"""The charts of a comparison. Wherever colour tells series apart, a marker or a dash does too."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from cubefold.data.units import Spectral, axis_title
from cubefold.evaluation.results import ScoreTable, Sweep
from cubefold.report.findings import heading, marks
from cubefold.report.wording import number, setting

STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
}
"""Charts are made and saved under this style."""

# Okabe and Ito's colours without the yellow, which is too pale for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^v"
DASHES = ("-", "--", ":", "-.")
OVERALL = "Overall accuracy, %"
LEAST_RANGE = 5
"""The points of OA that a colour scale spans at least, lest noise look like a pattern."""


def accuracy_chart(everything: Sequence[ScoreTable]) -> Figure:
    """Each method's mean OA and its spread, on every split."""
    methods = [scores.method for scores in everything[0].scores.values()]
    figure, axes = _chart(OVERALL, "", size=(6.2, 0.3 * len(methods) + 1.1))
    handles = []
    for index, table in enumerate(everything):
        means, spreads = np.array([table[each.name].overall for each in methods]).T
        heights = np.arange(len(methods)) + 0.22 * (index - (len(everything) - 1) / 2)
        handles.append(axes.errorbar(means, heights, xerr=spreads, linestyle="", **_series(index)))
    if first_control := sum(not each.control for each in methods):
        axes.axhspan(first_control - 0.5, len(methods) - 0.5, color="#f4f6f9", zorder=0)
    axes.set_yticks(range(len(methods)), [_short(each.name) + marks(each) for each in methods])
    axes.set(xlim=(0, 101), ylim=(len(methods) - 0.5, -0.5))
    names = [heading(table.split.name) for table in everything]
    figure.legend(handles, names, loc="outside upper center", ncols=len(names))
    return figure


def curve_chart(sweep: Sweep, references: Mapping[str, float], order: Sequence[str]) -> Figure:
    """OA against one parameter, beside the levels of some methods that do not have it."""
    ((key, values),) = sweep.grid.items()
    figure, axes = _chart(key, OVERALL, size=(5.2, 3.7))
    places = _place_ticks(axes, values)
    rising, handles = np.argsort(places), {}
    for name, points in sweep.points.items():
        means, look = sweep.overall(name)[rising], _series(order.index(name))
        dash = DASHES[order.index(name) // len(COLOURS) % len(DASHES)]
        (handles[name],) = axes.plot(places[rising], means, linestyle=dash, linewidth=1.3, **look)
        spreads = np.array([scores.overall.sd for scores in points.values()])[rising]
        band = means - spreads, means + spreads
        axes.fill_between(places[rising], *band, color=look["color"], alpha=0.1, linewidth=0)
    for (name, level), dash in zip(references.items(), cycle(DASHES[1:] + DASHES[:1])):
        handles[name] = axes.axhline(level, color="#8a93a0", linestyle=dash, linewidth=1)
    names = list(map(_short, handles))
    figure.legend(handles.values(), names, loc="outside right center", fontsize=8)
    return figure


def grid_chart(sweep: Sweep, method: str) -> Figure:
    """One method's OA against two parameters."""
    (down, rows), (across, columns) = sweep.grid.items()
    figure, axes = _chart(across, down, size=(5.2, 3.7))
    means = sweep.overall(method)
    shades = axes.pcolormesh(np.ma.masked_invalid(means), cmap="cividis")
    lowest, highest = shades.get_clim()
    shades.set_clim(min(lowest, highest - LEAST_RANGE), highest)
    axes.grid(False)
    axes.set_xticks(np.arange(len(columns)) + 0.5, list(map(setting, columns)), fontsize=8)
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(map(setting, rows)), fontsize=8)
    figure.colorbar(shades, label=OVERALL)
    for (row, column), mean in np.ndenumerate(means) if max(means.shape) <= 9 else ():
        ink = "white" if shades.norm(mean) < 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, number(mean), ha="center", va="center", c=ink, size=8)
    return figure


def embedding_chart(features: np.ndarray, ranks: np.ndarray, colours: Sequence[str]) -> Figure:
    """The first two features. ``ranks`` gives each sample's class as an index of ``colours``."""
    if features.shape[1] == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(ranks))
        features, height = np.column_stack([features, ranks + jitter]), "Class"
    else:
        height = "Feature 2"
    figure, axes = _chart("Feature 1", height, size=(3.0, 2.8))
    for rank in np.unique(ranks):
        look = {"marker": MARKERS[rank % len(MARKERS)], "color": colours[rank], "markersize": 3}
        edge = {"markeredgecolor": "#00000070", "markeredgewidth": 0.2}
        axes.plot(*features[ranks == rank].T, linestyle="", rasterized=True, **look, **edge)
    axes.set(xticks=[], yticks=[])
    return figure


def weights_chart(weights: np.ndarray, axis: Spectral) -> Figure:
    """The leading directions, each in its own panel, with breaks where bands are missing."""
    wavelengths = axis.wavelengths
    places = np.arange(weights.shape[1], dtype=float) if wavelengths is None else wavelengths
    steps = np.abs(np.diff(places))
    gaps = np.flatnonzero(steps > 3 * np.median(steps)) + 1 if len(steps) else np.zeros(0, int)
    figure = Figure(figsize=(5.2, 2.7), layout="constrained")
    panels = figure.subplots(len(weights), sharex=True, squeeze=False)[:, 0]
    for index, (axes, row) in enumerate(zip(panels, weights, strict=True)):
        axes.axhline(0, color="#c5cbd4", linewidth=0.7)
        line = np.insert(places, gaps, np.nan), np.insert(row, gaps, np.nan)
        axes.plot(*line, color=COLOURS[index], linewidth=1)
        axes.set_ylabel(str(index + 1), rotation=0, labelpad=10, va="center")
        axes.set_yticks([])
    panels[-1].set_xlabel(axis_title(axis))
    return figure


def objective_chart(values: np.ndarray) -> Figure:
    figure, axes = _chart("Iteration", "Objective", size=(5.2, 2.7))
    axes.plot(np.arange(1, len(values) + 1), values, **_series(0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _chart(across: str, up: str, size: tuple[float, float]) -> tuple[Figure, Any]:
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.grid(True)
    return figure, axes


def _series(index: int) -> dict[str, Any]:
    marker = MARKERS[index % len(MARKERS)]
    return {"color": COLOURS[index % len(COLOURS)], "marker": marker, "markersize": 4.5}


def _place_ticks(axes: Any, values: Sequence[Any]) -> np.ndarray:
    """Numbers lie to scale, on a logarithmic axis if they span decades; others lie in order."""
    numbers = all(type(value) in (int, float) for value in values)
    places = np.array(values if numbers else range(len(values)), float)
    if numbers and places.min() > 0 and places.max() >= 20 * places.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    elif numbers and len(values) > 10:
        return places
    axes.set_xticks(places, list(map(setting, values)))
    return places


def _short(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:27]}…"
