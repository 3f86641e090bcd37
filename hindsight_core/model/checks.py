"""Argument checks and the limits they enforce. Each returns the value in its stored form."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any
from zoneinfo import ZoneInfo

from hindsight_core.model.errors import InvalidInputError

MAX_NAME_CHARS = 200
MAX_TEXT_CHARS = 1_000_000
MAX_METADATA_CHARS = 100_000
MAX_RUN_MESSAGES = 100_000
MAX_TOP_K = 1_000

_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


def wrong_type(name: str, expected: str, value: object) -> InvalidInputError:
    # Only the type is named: the value may be a secret.
    return InvalidInputError(f"{name} must be {expected}, not {type(value).__name__}.")


def suggestion(word: str, known: Collection[str]) -> str:
    """The end of an error about an unknown word: the nearest known one, or all of them."""
    close = get_close_matches(word[:MAX_NAME_CHARS], list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."


def check_string(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a string", value)
    return value


def check_text(name: str, value: object, limit: int = MAX_TEXT_CHARS) -> str:
    value = check_string(name, value)
    if len(value) > limit:
        raise InvalidInputError(f"{name} has {len(value):,} characters; the limit is {limit:,}. Shorten or split it.")
    if not value.strip():
        raise InvalidInputError(f"{name} is empty. Pass some text.")
    return value


def check_name(name: str, value: object) -> str:
    """An id, a type or another short label."""
    return check_text(name, value, MAX_NAME_CHARS)


def check_optional_name(name: str, value: object) -> str | None:
    return None if value is None else check_name(name, value)


def check_choice(name: str, value: object, choices: Collection[str]) -> Any:
    if not isinstance(value, str):
        raise wrong_type(name, f"one of {', '.join(choices)}", value)
    if value not in choices:
        raise InvalidInputError(f"{name} cannot be {value[:40]!r}. Use one of: {', '.join(choices)}.")
    return value


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "True or False", value)
    return value


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(name, "a whole number", value)
    check_number(name, value, low, high)
    return int(value)


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, "a number", value)
    if not low <= float(value) <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise InvalidInputError(f"{name} must be {bounds}, not {value}.")
    return float(value)


def check_time(name: str, value: object) -> datetime:
    """A time in UTC. A naive one is read as UTC, so that workers in different zones agree."""
    if not isinstance(value, datetime):
        raise wrong_type(name, "a datetime", value)
    if not 2 <= value.year <= 9998:
        raise InvalidInputError(f"{name} is in the year {value.year}. Use a year from 2 to 9998.")
    return value.replace(tzinfo=UTC) if value.utcoffset() is None else value.astimezone(UTC)


def check_iso_time(name: str, value: object) -> datetime:
    try:
        time = datetime.fromisoformat(check_string(name, value))
    except ValueError:
        raise InvalidInputError(f"{name} must be a time in ISO 8601, such as 2026-01-31T09:00:00Z.") from None
    return check_time(name, time)


def check_optional_time(name: str, value: object) -> datetime | None:
    return None if value is None else check_time(name, value)


def time_or_now(name: str, value: object) -> datetime:
    return datetime.now(UTC) if value is None else check_time(name, value)


def check_timezone(name: str, value: object) -> tzinfo:
    if isinstance(value, tzinfo):
        return value
    if not isinstance(value, str):
        raise wrong_type(name, "a time zone's name, such as 'Europe/Berlin', or a tzinfo", value)
    if offset := re.fullmatch(r"(?:UTC|GMT)?([-−+])([01]?[0-9])(?::?([0-5][0-9]))?", value):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    try:
        return UTC if value == "UTC" else ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise InvalidInputError(
            f"{name} is {value[:40]!r}, which is no known time zone. Use an IANA name, such as 'Europe/Berlin', "
            "or an offset, such as 'UTC-8'. If it is one, this system has no list of zones: pip install tzdata"
        ) from None


def local_now(value: object, zone: tzinfo) -> datetime:
    """`now` as the user's clock shows it. One that has a zone of its own keeps it, but UTC says nothing of a user."""
    now = time_or_now("now", value)
    if isinstance(value, datetime) and value.utcoffset() is not None and value.tzname() != "UTC":
        return value
    return local_time(now, zone)


def local_time(moment: datetime, zone: tzinfo) -> datetime:
    try:
        return moment.astimezone(zone)
    except OverflowError:  # Within a day of the year 1 or 9999.
        return moment


def check_list(name: str, value: object, of: str) -> list[Any]:
    """Any iterable but a string or a mapping, which are nearly always one item passed by mistake."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise wrong_type(name, f"a list of {of}", value)
    return list(value)


def check_keys(name: str, value: object, known: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a dict", value)
    for key in value:
        if key not in known:
            raise InvalidInputError(f"{name} has an unknown key {str(key)[:40]!r}. {suggestion(str(key), known)}")
    return value


def days_before(now: datetime, name: str, days: object) -> datetime:
    """`name` is the argument that gave the days."""
    return now - timedelta(days=min(check_number(name, days), (now - _EARLIEST).days + 1))


def time_before(at: datetime, span: timedelta) -> datetime:
    """It stops at the earliest time that there is, where plain subtraction would overflow."""
    return max(at, datetime.min.replace(tzinfo=UTC) + span) - span
