"""Bytes to text."""

import codecs
from functools import partial
from pathlib import Path

from cubefold.messages import notice

# GB 2312 is the everyday part of Chinese Windows's code page; the rest of that page would also
# accept most German and Spanish text. Latin-1 accepts any bytes, so there is always an answer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "latin_1"]


def decode(data: bytes, path: Path | None = None) -> str:
    """Text saved as Unicode, or by a Chinese or Western Windows; without a byte-order mark."""
    return data.decode(encoding_of(data, path)).removeprefix("\ufeff")


def read_lines(path: Path) -> list[str]:
    """A file of such text as lines, without line ends of any kind."""
    # Blocks of ASCII tell nothing, and without them a table of numbers is a small sample.
    with path.open("rb", buffering=2**18) as file:
        sample = b"".join(b for b in iter(partial(file.read, 2**11), b"") if not b.isascii())
    with path.open(encoding=encoding_of(sample, path)) as lines:
        lines._CHUNK_SIZE = 2**17  # type: ignore[attr-defined]  # 8 KB is less than a wide row
        return [line.rstrip("\n\x1a").removeprefix("\ufeff") for line in lines]


def encoding_of(data: bytes, path: Path | None = None) -> str:
    """Any encoding but Unicode is a guess, so for a file a notice names it."""
    from charset_normalizer import from_bytes

    # A few words among numbers mislead the library's statistics, even against valid UTF-8.
    # With a sample of one character, the strictest encoding that fits all the bytes wins.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    assert match is not None
    encoding = codecs.lookup(match.encoding).name  # as GDAL spells it too
    if path and not encoding.startswith("utf"):
        notice(f"{path}: read as {encoding}. If its names look garbled, save it as UTF-8.")
    return encoding
