"""Picks the sentences of a message that say something lasting about its writer."""

import re
from typing import Literal, NamedTuple

from hindsight_core.text.sentences import sentence_spans

Sort = Literal["order", "health", "preference", "circumstance"]
MAX_CHARS = 400


class Statement(NamedTuple):
    text: str
    sort: Sort
    confidence: float


_CUES: dict[Sort, re.Pattern[str]] = {
    "health": re.compile(r"allerg|intoleran|diabet|asthma|pregnan|vegetarian|vegan|过敏|吃素|糖尿病", re.I),
    "order": re.compile(r"^(?:please )?(?:always|never|call me|go back to|stop)\b|from now on|以后|叫我", re.I),
    "preference": re.compile(
        r"\b(?:I|user) (?:\w+ ){0,2}(?:prefer|like|love|hate|dislike|enjoy|avoid|refuse)s?\b|aversion|my favou?rite"
        r"|\bI(?:'ve| have)? (?:started|stopped|never|always)|any ?more\b|我.{0,3}(?:喜欢|讨厌|不吃)",
        re.I,
    ),
    "circumstance": re.compile(r"\b(?:I|we)(?:'ve)? (?:live|work|moved|left|use)\b|\bI(?:'m| am) an? |我住|搬到", re.I),
}
_QUESTION = re.compile(r", (?:what|can|could|how|where|which)\b", re.I)


def find_statements(text: str) -> list[Statement]:
    """The lasting statements in `text`, in order, each in the writer's exact words."""
    found = []
    for start, end in sentence_spans(text):
        sentence = _QUESTION.split(text[start:end])[0]
        if len(sentence) <= MAX_CHARS and not sentence.endswith(("?", "？")):
            sort = next((sort for sort, cue in _CUES.items() if cue.search(sentence)), None)
            if sort:
                found.append(Statement(sentence, sort, 0.8))
    return found
