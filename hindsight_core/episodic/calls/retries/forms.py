"""A form that will not take a value fails no call. It says so on the page, and the typing is what failed."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import takewhile
from typing import NamedTuple

from hindsight_core.episodic.calls.actions import entries_of, submits
from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.pages import has_snapshot, page_url, refusals_on
from hindsight_core.episodic.calls.retries.browser import is_error_page
from hindsight_core.text.addressing import LEFT_OUT, without_orders
from hindsight_core.text.redaction import REDACTED
from hindsight_core.text.terms import terms_of

_MOST_LATER_CALLS = 20


class Refusal(NamedTuple):
    words: str
    entered: Sequence[Call]
    sender: Call | None
    """The action that sent the form. None if the page objected as soon as the value was typed."""
    later: Sequence[Call]
    standing: Set[str]
    """Alerts that were there before anything was typed, and so are about something else."""


def refused_entries(calls: Sequence[Call]) -> Iterator[Recovery]:
    return map(_put_right, refusals_in(calls))


def refusals_in(calls: Sequence[Call]) -> Iterator[Refusal]:
    browsing = [call for call in calls if call.sort == "browser"]
    entered: list[Call] = []
    standing: set[str] = set()
    told: set[str] = set()
    sender, address = None, ""
    for at, call in enumerate(browsing):
        if call.text:
            entered = []
        if call.has_worked and entries_of(call):
            entered, sender = [*entered, call], None
        if call.has_worked and submits(call):
            sender = call
        alerts = [alert for alert in refusals_on(call.output) if alert not in standing]
        if not entered:
            standing.update(alert for alert in alerts if alert not in told)
            address = page_url(call.output) or address
        # The last refusal stays on the page until the form is sent again.
        elif new := [alert for alert in alerts if sender or alert not in told]:
            later = browsing[at + 1 : at + 1 + _MOST_LATER_CALLS]
            yield Refusal(new[0], entered, sender, later, frozenset(standing))
            told.update(new)
            entered = []
        elif has_snapshot(call.output) and page_url(call.output) != address:
            entered, address = [], page_url(call.output)


def _put_right(refusal: Refusal) -> Recovery:
    cause = re.sub(r"\A[Ee]rror: ", "", without_orders(refusal.words) or LEFT_OUT)
    typed = {name: (call, value) for call in refusal.entered for name, value in entries_of(call).items()}
    for at, call in enumerate(refusal.later):
        again = {name: value for name, value in entries_of(call).items() if name in typed and call.has_worked}
        changed = {name: value for name, value in again.items() if value != typed[name][1] or value == REDACTED}
        if changed and _was_taken(call, changed.keys(), refusal.later[at + 1 :], refusal.standing):
            shown = {name: value for name, value in changed.items() if value != REDACTED}
            changes = tuple(Change("", typed[name][1], f'{value} in "{name}"') for name, value in shown.items())
            failed = typed[next(iter(shown or changed))][0]
            fix = Fix(changes, is_general=True) if changes else None
            return Recovery(failed, cause, failed.site or "the page", call, fix)
    blamed = [call for name, (call, _) in typed.items() if set(terms_of(name)) & set(terms_of(cause))]
    failed = (blamed or refusal.entered)[-1]
    return Recovery(failed, cause, failed.site or "the page")


def _was_taken(retry: Call, fields: Set[str], later: Sequence[Call], standing: Set[str]) -> bool:
    """Only a page that was read afterwards shows it."""
    sequel = [retry, *takewhile(lambda call: not (call.text or entries_of(call).keys() & fields), later)]
    pages = [call.output for call in sequel if has_snapshot(call.output) or refusals_on(call.output)]
    return bool(pages) and set(refusals_on(pages[-1])) <= standing and not any(map(is_error_page, sequel))
