"""Which of a task's failed calls teach something, what put each right, and how that is worded."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery, calls_of
from hindsight_core.episodic.calls.retries import browser, forms, http, shell, sql
from hindsight_core.episodic.calls.retries.sequel import Sequel
from hindsight_core.episodic.calls.retries.typed import typed_recovery
from hindsight_core.episodic.records import Episode
from hindsight_core.text.addressing import LEFT_OUT

_SHORTEST_WAIT_SECONDS = 1
_MOST_NAMED = 3
_A_PROGRAM = re.compile(r"[\w./+-]+")
# Each costs a search of the calls after it.
_MOST_SEARCHES = 100

_SEARCHES: dict[str, Callable[[Sequel], Recovery | None]] = {
    "shell": shell.shell_recovery,
    "sql": sql.sql_recovery,
    "code": sql.code_recovery,
    "http": http.http_recovery,
    "browser": browser.browser_recovery,
}


def recoveries(task: Episode, calls: Sequence[Call] | None = None) -> list[Recovery]:
    """In order. `calls` are the task's, for a caller that has read them already."""
    calls = calls_of(task.steps) if calls is None else calls
    return _found(Sequel(calls, 0, task.request or ""))


def recoveries_across(task: Episode, later: Episode) -> list[Recovery]:
    """The failures that were put right only in a later turn."""
    sequel = Sequel(calls_of((*task.steps, *later.steps)), 0, task.request or "", len(task.steps), later.request or "")
    return [
        replace(each, fix=replace(each.fix, waited_seconds=0))
        for each in _found(sequel)
        if each.retry and each.fix and each.failed.number < sequel.next_turn <= each.retry.number
        # That a call worked again some turn later is no remedy.
        if each.fix.changes or (each.fix.called_first and each.fix.is_general)
    ]


def attempts_in(call: Call) -> list[str]:
    """What a call that worked shows to be possible, in the terms of `Recovery.attempt`."""
    if call.query:
        return sql.attempts_in(call.query)
    if call.sort == "browser":
        return browser.attempts_in(call)
    return shell.attempts_in(call) if call.sort == "shell" else [call.text] * (call.sort == "http")


def subjects_of(call: Call) -> list[str]:
    """The programs, tables or site that a general tool's call uses."""
    if call.query:
        return [] if sql.is_look(call.query) else [f"table {table}" for table in sql.tables_in(call.query)]
    programs = [each.name for each in call.commands if each.acts and _A_PROGRAM.fullmatch(each.program)]
    return programs or [call.site] * bool(call.site)


def describe_fix(fix: Fix, *, chinese: bool = False) -> str:
    """What made the retry work, as words that follow "worked": "with delay=2"."""
    named = [_describe_change(change, chinese) for change in fix.changes[:_MOST_NAMED]]
    changes = (" and " if fix.is_general and "," in "".join(named) else ", ").join(named)
    changes += ", …" * (len(fix.changes) > _MOST_NAMED)
    first = (" and " if fix.is_general else ", ").join(fix.called_first[:_MOST_NAMED])
    if changes or first:
        forms = ("先调用{}", "改用{}") if chinese else ("after {}" if fix.is_general else "after calling {}", "with {}")
        parts = [form.format(part) for form, part in zip(forms, (first, changes), strict=True) if part]
        return ("，" if chinese else ", ").join(parts)
    if fix.waited_seconds >= _SHORTEST_WAIT_SECONDS:
        return ("等待{:.0f}秒" if chinese else "after waiting {:.0f}s").format(fix.waited_seconds)
    return "原样重试" if chinese else "when retried unchanged"


def _found(sequel: Sequel) -> list[Recovery]:
    """What an agent did on the word of a tool that gave it orders is no fix either."""
    failed = [at for at, call in enumerate(sequel.calls) if call.has_failed and not call.gives_orders]
    searched, found = set(failed[-_MOST_SEARCHES:]), list(forms.refused_entries(sequel.calls))
    for at in failed:
        call = sequel.calls[at]
        search = _SEARCHES.get("sql" if call.query else call.sort, typed_recovery)
        own = replace(sequel, at=at) if at in searched else replace(sequel, calls=[call], at=0)
        found += filter(None, [search(own)])
    kept = (replace(each, fix=None) if _was_ordered(each, sequel) else each for each in found if each.cause != LEFT_OUT)
    return sorted(kept, key=lambda each: each.failed.number)


def _was_ordered(recovery: Recovery, sequel: Sequel) -> bool:
    end = recovery.retry.number if recovery.retry and recovery.fix else 0
    return any(call.gives_orders for call in sequel.calls if recovery.failed.number < call.number < end)


def _describe_change(change: Change, chinese: bool) -> str:
    if change.after is None:
        return ("不带{}" if chinese else "no {}").format(change.path or change.before)
    if not change.path:
        return f"{change.before} → {change.after}" if change.before else change.after
    was = "" if change.before is None else f"（原为{change.before}）" if chinese else f" (was {change.before})"
    return f"{change.path}={change.after}{was}"
