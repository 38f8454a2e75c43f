"""Bruker OPUS, through brukeropus."""

from pathlib import Path
from typing import Any

from cubefold.errors import CubefoldError
from cubefold.io.formats import require_length
from cubefold.io.spectra.recording import Recording
from cubefold.messages import notice, warn

# The library's names for blocks: the results, and last the sample's single channel.
_SPECTRA = ("a", "atr", "t", "r", "km", "logr", "ra", "e", "pas", "pw", "aria", "arit", "sm")


def read(path: Path, variable: str | None) -> list[Recording]:
    from brukeropus import read_opus

    file = read_opus(str(path))
    # The library skips a block that is cut off, which would leave a raw one to pass for it.
    require_length(path, max(entry["start"] + entry["size"] for entry in file.directory.toc))
    block = getattr(file, _choose(path, file, variable))
    values, unit = block.y, block.params.dxu
    if values.ndim == 2 and {"npx", "npy"} <= set(file.params.keys()):
        shape = file.params.npy, file.params.npx
        if min(shape) > 1 and shape[0] * shape[1] == len(values):
            warn(f"{path}: took the spectra to be measured row by row. Check the preview.")
            values = values.reshape(*shape, -1)
    axis = block.wn if unit == "LGW" else block.x
    stated = {"WN": "cm-1", "LGW": "cm-1", "MI": "um"}.get(unit, unit)
    return [Recording.of(path, values, axis, stated, block.label)]


def _choose(path: Path, file: Any, variable: str | None) -> str:
    """Of blocks of one kind, the library lists the latest first."""
    labels = {key: getattr(file, key).label for key in (*file.series_keys, *file.data_keys)}
    spectra = [key for kind in _SPECTRA for key in labels if key.split("_")[0] == kind]
    spectra.sort(key=lambda key: key not in file.series_keys)
    asked = [key for key in labels if (variable or "").lower() in (key, labels[key].lower())]
    listed = ", ".join(f"{key} ({label})" for key, label in labels.items()) or "none"
    if not (found := asked if variable else spectra):
        raise CubefoldError(
            f"{path} has no {f'block {variable!r}' if variable else 'spectrum of a sample'}. "
            f"Give --variable one of its blocks: {listed}."
        )
    if not variable and (found[0].startswith("sm") or set(found[1:]) - {"sm"}):
        notice(f"{path}: took the block {found[0]}. --variable picks another: {listed}.")
    return found[0]
