"""A map as Quasar saves it: an Orange table of spectra with ``map_x`` and ``map_y``."""

from pathlib import Path

from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.spectra.grid import Gridded, on_grid
from cubefold.io.spectra_table import LABEL_COLUMNS, spectra_from
from cubefold.io.tables import read_table
from cubefold.messages import collecting

_PLACE = ("map_x", "map_y")


def holds_samples(path: Path) -> bool:
    """With any other column, such as a class, it stays a table."""
    with collecting(pass_on=False):
        table = read_table(path, _PLACE)
        columns = [table.require(name) for name in _PLACE]
        if table.roles.keys() != set(columns) or table.find(*LABEL_COLUMNS) is not None:
            return True
        positions = table.numbers(columns)
    return not isinstance(on_grid(positions, *positions.T), Gridded)


def read_cube(path: Path) -> Scene:
    table = read_table(path, _PLACE)
    columns = [table.require(name) for name in _PLACE]
    samples = spectra_from(table.without(columns))
    cube = on_grid(samples.values, *table.numbers(columns).T)
    if not isinstance(cube, Gridded):
        raise CubefoldError(f"{path}: map_x and map_y form no grid. Open it as a sample set.")
    return Scene(cube, samples.wavelengths, unit=samples.unit, files=(path,))
