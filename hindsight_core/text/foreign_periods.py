"""Puts the periods that a text names in another language into English: "vor drei Tagen" becomes "3 days ago"."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from hindsight_core.text.calendars import LATIN, OTHER_SCRIPTS, PHRASES, Calendar
from hindsight_core.text.languages import likeliest_of, small_words

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_UNITS = ("day", "week", "month", "year")

_Rule = tuple[re.Pattern[str], Callable[[re.Match[str]], str]]

_WORD = re.compile(r"[^\W\d_]+")
_SURE_CUES = {name: {cue for cue in each.cues.split() if not cue.endswith("?")} for name, each in LATIN.items()}
_CUES = {
    name: {*each.cues.replace("?", "").split(), *each.weekdays.split(), *each.months.split()}
    for name, each in LATIN.items()
}
_ANY_CUE = frozenset[str]().union(*_CUES.values())


def in_english(text: str) -> str:
    """`text` is in lower case. If it names a period, it also loses the words that only ask what happened then."""
    calendars = [] if text.isascii() else [(each, None) for each in OTHER_SCRIPTS if re.search(each.cues, text)]
    words = set(_WORD.findall(text))
    candidates = [] if words.isdisjoint(_ANY_CUE) else [name for name in LATIN if words & _CUES[name]]
    language = likeliest_of(candidates, words, {name for name in candidates if words & _SURE_CUES[name]})
    for calendar, name in [*calendars, *([(LATIN[language], language)] if language else [])]:
        rules, recounting = _rules(calendar, name)
        marked = text
        for pattern, translate in rules:
            # In capitals, which no later rule matches.
            marked = pattern.sub(lambda match, to=translate: f" {to(match).upper()} ", marked)  # type: ignore[misc]
        if marked != text:
            text = recounting.sub(" ", marked).lower()
    return text


@cache
def _rules(calendar: Calendar, language: str | None) -> tuple[list[_Rule], re.Pattern[str]]:
    """Compiled when the language is first met."""

    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{pattern})\b" if language else pattern)

    counts, units, weekdays, months = (
        each.split() for each in (calendar.counts, calendar.units, calendar.weekdays, calendar.months)
    )

    def ago(match: re.Match[str]) -> str:
        count, unit = filter(None, match.groups())
        number = int(count) if count.isdigit() else _place(count, counts) + 1
        return f"{number} {_UNITS[_place(unit, units)]}s ago"

    def date(match: re.Match[str]) -> str:
        return f"{match['day'] or 'in'} {MONTHS[_place(match['month'], months)]} {match['year'] or ''}"

    rules: list[_Rule] = []
    if calendar.ago:
        count = "|".join([r"(?<![\d月])\d{1,3}", *counts])
        rules.append((compiled(calendar.ago.format(count=f"({count})", unit=f"({'|'.join(units)})")), ago))
    if weekdays:
        pattern = compiled(calendar.last_weekday.format(weekday=f"({'|'.join(weekdays)})"))
        rules.append((pattern, lambda match: f"last {WEEKDAYS[_place(match[match.lastindex or 0], weekdays)]}"))
    if months:
        day, year = r"(?P<day>[0-3]?\d)(?:\.|er)? (?:de )?", r"(?: (?:de )?(?P<year>(?:19|20)\d\d))?"
        rules.append((compiled(f"(?:{day}|(?:im|in|en|em|a|nel) )(?P<month>{'|'.join(months)}){year}"), date))
    for english, phrase in zip(PHRASES, calendar.phrases.split(";"), strict=False):
        if phrase.strip():
            rules.append((compiled(phrase.strip()), lambda _, english=english: english))  # type: ignore[misc]
    return rules, compiled("|".join([calendar.recounting, *(small_words(language) if language else ())]))


def _place(word: str, patterns: Sequence[str]) -> int:
    return next(place for place, pattern in enumerate(patterns) if re.fullmatch(pattern, word))
