"""Makes a request of a view and of what earlier requests added to it. Nothing here reads the store.

A request is known by its answer, and an answer by the conversation up to it. So any process finds the same requests
in the same messages, each fork of a thread finds its own, and the framework's state needs to hold nothing.
"""

import json
from collections.abc import Iterable, Sequence, Set
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import plain
from hindsight_core.text.terms import short_hash
from hindsight_core.traces.records import Addition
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


def names_of(path: str, answer: Message, session_id: str | None) -> list[str]:
    """What the request that got `answer` is stored under, the surest first.

    The first outlasts an edit of the answer. The others find it for a client that sends back only the words.
    """
    by_words, identity = _follow(path, answer), signatures_in(answer) or answer.get("id")
    exact = [short_hash(ascii((path, session_id, identity)))] if identity else []
    return [*exact, short_hash(ascii((by_words, session_id))), by_words]


def names_of_failure(path: str, last: Message, session_id: str | None) -> list[str]:
    """For a request that ended with `last` and got no answer. The second name outlasts condensing."""
    return [short_hash(ascii((each, session_id, "failed"))) for each in (path, _follow(str(last.get("id")), last))]


def seal_of(sent: Iterable[Message], answer: Message) -> str | None:
    if not (signatures := signatures_in(answer)):
        return None
    return _seal(reduce(_digest, sent, ""), signatures)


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
    messages: Sequence[Message], seals: Set[str | None], trusted: Set[str] = frozenset()
) -> list[Message]:
    """Signed thinking stays only behind the very messages that it was written for, or if its signature is `trusted`."""
    valid, digest, digested = list(messages), "", 0
    for position, message in enumerate(messages):
        if (signatures := signatures_in(message)) and not trusted >= set(signatures):
            digest, digested = reduce(_digest, valid[digested:position], digest), position
            if _seal(digest, signatures) not in seals:
                valid[position] = without_thinking(message)
    return valid


def _seal(digest: str, signatures: list[str]) -> str:
    return short_hash(ascii((digest, signatures)))


def _follow(path: str, message: Message) -> str:
    """Only what survives a checkpoint, a client's JSON, and a person's edit of a call's arguments counts."""
    text = content_text(message.get("content")).strip()
    calls = [call["id"] for call in message.get("tool_calls") or ()]
    return short_hash(ascii((path, message["role"], text[:_KNOWN_BY_CHARS], len(text), calls)))


def _digest(digest: str, message: Message) -> str:
    fields = [message.get(key) or None for key in ("role", "content", "tool_calls", "tool_call_id")]
    return short_hash(digest + json.dumps(plain(fields), sort_keys=True, ensure_ascii=False))
