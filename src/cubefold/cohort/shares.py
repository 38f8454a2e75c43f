"""Shares as people type them: 0.85, 85 or "85%"."""

import re
from collections.abc import Sequence

from cubefold.errors import CubefoldError

Share = float | str


def as_share(value: Share, name: str, least: float = 1e-9) -> float:
    """A share from 0 to 1."""
    return as_shares([value], name, least)[0]


def as_shares(values: Sequence[Share], name: str, least: float = 1e-9) -> list[float]:
    """Bare numbers are percentages if any share is plainly one, and otherwise fractions."""
    texts = [str(value).strip() for value in values]
    if re.fullmatch(r"\d+,\d+ ?%", typed := ",".join(texts)):
        raise CubefoldError(
            f"{name}={typed} may be one share or two. "
            f"Write {typed.replace(',', '.')} or {typed.replace(',', '%,')}."
        )
    numbers = [_number(text, name) for text in texts]
    bare = [n for text, n in zip(texts, numbers, strict=True) if not text.endswith("%")]
    in_percent = len(bare) < len(texts) or max(bare, default=0) > 1
    if in_percent and (small := [number for number in bare if 0 < number < 1]):
        raise CubefoldError(
            f"In {name}={typed}, {small[0]:g} may mean {small[0]:g}% or "
            f"{100 * small[0]:g}%. Write each share with its sign, as in 0.5%,1%,5%."
        )
    shares = [number / 100 if in_percent else number for number in numbers]
    for text, share in zip(texts, shares, strict=True):
        if not least <= share <= 1:
            raise _not_a_share(text, name)
    return shares


def _number(text: str, name: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise _not_a_share(text, name) from None


def _not_a_share(text: str, name: str) -> CubefoldError:
    return CubefoldError(f"{name} must be a share such as 0.85 or 85%; got {text!r}.")
