"""The two places where a conversation's messages may be. Each gives a view of them even while the store is down."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hindsight_core import forks
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message
from hindsight_core.turns.guard import Guard
from hindsight_core.working.condensing import Beside
from hindsight_core.working.context_window import ContextWindow, Record, show_window
from hindsight_core.working.session import Session, show_session
from hindsight_core.working.view import Force, Shown


class History(Protocol):
    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        """The view, condensed first if it and what is sent beside it pass a limit or, if `is_crowded`, come close."""


@dataclass(slots=True)
class HeldHistory:
    """Messages that a framework holds. It keeps `records` beside them for the next call."""

    open_window: Callable[[], ContextWindow]
    guard: Guard
    messages: list[Message]
    records: list[Record]
    session_id: str | None
    force: Force | None = None
    hides_something: bool = False
    """Whether the latest view left out or shortened a message."""

    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        force: Force | None = "crowded" if is_crowded else self.force
        self.force = None
        given = self.messages, self.records, beside, force, self.session_id
        fitted = self.guard.attempt("condense the request", lambda: show_window(self.open_window(), *given))
        shown, self.records = fitted or (Shown(self.messages), self.records)
        self.hides_something = not {*map(id, shown.messages)}.issuperset(map(id, self.messages))
        # After an overflow, earlier blocks must go even if there was no message to condense.
        return shown._replace(is_condensed=True) if force == "overflow" else shown


class StoredHistory:
    """Messages that Hindsight holds. Those that could not be saved are kept here, and saved once the store is back."""

    def __init__(self, session: Session, guard: Guard) -> None:
        self.session = session
        self.latest = Shown([])
        """The last view, and what came after it."""
        self._guard = guard
        self._lock = forks.Lock()
        self._unsaved: list[Message] = []
        self._must_replace = False
        self._condensed = 0

    def extend(self, messages: list[Message]) -> None:
        with self._lock:
            self._save([*self._unsaved, *messages], self._must_replace)
            before = self.latest
            self.latest = before._replace(messages=before.messages + messages, given=before.originals + messages)

    def replace(self, messages: list[Message]) -> None:
        with self._lock:
            self._save(messages, must_replace=True)
            self.latest = Shown(messages)

    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        force: Force | None = "crowded" if is_crowded else None
        with self._lock:
            if self._is_saved() and (
                shown := self._guard.attempt("read the conversation", show_session, self.session, beside, force)
            ):
                self.latest = shown._replace(is_condensed=False)
                self._condensed += shown.is_condensed
                return shown
            return self.latest

    def take_forgotten(self) -> list[Message]:
        """The messages that have left the view through `fit` since this was last asked."""

        def read() -> list[Message]:
            messages = self.session.messages()
            return [messages[id] for each in self.session.condensations()[-count:] for id in each.forgotten]

        count, self._condensed = self._condensed, 0
        return (self._guard.attempt("read the conversation", read) or []) if count else []

    def messages(self) -> list[Message]:
        with self._lock:
            stored = self._guard.attempt("read the conversation", self.session.messages) if self._is_saved() else None
            return self.latest.messages if stored is None else stored

    def _is_saved(self) -> bool:
        if self._unsaved or self._must_replace:
            self._save(self._unsaved, self._must_replace)
        return not (self._unsaved or self._must_replace)

    def _save(self, messages: list[Message], must_replace: bool) -> None:
        def write() -> InvalidInputError | bool:
            try:
                (self.session.replace if must_replace else self.session.extend)(messages)
            except InvalidInputError as refusal:
                # No outage: it would be refused again, and the caller must hear of it.
                return refusal
            return True

        outcome = self._guard.attempt("save the conversation", write)
        if isinstance(outcome, InvalidInputError):
            raise outcome
        self._unsaved, self._must_replace = ([], False) if outcome else (messages, must_replace)
