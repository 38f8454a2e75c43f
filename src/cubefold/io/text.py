"""Bytes to text."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.messages import notice

# GB 2312 is the everyday part of Chinese Windows's code page; the rest of that page would also
# accept most German and Spanish text. Latin-1 accepts any bytes, so there is always an answer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "latin_1"]


def decode(data: bytes, path: Path | None = None, encoding: str | None = None) -> str:
    """The text, without a byte-order mark."""
    with decoding(path, encoding):
        return data.decode(encoding_of(data, path, encoding)).removeprefix("\ufeff")


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """A file's lines, without line ends of any kind."""
    # Blocks of ASCII tell nothing, and without them a table of numbers is a small sample.
    with path.open("rb", buffering=2**18) as file:
        sample = b"".join(b for b in iter(partial(file.read, 2**11), b"") if not b.isascii())
    with decoding(path, encoding), path.open(encoding=encoding_of(sample, path, encoding)) as lines:
        return [line.rstrip("\n\x1a").removeprefix("\ufeff") for line in lines]


def encoding_of(data: bytes, path: Path | None = None, asked: str | None = None) -> str:
    """The encoding that was asked for, unless UTF-8's mark says otherwise; else a guess."""
    if asked:
        "".encode(asked)  # refuses what is no encoding of text
        return "utf-8" if data.startswith(codecs.BOM_UTF8) else codecs.lookup(asked).name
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
        words = re.findall(r"[A-Za-z\x80-\U0010ffff]+", str(match)[: 2**20])
        names = list(dict.fromkeys(word[:30] for word in words if not word.isascii()))
        notice(
            f"{path}: read as {encoding}, which gives {', '.join(map(repr, names[:6]))}. "
            "If that is garbled, give --encoding, or save the file as UTF-8."
        )
    return encoding


@contextmanager
def decoding(path: Path | None, encoding: str | None) -> Iterator[None]:
    """Refuse an encoding that is unknown, or that the bytes do not fit."""
    try:
        yield
    except LookupError:
        raise CubefoldError(
            f"Cannot read {path}: there is no encoding {encoding!r}. "
            "Give --encoding one such as utf-8, gbk or cp1252."
        ) from None
    except UnicodeError:
        raise CubefoldError(
            f"{path} is not {encoding or 'readable'} text. "
            "Give the right --encoding, or save the file as UTF-8."
        ) from None
