"""The first request stays in the view for good. Without its answer, it would look like work still to do."""

import re
from collections.abc import Iterable
from itertools import dropwhile, groupby

from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import clip_tokens
from hindsight_core.working.condensation import FirstAnswer
from hindsight_core.working.condensers.span import redacted_text
from hindsight_core.working.groups import Group

_QUOTED_TOKENS = 30
_READ_CHARS = 1_000
_YES = re.compile(r"(?:y|yes|yep|yeah|sure|ok|okay|confirm\w*|go ahead|do it|ja|sí|oui)\b|[是好对]|确[认定]", re.I)


def first_answer(groups: Iterable[Group]) -> FirstAnswer | None:
    """None until the user has asked something else."""
    said = dropwhile(lambda group: group.role != "user", (group for group in groups if group.role != "system"))
    # Requests and replies by turns. The last may not be over.
    runs = [list(run) for _, run in groupby(said, key=lambda group: group.role)]
    at = 3 if len(runs) > 2 and _is_confirmed(runs[1], runs[2]) else 1
    if at >= len(runs) - 1:
        return None
    last = runs[at][-1]
    text = "" if last.stand_ins() else inert_line(redacted_text(last.events[-1].original)[:_READ_CHARS])
    return FirstAnswer(last.id, clip_tokens(text, _QUOTED_TOKENS))


def note_on(answer: FirstAnswer) -> str:
    return f'The first request is old, and was answered: "{answer.text}" Do not redo what was done for it.'


def _is_confirmed(replies: list[Group], requests: list[Group]) -> bool:
    """After "Are you sure?" and "Yes", the answer is still to come."""
    asked, replied = (redacted_text(group.events[0].original).strip() for group in (replies[-1], requests[0]))
    return asked.endswith(("?", "？")) and bool(_YES.match(replied))
