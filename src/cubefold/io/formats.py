"""Tell which format a file has, and turn a library's complaints about it into our own."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cubefold.arrays.blocks import out_of_memory_message
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.registry import FORMATS, Format

_PLAIN = [entry for entry in FORMATS if not entry.test]
_BY_SUFFIX = {suffix: entry for entry in reversed(_PLAIN) for suffix in entry.suffixes}
SUFFIXES = {entry.name: entry.suffixes for entry in reversed(_PLAIN)}

TOO_LARGE = "If it is not damaged, save it as ENVI or .npy, which are read piece by piece."


def recognise(source: PathLike, tests: bool = True) -> Format:
    """By a format's own test, else by the contents, else by the name.

    Cameras give ENVI data any extension, so that is the default.
    """
    path, start = Path(source), b""
    if not (is_folder := path.is_dir()):
        if not path.is_file():
            raise CubefoldError(f"There is no file {path}. Check its name and folder.")
        if not (start := first_bytes(path, 64)):
            raise CubefoldError(f"{path} is empty. Copy or export it again.")
    for entry in FORMATS if tests else ():
        if entry.folder == is_folder and entry.passes_test(path, start):
            return entry
    for entry in _PLAIN:
        if entry.folder if is_folder else start.startswith(entry.signatures):
            return entry
    return _BY_SUFFIX.get(path.suffix.lower(), _BY_SUFFIX[".hdr"])


def file_format(source: PathLike) -> str:
    """The name of a file's format. A folder that is of no particular format is refused."""
    if (name := recognise(source).name) == "folder":
        raise CubefoldError(f"{source} is a folder. Give the name of a file.")
    return name


def format_by_name(path: Path) -> str | None:
    entry = _BY_SUFFIX.get(path.suffix.lower())
    return entry.name if entry else None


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
