"""Turns a record from someone's file into the arguments of `record_run`, `remember` or `add_fact`."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.plain import plain
from hindsight_core.transfer.dates import Dates
from hindsight_core.transfer.fields import EXPECTED, REQUIRED, TIME_FIELDS, split
from hindsight_core.transfer.notices import Notices

_NAMES = ("id", "user_id", "agent_id", "session_id", "speaker", "task_type", "subject", "object")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"}
_OPEN_ENDS = {"present", "now", "current", "ongoing", "至今"}
_STATUSES = {"succeeded": "success", "successful": "success", "failed": "failure"}


class Write(NamedTuple):
    kind: str
    user_id: object
    agent_id: object
    arguments: dict[str, Any]
    own_id: object = None
    """The id that the file gave it."""


class Interpreter:
    """Reads one file's records, in order."""

    def __init__(self, dates: Dates, notices: Notices) -> None:
        self._notices = notices
        self._dates = dates
        self._last_turn: tuple[object, str] = (None, "")

    def read(self, record: Mapping[str, Any]) -> Write:
        if not (parts := split(record)):
            raise InvalidInputError(f"The record is of no known kind. Give it {EXPECTED}.")
        kind, given, rest = parts
        for name in REQUIRED[kind]:
            if name not in given:
                raise InvalidInputError(f"The {kind}'s {name} is empty. Fill it in, or remove the record.")
        given = {name: self._value(name, value) for name, value in given.items() if not _is_missing(name, value)}
        user_id, agent_id = given.pop("user_id", None), given.pop("agent_id", None)
        own_id = given.get("id")
        # A fact is known by its three parts, and needs no id to be imported twice.
        if kind == "fact":
            self._notices.dropped(rest)
        else:
            self._notices.kept_as_metadata(rest)
            if "at" not in given:
                self._notices.undated()
            given["metadata"] = rest | given.get("metadata", {})
            if "id" not in given:
                given["id"] = self._stable_id(kind, given)
        return Write(kind, user_id, agent_id, given, own_id)

    def _value(self, name: str, value: Any) -> Any:
        if name in TIME_FIELDS:
            return self._dates.read(name, value)
        if name in _NAMES and (type(value) is int or (type(value) is float and value.is_integer())):
            return str(int(value))
        if name == "status" and isinstance(value, str):
            return _STATUSES.get(value.strip().lower(), value.strip().lower())
        if name == "confidence" and isinstance(value, str):
            return _fraction(value)
        if name in ("metadata", "messages") and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if name == "metadata" and not isinstance(value, dict):
            raise wrong_type(name, "a JSON object", value)
        return value

    def _stable_id(self, kind: str, given: Mapping[str, Any]) -> str:
        """From the content, so that the same record gets the same id wherever it stands in whichever file."""
        digest = hashlib.sha256(json.dumps(plain(given), sort_keys=True).encode())
        if kind == "note" and ("session_id" in given or "speaker" in given):
            # A chat may hold "Yes" twice, so a turn is also known by those before it.
            session, before = self._last_turn
            digest.update(before.encode() if session == given.get("session_id") else b"")
            self._last_turn = given.get("session_id"), digest.hexdigest()
        return f"{kind}-{digest.hexdigest()[:24]}"


def _is_missing(name: str, value: object) -> bool:
    """Only where the word cannot be meant: a speaker may be called Nan."""
    if isinstance(value, str) and name in (*TIME_FIELDS, "confidence", "metadata", "status"):
        word = value.strip().lower()
        return word in _MISSING or (name == "valid_to" and word in _OPEN_ENDS)
    return value != value


def _fraction(text: str) -> float:
    number = unicodedata.normalize("NFKC", text).strip().replace(",", ".")
    try:
        return float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        raise InvalidInputError(f"confidence {text[:40]!r} is not a number. Write it as 0.8 or 80%.") from None
