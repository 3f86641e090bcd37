"""What the shared tables need from a back end, and the one way that values are written."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, Protocol, TypeVar

from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope

Row = tuple[Any, ...]
T = TypeVar("T")

IN_SCOPE = "user_id = ? AND agent_id = ?"

# Postgres refuses NUL, and UTF-8 has no lone surrogates. Both are stored behind a Unicode noncharacter.
_ESCAPE = "\ufdd0"
_UNSTORABLE = re.compile(f"[\x00\ud800-\udfff{_ESCAPE}]")
_ESCAPED = re.compile(f"{_ESCAPE}([0-9a-f]{{4}})")
_JSON_ESCAPE = re.compile(r"\\(u0000|.)")
# Made once: json.loads and json.dumps would make one for each call with these options.
_DECODER = json.JSONDecoder(strict=False)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_MAX_LISTED = 500


@dataclass(frozen=True, slots=True)
class Json:
    """Marks a parameter for a JSON column. It is read back as text, for `read_json`."""

    value: Any

    def text(self) -> str:
        text = _ENCODER.encode(self.value)
        if "\\u0000" in text:
            text = _JSON_ESCAPE.sub(lambda match: "\x00" if match[1] == "u0000" else match[0], text)
        return escape(text)


class Database(Protocol):
    """Runs SQL with `?` placeholders. Parameters are None, numbers, strings, bytes, aware datetimes or `Json`.

    Any string round-trips. Every failure is a `StoreError`. Within `transaction`, the calling thread's statements
    join it; outside one, each stands alone.
    """

    json_array: str
    """The name of the aggregate function that makes one."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Returns the number of rows changed."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def transaction(self, scope: Scope | None = None) -> AbstractContextManager[None]:
        """Commits durably on leaving, and nests. It excludes the scope's other writers, or with None all writers."""

    def unflushed(self, scope: Scope) -> AbstractContextManager[None]:
        """A `transaction` that does not wait for the disk. Until a later one has, a power cut may undo it, whole."""

    def erasing(self, scope: Scope | None = None) -> AbstractContextManager[None]:
        """A `transaction` whose deleted rows must leave the files too. If it changes any, a `scrub` is owed."""

    def scrub(self) -> None:
        """Clear what the back end's files still hold of erased rows, if that is owed. Not within a transaction."""

    def rest(self) -> None:
        """After work that is part of opening, so that a server that only opens a store may then fork in any way."""

    def close(self) -> None: ...


def escape(text: str) -> str:
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub(lambda match: f"{_ESCAPE}{ord(match[0]):04x}", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if _ESCAPE in text else text


def unescape_row(row: Row) -> Row:
    return tuple([unescape(value) if type(value) is str and _ESCAPE in value else value for value in row])


def unescape_rows(rows: list[Row]) -> list[Row]:
    has_any = rows and _ESCAPE in "".join(
        [value for row in rows for value in row if type(value) is str and not value.isascii()]
    )
    return list(map(unescape_row, rows)) if has_any else rows


def read_json(text: str | None) -> Any:
    return None if text is None else {} if text == "{}" else _DECODER.decode(text)


def read_time(value: str | datetime) -> datetime:
    return datetime.fromisoformat(value) if isinstance(value, str) else value.astimezone(UTC)


def read_optional_time(value: str | datetime | None) -> datetime | None:
    return None if value is None else read_time(value)


def placeholders(count: int) -> str:
    return ", ".join("?" * count)


def batches(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


def in_lists(values: Sequence[Any]) -> Iterable[tuple[str, Sequence[Any]]]:
    """The values in batches that fit an `IN (...)`, each with its placeholders."""
    for batch in batches(values, _MAX_LISTED):
        yield placeholders(len(batch)), batch


def migrations(package: str) -> list[str]:
    """The scripts in a back end's `migrations` folder, in order. A store's version is how many it has had."""
    scripts = sorted(files(package).joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text(encoding="utf-8") for script in scripts if script.name.endswith(".sql")]


def refuse_newer(store: str, version: int, known: int) -> None:
    if version > known:
        raise StoreError(
            f"{store} has format version {version}, written by a newer Hindsight; this one reads up to {known}. "
            "Upgrade hindsight-memory."
        )
