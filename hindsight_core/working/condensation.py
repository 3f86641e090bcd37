"""The record of one condensation, and its form in JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

from hindsight_core.model.checks import (
    check_choice,
    check_count,
    check_flag,
    check_iso_time,
    check_keys,
    check_string,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError

Reason = Literal["max_events", "max_tokens", "request", "overflow", "condenser"]
_REASONS = ("max_events", "max_tokens", "request", "overflow", "condenser")


class FirstAnswer(NamedTuple):
    """How the first request ended."""

    id: int
    text: str
    """Empty if the user went on without an answer."""


_NOT_RECORDED = FirstAnswer(-1, "")
"""Older records have none, and may have forgotten it already."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Condensation:
    """What one condensation did. A message's id is its position in the log, from 0.

    It says all that the view needs of the messages before it, so only the latest is ever read.
    """

    reason: Reason
    at: datetime
    tokens_before: int
    tokens_after: int
    fits: bool
    """False if what must stay is over the budget by itself."""
    through: int
    """How many messages the log had."""
    forgotten: tuple[int, ...] = field(repr=False)
    """The messages that left the view this time."""
    kept: tuple[int, ...] = field(repr=False)
    masked: dict[int, str] = field(repr=False)
    """The notes that stand in for messages' content."""
    shortened: dict[int, int] = field(repr=False)
    """The characters to which messages are cut."""
    summary: str | None = field(repr=False)
    """Covers all that has been forgotten so far."""
    summary_position: int = field(repr=False)
    """The summary goes before the first message with this id or a later one."""
    summary_limit: int | None = field(repr=False)
    """The tokens of it that are shown, if there is no room for all."""
    first_answer: FirstAnswer | None = field(default=None, repr=False)
    """None while the first request is still being worked on."""


_FIELDS = [each.name for each in fields(Condensation)]


def runs_of(ids: Iterable[int]) -> list[range]:
    runs: list[range] = []
    for id in sorted(ids):
        if runs and runs[-1].stop == id:
            runs[-1] = range(runs[-1].start, id + 1)
        else:
            runs.append(range(id, id + 1))
    return runs


def to_json(condensation: Condensation) -> dict[str, Any]:
    answer = condensation.first_answer
    ending = {} if answer == _NOT_RECORDED else {"first_answer": answer and list(answer)}
    return {name: getattr(condensation, name) for name in _FIELDS if name != "first_answer"} | {
        **ending,
        "at": condensation.at.isoformat(),
        "forgotten": [[run.start, run.stop] for run in runs_of(condensation.forgotten)],
        "kept": [[run.start, run.stop] for run in runs_of(condensation.kept)],
        "masked": {str(id): note for id, note in condensation.masked.items()},
        "shortened": {str(id): chars for id, chars in condensation.shortened.items()},
    }


def from_json(name: str, record: Any, messages: int) -> Condensation:
    """Read a record about a log of that many messages. `name` says where it stands."""
    check_keys(name, record, _FIELDS)
    try:
        through = check_count("through", record["through"], 0, messages)
        limit = record["summary_limit"]
        return Condensation(
            reason=check_choice("reason", record["reason"], _REASONS),
            at=check_iso_time("at", record["at"]),
            tokens_before=check_count("tokens_before", record["tokens_before"], 0),
            tokens_after=check_count("tokens_after", record["tokens_after"], 0),
            fits=check_flag("fits", record["fits"]),
            through=through,
            forgotten=_ids(record["forgotten"], through),
            kept=_ids(record["kept"], through),
            masked={int(id): check_string("masked", note) for id, note in _items("masked", record)},
            shortened={int(id): check_count("shortened", chars) for id, chars in _items("shortened", record)},
            summary=None if record["summary"] is None else check_string("summary", record["summary"]),
            summary_position=check_count("summary_position", record["summary_position"], 0, through),
            summary_limit=None if limit is None else check_count("summary_limit", limit, 0),
            first_answer=_answer(record["first_answer"], through) if "first_answer" in record else _NOT_RECORDED,
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it has no {error}." if isinstance(error, KeyError) else str(error)[:200]
        raise InvalidInputError(f"{name} is not a condensation as Hindsight wrote it: {cause}") from None


def _answer(stored: Any, through: int) -> FirstAnswer | None:
    if stored is None:
        return None
    id, text = stored
    return FirstAnswer(check_count("first_answer", id, 0, through), check_string("first_answer", text))


def _ids(runs: Any, through: int) -> tuple[int, ...]:
    ids: list[int] = []
    for start, stop in runs:
        if not (ids[-1] if ids else -1) < start < stop <= through:
            raise InvalidInputError("its ids are out of order, or past the end of the log.")
        ids += range(start, stop)
    return tuple(ids)


def _items(key: str, record: Mapping[str, Any]) -> Iterable[tuple[Any, Any]]:
    value = record[key]
    if not isinstance(value, Mapping):
        raise wrong_type(key, "a dict", value)
    return value.items()
