"""Whether a prompt holds what it should, and the count of that over many prompts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import mean
from typing import NamedTuple

from benchmarks.records import Record
from hindsight_core.text.sizes import estimate_tokens

_FEWEST_TRIPLES = 5


class Verdict(NamedTuple):
    measure: str
    text: str
    holds: bool


def is_quoted(text: str, prompt: str) -> bool:
    return text.casefold() in prompt.casefold()


def is_conveyed(text: str, prompt: str) -> bool:
    """A sentence may be shown in part, so half of its word triples suffice. A name must be whole, or in the plural."""
    if len(triples := _triples(text)) >= _FEWEST_TRIPLES:
        return 2 * len(triples & _triples(prompt)) >= len(triples)
    return has_word(text, prompt) or has_word(f"{text}s", prompt)


def has_word(word: str, text: str) -> bool:
    # ASCII, since Chinese puts no space around a word.
    return bool(re.search(rf"(?<!\w){re.escape(word.casefold())}(?!\w)", text.casefold(), re.ASCII))


def verdicts_on(request: Record, prompt: str, is_shown: Callable[[str, str], bool]) -> Iterator[Verdict]:
    for text in request.get("needs", ()):
        yield Verdict("needed", text, is_shown(text, prompt))
    for old, *later in request.get("replaced", ()):
        yield Verdict("not stale", old, not is_shown(old, prompt) or any(is_shown(new, prompt) for new in later))
    for text in request.get("never", ()):
        yield Verdict("not misleading", text, not is_shown(text, prompt))


class Tally:
    """One contender's results."""

    def __init__(self, show_misses: bool = False) -> None:
        self.scores: defaultdict[str, list[float]] = defaultdict(list)
        self.tokens: list[int] = []
        self._show_misses = show_misses

    def add(self, asked: str, recalled: str, verdicts: Iterable[Verdict], group: str | None = None) -> None:
        """`recalled` is memory's part of the prompt. A verdict also counts towards its `group`."""
        self.tokens.append(estimate_tokens(recalled))
        missed = []
        for measure, text, holds in verdicts:
            self.scores[measure].append(holds)
            if group:
                self.scores[f"{measure}, {group}"].append(holds)
            if not holds:
                missed.append(f"{measure}: {text}")
        if missed and self._show_misses:
            print(f"MISSED for: {asked}", *missed, recalled, sep="\n", end="\n\n")

    def report(self, contender: str) -> None:
        print(contender)
        for measure, scores in sorted(self.scores.items()):
            print(f"  {measure}: {mean(scores):.3f} of {len(scores)}")
        if self.tokens:
            print(f"  tokens in {len(self.tokens)} prompts: mean {mean(self.tokens):.0f}, most {max(self.tokens)}")


def _triples(text: str) -> set[str]:
    words = re.findall(r"\w+", text.casefold())
    return {" ".join(words[start : start + 3]) for start in range(len(words) - 2)}
