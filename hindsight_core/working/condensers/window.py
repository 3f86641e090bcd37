"""Forgets the middle of a conversation."""

from dataclasses import dataclass

from hindsight_core.working.draft import Draft


@dataclass(frozen=True, slots=True)
class ConversationWindowCondenser:
    """Keeps the first `keep_first` messages, the system prompt, the first and latest requests, and the recent tail."""

    def condense(self, draft: Draft) -> None:
        for event in draft.old_events:
            if draft.is_small_enough:
                break
            draft.forget(event.id)
