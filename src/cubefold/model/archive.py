"""The model file: a zip of ``model.json`` and ``.npy`` arrays. Nothing in it is ever run."""

import dataclasses
import io
import json
import pkgutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.data.preparation import Preparation
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.npy import read_array
from cubefold.io.outputs import Output
from cubefold.stages.protocol import SAVED_KINDS, saved_as

FORMAT = "cubefold model"
VERSION = 1
INDEX = "model.json"

saved_as("preparation")(Preparation)


class ModelOutput(Output):
    """A model file says what it is, and nobody edits one, so it needs no record."""

    def kinds_of(self, path: Path) -> set[str]:
        with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
            return {json.loads(archive.read(INDEX))["content"]["kind"].replace("_", " ")}
        return set()

    def _record(self, path: Path, draft: Path) -> None:
        pass


def write_archive(file: Path | IO[bytes], content: Any, compress: bool = False) -> None:
    """Save a tree of registered dataclasses, arrays, tuples, dicts and plain values."""
    members: dict[str, bytes] = {}

    def store(array: np.ndarray) -> str:
        name, buffer = f"array_{len(members)}.npy", io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[name] = buffer.getvalue()
        return name

    index = {"format": FORMAT, "version": VERSION, "content": _encode(content, store)}
    with zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a fixed date, so that equal models give equal files.
        for name, data in {INDEX: json.dumps(index, indent=1).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED * compress)


def read_archive(path: PathLike) -> Any:
    """Load what :func:`write_archive` saved, in this release or an earlier one."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise CubefoldError(f"There is no model file {path}. Check the path.")
    with _opening(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(2 * size, f"Opening {path}", "Check that the file is sound.")
    with _opening(path) as archive:
        index = json.loads(archive.read(INDEX))
        if index["format"] != FORMAT:
            raise ValueError("it holds something else")
        if index["version"] > VERSION:
            raise _Newer
        return _decode(index["content"], archive)


@contextmanager
def _opening(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _Newer:
        raise CubefoldError(
            f"{path} was written by a newer cubefold. Upgrade cubefold to open it."
        ) from None
    except _DAMAGE as error:
        raise CubefoldError(
            f"{path} is damaged, or is not a cubefold model ({error}). "
            "Copy it again, or make it anew with `cubefold fit`."
        ) from error


class _Newer(Exception):
    """The file holds something that this release does not know."""


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _encode(value: Any, store: Callable[[np.ndarray], str]) -> Any:
    """The tree as JSON can hold it, with each array handed to ``store`` for a name."""
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if isinstance(value, tuple | list):
        return [_encode(item, store) for item in value]
    if isinstance(value, Mapping):
        return {"items": [_encode(pair, store) for pair in value.items()]}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    kind = next((name for name, part in SAVED_KINDS.items() if part is type(value)), None)
    if kind is None:
        raise TypeError(f"A model file cannot hold a {type(value).__name__}.")
    # Fields that describe only this process, such as paths, are marked compare=False.
    fields = [field.name for field in dataclasses.fields(value) if field.compare]
    return {"kind": kind, "fields": {name: _encode(getattr(value, name), store) for name in fields}}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return read_array(io.BytesIO(archive.read(value["array"])))
    if "items" in value:
        return dict(_decode(value["items"], archive))
    part = _saved_kind(value["kind"])
    if not value["fields"].keys() <= {f.name for f in dataclasses.fields(part) if f.compare}:
        raise _Newer
    return part(**{name: _decode(item, archive) for name, item in value["fields"].items()})


def _saved_kind(kind: str) -> type:
    """Kinds register themselves when imported, so import our own modules until it is found."""
    stages = pkgutil.iter_modules(import_module("cubefold.stages").__path__, "stages.")
    for module in (*(each.name for each in stages), "model.model", "cohort.model"):
        if kind not in SAVED_KINDS:
            import_module(f"cubefold.{module}")
    if kind not in SAVED_KINDS:
        raise _Newer
    return SAVED_KINDS[kind]
