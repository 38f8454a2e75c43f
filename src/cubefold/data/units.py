"""The unit of the spectral axis."""

from cubefold.errors import CubefoldError

UNITS = ("nm", "cm-1", "m/z")


def checked_unit(unit: str | None, name: str) -> str | None:
    if unit is not None and unit not in UNITS:
        raise CubefoldError(f"{name}: there is no unit {unit!r}. Give {', '.join(UNITS)} or None.")
    return unit
