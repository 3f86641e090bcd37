"""Finds again what has left the view."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from hindsight_core.model.checks import check_text
from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.terms import terms_of
from hindsight_core.working.attachments import attachment_lines

LOOK_UP_DESCRIPTION = (
    "Search the earlier messages of this conversation that were condensed, masked or shortened. "
    'Give a few keywords, or "#12" to read message 12, or "#12.2" for its second page.'
)

_QUERY_CHARS = 2_000
_PAGE_CHARS = 4_000
_PASSAGE_CHARS = 700
_OVERLAP_CHARS = 150
_MOST_PASSAGES = 5
_HINT_CHARS = 4
_MOST_ATTACHMENTS = 5
_ADDRESS_CHARS = 2_000
_ADDRESS = re.compile(r"\b[a-z][a-z\d]{1,9}://[^\s\"'<>]+")
_NUMBER = re.compile(r"\s*(?:message )?#(\d{1,9})(?:\.(\d{1,9}))?\s*", re.IGNORECASE)


class _Passage(NamedTuple):
    id: int
    start: int
    text: str
    terms: Counter[str]


def look_up(query: str, messages: Mapping[int, Message], in_view: Set[int]) -> str:
    """The answer, worded for a model."""
    number = _NUMBER.fullmatch(check_text("query", query, _QUERY_CHARS))
    # A number that is no message's may be an order's or a ticket's.
    if number and int(number[1]) in messages:
        return _page(int(number[1]), messages[int(number[1])], int(number[2] or 1))
    wanted = set(terms_of(query))
    # Splitting text into terms is slow, so only passages that hold the start of some word are split.
    hints = {word[:_HINT_CHARS] for word in (*wanted, *query.casefold().split())}
    passages = [
        passage
        for id, message in messages.items()
        if id not in in_view
        for passage in _passages(id, _text_of(message), wanted, hints)
    ]
    holders = Counter(term for passage in passages for term in passage.terms)
    phrase = query.strip().casefold()

    def score(passage: _Passage) -> tuple[float, int]:
        weights = (math.log(1 + len(passages) / holders[term]) * n / (n + 0.3) for term, n in passage.terms.items())
        return sum(weights) * (1 + (phrase in passage.text.casefold())), passage.id

    best: list[_Passage] = []
    for passage in sorted(passages, key=score, reverse=True):
        if len(best) == _MOST_PASSAGES:
            break
        if not any(_repeats(passage, other) for other in best):
            best.append(passage)
    found = (_quoted(passage, messages[passage.id]) for passage in best)
    return "\n\n".join(found) or "Nothing that has left the conversation matches. Try other words."


def _quoted(passage: _Passage, message: Message) -> str:
    """Half an address is of no use, so none is cut, and the message's attachments come with any part of it."""
    text, start, end = _text_of(message), passage.start, passage.start + _PASSAGE_CHARS
    for address in _ADDRESS.finditer(text, max(start - _ADDRESS_CHARS, 0), end + _ADDRESS_CHARS):
        if address.start() < passage.start + _PASSAGE_CHARS and address.end() > passage.start:
            start, end = min(start, address.start()), max(end, address.end())
    shown = text[start:end]
    attached = [line for line in attachment_lines(message) if line not in shown][:_MOST_ATTACHMENTS]
    return "\n".join([f"[#{passage.id}.{passage.start // _PAGE_CHARS + 1}, {message['role']}]", shown, *attached])


def _repeats(one: _Passage, other: _Passage) -> bool:
    return one.text == other.text or (one.id == other.id and abs(one.start - other.start) < _PASSAGE_CHARS)


def _text_of(message: Message) -> str:
    calls = (
        f"{call['function']['name']}({as_text(plain(call_arguments(call)))})"
        for call in message.get("tool_calls") or ()
    )
    return "\n".join([content_text(message.get("content")), *attachment_lines(message), *calls]).strip()


def _page(id: int, message: Message, page: int) -> str:
    text = _text_of(message)
    pages = max(math.ceil(len(text) / _PAGE_CHARS), 1)
    page = min(max(page, 1), pages)
    return f"[#{id}, {message['role']}, page {page} of {pages}]\n{text[(page - 1) * _PAGE_CHARS : page * _PAGE_CHARS]}"


def _passages(id: int, text: str, wanted: Set[str], hints: Set[str]) -> Iterator[_Passage]:
    for start in range(0, max(len(text) - _OVERLAP_CHARS, 1), _PASSAGE_CHARS - _OVERLAP_CHARS):
        passage = text[start : start + _PASSAGE_CHARS]
        if not any(map(passage.casefold().__contains__, hints)):
            continue
        if terms := Counter(term for term in terms_of(passage) if term in wanted):
            yield _Passage(id, start, passage, terms)
