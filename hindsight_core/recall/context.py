"""What a request takes from the conversation before it: "Yes please" has no subject of its own."""

from collections.abc import Sequence
from typing import NamedTuple

from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.sizes import clip
from hindsight_core.text.utterances import asks, commands, is_filler, points_back, subject_terms

_MOST_MESSAGES = 8
_REQUEST_CHARS = 400
_REPLY_CHARS = 200
_FEW_TERMS = 4


class Said(NamedTuple):
    by_user: bool
    text: str


def leans_on(text: str, reply: str) -> bool:
    """Whether a user's message needs what came before to be understood. `reply` is what it follows."""
    if len(text) > _REQUEST_CHARS:
        return False
    terms = subject_terms(text)
    is_short_answer = asks(reply) and not is_filler(reply) and not (asks(text) or commands(text))
    return not terms or (len(terms) <= _FEW_TERMS and (points_back(text) or is_short_answer))


def context_of(request: str, conversation: Sequence[Said]) -> str:
    """The messages since the user last named a subject, or "" if the request stands alone."""
    recent = conversation[-_MOST_MESSAGES:]

    def reply_before(at: int) -> str:
        return recent[at - 1].text if at and not recent[at - 1].by_user else ""

    if not recent or not leans_on(request, last_reply := reply_before(len(recent))):
        return ""
    parts = [_gist(last_reply)]
    for at, said in reversed(list(enumerate(recent))):
        if said.by_user:
            parts.append(clip(said.text, _REQUEST_CHARS))
            if not leans_on(said.text, reply_before(at)):
                break
    return "\n".join(part for part in reversed(parts) if not is_filler(part))


def _gist(reply: str) -> str:
    """Of a long reply, the question that it ends on, or else its opening."""
    if len(reply) > _REPLY_CHARS and asks(reply):
        ending = reply[-_REPLY_CHARS:]
        return ending[sentence_spans(ending)[-1][0] :]
    return clip(reply, _REPLY_CHARS)
