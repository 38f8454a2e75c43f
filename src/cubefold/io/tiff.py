"""TIFF cubes, labels and outputs. GDAL reads and writes the georeference and other tags."""

import io
import re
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
from cubefold.io.axes import UserAxes
from cubefold.io.gdal import as_crs, georeference_of, open_dataset, open_raster
from cubefold.io.label_rasters import from_raster
from cubefold.io.legend import LEGEND_KEY, colour_table, compact, legend_text
from cubefold.io.masks import Mask
from cubefold.io.tiff_pages import GDAL_TAGS, Structure, read_structure
from cubefold.io.wavelengths import from_band_names, in_nanometres

_SIDE_FILES = ("{name}.aux.xml", "{stem}.tfw", "{stem}.tifw", "{stem}.wld")


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    structure = read_structure(path, user)
    if structure.has_gdal_tags or _side_files(path):
        with open_raster(path) as raster:
            return _scene(path, structure, raster)
    return Scene(structure.source, structure.wavelengths, files=(path,))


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

    if place is not None:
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
    source = structure.source
    is_stack = (raster.height, raster.width, raster.count) != source.shape
    own = None if is_stack else _wavelengths(raster)
    scaled = not is_stack and (set(raster.scales) != {1} or any(raster.offsets))
    return Scene(
        source,
        structure.wavelengths if own is None else own,
        nodata=raster.nodata,
        gain=raster.scales if scaled else None,
        offset=raster.offsets if scaled else None,
        georeference=georeference_of(raster),
        files=(path, *_side_files(path)),
    )


def _wavelengths(raster: Any) -> np.ndarray | None:
    """From the tags that GDAL copies out of an ENVI header, else from the bands' names."""
    for domain, key, unit in ((None, "wavelength", ""), ("IMAGERY", "central_wavelength_um", "um")):
        tags = [
            {name.lower(): text for name, text in raster.tags(band, ns=domain).items()}
            for band in raster.indexes
        ]
        if all(re.fullmatch(r"\d+\.?\d*([eE][-+]?\d+)?", band.get(key, "")) for band in tags):
            stated = tags[0].get("wavelength_units") or raster.tags().get("wavelength_units", "")
            return in_nanometres([float(band[key]) for band in tags], unit or stated)
    return from_band_names(raster.descriptions, raster.count)
