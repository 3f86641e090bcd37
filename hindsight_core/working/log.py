"""One conversation's log: checks what goes into a store, and parses what comes out."""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from hindsight_core.model.checks import MAX_RUN_MESSAGES, check_iso_time, check_keys, check_list
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message, check_message
from hindsight_core.model.scope import Scope
from hindsight_core.working.condensation import Condensation, from_json, runs_of, to_json
from hindsight_core.working.storage import Head, LogStore, RecordKind
from hindsight_core.working.transcript import fingerprint

T = TypeVar("T")

Reword = Callable[[str, list[Message], list[dict[str, Any]]], tuple[list[Message], list[dict[str, Any]]]]
"""From a log's id, its messages and its condensations, in JSON, to as many of each."""

MAX_MESSAGE_CHARS = 30_000_000
"""As JSON, so with its images."""
_MAX_DEPTH = 100
_EXPORT_KEYS = ("id", "created_at", "updated_at", "messages", "condensations")


class Snapshot(NamedTuple):
    head: Head
    latest: Condensation | None
    messages: dict[int, Message]


class Log:
    def __init__(self, store: LogStore, scope: Scope, id: str, on_emptied: Callable[[], object] | None = None) -> None:
        self._store = store
        self._scope = scope
        self.id = id
        self._on_emptied = on_emptied

    def append(self, messages: Sequence[object]) -> None:
        if len(messages) > MAX_RUN_MESSAGES:
            raise InvalidInputError(f"One call can add {MAX_RUN_MESSAGES:,} messages at most. Add them in parts.")
        bodies = []
        for index, message in enumerate(messages):
            try:
                bodies.append(_encode("the message" if len(messages) == 1 else f"messages[{index}]", message))
            except InvalidInputError as error:
                head = self._store.head(self._scope, self.id)
                position = index + (head.messages if head else 0)
                raise InvalidInputError(f"At position {position} of the log: {error} Nothing was added.") from None
        if bodies:
            self._store.append(self._scope, self.id, bodies)

    def add(self, condensation: Condensation, to: Head) -> bool:
        return self._store.add_condensation(self._scope, self.id, to.generation, _dumps(to_json(condensation)))

    def is_still(self, head: Head) -> bool:
        """False once the log has been erased or replaced."""
        now = self._store.head(self._scope, self.id)
        return now is not None and now.generation == head.generation

    def snapshot(self, *, is_whole: bool = False) -> Snapshot | None:
        """The latest condensation, with the messages that it left in the view, or else with all."""

        def read(head: Head) -> Snapshot:
            latest = next(iter(self._condensations(head, max(head.condensations - 1, 0))), None)
            runs = [range(head.messages)]
            if latest and not is_whole:
                runs = [*runs_of(latest.kept), range(latest.through, head.messages)]
            return Snapshot(head, latest, self._read("message", runs))

        return self._consistently(read)

    def condensations(self) -> list[Condensation]:
        return self._consistently(lambda head: self._condensations(head, 0)) or []

    def export(self) -> dict[str, Any] | None:
        return self._consistently(
            lambda head: {
                "id": self.id,
                "created_at": head.created_at.isoformat(),
                "updated_at": head.updated_at.isoformat(),
                "messages": list(self._read("message", [range(head.messages)]).values()),
                "condensations": list(self._read("condensation", [range(head.condensations)]).values()),
            }
        )

    def restore(self, exported: Mapping[str, Any]) -> None:
        check_keys("The exported log", exported, _EXPORT_KEYS)
        given = check_list("messages", exported.get("messages"), "message dicts")
        messages = [_encode(f"messages[{position}]", message) for position, message in enumerate(given)]
        condensations = [
            _dumps(to_json(from_json(f"condensations[{position}]", record, len(messages))))
            for position, record in enumerate(check_list("condensations", exported.get("condensations", ()), "dicts"))
        ]
        now = datetime.now(UTC)
        times = [check_iso_time(key, exported[key]) if key in exported else now for key in ("created_at", "updated_at")]
        if messages:
            head = Head(uuid.uuid4().hex, len(messages), len(condensations), *times)
            self._store.replace(self._scope, self.id, head, messages, condensations)
        else:
            self._store.erase(self._scope, self.id)
            if self._on_emptied:
                self._on_emptied()

    def take_over(self, messages: Sequence[Message]) -> None:
        """As `restore`, but the condensations of messages that have not changed stay, and so the view only grows."""
        stored = self.export() if messages else None
        if stored is None:
            self.restore({"messages": messages})
        elif stored["messages"] != messages:
            pairs = zip(stored["messages"], messages, strict=False)
            same = sum(1 for _ in takewhile(lambda pair: _reads_the_same(*pair), pairs))
            lasting = [record for record in stored["condensations"] if record["through"] <= same]
            self.restore({"messages": messages, "condensations": lasting})

    def reword(self, reworded: Reword, *, dry_run: bool = False) -> bool:
        """Changes messages and summaries where they stand, so that none appended meanwhile is lost. False if none."""

        def read(head: Head) -> tuple[Head, dict[tuple[RecordKind, int], str]]:
            messages = self._read("message", [range(head.messages)])
            records = self._read("condensation", [range(head.condensations)])
            new = reworded(self.id, list(messages.values()), list(records.values()))
            kinds: list[tuple[RecordKind, dict[int, Any]]] = [("message", messages), ("condensation", records)]
            return head, {
                (kind, number): _dumps(after)
                for (kind, old), its_new in zip(kinds, new, strict=True)
                for (number, before), after in zip(old.items(), its_new, strict=True)
                if after != before
            }

        while (found := self._consistently(read)) and found[1]:
            if dry_run or self._store.rewrite(self._scope, self.id, found[0].generation, found[1]):
                return True
        return False

    def _consistently(self, read: Callable[[Head], T]) -> T | None:
        """Appends leave what was read true. Only a log that was erased or replaced meanwhile is read again."""
        while head := self._store.head(self._scope, self.id):
            try:
                result = read(head)
            except InvalidInputError:
                if self.is_still(head):
                    raise
            else:
                if self.is_still(head):
                    return result
        return None

    def _condensations(self, head: Head, first: int) -> list[Condensation]:
        records = self._read("condensation", [range(first, head.condensations)])
        return [from_json(f"Stored condensation {n}", record, head.messages) for n, record in records.items()]

    def _read(self, kind: RecordKind, runs: Sequence[range]) -> dict[int, Any]:
        runs = [run for run in runs if run]
        bodies = self._store.read(self._scope, self.id, kind, runs) if runs else {}
        return {number: json.loads(bodies[number]) for number in sorted(bodies)}


def _reads_the_same(stored: Message, given: Message) -> bool:
    return stored == given or fingerprint(stored) == fingerprint(given)


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _encode(name: str, message: object) -> str:
    checked = check_message(name, message)
    return _dumps(_Checker(name).plain(checked, 0))


class _Checker:
    """Refuses what JSON would lose or change, and stops as soon as a message is too large."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._chars = 0

    def plain(self, value: object, depth: int) -> object:
        self._chars += len(value) if isinstance(value, str) else 4
        if self._chars > MAX_MESSAGE_CHARS:
            raise InvalidInputError(f"{self._name} has over {MAX_MESSAGE_CHARS:,} characters. Shorten or split it.")
        if value is None or isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() < 4000):
            return value
        if depth > _MAX_DEPTH:
            raise InvalidInputError(f"{self._name} is nested too deeply, or contains itself. Flatten it.")
        if isinstance(value, list | tuple):
            return [self.plain(item, depth + 1) for item in value]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {self.plain(key, depth): self.plain(item, depth + 1) for key, item in value.items()}
        what = "a key that is not a string" if isinstance(value, Mapping) else f"a {type(value).__name__}"
        raise InvalidInputError(f"{self._name} holds {what}, which JSON cannot. Convert it first.")
