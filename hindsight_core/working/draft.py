"""The view, as condensers work on it."""

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.working.groups import Event, Group
from hindsight_core.working.tally import Tally


class Draft:
    """What a condenser is given. It may forget and mask, but cannot make the view invalid or lose the task."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally

    @property
    def events(self) -> list[Event]:
        """The messages in the view, in order. Read them; change them only through `forget` and `mask`."""
        return self._tally.events()

    @property
    def old_events(self) -> list[Event]:
        """Those that are not pinned, recent, or among the first `keep_first`."""
        tally = self._tally
        kept = tally.pinned | tally.recent
        return tally.events(group for group in tally.groups.values() if group not in kept and not tally.is_head(group))

    @property
    def tokens(self) -> int:
        """With the system prompt, the tool schemas, and room for the summary."""
        return self._tally.total_tokens

    @property
    def is_small_enough(self) -> bool:
        budget = self._tally.budget
        return self.tokens <= budget.target_tokens and self._tally.total_events <= budget.target_events

    def is_pinned(self, id: int) -> bool:
        """The system prompt, the first and the latest request, and the latest step are."""
        return self._group(id) in self._tally.pinned

    def is_recent(self, id: int) -> bool:
        return self._group(id) in self._tally.recent

    def forget(self, id: int) -> None:
        """Hand a message to the summariser, with the calls and results that belong to it. Pinned ones stay."""
        group = self._group(id)
        if group.id in self._tally.groups and not self.is_pinned(id):
            self._tally.forget(group)

    def mask(self, id: int, note: str) -> None:
        """Show a note in place of a message's content. Pinned ones stay as they are."""
        if not isinstance(note, str):
            raise wrong_type("note", "a string", note)
        group = self._group(id)
        if group.id in self._tally.groups and not self.is_pinned(id):
            event = next(event for event in group.events if event.id == id)
            event.mask = note.strip() or "[Left out.]"
            self._tally.show(event)

    def _group(self, id: int) -> Group:
        if not isinstance(id, int) or id not in self._tally.group_of:
            raise InvalidInputError("A condenser named a message that is not in the view. Use the `id` of an event.")
        return self._tally.group_of[id]
