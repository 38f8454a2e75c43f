"""From classes as people write them to label values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.messages import notice

# These keep their case, because "Na" and "None" may well be classes.
_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}
_SIGN = re.compile(r"\d?[-+±/() ]+")
_POSITIVE = re.compile(r".*\+|pos|positive?|阳性")
_SYMBOLS = re.compile(r"(?:[A-Z][a-z]?\d*)+[+-]*")
_DIGITS = re.compile(r"(\d{1,18})")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,15})(?:[.,]0{1,2}|\.0+)?")


def fold_name(name: str) -> str:
    """What is left of a name without its letter case, spacing, character widths or full stop."""
    visible = unicodedata.normalize("NFKC", name).replace("\u200b", "").replace("\ufeff", "")
    visible = visible.replace("−", "-")
    return " ".join(visible.casefold().split()).rstrip(".。") or visible


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts ``s2`` before ``s10``."""
    parts = _DIGITS.split(fold_name(name))
    parts[1::2] = map(int, parts[1::2])
    return parts


def unify_spellings(cells: Iterable[str]) -> list[str]:
    """Give all cells that fold alike their commonest spelling: ``pmn `` becomes ``PMN``."""
    cells = list(cells)
    spelling = _spellings(Counter(cells))
    return [spelling[cell] for cell in cells]


def _spellings(counts: Mapping[str, int]) -> dict[str, str]:
    tidy = {cell: " ".join(cell.split()) for cell in counts}
    totals: Counter[str] = Counter()
    for cell, count in counts.items():
        totals[tidy[cell]] += count
    commonest: dict[str, str] = {}
    best = {text: commonest.setdefault(fold_name(text), text) for text, _ in totals.most_common()}
    return {cell: best[text] for cell, text in tidy.items()}


def whole_number(text: str) -> int | None:
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def are_whole_numbers(cells: Iterable[str]) -> bool:
    """Whether all cells that are not empty are."""
    return all(whole_number(cell) is not None for cell in set(cells) if cell)


def pair_off(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two columns spell the same classes."""
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def number_classes(cells: Iterable[str], source: object) -> tuple[np.ndarray, dict[int, str]]:
    """A label for each cell, 0 where it is empty, and the classes' names.

    Names become 1, 2, … in alphabetical order. Whole numbers keep their values, except that a
    class 0 or a negative one takes the next free value, and keeps its number as its name.
    ``source`` is what the notice of that calls the file.
    """
    cells = list(cells)
    counts = {c: n for c, n in Counter(cells).items() if c.strip() not in _NO_LABEL}
    if not _dash_is_a_class(set(map(fold_name, counts)), source):
        counts = {cell: count for cell, count in counts.items() if fold_name(cell) != "-"}
    check_spellings(counts, source)
    spelling = _spellings(counts)
    distinct = sorted(set(spelling.values()), key=lambda name: (natural_order(name), name))
    numbers = [number for name in distinct if (number := whole_number(name)) is not None]
    if len(numbers) == len(distinct):
        values, names = _keep_numbers(numbers, source)
    else:
        names = dict(enumerate(distinct, start=1))
        values = list(names)
    value_of = dict(zip(distinct, values, strict=True))
    label_of = {cell: value_of[name] for cell, name in spelling.items()}
    return np.array([label_of.get(cell, 0) for cell in cells], np.int64), names


def check_spellings(names: Iterable[str], source: object) -> None:
    """Refuse names that would become one class, though they may well be two.

    Letter case is mostly sloppy typing, but not in a formula (Co, CO) or a genotype (AA, Aa, aa).
    """
    alike: dict[str | int, list[str]] = {}
    for name in sorted({" ".join(unicodedata.normalize("NFKC", name).split()) for name in names}):
        number = whole_number(name)
        alike.setdefault(fold_name(name) if number is None else number, []).append(name)
    for key, spellings in alike.items():
        if isinstance(key, int):  # 1.000 may be a thousand
            doubtful = spellings if any(re.search(r"[1-9]\.000$", s) for s in spellings) else []
        elif key.isalpha() and len(set(key)) == 1:
            doubtful = [name for name in spellings if name.isalpha()]
        else:
            doubtful = list(filter(_SYMBOLS.fullmatch, spellings))
        if len(doubtful) > 1:
            raise CubefoldError(
                f"{source}: {doubtful[0]!r} and {doubtful[1]!r} may be two classes, or two "
                "spellings of one. Spell them alike, or give one of them another name."
            )


def _dash_is_a_class(names: set[str], source: object) -> bool:
    """Among grades such as + and ++ it is the negative one; elsewhere it marks a gap."""
    if "-" not in names or any(map(_SIGN.fullmatch, names - {"-"})):
        return True
    for name in filter(_POSITIVE.fullmatch, sorted(names)):
        raise CubefoldError(
            f"{source}: beside {name!r}, '-' may be the negative class, or mean no label. "
            "Write 'negative' in its place, or leave it empty."
        )
    notice(f"{source}: took '-' to mean no label.")
    return False


def _keep_numbers(numbers: Sequence[int], source: object) -> tuple[list[int], dict[int, str]]:
    low = sorted({number for number in numbers if number < 1})
    moved = {number: value for value, number in enumerate(low, start=max([0, *numbers]) + 1)}
    values = [moved.get(number, number) for number in numbers]
    if not moved:
        return values, {}
    changes = ", ".join(f"class {number} has the value {value}" for number, value in moved.items())
    notice(f"{source}: {changes}, because values start at 1. Every class keeps its name.")
    return values, dict(sorted(zip(values, map(str, numbers), strict=True)))
