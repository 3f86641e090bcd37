"""What follows a failed call, and the comparisons that every search for its retry makes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from hindsight_core.episodic.calls.call import Call, Change
from hindsight_core.model.plain import as_text
from hindsight_core.text.sizes import clip, one_line

MOST_EDITS = 3

_MOST_LATER_CALLS = 30
_MOST_WORDS = 400
_SHOWN_CHARS = 70
_VALUE_CHARS = 24
_ALIKE = 0.6
_SETTING = re.compile(r"cwd|dir|env|timeout|database|schema|\Adb", re.IGNORECASE)
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Sequel:
    calls: Sequence[Call]
    at: int
    """Where the failed one is."""
    request: str = ""
    next_turn: float = float("inf")
    """The number of the first step that belongs to a later request."""
    next_request: str = ""

    @property
    def failed(self) -> Call:
        return self.calls[self.at]

    @property
    def earlier(self) -> Sequence[Call]:
        return self.calls[max(self.at - 4 * _MOST_LATER_CALLS, 0) : self.at]

    @property
    def later(self) -> Sequence[Call]:
        return self.calls[self.at + 1 : self.at + 1 + _MOST_LATER_CALLS]

    def has_shown(self, word: str, later: Call) -> bool:
        """Whether a look around, the error or the user gave the word, before a call that uses it."""
        looks = (
            call
            for call in (*self.earlier[-_MOST_LATER_CALLS:], self.failed, *self.later)
            if call.number < later.number
        )
        said = self.next_request if later.number >= self.next_turn else ""
        return mentions(said, word) or any(mentions(call.output, word) for call in looks)

    def is_another_errand(self, later: Call, old: str, new: str) -> bool:
        """Whether the user asked for `new` as they had for `old`: "Install foo and bar", or next "Install bar"."""
        if later.number < self.next_turn:
            return mentions(self.request, old) and mentions(self.request, new)
        is_asked_alike = self.request.lower().split()[:1] == self.next_request.lower().split()[:1]
        return is_asked_alike and mentions(self.next_request, new) and "instead" not in self.next_request


def mentions(text: str, word: str) -> bool:
    word, text = word.lower(), text.lower()
    return word in text and bool(word) and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def likeness(old: Sequence[str], new: Sequence[str]) -> float:
    return SequenceMatcher(None, old[:_MOST_WORDS], new[:_MOST_WORDS], autojunk=False).ratio()


def is_spelt_alike(old: str, new: str) -> bool:
    return likeness(old.lower(), new.lower()) >= _ALIKE


def edits(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    """Where the words differ."""
    blocks = SequenceMatcher(None, old[:_MOST_WORDS], new[:_MOST_WORDS], autojunk=False).get_opcodes()
    return [(range(a, b), range(c, d)) for what, a, b, c, d in blocks if what != "equal"]


def edit_of(before: str, after: str) -> Change:
    return Change("", clip(one_line(before), _SHOWN_CHARS) or None, clip(one_line(after), _SHOWN_CHARS) or None)


def argument_changes(before: Any, after: Any, path: str = "") -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in after | before:
            yield from argument_changes(before.get(key, _ABSENT), after.get(key, _ABSENT), f"{path}.{key}".lstrip("."))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from argument_changes(old, new, f"{path}[{index}]" if len(after) > 1 else path)
    else:
        yield Change(path or "input", _short(before), _short(after))


def setting_changes(failed: Call, retry: Call) -> list[Change]:
    """Of a general tool's other arguments, those that say where and how it runs."""
    before, after = (
        {key: value for key, value in call.arguments.items() if _SETTING.search(key)} for call in (failed, retry)
    )
    return list(argument_changes(before, after))


def waited(failed: Call, retry: Call) -> float:
    return (retry.step.at - failed.step.at).total_seconds()


def _short(value: Any) -> str | None:
    if value is _ABSENT:
        return None
    text = one_line(as_text(value)[:200]) or '""'
    if isinstance(value, list) and len(text) > _VALUE_CHARS:
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return clip(text, _VALUE_CHARS)
