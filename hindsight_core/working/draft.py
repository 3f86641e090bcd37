"""The view, as condensers work on it."""

from collections.abc import Callable

from hindsight_core.episodic.calls.failures import is_tool_error
from hindsight_core.model.checks import check_string
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message
from hindsight_core.working.groups import Event, Group
from hindsight_core.working.view_size import ViewSize


class Draft:
    """What a condenser is given. It may forget and mask, but cannot make the view invalid or lose the task."""

    def __init__(self, tally: ViewSize) -> None:
        self._size = tally
        self._is_error: Callable[[Message], bool] = is_tool_error

    @property
    def events(self) -> list[Event]:
        """The messages in the view, in order. Read them; change them only through `forget` and `mask`."""
        return self._size.events()

    @property
    def old_events(self) -> list[Event]:
        """Those that are not pinned, recent, or among the first `keep_first`."""
        size = self._size
        kept = size.pinned | size.recent
        return size.events(group for group in size.groups.values() if group not in kept and not size.is_head(group))

    @property
    def tokens(self) -> int:
        """With the system prompt, the tool schemas, and room for the summary."""
        return self._size.total_tokens

    @property
    def is_small_enough(self) -> bool:
        budget = self._size.budget
        most = budget.target_tokens if self._size.forgotten else budget.masked_tokens
        return self.tokens <= most and self._size.total_events <= budget.target_events

    def is_pinned(self, id: int) -> bool:
        """The system prompt, the first and the latest request, and the latest step are."""
        return self._group(id) in self._size.pinned

    def is_recent(self, id: int) -> bool:
        return self._group(id) in self._size.recent

    def forget(self, id: int) -> None:
        """Hand a message to the summariser, with the calls and results that belong to it. Pinned ones stay."""
        group = self._group(id)
        if group.id in self._size.groups and not self.is_pinned(id):
            self._size.forget(group)

    def mask(self, id: int, note: str) -> None:
        """Show a note in place of a message's content. Pinned ones stay as they are."""
        check_string("note", note)
        group = self._group(id)
        if group.id in self._size.groups and not self.is_pinned(id):
            event = next(event for event in group.events if event.id == id)
            event.mask = note.strip() or "[Left out.]"
            self._size.show(event)

    def _group(self, id: int) -> Group:
        if not isinstance(id, int) or id not in self._size.group_of:
            raise InvalidInputError("A condenser named a message that is not in the view. Use the `id` of an event.")
        return self._size.group_of[id]


def draft_of(size: ViewSize, is_error: Callable[[Message], bool]) -> Draft:
    draft = Draft(size)
    draft._is_error = is_error
    return draft


def has_failed(draft: Draft, result: Event) -> bool:
    return bool(draft._is_error(result.original | {"name": result.tool}))
