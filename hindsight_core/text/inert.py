"""Keeps stored text from acting as anything but text in a prompt, and recalled text from being stored again."""

import re

from hindsight_core.text.sizes import one_line

BLOCK_PREFIX = "recalled_"

# Control codes, direction overrides, lone surrogates and the invisible tag characters.
_HIDDEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_TAG_START = re.compile(r"[<＜﹤](?![ =]{0,2}[\d$]| [\w.~][\w./-]{0,200}\.\w+(?:[ `]|$))")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z]|[@-Z=>])")
_BLOCK_EDGE = re.compile(f"<(/?){BLOCK_PREFIX}(\\w{{1,40}})>")


def visible(text: str) -> str:
    """The text without characters that hide, reorder or command instead of showing."""
    return _HIDDEN.sub("", text)


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def inert_line(text: str) -> str:
    """One line that can open or close no tag. `< 5` and `< dump.sql` stay as they are."""
    if text.isascii() and text.isprintable() and "<" not in text and "  " not in text:
        return text.strip()
    return _TAG_START.sub("&lt;", one_line(visible(text)))


def without_recalled_blocks(text: str) -> str:
    if BLOCK_PREFIX not in text:
        return text
    kept, copied_to = [], 0
    opened: dict[str, int] = {}
    for edge in _BLOCK_EDGE.finditer(text):
        closes, tag = edge.groups()
        if not closes:
            opened[tag] = edge.start()
        elif tag in opened:
            kept.append(text[copied_to : opened[tag]])
            copied_to = edge.end()
            opened.clear()
    return ("".join(kept) + text[copied_to:]).strip() if kept else text
