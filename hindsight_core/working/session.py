"""A conversation whose messages Hindsight holds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from hindsight_core.episodic.records import Episode
from hindsight_core.model.checks import check_list, wrong_type
from hindsight_core.model.display import Displayed
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message
from hindsight_core.working.condensation import Condensation
from hindsight_core.working.condensing import (
    Beside,
    Keeper,
    KeeperFor,
    announce,
    is_context_overflow,
    keep_summary,
    look_up_in,
    other_tokens,
)
from hindsight_core.working.log import Log, Snapshot
from hindsight_core.working.view import Force, Setup, Shown, View

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class SessionStats:
    messages: int = 0
    condensations: int = 0
    view_messages: int = 0
    view_tokens: int = 0
    fits: bool = True


class Session(Displayed, Handle):
    """Made by `Memory.session`. It holds no state, so any number of threads and processes may share a conversation.

    `system`, `tools` and `reserve_tokens` describe what you send beside the view. They count toward `max_tokens`.
    """

    def __init__(self, log: Log, setup: Setup, keep: KeeperFor) -> None:
        self._log = log
        self._setup = setup
        self._keep = keep

    @property
    def id(self) -> str:
        return self._log.id

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def append(self, message: Mapping[str, Any]) -> None:
        self._log.append([message])

    def extend(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Append all of the messages, next to each other, or none."""
        self._log.append(check_list("messages", messages, "message dicts"))

    def replace(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Start the log afresh with these messages."""
        self._log.restore({"messages": messages})

    def clear(self) -> None:
        """Erase the log and its traces. `Memory.forget_session` also erases the summary kept in long-term memory."""
        self.replace([])

    def messages(self) -> list[Message]:
        """Everything appended, as it was appended."""
        snapshot = self._log.snapshot(is_whole=True)
        return list(snapshot.messages.values()) if snapshot else []

    def view(
        self, *, system: str | None = None, tools: Iterable[object] | None = None, reserve_tokens: int = 0
    ) -> list[Message]:
        """What the model should see now, condensed first if a trigger says so."""
        return self._fit(other_tokens(self._setup, system, tools, reserve_tokens))[0].messages

    def condense(
        self, *, system: str | None = None, tools: Iterable[object] | None = None, reserve_tokens: int = 0
    ) -> Condensation | None:
        """Condense now, aiming at half the size. None if there is nothing to condense."""
        return self._fit(other_tokens(self._setup, system, tools, reserve_tokens), "request")[1]

    def call(
        self,
        model: Callable[[list[Message]], T],
        *,
        system: str | None = None,
        tools: Iterable[object] | None = None,
        reserve_tokens: int = 0,
    ) -> T:
        """Return `model(view)`. If the provider finds the view too long, condense it and try once more."""
        if not callable(model):
            raise wrong_type("model", "a function that takes the messages", model)
        beside = other_tokens(self._setup, system, tools, reserve_tokens)
        shown, _ = self._fit(beside)
        try:
            return model(shown.messages)
        except Exception as error:
            if (shorter := self._view_after(error, beside)) is None:
                raise
        return model(shorter)

    def look_up(self, query: str) -> str:
        """Search what was forgotten, masked or shortened. The answer is worded as a tool's result."""
        snapshot = self._log.snapshot(is_whole=True)
        latest, messages = (snapshot.latest, snapshot.messages) if snapshot else (None, {})
        return look_up_in(self._setup, query, messages, latest)

    def remember(self) -> Episode | None:
        """Keep a summary of the whole conversation in long-term memory, in place of any earlier one."""
        snapshot = self._log.snapshot()
        if snapshot is None:
            return None
        return keep_summary(self._keeper(snapshot), View(self._setup, snapshot.messages.items(), snapshot.latest))

    def condensations(self) -> list[Condensation]:
        return self._log.condensations()

    def stats(self) -> SessionStats:
        """Counts as they stand, without condensing."""
        snapshot = self._log.snapshot()
        if snapshot is None:
            return SessionStats()
        head, view = snapshot.head, View(self._setup, snapshot.messages.items(), snapshot.latest)
        return SessionStats(head.messages, head.condensations, len(view.messages()), view.tokens, view.fits)

    def export(self) -> dict[str, Any] | None:
        """The whole log in a form that JSON can hold, or None if it is empty. It is not redacted."""
        return self._log.export()

    def restore(self, exported: Mapping[str, Any]) -> None:
        """Put what `export` gave, from any session, in the place of this one's log."""
        self._log.restore(exported)

    def _keeper(self, snapshot: Snapshot) -> Keeper:
        return partial(self._keep, self.id, partial(self._log.is_still, snapshot.head))

    def _view_after(self, error: Exception, beside: int) -> list[Message] | None:
        """A shorter view to try again with. None if the error is no overflow, or nothing can be condensed."""
        if not (self._setup.options.enable_condenser and is_context_overflow(error)):
            return None
        shown, condensation = self._fit(beside, "overflow")
        return None if condensation is None else shown.messages

    def _fit(self, beside: int, force: Force | None = None) -> tuple[Shown, Condensation | None]:
        while snapshot := self._log.snapshot():
            view = View(self._setup, snapshot.messages.items(), snapshot.latest, beside)
            condensation = view.condense(snapshot.head.messages, force)
            # It is refused if the log was erased or replaced while the summary was being written.
            if condensation is None or self._log.add(condensation, snapshot.head):
                announce(self._setup, view, condensation, self._keeper(snapshot))
                return view.shown(), condensation
        return Shown([]), None


def show_session(session: Session, beside: Beside, force: Force | None = None) -> Shown:
    """`Session.view`, for a turn."""
    return session._fit(other_tokens(session._setup, *beside), force)[0]


def take_over(session: Session, messages: list[Message]) -> None:
    """`Session.replace`, for a caller that hands in the whole conversation on every turn."""
    session._log.take_over(messages)
