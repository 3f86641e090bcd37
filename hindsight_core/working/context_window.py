"""Condensing for a framework that holds the messages itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any

from hindsight_core.episodic.records import Episode
from hindsight_core.model.checks import check_choice, check_list, check_name
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message, check_message
from hindsight_core.working.condensation import Condensation, from_json, to_json
from hindsight_core.working.condensing import (
    Beside,
    Keeper,
    KeeperFor,
    announce,
    keep_summary,
    look_up_in,
    other_tokens,
    visible_ids,
)
from hindsight_core.working.transcript import Record, Transcript, fingerprint
from hindsight_core.working.view import Force, Setup, Shown, View

# An edit to a recent message falls back on an earlier record, instead of summarising everything again.
_KEPT_RECORDS = 3


@dataclass(frozen=True, slots=True)
class Fitted:
    messages: list[Message]
    """The view. A message that was not changed is the very object that was passed in."""
    records: list[Record]
    """To be stored in place of the earlier ones, and passed to the next `fit`."""
    condensation: Condensation | None
    tokens: int
    fits: bool


class ContextWindow(Handle):
    """Made by `Memory.context_window`. It stores nothing: you keep its records beside your messages.

    A record is tied to the ids and content of the messages before it, and is ignored once any of them differs.
    """

    def __init__(self, setup: Setup, keep: KeeperFor) -> None:
        self._setup = setup
        self._keep = keep

    def fit(
        self,
        messages: Iterable[Message],
        records: Iterable[Record] = (),
        *,
        system: str | None = None,
        tools: Iterable[object] | None = None,
        reserve_tokens: int = 0,
        force: Force | None = None,
        session_id: str | None = None,
    ) -> Fitted:
        """The view of the messages. `session_id` names the conversation for `remember_summaries`."""
        beside = other_tokens(self._setup, system, tools, reserve_tokens)
        if force is not None:
            check_choice("force", force, ("request", "overflow"))
        view, kept, condensation = self._fit(_checked(messages, records), beside, force, session_id)
        return Fitted(view.messages(), kept, condensation, view.tokens, view.fits)

    def look_up(self, query: str, messages: Iterable[Message], records: Iterable[Record] = ()) -> str:
        """As `Session.look_up`."""
        return look_up_window(self, query, _checked(messages, records))

    def remember(self, session_id: str, messages: Iterable[Message], records: Iterable[Record] = ()) -> Episode | None:
        """As `Session.remember`."""
        return remember_window(self, session_id, _checked(messages, records))

    def _keeper(self, session_id: str) -> Keeper:
        return partial(self._keep, check_name("session_id", session_id), lambda: True)

    def _fit(
        self, history: "Held", beside: int, force: Force | None, id: str | None
    ) -> tuple[View, list[Record], Condensation | None]:
        keep = None if id is None else self._keeper(id)
        if force == "overflow" and not self._setup.options.enable_condenser:
            force = None
        view = history.view(self._setup, beside)
        condensation = view.condense(len(history.messages), force)
        announce(self._setup, view, condensation, keep)
        return view, history.records_after(condensation), condensation


def show_window(
    window: ContextWindow, history: "Held", beside: Beside, force: Force | None, session_id: str | None
) -> tuple[Shown, list[Record]]:
    """`ContextWindow.fit`, for a turn."""
    view, kept, _ = window._fit(history, other_tokens(window._setup, *beside), force, session_id)
    return view.shown(), kept


def look_up_window(window: ContextWindow, query: str, history: "Held") -> str:
    return look_up_in(window._setup, query, dict(enumerate(history.messages)), history.latest)


def remember_window(window: ContextWindow, session_id: str, history: "Held") -> Episode | None:
    view = history.view(window._setup, 0)
    return keep_summary(window._keeper(session_id), view)


def _checked(messages: Iterable[Message], records: Iterable[Record]) -> "Held":
    listed = [
        dict(message) if not isinstance(message, dict) and isinstance(message, Mapping) else message
        for message in check_list("messages", messages, "message dicts")
    ]
    history = Held(listed, records)
    for position in range(history.latest.through if history.latest else 0, len(listed)):
        check_message(f"messages[{position}]", listed[position])
    return history


class Held:
    """The messages, and the records that still describe them. The last of `trusted` ones is known to."""

    def __init__(
        self, messages: list[Message] | Transcript[Any], records: Iterable[Record], *, trusted: bool = False
    ) -> None:
        self.messages = messages
        self._digest, self._digested = blake2b(digest_size=16), 0
        given = check_list("records", records, "records from an earlier fit")
        if not all(isinstance(record, Mapping) and isinstance(record.get("through"), int) for record in given):
            raise InvalidInputError("records holds something that no `fit` returned. Pass `Fitted.records`, or none.")
        self._records: list[Record] = [
            record
            for record in sorted(given, key=lambda record: record["through"])
            if trusted
            or (record["through"] <= len(messages) and self._digest_to(record["through"]) == record.get("digest"))
        ]
        self.latest: Condensation | None = None
        if self._records:
            fields = {key: value for key, value in self._records[-1].items() if key != "digest"}
            self.latest = from_json("The latest record", fields, len(self.messages))

    def view(self, setup: Setup, beside: int) -> View:
        ids = visible_ids(self.latest, len(self.messages))
        return View(setup, ((id, self.messages[id]) for id in ids), self.latest, beside)

    def records_after(self, condensation: Condensation | None) -> list[Record]:
        if condensation is None:
            return self._records
        record = to_json(condensation) | {"digest": self._digest_to(len(self.messages))}
        return [*self._records, record][-_KEPT_RECORDS:]

    def _digest_to(self, end: int) -> str:
        for position in range(self._digested, end):
            try:
                text = fingerprint(self.messages[position])
            except (AttributeError, KeyError, TypeError):
                check_message(f"messages[{position}]", self.messages[position])
                raise
            self._digest.update(text.encode("utf-8", "surrogatepass"))
        self._digested = max(end, self._digested)
        return self._digest.hexdigest()
