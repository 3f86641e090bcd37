"""Cuts a text down to the sentences that bear on a query."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from heapq import nlargest

from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.sizes import clip_tokens, estimate_tokens, one_line
from hindsight_core.text.terms import terms_of
from hindsight_core.text.unicode import lowered
from hindsight_core.text.utterances import is_filler, points_back, revises

Focus = Mapping[str, float]
"""The terms that are sought, each with its weight."""

GAP = "…"

_CLAUSE_END = re.compile(r"[,;](?=\s\D|\")|[，；、]")
_ROUGH_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_BREAK = re.compile(r"[.!?] |[。！？\n]")
_DIGIT = re.compile(r"\d")
_LONGEST_SENTENCE_TOKENS = 45
_RUN_TOKENS = 20
_SHORTEST_CLAUSE_CHARS = 12
# A long text is first searched for the first letters of the terms, and only its best stretches are read.
_STRETCH_CHARS = 160
_MOST_STRETCHES = 2
_MOST_TERMS = 12
_PREFIX_CHARS = 4
_MOST_MATCHES = 5
_TOLD_ALREADY = 0.35
_WEAKEST_SHARE = 0.3
# A figure or a change is more often what was wanted than the words around it are.
_FIGURE_BONUS, _CHANGE_BONUS = 0.3, 0.3


class Excerpts:
    """Reads a text once, for excerpts of any size. Each is one line, with `GAP` where something is left out."""

    def __init__(self, text: str, focus: Focus) -> None:
        self._text = text
        self._focus = focus
        self._pieces: list[tuple[int, int]] = []
        self._held: list[dict[str, float]] = []

    def within(self, tokens: int) -> str:
        if len(self._text) <= 8 * tokens and estimate_tokens(whole := one_line(self._text)) <= tokens:
            return whole
        if not self._pieces:
            self._read()
        if not self._pieces:
            return ""
        chosen: list[int] = []
        room = tokens
        for number in self._by_worth(chosen):
            cost = estimate_tokens(self._piece(number)) + 1
            if cost <= room or not chosen:
                chosen.append(number)
                room -= cost
        return clip_tokens(self._joined(sorted(chosen)), tokens)

    def _read(self) -> None:
        for start, end in _regions(self._text, self._focus, _MOST_STRETCHES):
            self._pieces += [(start + begin, start + stop) for begin, stop in _pieces(self._text[start:end])]
        pieces = [self._text[start:end] for start, end in self._pieces]
        held = [sorted(self._focus.keys() & terms_of(piece)) for piece in pieces]
        spread = Counter(term for terms in held for term in terms)
        self._held = [{term: self._focus[term] / spread[term] ** 0.5 for term in terms} for terms in held]
        worth = [sum(weights.values()) for weights in self._held]
        contending = max(worth, default=0) / (1 + _FIGURE_BONUS + _CHANGE_BONUS)
        for number, piece in enumerate(pieces):
            if worth[number] > contending:
                bonus = 1 + _FIGURE_BONUS * bool(_DIGIT.search(piece)) + _CHANGE_BONUS * revises(piece)
                self._held[number] = {term: bonus * weight for term, weight in self._held[number].items()}

    def _by_worth(self, chosen: list[int]) -> Iterator[int]:
        """The best piece and what completes it, the other matches, and then their neighbours. `chosen` grows."""
        waiting = [number for number, held in enumerate(self._held) if held]
        if not waiting:
            yield from self._opening(chosen)
            return
        waiting = nlargest(_MOST_MATCHES, waiting, key=lambda number: sum(self._held[number].values()))
        told: set[str] = set()

        def gain(number: int) -> float:
            return sum(weight * (_TOLD_ALREADY if term in told else 1) for term, weight in self._held[number].items())

        weakest = _WEAKEST_SHARE * max(map(gain, waiting))
        while waiting and gain(best := max(waiting, key=gain)) >= weakest:
            waiting.remove(best)
            if best not in chosen:
                yield best
                if best not in chosen:
                    break
                yield from (number for number in self._completing(best) if number not in chosen)
            told.update(self._held[best])
        for step in 1, -1:
            if self._touch(chosen[0], near := chosen[0] + step) and near not in chosen and not self._is_filler(near):
                yield near

    def _completing(self, number: int) -> Iterator[int]:
        """The rest of a long sentence, and what the next says of it: "It has since moved to Friday"."""
        if self._touch(number, before := number - 1) and not self._ends_sentence(before):
            yield before
        if self._touch(number, after := number + 1):
            following = self._piece(after)
            if not self._ends_sentence(number) or revises(following) or (points_back(following[:6])):
                yield after

    def _opening(self, chosen: list[int]) -> Iterator[int]:
        for number in range(len(self._pieces)):
            if not self._is_filler(number) or number == len(self._pieces) - 1:
                yield number
                if number not in chosen:
                    return

    def _piece(self, number: int) -> str:
        return one_line(self._text[slice(*self._pieces[number])])

    def _is_filler(self, number: int) -> bool:
        return is_filler(self._piece(number))

    def _ends_sentence(self, number: int) -> bool:
        end = self._pieces[number][1]
        return self._text[end - 1] in ".!?。！？" or self._text[end : end + 1] == "\n"

    def _touch(self, one: int, other: int) -> bool:
        first, second = sorted((one, other))
        if first < 0 or second >= len(self._pieces) or second - first > 1:
            return False
        return not self._text[self._pieces[first][1] : self._pieces[second][0]].strip()

    def _joined(self, numbers: list[int]) -> str:
        runs: list[tuple[int, int]] = []
        for at, number in enumerate(numbers):
            start, end = self._pieces[number]
            runs.append((runs.pop()[0] if at and self._touch(numbers[at - 1], number) else start, end))
        text = f" {GAP} ".join(one_line(self._text[start:end]) for start, end in runs)
        if self._text[runs[-1][1] :].strip():
            text = text.rstrip(".,;。，；") + GAP
        return GAP + text if self._text[: runs[0][0]].strip() else text


def best_sentence(text: str, focus: Focus) -> str:
    """Found roughly, at a small part of an excerpt's cost. Of a long one, only the stretch around the match."""
    start, end = _regions(text, focus, 1)[0]
    sentences = _ROUGH_END.split(text[start:end])
    if len(sentences) == 1:
        return sentences[0]
    prefixes = [(_prefix(term), weight) for term, weight in focus.items()]
    worth = [sum([weight for prefix, weight in prefixes if prefix in each]) for each in map(str.lower, sentences)]
    return sentences[worth.index(max(worth))]


def may_hold(text: str, focus: Focus) -> bool:
    """Far cheaper than reading its terms."""
    lower = text.lower()
    return any(_prefix(term) in lower for term in focus)


def _prefix(term: str) -> str:
    """What a word must begin with to have this stem, irregular forms aside."""
    return term[: max(_PREFIX_CHARS, len(term) - 1)] if term.isalpha() else term


def _regions(text: str, focus: Focus, count: int) -> list[tuple[int, int]]:
    """Of a long text, the few stretches that have most of what is sought, each with room for its sentence."""
    if len(text) <= count * 2 * _STRETCH_CHARS:
        return [(0, len(text))]
    lower = lowered(text)
    worth: dict[int, float] = {}
    for term in nlargest(_MOST_TERMS, focus, key=focus.__getitem__):
        prefix, stretches = _prefix(term), []
        place = lower.find(prefix)
        while place >= 0:
            stretches.append(place // _STRETCH_CHARS)
            place = lower.find(prefix, (stretches[-1] + 1) * _STRETCH_CHARS)
        for stretch in stretches:
            worth[stretch] = worth.get(stretch, 0) + focus[term] / len(stretches) ** 0.5
    best = nlargest(count, worth, key=lambda at: worth[at] + (worth.get(at - 1, 0) + worth.get(at + 1, 0)) / 3)
    regions: list[tuple[int, int]] = []
    for stretch in sorted(best) or range(count):
        start, end = stretch * _STRETCH_CHARS, (stretch + 1) * _STRETCH_CHARS
        before = [*_BREAK.finditer(text, max(start - _STRETCH_CHARS, 0), start)]
        after = _BREAK.search(text, end + _STRETCH_CHARS // 3, end + 2 * _STRETCH_CHARS)
        start = before[-1].end() if before else text.rfind(" ", 0, max(start - _STRETCH_CHARS // 2, 0)) + 1
        start = max(start, stretch * _STRETCH_CHARS - _STRETCH_CHARS)
        if regions and start <= regions[-1][1]:
            start = regions.pop()[0]
        regions.append((start, after.end() if after else end + _STRETCH_CHARS))
    return regions


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """Sentences. A long one comes as clauses, and a long clause as runs of words."""
    for start, end in sentence_spans(text):
        if estimate_tokens(text[start:end]) <= _LONGEST_SENTENCE_TOKENS:
            yield start, end
            continue
        for stop in [*(mark.end() for mark in _CLAUSE_END.finditer(text, start, end)), end]:
            if stop > start and (stop - start >= _SHORTEST_CLAUSE_CHARS or stop == end):
                yield from _runs(text, start, stop)
                start = stop


def _runs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    tokens = estimate_tokens(text[start:end])
    width = (end - start) * _RUN_TOKENS // max(tokens, 1)
    while tokens > _LONGEST_SENTENCE_TOKENS and end - start > 1.5 * width:
        space = text.rfind(" ", start + width // 2, start + width)
        yield start, (start := space if space > 0 else start + width)
    yield start, end
