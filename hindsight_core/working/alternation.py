"""Makes roles alternate where a view left messages out, since some chat templates refuse any other order."""

from collections.abc import Sequence, Set
from typing import Any

from hindsight_core.model.messages import Message
from hindsight_core.working.content import FRAME_TOKENS

# By the roles on each side. A user after a tool result is out of turn too: the assistant has yet to answer.
_FILLERS: dict[tuple[str, str], Message] = {
    ("tool", "user"): {"role": "assistant", "content": "(…)"},
    ("assistant", "assistant"): {"role": "user", "content": "(…)"},
}
FILLER_TOKENS = FRAME_TOKENS + 3


def alternating(messages: Sequence[Message], seams: Set[int], *, as_parts: bool = False) -> list[Message]:
    """`seams` are the positions of the messages that did not follow the one before in the conversation itself."""
    mended: list[Message] = []
    for position, message in enumerate(messages):
        roles = (mended[-1]["role"], message["role"]) if mended and position in seams else None
        if roles == ("user", "user"):
            before = mended.pop()
            message = before | message | {"content": joined(before["content"], message["content"], as_parts)}
        elif roles in _FILLERS:
            mended.append(dict(_FILLERS[roles]))
        mended.append(message)
    return mended


def count_fillers(messages: Sequence[Message], seams: Set[int]) -> int:
    return sum((messages[at - 1]["role"], messages[at]["role"]) in _FILLERS for at in seams)


def joined(first: str | list[Any], second: str | list[Any], as_parts: bool = False) -> str | list[Any]:
    """Two contents as one. `as_parts` keeps two texts apart."""
    if not (first and second):
        return first or second
    if isinstance(first, str) and isinstance(second, str) and not as_parts:
        return f"{first}\n\n{second}"
    # Clients that join the parts put one line break between them.
    lead = [{"type": "text", "text": f"{first}\n" if as_parts else first}] if isinstance(first, str) else first
    return [*lead, *([{"type": "text", "text": second}] if isinstance(second, str) else second)]
