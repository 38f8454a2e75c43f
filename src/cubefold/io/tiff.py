"""TIFF cubes, labels and outputs. GDAL reads and writes the georeference and other tags."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import tifffile

from cubefold.arrays.blocks import CACHE_BYTES
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.io import rasters
from cubefold.io.axes import UserAxes
from cubefold.io.gdal import as_crs, georeference_of, open_dataset, open_raster
from cubefold.io.label_rasters import from_raster
from cubefold.io.legend import LEGEND_KEY, colour_table, compact, legend_text
from cubefold.io.masks import Mask
from cubefold.io.tiff_pages import GDAL_TAGS, Structure, read_structure
from cubefold.io.vrt import local_sources

_SIDE_FILES = (
    "{name}.aux.xml",
    "{stem}.tfw",
    "{stem}.tifw",
    "{stem}.wld",
    "{name}.msk",
    "{name}.MSK",
)


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    structure = read_structure(path, user)
    source, stated = structure.source, structure.spectral_axis
    if not (side_files := _side_files(path)) and not structure.has_gdal_tags:
        return Scene(source, **stated, files=(path,))
    if any(file.suffix.lower() == ".msk" for file in side_files):
        local_sources(path)
    with open_raster(path) as raster:
        if (raster.height, raster.width, raster.count) != source.shape:  # a stack of pages
            return _scene(path, structure, raster)
        described = rasters.describe(path, source, raster)
    if described["source"].shape != source.shape:  # without its alpha band
        stated = {}
    return Scene(**stated | described, files=(path, *side_files))


def read_mask(path: Path, scene: Scene | None = None) -> Mask:
    structure = read_structure(path, is_map=True)
    with open_raster(path) as raster:
        return from_raster(_scene(path, structure, raster), raster, scene, structure.lossy)


def save_map(draft: Path, labels: Labels) -> None:
    values, table = compact(labels.values), colour_table(labels)
    if table is not None:
        values = values.astype(np.min_scalar_type(len(table) - 1), copy=False)
    options = {"nodata": 0, "compress": "deflate", "zlevel": 1, "blockysize": 64}
    with (
        draft.open("wb") as file,
        _create(file, values[:, :, None], labels.georeference, **options) as raster,
    ):
        if table is not None:
            raster.write_colormap(1, dict(enumerate(map(tuple, table.tolist()))))
        raster.update_tags(**{LEGEND_KEY: legend_text(labels)})
        raster.write(values, 1)


def save_features(draft: Path, features: np.ndarray, georeference: Georeference | None) -> None:
    """GDAL words the tags, for one pixel. It would reorder the values twice, so tifffile writes."""
    sample = io.BytesIO()
    with _create(sample, features[:1, :1], georeference, nodata=np.nan) as raster:
        raster.descriptions = [f"Feature {number + 1}" for number in range(features.shape[2])]
    with tifffile.TiffFile(sample, offset=0) as tiff:
        tags = [tag.astuple() for tag in tiff.pages.first.tags if tag.code in GDAL_TAGS]
    tifffile.imwrite(
        draft,
        features if features.shape[2] > 1 else features[:, :, 0],
        photometric="minisblack",
        planarconfig="contig",
        rowsperstrip=max(1, CACHE_BYTES // features[0].nbytes),
        metadata=None,
        extratags=tags,
    )


@contextmanager
def _create(
    file: IO[bytes], values: np.ndarray, place: Georeference | None, **options: Any
) -> Iterator[Any]:
    """GDAL writes into memory, as it would not tell of a full disk."""
    from rasterio import Affine, MemoryFile
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS

    if place and place.control_points:
        points = [
            GroundControlPoint(row, column, x, y) for column, row, x, y in place.control_points
        ]
        options |= {"gcps": points, "crs": as_crs(place.crs) if place.crs else CRS()}
    elif place:
        options |= {"transform": Affine(*place.transform), "crs": place.crs and as_crs(place.crs)}
    height, width, count = values.shape
    size = {"height": height, "width": width, "count": count, "dtype": values.dtype.name}
    with MemoryFile() as memory:
        with open_dataset(memory.name, "w", "GTiff", **size, **options) as raster:
            yield raster
        file.write(memory.read())


def _side_files(path: Path) -> list[Path]:
    side = [path.with_name(form.format(name=path.name, stem=path.stem)) for form in _SIDE_FILES]
    return list(filter(Path.is_file, side))


def _scene(path: Path, structure: Structure, raster: Any) -> Scene:
    """The stored values, with no band left out."""
    return Scene(
        structure.source,
        **structure.spectral_axis,
        nodata=raster.nodata,
        georeference=georeference_of(raster),
        files=(path, *_side_files(path)),
    )
