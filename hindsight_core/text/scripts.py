"""Which writing system a text is in."""

import re
from typing import Literal

Script = Literal["latin", "cjk", "other"]

# Scripts written without spaces between words: Thai, kana and Han. Hangul joins them for its glued-on particles.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_LATIN_WORD = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff_]+")
_OTHER_WORD = re.compile(f"[^\\W\\d_A-Za-z\u00c0-\u024f\u1e00-\u1eff{UNSPACED}]+")
_SAMPLE_CHARS = 2000


def count_unspaced(text: str) -> int:
    return 0 if text.isascii() else len(text) - len(_UNSPACED.sub("", text))


def main_script(text: str) -> Script:
    """The script of most of the words. Two unspaced characters count as a word."""
    if text.isascii():
        return "latin"
    sample = text[:_SAMPLE_CHARS]
    words: dict[Script, float] = {
        "latin": len(_LATIN_WORD.findall(sample)),
        "cjk": count_unspaced(sample) / 1.9,
        "other": len(_OTHER_WORD.findall(sample)),
    }
    return max(words, key=words.__getitem__)


def is_chinese(text: str) -> bool:
    return main_script(text) == "cjk" and bool(_HAN.search(text)) and not _KANA.search(text)
