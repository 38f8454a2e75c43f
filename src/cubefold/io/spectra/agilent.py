"""Agilent's focal-plane images and mosaics, through agilent-format."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.sources import mapped
from cubefold.io.spectra.recording import Recording
from cubefold.messages import warn

_PREAMBLE = 1020


def is_agilent(path: Path) -> bool:
    """A ``.dat`` file that has an ENVI header is read as ENVI, which needs no extra."""
    if path.suffix.lower() != ".dat":
        return True
    projects = (path.with_name(f"{stem}.bsp") for stem in (path.stem, path.stem.lower()))
    return any(map(Path.is_file, projects)) and not path.with_suffix(".hdr").is_file()


def read(path: Path, variable: str | None) -> list[Recording]:
    """Rows are in the order of the ENVI files that Agilent's own program exports."""
    from agilent_format.agilent import agilentImage, agilentMosaicTiles, base_data_path

    named = path.with_stem(re.sub(r"_\d{4}_\d{4}$", "", path.stem))
    try:
        if path.suffix.lower() in (".bsp", ".dat"):
            data = [each for each in path.parent.iterdir() if _is_data_of(path, each)]
            image = agilentImage(data[0] if data else path)
            return [Recording.of(path, image.data, image.wavenumbers, "cm-1")]
        if (base := base_data_path(named)) is None:
            raise FileNotFoundError(f"There is no {named.stem}_0000_0000.dmd.")
        header = agilentMosaicTiles(named)
    except FileNotFoundError as error:
        raise CubefoldError(f"{path}: {error} Copy the measurement's whole folder.") from None
    across, down = header.tiles.shape
    tiles = [
        [base.absolute().with_name(f"{base.stem}_{x:04d}_{y:04d}.dmd") for x in range(across)]
        for y in reversed(range(down))
    ]
    if missing := [tile.name for row in tiles for tile in row if not tile.is_file()]:
        warn(f"{path}: {len(missing)} tiles are missing, such as {missing[0]}. They are no-data.")
    mosaic = _Mosaic(tiles, header.info["fpasize"], len(header.wavenumbers))
    return [Recording.of(path, mosaic, header.wavenumbers, "cm-1")]


def _is_data_of(project: Path, other: Path) -> bool:
    return other.name.lower() == f"{project.stem.lower()}.dat"


@dataclass(frozen=True)
class _Mosaic:
    """The library reads whole tiles, of up to 100 MB, for any part of them. This maps them."""

    tiles: list[list[Path]]
    side: int
    bands: int
    dtype = np.dtype("<f4")

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.tiles) * self.side, len(self.tiles[0]) * self.side, self.bands

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray:
        (down, rows), (across, columns) = (
            np.divmod(np.arange(size)[part], self.side)
            for size, part in zip(self.shape, window, strict=False)
        )
        values = np.full((len(rows), len(columns), self.bands), np.nan, self.dtype)
        stored = self.bands, self.side, self.side
        for y in np.unique(down):
            for x in np.unique(across):
                if (file := self.tiles[y][x]).is_file():
                    tile = mapped(file, self.dtype, _PREAMBLE, stored, (1, 2, 0))
                    part = tile[np.ix_(rows[down == y], columns[across == x])]
                    values[np.ix_(down == y, across == x)] = part
        return values
