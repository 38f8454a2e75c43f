"""Bytes to text."""

import io

# GB 2312 is the everyday part of Chinese Windows's code page; the rest of that page would also
# accept most German and Spanish text. Latin-1 accepts any bytes, so there is always an answer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    """Text saved as Unicode, or by a Chinese or Western Windows; without a byte-order mark."""
    return data.decode(_encoding(data)).removeprefix("\ufeff")


def decode_lines(data: bytes) -> list[str]:
    """The same text as lines, without line ends of any kind."""
    lines = io.TextIOWrapper(io.BytesIO(data), _encoding(data))
    return [line.rstrip("\n\x1a").removeprefix("\ufeff") for line in lines]


def _encoding(data: bytes) -> str:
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
    return match.encoding
