"""The one list of formats: how each is recognised, what reads it, and what that needs."""

import inspect
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from cubefold.errors import CubefoldError

Role = Literal["cube", "labels", "samples"]


@dataclass(frozen=True)
class Format:
    """A kind of file. Its functions are named ``"module:function"``, and imported when needed.

    A reader takes the path, and by name whichever of its role's options it declares.

    Attributes
    ----------
    name : a key; formats that differ only in how they are recognised may share one
    called : what such a file is, for messages
    suffixes, signatures : the ends of its names, in lower case, and the starts of its contents
    test : ``path -> bool``, for a format that those cannot tell. Tests are asked first, in the
        list's order, and only of paths that have one of the suffixes or signatures, if any is given
    folder : whether it is a folder, not a file
    cube : gives a Scene; options ``variable``, ``user`` (the axes)
    labels : gives a Mask or Labels; options ``scene``, ``shape``, ``variable``, ``encoding``,
        ``classes``
    samples : gives Samples; options ``variable``, ``label_column``, ``group_column``, ``encoding``
    is_set : whether it is a sample set rather than a cube, or a function that tells; option
        ``variable``
    extra, needs : the extra that it needs, and the modules by which that shows
    """

    name: str
    called: str
    suffixes: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()
    test: str = ""
    folder: bool = False
    cube: str = ""
    labels: str = ""
    samples: str = ""
    is_set: bool | str = False
    extra: str = ""
    needs: tuple[str, ...] = ()

    def read(self, role: Role, path: Path, **options: Any) -> Any:
        if not (reader := getattr(self, role)):
            wanted = {"cube": "a cube", "labels": "labels", "samples": "a sample set"}[role]
            hint = role == "cube" and self.labels
            remedy = "If it holds the labels, give it after the cube." if hint else "Give another."
            raise CubefoldError(f"{path} is {self.called}, not {wanted}. {remedy}")
        return self._call(reader, path, options)

    def holds_samples(self, path: Path, variable: str | None = None) -> bool:
        if isinstance(self.is_set, bool):
            return self.is_set
        return self._call(self.is_set, path, {"variable": variable})

    def passes_test(self, path: Path, start: bytes) -> bool:
        """Whether it has a test, and that claims a path whose contents begin with ``start``."""
        marked = path.suffix.lower() in self.suffixes or start.startswith(self.signatures)
        is_asked = self.test and (marked or not (self.suffixes or self.signatures))
        return bool(is_asked and _function(self.test)(path))

    def check_extra(self, path: Path) -> None:
        if missing := [module for module in self.needs if find_spec(module) is None]:
            raise CubefoldError(
                f"Reading {path} needs {missing[0]}. Run: pip install 'cubefold[{self.extra}]'"
            )

    def _call(self, name: str, path: Path, options: dict[str, Any]) -> Any:
        self.check_extra(path)
        function = _function(name)
        declared = inspect.signature(function).parameters
        return function(path, **{key: options[key] for key in options if key in declared})


def _function(name: str) -> Any:
    module, function = name.split(":")
    return getattr(import_module(f"cubefold.io.{module}"), function)


_CONTAINER: dict[str, Any] = {
    "cube": "containers:read_cube",
    "labels": "containers:read_labels",
    "samples": "samples:from_container",
    "is_set": "sample_arrays:holds_samples",
}

_GDAL: dict[str, Any] = {"cube": "rasters:read_cube", "labels": "rasters:read_labels"}
_ENMAP: dict[str, Any] = {"test": "product_names:enmap_metadata", "cube": "enmap:read_cube"}
_RECORDED: dict[str, Any] = {
    "cube": "spectra.files:read_cube",
    "samples": "spectra.files:read_samples",
    "is_set": "spectra.files:holds_samples",
    "extra": "spectrometers",
}

FORMATS = (
    # Cubes
    Format("enmap", "an EnMAP product", **_ENMAP),
    Format("enmap", "an EnMAP product", folder=True, **_ENMAP),
    Format(
        "bands",
        "a folder of bands",
        test="product_names:band_files",
        folder=True,
        cube="band_files:read_folder",
        samples="image_folder:read_image_folder",
    ),
    Format(
        "gdal",
        "a raster",
        (".hdr", ".bsq", ".bil", ".bip", ".flt"),
        test="product_names:has_esri_header",
        **_GDAL,
    ),
    Format(
        "gdal",
        "a raster",
        (".vrt", ".jp2", ".j2k", ".pix", ".ntf", ".nitf", ".ers", ".rst", ".kea", ".sdat"),
        (b"<VRTDataset", b"\0\0\0\x0cjP  ", b"PCIDSK  ", b"EHFA_HEADER_TAG", b"NITF0"),
        **_GDAL,
    ),
    Format(
        "envi",
        "an ENVI file",
        (".hdr", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip"),
        cube="envi:read_cube",
        labels="envi:read_labels",
        samples="samples:from_table",  # text of an unknown extension comes here too
    ),
    Format(
        "tiff",
        "a TIFF file",
        (".tif", ".tiff", ".btf", ".gtiff"),
        (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
        cube="tiff:read_cube",
        labels="tiff:read_mask",
        samples="image_folder:read_image_folder",
    ),
    Format("matlab", "a MATLAB file", (".mat",), (b"MATLAB ",), **_CONTAINER),
    Format("npy", "a NumPy file", (".npy",), (b"\x93NUMPY",), **_CONTAINER),
    Format("npz", "a NumPy file", (".npz",), **_CONTAINER),
    Format(
        "hdf5",
        "an HDF5 file",
        (".h5", ".hdf5", ".he5", ".nc", ".nc4"),
        (b"\x89HDF\r\n",),
        **_CONTAINER,
    ),
    Format("netcdf", "a netCDF file", (), (b"CDF\1", b"CDF\2", b"CDF\5"), **_CONTAINER),
    # Labels
    Format(
        "image",
        "a picture",
        (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".pbm", ".ppm"),
        (b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"),
        labels="label_rasters:read_image",
        samples="image_folder:read_image_folder",
    ),
    Format(
        "shapes",
        "a list of shapes or points",
        (".geojson", ".json", ".shp", ".gpkg"),
        labels="labels:from_shapes",
        samples="samples:from_table",
    ),
    Format(
        "envi_roi",
        "a list of ENVI's regions of interest",
        (".txt", ".csv"),
        (b";",),
        test="envi_roi:is_roi_text",
        labels="envi_roi:read_rois",
    ),
    # Spectra. A format that is read through spectra.files has a module of its name there.
    Format(
        "opus", "a Bruker OPUS file", (), (b"\n\n\xfe\xfe",), needs=("brukeropus",), **_RECORDED
    ),
    Format(
        "wdf", "a Renishaw WDF file", (".wdf",), (b"WDF1",), needs=("renishawWiRE",), **_RECORDED
    ),
    Format("spc", "a Galactic SPC file", (".spc",), needs=("spc_io",), **_RECORDED),
    Format(
        "jcamp",
        "a JCAMP-DX file",
        (".jdx", ".dx", ".jcamp", ".jcm"),
        (b"##TITLE=",),
        samples="spectra.files:read_samples",
        is_set=True,
    ),
    Format(
        "agilent",
        "an Agilent image",
        (".dmt", ".dmd", ".bsp", ".dat"),
        test="spectra.agilent:is_agilent",
        needs=("agilent_format",),
        **_RECORDED,
    ),
    Format(
        "tivita",
        "a Tivita cube",
        (".dat",),
        test="spectra.tivita:is_tivita",
        cube="spectra.tivita:read_cube",
    ),
    Format(
        "envi library",
        "an ENVI spectral library",
        (".hdr", ".sli", ".lib", ".esl"),
        test="envi:is_library",
        samples="spectral_library:read_samples",
        is_set=True,
    ),
    Format(
        "orange",
        "a map from Quasar",
        (".tab", ".tsv", ".csv"),
        test="orange_header:is_orange_map",
        cube="orange_map:read_cube",
        samples="samples:from_table",
        is_set="orange_map:holds_samples",
    ),
    Format(
        "table",
        "a table",
        (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xlsm", ".xls", ".dpt", ".xy", ".prn"),
        labels="labels:from_points",
        samples="samples:from_table",
        is_set=True,
    ),
    Format("folder", "a folder", folder=True, samples="samples:from_folder", is_set=True),
)
