"""The steps by name, and the text that asks for them. Reading that text imports none of them."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from cubefold.errors import CubefoldError

Steps = str | Sequence[str]
Parameters = tuple[Any, ...]

STIFFNESS, DEGREE, HALF_WINDOW = "stiffness", "degree", "half-window"
BASELINES = {
    "asls": STIFFNESS,
    "arpls": STIFFNESS,
    "airpls": STIFFNESS,
    "imodpoly": DEGREE,
    "snip": HALF_WINDOW,
    "rubberband": None,
}
"""Methods by their names in pybaselines, each with its parameter."""


class Step(NamedTuple):
    """Its text is what a model file keeps. It spells out the defaults, so that they may change."""

    name: str
    parameters: Parameters = ()

    def __str__(self) -> str:
        return ":".join(str(each).removesuffix(".0") for each in (self.name, *self.parameters))


def _number(text: str, what: str, low: float, high: float) -> float:
    try:
        if low <= float(text) <= high:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"the {what} must be a number from {low:g} to {high:g}")


def _whole(text: str, what: str, low: int, high: int) -> int:
    if re.fullmatch(r"[0-9]{1,6}", text) and low <= int(text) <= high:
        return int(text)
    raise ValueError(f"the {what} must be a whole number from {low} to {high}")


def _plain() -> Parameters:
    return ()


def _despike(threshold: str = "6") -> Parameters:
    return (_number(threshold, "threshold", 1, 1e6),)


def _baseline(method: str = "asls", value: str | None = None) -> Parameters:
    if value is None and method[:1].isdigit():
        method, value = "asls", method
    if method not in BASELINES:
        raise ValueError(f"the method must be one of {', '.join(BASELINES)}")
    if value is None:
        return (method,)
    if (what := BASELINES[method]) is None:
        raise ValueError(f"{method} has no parameter")
    if what == STIFFNESS:
        return method, _number(value, what, 1e-3, 1e12)
    return method, _whole(value, what, 1, 12 if what == DEGREE else 9999)


def _smooth(window: str = "11", degree: str = "2") -> Parameters:
    size, power = _whole(window, "window", 3, 999), _whole(degree, DEGREE, 0, 8)
    if size % 2 == 0 or size <= power:
        raise ValueError("the window must be odd, and greater than the degree")
    return size, power


def _derivative(order: str = "1", window: str = "11", degree: str | None = None) -> Parameters:
    times = _whole(order, "order", 1, 4)
    size, power = _smooth(window, str(max(2, times)) if degree is None else degree)
    if power < times:
        raise ValueError("the degree must be at least the order")
    return times, size, power


def _emsc(degree: str = "2") -> Parameters:
    return (_whole(degree, DEGREE, 0, 8),)


class Kind(NamedTuple):
    """A step's module, which has a function of its name, and what it removes from a spectrum."""

    module: str
    read: Callable[..., Parameters] = _plain
    usage: str = ""
    removes: tuple[str, ...] = ()


KINDS = {
    "despike": Kind("despike", _despike, ":THRESHOLD"),
    "baseline": Kind("baseline", _baseline, ":METHOD:VALUE", ("offset",)),
    "smooth": Kind("savitzky_golay", _smooth, ":WINDOW:DEGREE"),
    "derivative": Kind("savitzky_golay", _derivative, ":ORDER:WINDOW:DEGREE", ("offset",)),
    "absorbance": Kind("absorbance"),
    "emsc": Kind("emsc", _emsc, ":DEGREE", ("gain", "offset")),
    "continuum": Kind("continuum", removes=("gain",)),
    "unit": Kind("normalisations", removes=("gain",)),
    "snv": Kind("normalisations", removes=("gain", "offset")),
    "area": Kind("normalisations", removes=("gain",)),
    "peak": Kind("normalisations", removes=("gain",)),
    "minmax": Kind("normalisations", removes=("gain", "offset")),
}


def parse_steps(given: Steps) -> tuple[Step, ...]:
    """From text such as "baseline,derivative:1,snv", or a list of such. "none" is no step."""
    texts: Any = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise CubefoldError(
            f"preprocess must be text such as 'baseline,snv', or a list of steps; got {given!r}."
        )
    parts = (part.strip() for text in texts for part in text.lower().split(","))
    steps = tuple(_parse_step(part) for part in parts if part not in ("", "none"))
    if sum(step.name == "emsc" for step in steps) > 1:
        raise CubefoldError("emsc is among the steps twice, and once does it all. Leave one out.")
    return steps


def spelt_out(given: Steps) -> tuple[str, ...]:
    return tuple(map(str, parse_steps(given)))


def remove_gain(steps: Iterable[Step]) -> bool:
    """Whether a spectrum comes out the same if it goes in brighter."""
    effect = "gain"
    for step in steps:
        if effect in KINDS[step.name].removes:
            return True
        if effect == "offset" and step.name not in ("despike", "smooth"):
            return False
        if step.name == "absorbance":
            effect = "offset"
    return False


def _parse_step(text: str) -> Step:
    given, *arguments = (part.strip() for part in text.split(":"))
    name = re.sub("[-_]", "", given)
    if name not in KINDS:
        close = difflib.get_close_matches(name, KINDS, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(KINDS)}."
        raise CubefoldError(f"There is no preprocessing step {given!r}. {advice}")
    kind = KINDS[name]
    try:
        if len(arguments) > kind.usage.count(":"):
            raise ValueError("it has too many parameters")
        return Step(name, kind.read(*arguments))
    except ValueError as error:
        raise CubefoldError(
            f"Cannot read the step {text!r}: {error}. Write it as {name}{kind.usage}."
        ) from None
