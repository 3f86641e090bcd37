"""Reads dates as people and spreadsheets spell them, and refuses those that could mean two days."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Literal

from hindsight_core.model.checks import check_time, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.text.sizes import one_line

DateOrder = Literal["dmy", "mdy"]

_LONGEST = 80
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = re.compile(
    r"(?:t|\bat )?(?<![\d+:])(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<utc>z\b|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|on)\b|(?<=\d)(?:st|nd|rd|th)\b"
)
_PARTS = re.compile(r"[a-z]+|\d+|[^\s,./年月日-]")
_NUMERIC = re.compile(r"\s*(\d\d?)[/.-](\d\d?)[/.-]\d\d")
_NUMBER = re.compile(r"(?!\d{8}$)\d+(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class Dates:
    """`every_date` gives all the dates of a file. It is asked once, if one of them needs the others to be read."""

    def __init__(
        self, order: DateOrder | None = None, zone: tzinfo = UTC, every_date: Callable[[], Iterable[object]] = tuple
    ) -> None:
        self._order = order
        self._zone = zone
        self._every_date = every_date

    def read(self, name: str, value: object) -> datetime:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise wrong_type(name, "a date such as 2024-05-31T14:30:00Z", value)
        text = one_line(unicodedata.normalize("NFKC", str(value)[: 2 * _LONGEST]))
        try:
            time = self._parse(text)
            return check_time(name, time if time.tzinfo else time.replace(tzinfo=self._zone))
        except _AmbiguousError:
            raise InvalidInputError(
                f"{name} {text!r} may have the day or the month first. Say which with --date-order dmy or mdy."
            ) from None
        except (ValueError, OverflowError):
            raise InvalidInputError(
                f"{name} {text[:_LONGEST]!r} is not a date that can be read. Write it as 2024-05-31 or "
                "2024-05-31T14:30:00+02:00."
            ) from None

    def _parse(self, text: str) -> datetime:
        if len(text) > _LONGEST:
            raise ValueError
        if _NUMBER.fullmatch(text):
            return _from_number(text.replace(",", "."))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _FILLER.sub(" ", text.lower())
        clock = _CLOCK.search(text)
        day = self._day(text.replace(clock[0], " ", 1) if clock else text)
        return _at_clock(day, clock) if clock else day

    def _day(self, text: str) -> datetime:
        parts = _PARTS.findall(text)
        numbers = [part for part in parts if part.isdecimal()]
        if len(parts) == 3 and len(numbers) == 2:
            [word] = set(parts) - set(numbers)
            [month] = [n for n, name in enumerate(_MONTHS, 1) if len(word) >= 3 and name.startswith(word)]
            day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
            return datetime(_year(year), month, int(day))
        first, second, third = parts
        if len(first) == 4:
            return datetime(int(first), int(second), int(third))
        order = self._order or _order_shown(text)
        if order is None and int(first) != int(second):
            # Nobody writes the month first with dots.
            order = "dmy" if "." in text else self._order_of_file
            if order is None:
                raise _AmbiguousError
        day, month_number = (first, second) if order == "dmy" else (second, first)
        return datetime(_year(third), int(month_number), int(day))

    @cached_property
    def _order_of_file(self) -> DateOrder | None:
        shown = {_order_shown(value) for value in self._every_date() if isinstance(value, str)} - {None}
        return shown.pop() if len(shown) == 1 else None


class _AmbiguousError(Exception):
    pass


def _order_shown(text: str) -> DateOrder | None:
    if match := _NUMERIC.match(text):
        first, second = map(int, match.groups())
        return "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else None
    return None


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError
    return datetime.strptime(digits, "%y").year if len(digits) == 2 else int(digits)


def _from_number(text: str) -> datetime:
    """Told apart by size: a spreadsheet's days, or seconds, milliseconds and so on since 1970."""
    digits = len(text.partition(".")[0])
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    if digits == len("20240531143000"):
        return datetime.strptime(text, "%Y%m%d%H%M%S")
    if digits not in (9, 10, 12, 13, 16, 19):
        raise ValueError
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(text) / 1000 ** ((digits - 8) // 3))


def _at_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (clock["half"] == "p")
    zone = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(offset if clock["sign"] == "+" else -offset)
    microsecond = int((clock["part"] or "").ljust(6, "0")[:6])
    minute, second = int(clock["minute"] or 0), int(clock["second"] or 0)
    return day.replace(hour=hour, minute=minute, second=second, microsecond=microsecond, tzinfo=zone)
