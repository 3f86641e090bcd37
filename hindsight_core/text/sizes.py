"""Measuring and shortening text."""

import math

from hindsight_core.text.scripts import count_unspaced


def estimate_tokens(text: str) -> int:
    """Tokens, without a tokeniser: four ASCII characters make one, a CJK character one, any other letter a half."""
    if text.isascii():
        return math.ceil(len(text) / 4)
    ascii_chars = len(text.encode("ascii", "ignore"))
    unspaced = count_unspaced(text)
    return math.ceil(ascii_chars / 4 + unspaced + (len(text) - ascii_chars - unspaced) / 2)


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, max_chars: int) -> str:
    """The start of the text, cut at a word's end where one is near."""
    if len(text) <= max_chars:
        return text
    head = text[: max(max_chars - 1, 0)]
    space = head.rfind(" ")
    return (head[:space] if space > 0.7 * max_chars else head).rstrip(" ,;:") + "…"


def clip_tokens(text: str, max_tokens: int) -> str:
    while (tokens := estimate_tokens(text)) > max(max_tokens, 1):
        text = clip(text, min(len(text) - 1, len(text) * max_tokens // tokens))
    return text


def shorten_middle(text: str, max_chars: int) -> str:
    """Keeps both ends, where outputs state what they are and how they ended."""
    if len(text) <= max_chars:
        return text
    room = max_chars - len(f"\n[… {len(text):,} characters left out …]\n")
    if room < 2:
        return clip(text, max_chars)
    tail = room // 2
    return f"{text[: room - tail]}\n[… {len(text) - room:,} characters left out …]\n{text[-tail:]}"
