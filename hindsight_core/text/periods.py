"""Finds the periods that a text names: "last week", "in May 2023", "上周", "gestern"."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from hindsight_core.text.foreign_periods import MONTHS, WEEKDAYS, in_english

Period = tuple[datetime, datetime]
_Reader = Callable[[re.Match[str], datetime], Period]

_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 3, "两": 2, "几": 3}
_COUNTS |= {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_COUNTS |= {word: n for n, word in enumerate([*"一二三四五六七八九十", "十一", "十二"], 1)}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_SHIFTS = {"last": -1, "this past": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "本": 0, "下": 1}
_SHIFTS |= {"前": -2, "去": -1, "昨": -1, "今": 0, "明": 1, "后": 2}
_NAMED_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "大前天": -3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}

_MONTH = f"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\\b\\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = f"(?P<count>\\d{{1,3}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_UNIT = "(?P<unit>day|week|month|year|天|周|星期|礼拜|月|年)"
_CHINESE_MONTH = "(?P<month>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九])月(?:(?P<day>[0-3]?\\d)[日号])?"
# Every branch starts with a plain character, which lets the search skip ahead. A month must start a word.
_CUE = re.compile(
    r"19\d\d|20\d\d|day|night|morning|evening|afternoon|tomorrow|week|month|year|spring|summer|autumn|fall|winter"
    r"|天|晚|周|期|拜|月|年|" + "|".join(rf"{name[:3]}(?<!\w...)" for name in MONTHS)
)


def split_periods(text: str, now: datetime) -> tuple[list[Period], str]:
    """Each period as (start, end), and the rest of the text in lower case.

    Relative periods count from `now`; a date without a year is the latest past one.
    """
    text = in_english(text.lower())
    if not _CUE.search(text):
        return [], text
    periods: list[Period] = []

    def take(read: _Reader, match: re.Match[str]) -> str:
        with suppress(ValueError, OverflowError):  # Such as 31 February.
            periods.append(read(match, now.replace(hour=0, minute=0, second=0, microsecond=0)))
        return "|"

    for pattern, read in _FORMS:
        text = pattern.sub(lambda match, read=read: take(read, match), text)  # type: ignore[misc]
    return periods, text


def stated_day(moment: datetime, zone: tzinfo) -> date:
    """The day of a time that may have been given as a date alone. Those are stored as midnight in UTC."""
    in_utc = moment.astimezone(UTC)
    return (in_utc if in_utc.time() == time.min else moment.astimezone(zone)).date()


def _unit_around(day: datetime, unit: str, shift: int = 0) -> Period:
    """The calendar day, week, month or year that is `shift` away from the one holding `day`."""
    if unit == "year":
        return day.replace(day.year + shift, 1, 1), day.replace(day.year + shift + 1, 1, 1)
    if unit == "month":
        first = day.year * 12 + day.month - 1 + shift
        return day.replace(first // 12, first % 12 + 1, 1), day.replace((first + 1) // 12, (first + 1) % 12 + 1, 1)
    length = timedelta(days=_UNIT_DAYS[unit])
    start = day - timedelta(days=day.weekday() if unit == "week" else 0) + shift * length
    return start, start + length


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS[word]


def _unit(match: re.Match[str]) -> str:
    return _UNITS.get(match["unit"], match["unit"])


def _date(match: re.Match[str], today: datetime) -> Period:
    parts = match.groupdict()
    name = parts.get("month") or "1"
    month = next((n for n, full in enumerate(MONTHS, 1) if full.startswith(name)), 0) or _count(name)
    year = int(parts.get("year") or today.year + _SHIFTS.get(parts.get("shift") or "", 0))
    start = today.replace(year, month, int(parts.get("day") or 1))
    if start > today and not (parts.get("year") or parts.get("shift")):
        start = start.replace(year - 1)
    return _unit_around(start, "day" if parts.get("day") else "month" if parts.get("month") else "year")


def _season(match: re.Match[str], today: datetime) -> Period:
    first = today.replace(int(match.groupdict().get("year") or today.year), _SEASON_STARTS[match["season"]], 1)
    while not match.groupdict().get("year") and _unit_around(first, "month", 2)[1] > today:
        first = first.replace(first.year - 1)
    return first, _unit_around(first, "month", 2)[1]


def _shifted(match: re.Match[str], today: datetime) -> Period:
    return _unit_around(today, _unit(match), _SHIFTS[match["shift"]])


def _ago(match: re.Match[str], today: datetime) -> Period:
    count, slack = _count(match["count"]), int("few" in match["count"] or match["count"] in ("several", "几"))
    return _unit_around(today, _unit(match), -count - slack)[0], _unit_around(today, _unit(match), slack - count)[1]


def _up_to_today(match: re.Match[str], today: datetime) -> Period:
    days = _count(match["count"] or "1") * _UNIT_DAYS[_unit(match)]
    return today - timedelta(days=days), today + timedelta(days=1)


def _last_weekday(match: re.Match[str], today: datetime) -> Period:
    return _unit_around(today, "day", -((today.weekday() - WEEKDAYS.index(match["weekday"])) % 7 or 7))


def _chinese_weekday(match: re.Match[str], today: datetime) -> Period:
    monday = _unit_around(today, "week", _SHIFTS[match["shift"]])[0]
    return _unit_around(monday, "day", _COUNTS.get(match["weekday"], 7) - 1)


def _weekend(match: re.Match[str], today: datetime) -> Period:
    end = _unit_around(today, "week", _SHIFTS[match["shift"]])[1]
    return end - timedelta(days=2), end


def _named_day(match: re.Match[str], today: datetime) -> Period:
    return _unit_around(today, "day", _NAMED_DAYS.get(match[0], _SHIFTS.get(match[0][0], 0)))


# Longer forms come first: each match is taken out of the text.
_FORMS: list[tuple[re.Pattern[str], _Reader]] = [
    (re.compile(pattern), read)
    for pattern, read in [
        (f"(?<!\\d){_YEAR}[-/](?P<month>[01]?\\d)[-/](?P<day>[0-3]?\\d)(?!\\d)", _date),
        (f"\\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR}\\b)?", _date),
        (f"\\b{_MONTH} {_DAY}(?:,? ?{_YEAR}\\b)?", _date),
        (f"\\b{_MONTH},? (?:of )?{_YEAR}\\b", _date),
        (f"\\b(?:in|during|of|last|early|late|mid)[ -]{_MONTH}", _date),
        (f"(?:{_YEAR}年|(?P<shift>[前去今明])年)?{_CHINESE_MONTH}", _date),
        (f"\\b(?P<season>{'|'.join(_SEASON_STARTS)}) (?:of )?{_YEAR}\\b", _season),
        (f"\\blast (?P<season>{'|'.join(_SEASON_STARTS)})\\b", _season),
        (f"\\b(?:in|during|of) {_YEAR}\\b", _date),
        (f"{_YEAR}年", _date),
        (f"\\b{_COUNT} {_UNIT}s? (?:ago|back)\\b", _ago),
        (f"{_COUNT}个?{_UNIT}[以之]?前", _ago),
        (f"\\b(?:the past|the last|past|last(?= \\w+ \\w+s\\b)) (?:{_COUNT} )?{_UNIT}s?\\b(?! of)", _up_to_today),
        (f"(?:最近|过去|前){_COUNT}个?{_UNIT}", _up_to_today),
        (f"\\b(?:last|this past) (?P<weekday>{'|'.join(WEEKDAYS)})\\b", _last_weekday),
        ("\\b(?P<shift>last|this past|this|next) weekend\\b(?! of)", _weekend),
        ("(?P<shift>上上|[上这本下])个?周末", _weekend),
        ("(?P<shift>上上|[上这本下])个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])", _chinese_weekday),
        ("\\b(?P<shift>last|this past|this|next) (?P<unit>week|month|year)\\b(?! of)", _shifted),
        ("(?P<shift>上上|[上这本下])个?(?P<unit>周|星期|礼拜|月)", _shifted),
        ("(?P<shift>[前去今明])(?P<unit>年)", _shifted),
        (f"\\b(?:{'|'.join(_NAMED_DAYS)}|today|tonight|this (?:morning|afternoon|evening))\\b", _named_day),
        ("大前天|[前昨今明后]天|[昨今明]晚", _named_day),
    ]
]
