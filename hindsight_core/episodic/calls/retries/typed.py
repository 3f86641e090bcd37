"""Retries of typed tools, which differ in their arguments or in the tools called first."""

import re
from posixpath import basename

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.output import has_failing_tests, is_work_in_progress
from hindsight_core.episodic.calls.retries.sequel import Sequel, argument_changes, mentions, waited
from hindsight_core.episodic.calls.sorts import delegates, keeps_a_plan, runs_programs
from hindsight_core.episodic.results import references_in

_MOST_RIVALS = 5
_PASSING = re.compile(r"\b(?:429|50[0234])\b|too many|rate.?limit|timed? ?out|unavailable|overloaded", re.IGNORECASE)
_NOTHING_THERE = re.compile(
    r"not found|no such file|does not exist|no match|ENOENT|no (?:files|results)", re.IGNORECASE
)
_MISQUOTED = re.compile(r"string (?:to replace )?not found|\bappears \d+ times", re.IGNORECASE)
_NO_RESULTS = re.compile(r"\Ano (?:results|matches|hits)\b", re.IGNORECASE)


def typed_recovery(sequel: Sequel) -> Recovery | None:
    failed = sequel.failed
    if _NO_RESULTS.match(failed.cause) or _is_being_mended(failed):
        return None
    if failed.sort == "edit" and _MISQUOTED.search(failed.cause):
        return None  # The text to replace will be another next time.
    same = [call for call in sequel.calls[sequel.at + 1 :] if call.step.name == failed.step.name]
    rivals = [call for call in same if call.has_worked][:_MOST_RIVALS]
    # Of several errands at once, the retry is the call that kept most of what this one passed.
    retry = min(rivals, key=lambda call: _are_of_different_things(failed, call), default=None)
    if retry is None or not _is_retry(sequel, retry):
        is_a_look = failed.sort in ("read", "edit") and _NOTHING_THERE.search(failed.cause)
        return None if is_a_look else Recovery(failed, failed.cause)
    tries = [failed, *(call for call in same if call.has_failed and call.number < retry.number)]
    last = min(reversed(tries), key=lambda call: _are_of_different_things(call, retry))
    between = [call for call in sequel.calls[sequel.at :] if last.number < call.number < retry.number]
    first = [call for call in between if call.has_worked and call.step.name != failed.step.name]
    changes = _changes(last, retry)
    is_untold = not changes and any(delegates(call.step.arguments) for call in first)
    first = [call for call in first if not (delegates(call.step.arguments) or keeps_a_plan(call.step.name))]
    # A tool that only ever answers with nothing, such as a scratchpad, gets no credit beside another remedy.
    answering = [call for call in first if call.step.result != ""]
    tools = tuple(dict.fromkeys(call.step.name for call in (answering if answering or changes else first)))
    # What changed last cured the last error, and perhaps not an earlier one.
    fix = Fix(changes, tools, waited(last, retry)) if last is failed and not is_untold else None
    return Recovery(failed, failed.cause, retry=retry, fix=fix)


def _is_being_mended(call: Call) -> bool:
    return runs_programs(call.step.name) and (
        has_failing_tests(call.output) or ("\n" in call.output and is_work_in_progress(call.output, call.cause))
    )


def _changes(failed: Call, retry: Call) -> tuple[Change, ...]:
    return tuple(argument_changes(failed.step.arguments or {}, retry.step.arguments or {}))


def _are_of_different_things(failed: Call, retry: Call) -> bool:
    """Whether they are about different things, as far as their plain ids tell."""
    return any(_is_of_an_id(change) and "." not in change.path for change in _changes(failed, retry))


def _is_of_an_id(change: Change) -> bool:
    is_named = re.search(r"(?:^|_)(?:id|order|number|ticket)\Z", change.path)
    return bool(change.before and change.after and (is_named or references_in(change.before) == [change.before]))


def _is_retry(sequel: Sequel, retry: Call) -> bool:
    failed = sequel.failed
    if failed.sort in ("read", "edit") and failed.text != retry.text:
        return basename(failed.text).partition(".")[0] == basename(retry.text).partition(".")[0]
    changes = _changes(failed, retry)
    replaced = [change for change in changes if change.before and change.after]
    if any(_is_of_an_id(c) and sequel.is_another_errand(retry, c.before or "", c.after or "") for c in replaced):
        return False
    if not replaced:
        return True
    is_blamed = any(mentions(failed.cause, change.path.rpartition(".")[2]) for change in replaced)
    if retry.number >= sequel.next_turn:
        is_blamed |= any(mentions(failed.cause, change.before or "") for change in replaced)
        return is_blamed and not any(sequel.is_another_errand(retry, c.before or "", c.after or "") for c in replaced)
    # Asking for something else is no cure for an outage.
    is_a_setting = any(
        (change.after or "").replace(".", "").isdigit() and not _is_of_an_id(change) for change in replaced
    )
    return is_blamed or is_a_setting or len(replaced) < len(changes) or not _PASSING.search(failed.cause)
