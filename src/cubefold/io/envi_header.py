"""The text of an ENVI header."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.formats import first_bytes
from cubefold.io.text import decode
from cubefold.messages import warn

MAX_HEADER_BYTES = 4 * 2**20
_MAX_MARKS = 200_000  # lines, fields and lists together

_KEY = re.compile(r"^([^=\n{}]{1,120})=[ \t]*(\n\s*(?=\{))?", re.MULTILINE)
_COMMENT = re.compile(r";.*")
# A list has no escapes, so look-alikes stand in for the three signs that would break one.
_SIGNS, _STAND_INS = ",{}", "\ufe50\ufe5b\ufe5c"


class Header:
    """The fields of a header, by lower-case name. An empty field counts as absent."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self._fields: dict[str, list[str]] = {}
        for key, value in _split_fields(text, path):
            if value:
                self._fields.setdefault(key, []).append(value)

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def text(self, key: str, default: str = "") -> str:
        return self._fields.get(key, [default])[-1]

    def items(self, key: str) -> list[str]:
        restore = str.maketrans(_STAND_INS, _SIGNS)
        parts = self.text(key).split(",") if key in self else []
        return [" ".join(part.split()).translate(restore) for part in parts]

    def word(self, key: str, default: str | None = None) -> str:
        """A field that the pixels' layout depends on, so it must have exactly one value."""
        values = {value.lower() for value in self._fields.get(key, [])}
        if len(values) > 1:
            raise self.fault(f"gives '{key}' more than once, with different values")
        if values:
            return values.pop()
        if default is None:
            raise self.fault(f"has no '{key}'")
        return default

    def whole(self, key: str, default: int | None = None, least: int = 0) -> int:
        word = self.word(key, None if default is None else str(default))
        match = re.fullmatch(r"\+?([0-9]{1,30})(\.0*)?", word)
        if not match or int(match[1]) < least:
            raise self.fault(f"has '{key} = {word[:40]}', not a whole number of at least {least}")
        return int(match[1])

    def numbers(self, key: str, *counts: int) -> np.ndarray | None:
        """A list of numbers, of one of the lengths in ``counts`` if any are given."""
        if key not in self:
            return None
        text = self.text(key)
        words = re.findall(r"[^\s,;]+", _COMMENT.sub("", text))
        if counts and len(words) not in counts:
            # Programs in many countries write {400,5; 450,25} or {400,5, 450,25}.
            spaced = [word.strip(",").replace(",", ".") for word in re.findall(r"[^\s;]+", text)]
            if len(spaced) not in counts or (len(spaced) == 1 and max(counts) > 1):
                raise self.fault(f"has {len(words)} values in '{key}', where {counts[0]} belong")
            words = spaced
        try:
            return np.array([float(word) for word in words])
        except ValueError:
            raise self.fault(f"has something other than numbers in '{key}'") from None

    def number(self, key: str) -> float | None:
        values = self.numbers(key, 1)
        return None if values is None else float(values[0])

    def fault(self, what: str) -> CubefoldError:
        return CubefoldError(f"{self.path} {what}. Mend the header in a text editor.")


def read_header(path: Path) -> Header:
    data = first_bytes(path, MAX_HEADER_BYTES + 1)
    too_long = len(data) > MAX_HEADER_BYTES or sum(map(data.count, b"\n={")) > _MAX_MARKS
    if too_long or not re.search(rb"(?i)envi|samples", data.replace(b"\0", b"")):
        raise CubefoldError(
            f"{path} is not an ENVI header, which is a short text that gives samples, lines and "
            "bands. Export the cube as ENVI or GeoTIFF."
        )
    # The fields that place the pixels are ASCII in every encoding, so no text can block them.
    text = data.replace(b"\0", b"").decode("ascii", "replace")
    if not data.isascii():
        decoded = decode(data)
        text = decoded if decoded.count("=") == text.count("=") else text
    return Header(text, path)


def format_header(fields: Mapping[str, object]) -> str:
    lines = ["ENVI"]
    for key, value in fields.items():
        lines.append(f"{key} = {_format_list(value) if isinstance(value, list) else value}")
    return "\n".join(lines) + "\n"


def _format_list(values: Sequence[object]) -> str:
    protect = str.maketrans(_SIGNS, _STAND_INS)
    items = [" ".join(str(value).split()).translate(protect) for value in values]
    # GDAL limits a line's length. A line that starts with a comma is never taken for a comment.
    return "{" + "\n, ".join(", ".join(items[i : i + 60]) for i in range(0, len(items), 60)) + "}"


def _split_fields(text: str, path: Path) -> list[tuple[str, str]]:
    lines = (line.strip() for line in re.split(r"[\r\n]+", text))
    text = "\n".join(line for line in lines if not line.startswith((";", "#"))) + "\n"
    closing = _closing_braces(text)
    fields, position, unclosed = [], 0, None
    while match := _KEY.search(text, position):
        key, start = " ".join(match[1].replace("_", " ").lower().split()), match.end()
        if start in closing:
            position = closing[start]
            value = text[start + 1 : position]
        elif text.startswith("{", start):
            following = _KEY.search(text, start)
            position = following.start() if following else len(text)
            value, unclosed = text[start + 1 : position], key
        else:
            position = text.index("\n", start)
            value = _COMMENT.sub("", text[start:position]).strip(" \t\"'")
        fields.append((key, value.strip()))
    if unclosed is not None:
        warn(f"{path}: the brace of '{unclosed}' never closes; it was read up to the next field.")
    return fields


def _closing_braces(text: str) -> dict[int, int]:
    closing, opened = {}, []
    # In Asian encodings, the second byte of a letter may look like an opening brace.
    for brace in re.finditer(r"(?<![^\0-\x7f])\{|\}", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            closing[opened.pop()] = brace.start()
    return closing
