"""What recall takes from the results of a task's tools. They may be huge, so each use of them is bounded."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hindsight_core.episodic.records import Step
from hindsight_core.model.plain import as_text
from hindsight_core.text.terms import terms_of

MOST_RESULTS = 12
RESULT_CHARS = 10_000

# A page holds most words of any query, so past its opening only references are indexed.
_OPENING_CHARS = 1_500
_MOST_TERMS = 200
_WORD = re.compile(r"[A-Za-z0-9]++(?:[_-][A-Za-z0-9]++)*+")
_REFERENCE = re.compile(r"(?!\d{4}-\d\d-\d\d|(?:19|20)\d\d\Z)(?=.*\d.*\d).{4,40}\Z")


class Result(NamedTuple):
    tool: str
    text: str


def results_of(steps: Sequence[Step]) -> list[Result]:
    """Latest first."""
    worked = [step for step in steps if step.kind == "call" and step.error is None][-MOST_RESULTS:]
    return [Result(s.name, as_text(s.result)[:RESULT_CHARS]) for s in reversed(worked) if s.result is not None]


def result_terms(results: Sequence[Result]) -> list[str]:
    """Without repeats."""
    words: dict[str, None] = {}
    references: dict[str, None] = {}
    for _, text in results:
        if len(words) < _MOST_TERMS:
            words |= dict.fromkeys(terms_of(text[:_OPENING_CHARS], or_any=False))
        if len(references) < _MOST_TERMS:
            references |= dict.fromkeys(terms_of(" ".join(references_in(text)), or_any=False))
    return list(dict.fromkeys([*list(words)[:_MOST_TERMS], *list(references)[:_MOST_TERMS]]))


def references_in(text: str) -> list[str]:
    """Words such as an order's number or a booking's code."""
    return [word for word in _WORD.findall(text) if not word.isalpha() and _REFERENCE.match(word[:41])]
