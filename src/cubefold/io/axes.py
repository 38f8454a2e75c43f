"""Which stored axis of a cube holds its rows, its columns and its bands."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cubefold.errors import CubefoldError
from cubefold.messages import notice, warn

Axes = tuple[int, ...]
"""The stored axes of the rows, the columns and the bands: what ``transpose`` takes."""

BANDS_AT: tuple[Axes, ...] = ((1, 2, 0), (0, 2, 1), (0, 1, 2))
"""By the axis that holds the bands, with the rows before the columns."""

BANDS_FIRST, BANDS_BETWEEN, BANDS_LAST = BANDS_AT

_INTERLEAVES = {"bsq": BANDS_FIRST, "bil": BANDS_BETWEEN, "bip": BANDS_LAST}
_WORDS = ("rows", "columns", "bands")
_NAMES = (
    r"[yh]|rows?|lines?|height|lat(itude)?|northing|(down|along)_?track",
    r"[xw]|col(umn)?s?|samples?|width|lon(gitude)?|easting|a?cross_?track",
    r"[bcsz]|bands?|channels?|wave_?(length|number)s?|wl|wvl|lambda|spectral|wavelength_3d|raman_?shifts?|m_?z",
)


class UserAxes(NamedTuple):
    """The order that the user gave, and whether it counts for more than a file's own word."""

    order: Axes
    overrules: bool


def parse_axes(text: str | None, overrules: bool = True) -> UserAxes | None:
    """Read ``"bands,rows,columns"``, ``"BYX"`` or ``"bsq"``."""
    if text is None:
        return None
    words = re.findall(r"\w+", str(text).lower())
    if len(words) == 1 and words[0] in _INTERLEAVES:
        return UserAxes(_INTERLEAVES[words[0]], overrules)
    roles = _roles(words[0] if len(words) == 1 else words)
    if len(roles) != 3 or set(roles) != {0, 1, 2}:
        raise CubefoldError(
            f"The axes {text!r} are not understood. Name rows, columns and bands once each, in "
            "their stored order: bands,rows,columns or BYX; or give bsq, bil or bip."
        )
    return UserAxes(tuple(map(roles.index, range(3))), overrules)


def axes_from_names(names: Sequence[object]) -> Axes | None:
    return axes_from_roles(_roles(names))


def axes_from_roles(roles: Sequence[int | None]) -> Axes | None:
    """What three dimensions show. Rows and columns keep their order, as labels do."""
    bands = [axis for axis, role in enumerate(roles) if role == 2] or [
        axis for axis, role in enumerate(roles) if role is None
    ]
    return BANDS_AT[bands[0]] if len(roles) == 3 and len(bands) == 1 else None


def choose_axes(name: object, user: UserAxes | None, stated: Axes | None) -> Axes | None:
    """The user's order or the file's; None if neither gives one."""
    if user is None or (stated and not user.overrules):
        return stated
    if stated and stated[2] != user.order[2]:
        warn(
            f"{name} shows the axes {spell(stated)}, but was read as {spell(user.order)}, as told."
        )
    return user.order


def ignore_axes(name: object, user: UserAxes | None) -> None:
    """One order is given for a whole job, which may also have files that cannot need it."""
    if user and user.overrules:
        notice(f"{name}: its format fixes its axes, so the axes given were not applied to it.")


def unknown_axes(cause: str, shape: Sequence[int], readings: Iterable[Axes]) -> CubefoldError:
    options = ", or ".join(
        f"--axes {spell(axes)} for {shape[axes[0]]}×{shape[axes[1]]} pixels of "
        f"{shape[axes[2]]} band{'s' * (shape[axes[2]] > 1)}"
        for axes in readings
    )
    return CubefoldError(f"{cause}. Give {options} (axes= in Python).")


def spell(axes: Axes) -> str:
    return ",".join(_WORDS[axes.index(axis)] for axis in range(3))


def role_of(name: object) -> int | None:
    """0 if a dimension's name means rows, 1 for columns and 2 for bands."""
    return next((role for role in range(3) if re.fullmatch(_NAMES[role], str(name).lower())), None)


def _roles(names: Iterable[object]) -> list[int | None]:
    return list(map(role_of, names))
