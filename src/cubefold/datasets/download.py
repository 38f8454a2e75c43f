"""Find a data set's file in the user's folder or the cache, or else download it."""

import os
from dataclasses import dataclass
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.progress import status

_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class PublicFile:
    """A file, its checksum, and the addresses of the folders that serve it, best first."""

    name: str
    sha256: str
    mirrors: tuple[str, ...] = ()


def fetch(file: PublicFile) -> Path:
    """The path of a copy whose checksum is right."""
    import pooch

    copies = _copies_in_data_folder(file.name)
    for copy in copies:
        if pooch.file_hash(str(copy)) == file.sha256:
            return copy
    if copies:
        raise CubefoldError(
            f"{copies[0]} is not the published file: its SHA-256 is not {file.sha256}. "
            "Get it again, or open it as a file of your own."
        )
    cached = Path(pooch.os_cache("cubefold")) / file.name
    if cached.is_file() and pooch.file_hash(str(cached)) == file.sha256:
        return cached
    failures = []
    for mirror in file.mirrors:
        address = f"{mirror}/{file.name}"
        status(f"Downloading {address}")
        try:
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            pooch.retrieve(address, file.sha256, file.name, cached.parent, downloader=downloader)
        except (OSError, ValueError) as error:
            failures.append(f"\n  {address} ({_reason(error)})")
        else:
            return cached
    problem = f"Could not download {file.name} from:{''.join(failures)}\n"
    if not failures:
        problem = f"{file.name} is not here, and has no public address. "
    raise CubefoldError(
        f"{problem}Get {file.name} by hand and put it in {cached.parent}, "
        "or in a folder that the variable CUBEFOLD_DATA names."
    )


def is_at_hand(name: str) -> bool:
    """Whether a file of this name is in the user's folder or in the cache."""
    import pooch

    return bool(_copies_in_data_folder(name)) or Path(pooch.os_cache("cubefold"), name).is_file()


def _copies_in_data_folder(name: str) -> list[Path]:
    folder = os.environ.get("CUBEFOLD_DATA")
    if not folder:
        return []
    root = Path(folder).expanduser()
    return [
        path
        for pattern in (name, f"*/{name}", f"*/*/{name}")
        for path in sorted(root.glob(pattern))
        if path.is_file()
    ]


def _reason(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    if isinstance(error, requests.RequestException):
        return "no answer, or it broke off"
    return str(error) if isinstance(error, OSError) else "wrong checksum"
