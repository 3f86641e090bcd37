"""Works out, from a task's steps, what changed between a failed call and the retry that worked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hindsight_core.episodic.records import Step
from hindsight_core.model.plain import as_text
from hindsight_core.text.sizes import clip, one_line

_ERROR_LABEL = re.compile(r"\A(?:error|错误)\s*[:：]\s*", re.IGNORECASE)
_RETRY_ADVICE = re.compile(r"Please fix (?:your mistakes|the error and try again)\.?\s*\Z")
_SHORTEST_WAIT_SECONDS = 1
_VALUE_CHARS = 24
_MOST_NAMED = 3
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Change:
    """One argument, by its path, such as `payment.amount`. None stands for an argument that was not passed."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Recovery:
    """A failed call, and how the next call of that tool to succeed differed from the last one to fail."""

    number: int
    failed: Step
    retry: Step | None
    changes: tuple[Change, ...] = ()
    called_first: tuple[str, ...] = ()
    waited_seconds: float = 0


def error_line(error: str) -> str:
    """The telling line of an error, without its "Error:" label."""
    if error.startswith("Traceback (most recent"):
        error = error.strip().splitlines()[-1]
    return one_line(_RETRY_ADVICE.sub("", _ERROR_LABEL.sub("", error[:2000]))) or "failed"


def recoveries(steps: Sequence[Step]) -> list[Recovery]:
    """One for each failed call, in order."""
    found = []
    failures: dict[str, list[int]] = {}
    last_success: dict[str, int] = {}
    for number, step in enumerate(steps):
        if step.kind == "call" and step.error is not None:
            failures.setdefault(step.name, []).append(number)
        elif step.kind == "call":
            if failed := failures.pop(step.name, None):
                last = steps[failed[-1]]
                changes = tuple(_changes("", last.arguments or {}, step.arguments or {}))
                between = tuple(tool for tool, its_number in last_success.items() if its_number > failed[-1])
                waited = (step.at - last.at).total_seconds()
                found += [Recovery(n, steps[n], step, changes, between, waited) for n in failed]
            last_success[step.name] = number
    found += [Recovery(n, steps[n], None) for failed in failures.values() for n in failed]
    return sorted(found, key=lambda recovery: recovery.number)


def describe_fix(recovery: Recovery, *, chinese: bool = False) -> str | None:
    """What made the retry work, as words that follow "worked": "with delay=2". None if nothing did."""
    if recovery.retry is None:
        return None
    changes = ", ".join(_describe_change(change, chinese) for change in recovery.changes[:_MOST_NAMED])
    changes += ", …" * (len(recovery.changes) > _MOST_NAMED)
    tools = ", ".join(recovery.called_first[:_MOST_NAMED])
    if changes or tools:
        forms = ("先调用{}", "改用{}") if chinese else ("after calling {}", "with {}")
        parts = [form.format(part) for form, part in zip(forms, (tools, changes), strict=True) if part]
        return ("，" if chinese else ", ").join(parts)
    if recovery.waited_seconds >= _SHORTEST_WAIT_SECONDS:
        return ("等待{:.0f}秒" if chinese else "after waiting {:.0f}s").format(recovery.waited_seconds)
    return "原样重试" if chinese else "when retried unchanged"


def _describe_change(change: Change, chinese: bool) -> str:
    if change.after is None:
        return f"不带{change.path}" if chinese else f"no {change.path}"
    was = "" if change.before is None else f"（原为{change.before}）" if chinese else f" (was {change.before})"
    return f"{change.path}={change.after}{was}"


def _changes(path: str, before: Any, after: Any) -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in after | before:
            yield from _changes(f"{path}.{key}".lstrip("."), before.get(key, _ABSENT), after.get(key, _ABSENT))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _changes(f"{path}[{index}]" if len(after) > 1 else path, old, new)
    else:
        yield Change(path or "input", _short(before), _short(after))


def _short(value: Any) -> str | None:
    if value is _ABSENT:
        return None
    text = one_line(as_text(value)[:200]) or '""'
    if isinstance(value, list) and len(text) > _VALUE_CHARS:
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return clip(text, _VALUE_CHARS)
