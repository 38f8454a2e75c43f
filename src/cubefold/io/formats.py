"""Tell which format a file has, and turn a library's complaints about it into our own."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cubefold.arrays.blocks import out_of_memory_message
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike

SUFFIXES = {
    "envi": (".hdr", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip"),
    "tiff": (".tif", ".tiff", ".btf", ".gtiff"),
    "matlab": (".mat",),
    "npy": (".npy",),
    "npz": (".npz",),
    "hdf5": (".h5", ".hdf5", ".he5", ".nc"),
    "image": (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".pbm", ".ppm"),
    "shapes": (".geojson", ".json", ".shp", ".gpkg"),
    "table": (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xlsm", ".xls"),
}
_KINDS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}

TOO_LARGE = "If it is not damaged, save it as ENVI or .npy, which are read piece by piece."

_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "matlab": (b"MATLAB ",),
    "npy": (b"\x93NUMPY",),
    "hdf5": (b"\x89HDF\r\n",),
    "image": (b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"),
}


def file_format(source: PathLike) -> str:
    """A key of ``SUFFIXES``. Cameras give ENVI data any extension, so that is the default."""
    path = Path(source)
    if not path.is_file():
        if path.is_dir():
            raise CubefoldError(f"{path} is a folder. Give the name of a file.")
        raise CubefoldError(f"There is no file {path}. Check its name and folder.")
    if not (start := first_bytes(path)):
        raise CubefoldError(f"{path} is empty. Copy or export it again.")
    by_content = next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), "")
    return by_content or format_by_name(path) or "envi"


def format_by_name(path: Path) -> str | None:
    return _KINDS.get(path.suffix.lower())


def first_bytes(path: Path, count: int = 8) -> bytes:
    with reading(path, "a file"), path.open("rb") as file:
        return file.read(count)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Refuse the file if the block fails: parsers meet damage with every type of exception."""
    try:
        yield
    except (CubefoldError, Warning):
        raise
    except PermissionError as error:
        raise CubefoldError(f"There is no permission to read {path}. Check its rights.") from error
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            raise CubefoldError(f"Cannot read {path}. {out_of_memory_message()}") from error
        cause = " ".join(str(error).split())[:160].rstrip(".") or type(error).__name__
        raise CubefoldError(
            f"Cannot read {path} as {kind}: {cause}. It is damaged, cut short or of another "
            "kind; copy or export it again."
        ) from error


def require_length(path: Path, needed: int, found: int | None = None) -> None:
    """Refuse a file that ends before its contents do."""
    found = path.stat().st_size if found is None else found
    if found < needed:
        raise CubefoldError(
            f"{path} is truncated: it holds {found:,} bytes, and its header describes "
            f"{needed:,}. Copy it again, or mend the header."
        )
