"""The straight way through a site: a browser's actions without the detours, and without what a form refused."""

from collections.abc import Sequence
from itertools import takewhile

from hindsight_core.episodic.calls.actions import (
    action_words,
    entries_of,
    entry_words,
    follows_link,
    goes_back,
    is_look,
    submits,
)
from hindsight_core.episodic.calls.call import Call
from hindsight_core.episodic.calls.retries.browser import is_error_page
from hindsight_core.episodic.calls.retries.forms import Refusal, refusals_in


def route_of(calls: Sequence[Call]) -> dict[int, str]:
    """The words for each action that belongs to it, by the call's number."""
    actions = [call for call in calls if call.sort == "browser" and not is_look(call)]
    route = {call.number: action_words(call) for call in _without_detours(actions)}
    for refusal in refusals_in(calls):
        _take_out(refusal, route)
    return route


def _without_detours(actions: Sequence[Call]) -> list[Call]:
    kept: list[Call] = []
    is_astray = has_returned = False
    for at, call in enumerate(actions):
        if not call.has_worked:
            is_astray |= is_error_page(call)
            continue
        opened = next((each.text for each in reversed(kept) if each.text or follows_link(each)), "")
        # Where nothing is done in the end, the pages that were only read are what the task was for.
        leads_on = any(not (each.text or goes_back(each) or follows_link(each)) for each in actions[at + 1 :])
        if is_astray and (goes_back(call) or (call.text and call.text == opened)):
            has_returned = True
        elif goes_back(call) and kept and follows_link(kept[-1]) and leads_on:
            kept.pop()
            has_returned = True
        else:
            # A page that is loaded again may show its banner again.
            if not (has_returned and kept and action_words(call) == action_words(kept[-1])):
                kept.append(call)
            has_returned = False
        is_astray = False
    return kept


def _take_out(refusal: Refusal, route: dict[int, str]) -> None:
    """What was done again counts where it was done last. A field that was right the first time stays."""
    later = [call for call in takewhile(lambda call: not call.text, refusal.later) if call.has_worked]
    again = {name for call in later for name in entries_of(call)}
    for call in refusal.entered:
        if right := {name: value for name, value in entries_of(call).items() if name not in again}:
            route[call.number] = entry_words(call, right)
        else:
            route.pop(call.number, None)
    if (sender := refusal.sender) and not entries_of(sender) and any(map(submits, later)):
        route.pop(sender.number, None)
