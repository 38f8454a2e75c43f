"""JCAMP-DX (McDonald and Wilks, Applied Spectroscopy 42, 1988).

The jcamp package misreads repeat counts above 9 and lines that mix the compressed forms, and
only prints a failed check. So the tables are decoded here.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.spectra.recording import Recording
from cubefold.io.text import decode

Block = dict[str, str]

# Each letter stands for a form, a sign and a first digit.
_LETTERS = {
    letter: (form, f"{sign}{digit}")
    for form, sign, letters in (
        ("SQZ", "", "@ABCDEFGHI"),
        ("SQZ", "-", " abcdefghi"),
        ("DIF", "", "%JKLMNOPQR"),
        ("DIF", "-", " jklmnopqr"),
        ("DUP", "", " STUVWXYZs"),
    )
    for digit, letter in enumerate(letters)
    if letter != " "
}
_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED = re.compile(r"[+-]?\d+\.\d*[Ee][+-]\d+|[@%A-Za-s+-]?[\d.]+|[^\s,;]")
_MOST_POINTS = 10**7


def read(path: Path, variable: str | None) -> list[Recording]:
    blocks = list(_blocks(decode(path.read_bytes())))
    curves = [block for block in blocks if block.keys() & {"XYDATA", "XYPOINTS"}]
    peaks = [b for b in blocks if "PEAKTABLE" in b and "MASS" in b.get("DATATYPE", "").upper()]
    if not (curves or peaks):
        raise CubefoldError(
            f"{path} has no spectrum as XYDATA or XYPOINTS, and no peak table of masses. "
            "Export it with one of those, or as two columns of text."
        )
    return [_recording(path, block) for block in curves or peaks]


def _blocks(text: str) -> Iterator[Block]:
    """The records of each block, by their labels. A block may lie within another."""
    opened: list[Block] = []
    text = re.sub(r"\$\$.*", "", "\n".join(text.rstrip("\x1a\0").splitlines()))
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE":
            opened.append({})
        if opened and label == "END":
            yield opened.pop()
        elif opened:
            opened[-1][label] = value.strip()
    if opened:
        raise ValueError("its ##END= is missing")


def _recording(path: Path, block: Block) -> Recording:
    def number(label: str, default: str | None = None) -> float:
        if (text := block.get(label) or default) is None:
            raise ValueError(f"its ##{label}= is missing")
        return float(text.replace(",", "."))

    table = block.get("XYDATA") or block.get("XYPOINTS") or block["PEAKTABLE"]
    form, _, body = table.partition("\n")
    if (form := "".join(form.split()).upper()) == "(X++(Y..Y))":
        count = int(number("NPOINTS"))
        y = np.array(_ordinates(body, min(count, _MOST_POINTS)))
        x = np.linspace(number("FIRSTX"), number("LASTX"), len(y))
    elif form == "(XY..XY)":
        x, y = np.reshape([_plain(word) for word in _PLAIN.findall(body)], (-1, 2)).T
        x, count = x * number("XFACTOR", "1"), int(number("NPOINTS", str(len(y))))
    else:
        raise ValueError(f"its table has the form {form[:20]}, not (X++(Y..Y)) or (XY..XY)")
    if len(y) != count:
        raise ValueError(f"it has {len(y):,} points, and ##NPOINTS= says {count:,}")
    quantity = f"{block.get('YUNITS', '')} {block.get('DATATYPE', '')}"
    return Recording.of(path, y * number("YFACTOR", "1"), x, block.get("XUNITS", ""), quantity)


def _plain(word: str) -> float:
    return np.nan if word == "?" else float(word)


def _ordinates(body: str, most: int) -> list[float]:
    """Each line is an abscissa and then ordinates, in any mixture of the forms."""
    # E is an exponent or a squeezed 5. Plain numbers need a separator on every line.
    is_plain = not re.search(r"[@%A-DF-Za-df-s]|(?m:^ *[\d.]+(?:[Ee]\d*)+ *$)", body)
    values: list[float] = []
    step = None  # the difference that gave the last value, if one did
    lines = [line for line in body.splitlines() if line.strip()]
    for at, line in enumerate(lines, start=1):
        words = (_PLAIN if is_plain else _COMPRESSED).findall(line)[1:]
        for place, word in enumerate(words):
            form, first = _LETTERS.get(word[0], ("SQZ", word[0]))
            number = _plain(first + word[1:])
            if form == "SQZ" and place == 0 and step is not None:
                # After a difference, the next line repeats the value as a check.
                is_closing = at == len(lines) and len(words) == 1 and number == 0
                if not (is_closing or np.isclose(number, values[-1], 1e-9, 1e-6)):
                    raise ValueError(f"the check at the start of {line[:20]!r} fails")
                step = None
            elif form == "DUP":
                if len(values) + number - 1 > most:
                    raise ValueError("it has more points than ##NPOINTS= says")
                values += [values[-1] + (step or 0) * k for k in range(1, int(number))]
            else:
                step = number if form == "DIF" else None
                values.append(number if step is None else values[-1] + step)
    return values
