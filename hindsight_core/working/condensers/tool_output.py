"""Masks bulky old tool results."""

from dataclasses import dataclass

from hindsight_core.model.checks import check_count
from hindsight_core.model.messages import content_text
from hindsight_core.text.sizes import clip
from hindsight_core.working.draft import Draft
from hindsight_core.working.groups import Event

_OPENING_CHARS = 160


@dataclass(frozen=True, slots=True)
class ToolOutputCondenser:
    """Masks results of `min_tokens` or more, but for those among the last `keep_last` results and the recent tail."""

    keep_last: int = 5
    min_tokens: int = 250

    def __post_init__(self) -> None:
        check_count("keep_last", self.keep_last, 0)
        check_count("min_tokens", self.min_tokens)

    def condense(self, draft: Draft) -> None:
        results = [event for event in draft.events if event.tool]
        for event in results[: max(len(results) - self.keep_last, 0)]:
            if event.mask is None and event.tokens >= self.min_tokens and not draft.is_recent(event.id):
                draft.mask(event.id, note_for(event, "output", _OPENING_CHARS))


def note_for(event: Event, what: str, opening_chars: int) -> str:
    """Keeps the opening, which tends to say what it was, and the number by which it can be looked up."""
    opening = clip(content_text(event.original["content"]).lstrip(), opening_chars) if opening_chars else ""
    return f"{opening}\n[This old {what} is left out. It is message #{event.id}.]".lstrip()
