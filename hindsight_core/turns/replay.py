"""Makes a request of a view and of what earlier requests added to it. Nothing here reads the store.

A request is known by its answer, and an answer by the conversation up to it. So any process finds the same requests
in the same messages, each fork of a thread finds its own, and the framework's state needs to hold nothing.
"""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import accumulate
from typing import NamedTuple

from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import plain
from hindsight_core.traces.records import Addition, Sent, short_hash
from hindsight_core.turns.thinking import signatures_in, without_thinking
from hindsight_core.working.alternation import joined

# Enough to tell messages apart, at a cost that does not grow with them.
_KNOWN_BY_CHARS = 2_000


class Place(NamedTuple):
    position: int
    addition: Addition


def paths_of(messages: Iterable[Message]) -> list[str]:
    """For each position, and for the end, a hash of the messages before it."""
    return list(accumulate(messages, _follow, initial=""))


def names_of(path: str, answer: Message, session_id: str | None) -> tuple[str, str]:
    """What the request that got `answer` is stored under: for this very answer, and for any with its words.

    The second finds it when a client sends the history back without its ids, or under a new session.
    """
    by_words = _follow(path, answer)
    return short_hash(ascii((by_words, session_id, signatures_in(answer) or answer.get("id")))), by_words


def seal_of(sent: Sequence[Message], seams: Set[int], answer: Message) -> str | None:
    if not (signatures := signatures_in(answer)):
        return None
    digest = _digest("", sent, range(len(sent)), seams)
    return short_hash(ascii((digest, signatures)))


def with_additions(messages: Sequence[Message], places: Iterable[Place], as_parts: bool) -> list[Message]:
    """Blocks go in front of a user's words, and after a tool's result.

    There, nothing that rewrites the system prompt can erase them, and that prompt stays cacheable.
    """
    texts: dict[int, list[str]] = {}
    for position, addition in places:
        texts.setdefault(position, []).append(addition.text)
    added = list(messages)
    for position, each in texts.items():
        message, text = added[position], "\n\n".join(each)
        own = message.get("content") or ""
        content = joined(text, own, as_parts) if message["role"] == "user" else joined(own, text)
        added[position] = message | {"content": content}
    return added


def with_valid_thinking(
    messages: Sequence[Message],
    requests: Mapping[int, Sent],
    trusted: Set[str] = frozenset(),
    seams: Set[int] = frozenset(),
) -> list[Message]:
    """Signed thinking stays only behind the very messages that it was written for, or if its signature is `trusted`."""
    valid, digest, digested = list(messages), "", 0
    for position, message in enumerate(messages):
        if (signatures := signatures_in(message)) and not trusted >= set(signatures):
            digest, digested = _digest(digest, valid, range(digested, position), seams), position
            if position not in requests or requests[position].seal != short_hash(ascii((digest, signatures))):
                valid[position] = without_thinking(message)
    return valid


def _follow(path: str, message: Message) -> str:
    """Only what survives a checkpoint, a client's JSON, and a person's edit of a call's arguments counts."""
    text = content_text(message.get("content")).strip()
    calls = [call["id"] for call in message.get("tool_calls") or ()]
    return short_hash(ascii((path, message["role"], text[:_KNOWN_BY_CHARS], len(text), calls)))


def _digest(digest: str, messages: Sequence[Message], positions: range, seams: Set[int]) -> str:
    """The seams count too, since what makes roles alternate there is sent, and signed, with the messages."""
    for position in positions:
        fields = [messages[position].get(key) or None for key in ("role", "content", "tool_calls", "tool_call_id")]
        digest = short_hash(digest + json.dumps([plain(fields), position in seams], sort_keys=True, ensure_ascii=False))
    return digest
