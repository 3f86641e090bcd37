"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

# Every combining mark is among these, as are the two half-width letters that decompose to one.
_MARKS = re.compile(r"((?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){32})")


def normalized(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Python sorts a run of marks in quadratic time, so a run longer than any language has is taken in pieces."""
    return "".join(unicodedata.normalize(form, piece) for piece in _MARKS.split(text))


def lowered(text: str) -> str:
    """In lower case, at its own length. Only "İ" has a lower case that is longer."""
    return text.replace("İ", "i").lower()
