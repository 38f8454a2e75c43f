"""The decimal mark, and the numbers that pandas leaves as text: ``1 234,5``, ``−2``, ``15%``."""

import re
import unicodedata

MISSING = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "None", "-", "–", "—", "?")
_MISSING = {mark.lower() for mark in MISSING}

# pandas' own `thousands` drops the mark wherever it stands, so it would read 0.5 as 5.
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:e[+-]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value under a decimal mark: NaN if it is missing, None if it is no number."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    if text in _MISSING or text in ("inf", "+inf", "-inf"):
        return float(text if "inf" in text else "nan")
    digits = text.lstrip("'").removesuffix("%").rstrip()
    if not _NUMBER[decimal].fullmatch(digits):
        return None
    plain = re.sub(rf"[^\de+\-{decimal}]", "", digits).replace(",", ".")
    return float(plain) / (100 if text.endswith("%") else 1)


def fitting_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: both for ``12`` and for ``1,234``."""
    return "".join(mark for mark in ".," if to_number(cell, mark) is not None)
