"""Retries in a browser: of an action that was blocked, and of a link that was dead."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hindsight_core.episodic.calls.actions import action_words, entries_of, goes_back, is_look, is_same_element
from hindsight_core.episodic.calls.call import Call, Fix, Recovery
from hindsight_core.episodic.calls.pages import page_url, path_of
from hindsight_core.episodic.calls.retries.http import address_changes, path_terms
from hindsight_core.episodic.calls.retries.sequel import Sequel, edit_of

_MOST_STEPS_FIRST = 2
_STALE = re.compile(r"\bRef \S+ not found|stale element|not attached|does not match any elements|modal state", re.I)


def browser_recovery(sequel: Sequel) -> Recovery | None:
    """An element's ref lasts for one snapshot, so one that went stale teaches nothing."""
    failed = sequel.failed
    if _STALE.search(failed.cause) or is_look(failed):
        return None
    later = [call for call in sequel.later if call.sort == "browser" and call.site == failed.site and not is_look(call)]
    lesson = Recovery(failed, failed.cause, failed.site or "the page")
    return _other_way(sequel, lesson, later) if is_error_page(failed) else _way_cleared(lesson, later)


def is_error_page(call: Call) -> bool:
    """The action itself went through."""
    return call.has_failed and call.cause.startswith("HTTP ")


def attempts_in(call: Call) -> list[str]:
    address = page_url(call.output)
    return [f"{call.site}{path_of(address)}"] if address and not is_look(call) else []


def _other_way(sequel: Sequel, lesson: Recovery, later: Sequence[Call]) -> Recovery:
    dead = lesson.cause.rpartition(" ")[2]
    lesson = replace(lesson, attempt=f"{lesson.failed.site}{dead}")
    for call in later:
        path = path_of(page_url(call.output) or call.text)
        # The page that holds a dead link does not stand in for it.
        is_alike = call.has_worked and not goes_back(call) and path_terms(path) & path_terms(dead)
        if is_alike and (path == dead or address_changes(sequel, dead, call, path, is_loose=True)):
            fix = Fix((edit_of(dead, path),), is_general=True) if path != dead else None
            return replace(lesson, retry=call, fix=fix)
    return lesson


def _way_cleared(lesson: Recovery, later: Sequence[Call]) -> Recovery:
    failed = lesson.failed
    for at, call in enumerate(later):
        went_through = call.has_worked or is_error_page(call)
        if went_through and call.step.name == failed.step.name and is_same_element(failed, call):
            steps = tuple(_step_first(each) for each in later[:at] if each.has_worked and not each.text)
            is_told = len(steps) <= _MOST_STEPS_FIRST and all(steps)
            return replace(lesson, retry=call, fix=Fix((), steps, is_general=True) if is_told else None)
    return lesson


def _step_first(call: Call) -> str:
    """That a field had to be filled in holds for everyone. What was put in it does not."""
    if names := list(entries_of(call)):
        return "fill in " + ", ".join(f'"{name}"' for name in names) if all(names) else ""
    return action_words(call)
