"""Finds the list of facts in a language model's answer: bare, in a fence, inside prose, or cut short."""

import json
import re
from typing import Any, NamedTuple

MAX_ANSWER_CHARS = 200_000
_OPENING = re.compile(r"""\[(?=\s*[\[{\]"])|\{(?=\s*["}])""")
_BETWEEN = re.compile(r"[\s,]*")
_MOST_FALSE_STARTS = 100
_decoder = json.JSONDecoder(strict=False)


class Answer(NamedTuple):
    items: list[Any]
    """What stands where a fact should. Each is still to be checked."""
    problem: str | None = None


def read_answer(text: str) -> Answer:
    if len(text) > MAX_ANSWER_CHARS:
        return Answer([], f"The answer has {len(text):,} characters; the limit is {MAX_ANSWER_CHARS:,}.")
    items: list[Any] = []
    position, false_starts, has_list = 0, 0, False
    while false_starts < _MOST_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        try:
            value, position = _decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            # The whole facts inside a broken list or wrapper are met next.
            position = opening.end()
            if mended := _mended_list(text, opening.start()):
                value, position = mended
            else:
                false_starts += 1
                continue
        if (found := _facts_in(value)) is not None:
            items += found
            has_list = True
    if false_starts:
        return Answer(items, "The answer's JSON is broken or cut short.")
    return Answer(items, None if has_list else "The answer holds no JSON list of facts.")


def _mended_list(text: str, start: int) -> tuple[list[Any], int] | None:
    """A list whose only fault is in its commas."""
    if text[start] != "[":
        return None
    values, position = [], start + 1
    while (gap := _BETWEEN.match(text, position)) and not text.startswith("]", gap.end()):
        try:
            value, position = _decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return None
        values.append(value)
    return values, text.index("]", position) + 1


def _facts_in(value: Any) -> list[Any] | None:
    """None for JSON that is about something else."""
    if isinstance(value, dict):
        if any(key.lower() == "subject" for key in value):
            return [value]
        lists = [item for item in value.values() if isinstance(item, list)]
        value = value.get("facts", lists[0] if len(lists) == 1 else None)
    if not isinstance(value, list):
        return None
    is_one_fact = len(value) == 3 and all(isinstance(part, str) for part in value)
    return [value] if is_one_fact else value
