"""The runs of words in a query that may name an entity."""

import re
from collections.abc import Container, Iterator
from itertools import islice

from hindsight_core.semantic.facts.names import FIRST_PERSON, joined, key_of, without_dots, words_of
from hindsight_core.text.terms import STOP_WORDS

_LONGEST_NAME = 16
_MOST_KEYS = 1_500
_MOST_RUNS = 100
_SELF = FIRST_PERSON | {"user"}
# "Show me the report" is not about the one who asks.
_REQUESTS = ("give", "help", "let", "show", "tell")
_JOINERS = ("of", "and")
_CAPITALS = re.compile(r"\b[A-Z]{2,}\b|(?<=[\w,] )[A-Z][a-z]+\b|^[A-Z][a-z]+(?='s\b)")
_CAPITALISED_RUN = re.compile(r"\b[A-Z]\w*(?: (?:of |the |and )*[A-Z]\w*){1,15}")
_ABOUT_USER = re.compile(r"\b(?:about (?:me|myself|the user)|who am i|who i am)\b|关于我(?!的)|我是谁", re.IGNORECASE)

Span = tuple[int, int]


class Mentions:
    def __init__(self, text: str) -> None:
        self.asks_about_user = bool(_ABOUT_USER.search(text))
        self._words = words_of(text)
        # "US", "IT" and "Will" are names where they are written as names.
        self._fillers = (STOP_WORDS - {word.lower() for word in _CAPITALS.findall(without_dots(text))}) | FIRST_PERSON
        self._spans: dict[str, list[Span]] = {}
        for key, span in islice(self._candidates(), _MOST_KEYS):
            self._spans.setdefault(key, []).append(span)
        for phrase in islice(dict.fromkeys(_CAPITALISED_RUN.findall(text)), _MOST_RUNS):
            # Its first word may only be opening a sentence.
            self.notice(key_of(phrase))
            self.notice(key_of(phrase.partition(" ")[2]))

    @property
    def keys(self) -> list[str]:
        """Those worth looking up. A long query has room only for short or capitalised ones."""
        return list(self._spans)

    def notice(self, key: str) -> bool:
        """Whether the query holds a key that was not among those looked up."""
        words = key.split(" ")
        if key in self._spans or len(words) == 1 or words[0] not in self._words or self._fillers.issuperset(words):
            return False
        starts = (n for n, word in enumerate(self._words) if word == words[0])
        if spans := [(n, n + len(words)) for n in starts if self._words[n : n + len(words)] == words]:
            self._spans[key] = spans
        return bool(spans)

    def resolve(self, known: Container[str]) -> tuple[list[str], bool]:
        """The known keys that stand somewhere outside any longer one, and whether an "I" or "my" does."""
        found = [(span, key) for key, spans in self._spans.items() if key in known for span in spans]
        outer, reach = set(), 0
        for start, end in sorted({span for span, _ in found}, key=lambda span: (span[0], -span[1])):
            if end > reach:
                outer.add((start, end))
                reach = end
        covered = {n for start, end in outer for n in range(start, end)}
        speaks_of_self = any(
            word in _SELF and n not in covered and not (word == "me" and n and self._words[n - 1] in _REQUESTS)
            for n, word in enumerate(self._words)
        )
        return list(dict.fromkeys(key for span, key in found if span in outer)), speaks_of_self

    def _candidates(self) -> Iterator[tuple[str, Span]]:
        for length in range(1, _LONGEST_NAME + 1):
            for start in range(len(self._words) - length + 1):
                run = self._words[start : start + length]
                if run[0] in _JOINERS or run[-1] in _JOINERS or run[-1] == "the":
                    continue
                key = joined(run)
                if not self._fillers.issuperset(key.split(" ")) and not (key.isdigit() and len(key) < 3):
                    for form in _number_forms(key) if length <= 3 and run[-1] not in self._fillers else [key]:
                        yield form, (start, start + length)


def _number_forms(key: str) -> list[str]:
    """The key, and its likely singular or plural."""
    if not (len(key) > 2 and key[-3:].isascii() and key[-3:].isalpha()):
        return [key]
    if not key.endswith("s"):
        return [key, key + "s"]
    return [key, key[:-3] + "y" if key.endswith("ies") else key[:-1]]
