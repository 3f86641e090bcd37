"""Makes roles alternate where a view left messages out, since some chat templates refuse any other order."""

from collections.abc import Sequence, Set
from typing import Any

from hindsight_core.model.messages import Message
from hindsight_core.working.content import FRAME_TOKENS

_NO_ANSWER: Message = {"role": "assistant", "content": "(…)"}
_NO_REQUEST: Message = {"role": "user", "content": "(…)"}
FILLER_TOKENS = FRAME_TOKENS + 3


def alternating(
    messages: Sequence[Message], seams: Set[int], unanswered: Set[int] = frozenset(), *, as_parts: bool = False
) -> list[Message]:
    """Two messages that the user meant to send in a row stay so.

    Args:
        seams: The positions of the messages that did not follow the one before in the conversation itself.
        unanswered: Those of the messages that follow a request which failed.
    """
    mended: list[Message] = []
    for position, message in enumerate(messages):
        if filler := _filler(messages, position, seams, unanswered):
            mended.append(dict(filler))
        elif position in seams and mended[-1]["role"] == message["role"] == "user":
            before = mended.pop()
            message = before | message | {"content": joined(before["content"], message["content"], as_parts)}
        mended.append(message)
    return mended


def count_fillers(messages: Sequence[Message], seams: Set[int]) -> int:
    return sum(_filler(messages, position, seams, frozenset()) is not None for position in range(len(messages)))


def joined(first: str | list[Any], second: str | list[Any], as_parts: bool = False) -> str | list[Any]:
    """Two contents as one. `as_parts` keeps two texts apart."""
    if not (first and second):
        return first or second
    if isinstance(first, str) and isinstance(second, str) and not as_parts:
        return f"{first}\n\n{second}"
    # Clients that join the parts put one line break between them.
    lead = [{"type": "text", "text": f"{first}\n" if as_parts else first}] if isinstance(first, str) else first
    return [*lead, *([{"type": "text", "text": second}] if isinstance(second, str) else second)]


def _filler(messages: Sequence[Message], position: int, seams: Set[int], unanswered: Set[int]) -> Message | None:
    roles = [message["role"] for message in messages[position - 1 : position + 1]] if position else []
    # After a tool's result it is still the assistant's turn.
    if roles == ["tool", "user"] or (roles == ["user", "user"] and position in unanswered):
        return _NO_ANSWER
    return _NO_REQUEST if roles == ["assistant", "assistant"] and position in seams else None
