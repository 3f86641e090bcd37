"""The two places where a conversation's messages may be. Each gives a view of them even while the store is down."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

from hindsight_core import forks
from hindsight_core.access import defaults_of
from hindsight_core.episodic.records import Episode
from hindsight_core.memory import Memory
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message
from hindsight_core.turns.guard import Guard
from hindsight_core.working.condensing import Beside
from hindsight_core.working.context_window import Held, look_up_window, remember_window, show_window
from hindsight_core.working.session import Session, show_session, take_over
from hindsight_core.working.transcript import KnownCondensations, Record, Transcript
from hindsight_core.working.view import Force, Shown


class History(Protocol):
    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        """The view, condensed first if it and what is sent beside it pass a limit or, if `is_crowded`, come close."""


class HeldHistory:
    """Messages that a framework holds. It keeps `records` beside them for the next call, if it keeps anything.

    Args:
        overrides: Of the working options.
        known: Stands in for records that were not kept, and spares checking those that were against every message.
    """

    def __init__(
        self,
        memory: Memory,
        overrides: Mapping[str, Any],
        guard: Guard,
        messages: Transcript[Any],
        records: list[Record],
        known: KnownCondensations,
        session_id: str | None,
    ) -> None:
        self.messages = messages
        self.records = records
        self.force: Force | None = None
        self.hides_something = False
        """Whether the latest view left out or shortened a message."""
        self._open_window = partial(memory.context_window, **overrides)
        self._guard = guard
        self._known = known
        # A summary that is remembered is so for one session, which has to write its own.
        remembers = overrides.get("remember_summaries", defaults_of(memory).working.remember_summaries)
        self._owner = memory.user_id, memory.agent_id, session_id if remembers else None
        self._session_id = session_id
        self._is_checked = self._is_fresh = False
        if (found := known.find(self._owner, messages)) and (not records or records == found.records):
            self.records, self._is_checked, self._is_fresh = found.records, True, found.is_fresh and not records
        self._were_known = self.records if self._is_checked else None

    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        force: Force | None = "crowded" if is_crowded else self.force
        is_fresh, self.force, self._is_fresh = self._is_fresh, None, False
        fitted = self._guard.attempt(
            "condense the request",
            lambda: show_window(self._open_window(), self._held(), beside, force, self._session_id),
        )
        shown, self.records = fitted or (Shown(list(self.messages)), self.records)
        self._is_checked |= fitted is not None
        whole = {*map(id, shown.messages)}.intersection(id(message) for message, _ in self.messages.read())
        self.hides_something = len(whole) < len(self.messages)
        # After an overflow, earlier blocks must go even if there was no message to condense.
        return shown._replace(is_condensed=True) if force == "overflow" or is_fresh else shown

    def was_answered(self) -> None:
        """As a checkpoint does, this keeps nothing of a call that failed."""
        if self._is_checked and self.records and self.records != self._were_known:
            self._known.keep(self._owner, self.messages, self.records)

    def look_up(self, query: str) -> str:
        return look_up_window(self._open_window(), query, self._held())

    def remember(self, session_id: str) -> Episode | None:
        return remember_window(self._open_window(), session_id, self._held())

    def _held(self) -> Held:
        return Held(self.messages, self.records, trusted=self._is_checked)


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
                (partial(take_over, self.session) if must_replace else self.session.extend)(messages)
            except InvalidInputError as refusal:
                # No outage: it would be refused again, and the caller must hear of it.
                return refusal
            return True

        outcome = self._guard.attempt("save the conversation", write)
        if isinstance(outcome, InvalidInputError):
            raise outcome
        self._unsaved, self._must_replace = ([], False) if outcome else (messages, must_replace)
