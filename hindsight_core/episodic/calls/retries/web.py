"""Retries on a site: of a request to an API, or of an action in a browser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.pages import page_url, path_of, refusal_on
from hindsight_core.episodic.calls.retries.sequel import (
    MOST_EDITS,
    Sequel,
    argument_changes,
    edit_of,
    edits,
    mentions,
    waited,
)
from hindsight_core.text.addressing import LEFT_OUT, without_orders
from hindsight_core.text.redaction import REDACTED
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.text.terms import terms_of

_MOST_STEPS_FIRST = 2
_NAME_CHARS = 60
_PART = re.compile(r"[^/?&#]+")
_AN_ID = re.compile(r"(?!v\d+\Z)(?:[\w-]+=)?[\w.-]*\d[\w.-]*")
_IN_ANY_PATH = frozenset(terms_of("html htm php aspx api www index v1 v2 v3 en"))
_STALE = re.compile(r"\bRef \S+ not found|stale element|not attached|does not match any elements|modal state", re.I)
_LOOKS = re.compile(r"snapshot|screenshot|console|network|wait|tabs?\b|close|resize|extract|get_|current|evaluate|find")
_LOCATOR = re.compile(r"getBy\w+\((?:'\w+', \{ name: )?'((?:[^'\\]|\\.){1,80})'")
_SECRET_FIELD = re.compile(
    r"pass(?:word|code|phrase)|secret|token|\bpin\b|\bcv[cv]\b|card number|\botp\b", re.IGNORECASE
)
_ADDRESS_KEYS = ("url", "uri", "endpoint")


def http_recovery(sequel: Sequel) -> Recovery:
    failed = sequel.failed
    lesson = Recovery(failed, failed.cause, failed.site or "HTTP", attempt=failed.text)
    for later in sequel.later:
        if later.step.name == failed.step.name and later.site == failed.site and later.has_worked:
            if (moved := _moved(sequel, failed.text, later, later.text)) is None:
                continue
            others = tuple(argument_changes(_besides_address(failed), _besides_address(later)))
            if not (moved or others) and any(each.has_worked for each in sequel.later if each.number < later.number):
                first = [each for each in sequel.later if each.number < later.number and _changes_something(each)]
                steps = tuple(f"{_method(each)} {path_of(each.text)}" for each in first)
                return replace(lesson, retry=later, fix=Fix((), steps, is_general=True) if 0 < len(steps) < 3 else None)
            example = clip(later.text.partition("?")[0], 2 * _NAME_CHARS) if moved else ""
            return replace(lesson, retry=later, fix=Fix((*moved, *others), (), waited(failed, later), example, True))
    return lesson


def browser_recovery(sequel: Sequel) -> Recovery | None:
    """An element's ref lasts for one snapshot, so one that went stale teaches nothing."""
    failed = sequel.failed
    if _STALE.search(failed.cause) or is_look(failed):
        return None
    later = [call for call in sequel.later if call.sort == "browser" and call.site == failed.site]
    lesson = Recovery(failed, failed.cause, failed.site or "the page")
    if failed.cause.startswith("HTTP "):
        dead = failed.cause.rpartition(" ")[2]
        for call in later:
            path = path_of(page_url(call.output) or call.text)
            is_alike = call.has_worked and not is_look(call) and _path_terms(path) & _path_terms(dead)
            if is_alike and (path == dead or _moved(sequel, dead, call, path, is_loose=True)):
                fix = Fix((edit_of(dead, path),), is_general=True) if path != dead else None
                return replace(lesson, retry=call, fix=fix, attempt=f"{failed.site}{dead}")
        return replace(lesson, attempt=f"{failed.site}{dead}")
    for call in later:
        if call.has_worked and call.step.name == failed.step.name and _is_same_element(failed, call):
            done = [each for each in later if each.number < call.number and each.has_worked and not is_look(each)]
            steps = tuple(action_words(each) for each in done if not each.text)
            is_told = len(steps) <= _MOST_STEPS_FIRST and all(steps)
            return replace(lesson, retry=call, fix=Fix((), steps, is_general=True) if is_told else None)
    return lesson


def refused_entries(calls: Sequence[Call]) -> Iterator[Recovery]:
    """A form that will not take a value fails no call. It says so on the page, and the typing is what failed."""
    browsing = [call for call in calls if call.sort == "browser"]
    entered: list[Call] = []
    for at, call in enumerate(browsing):
        if call.text:
            entered = []
        elif call.has_worked and entries_of(call):
            entered.append(call)
        elif entered and (refusal := refusal_on(call.output)):
            yield _put_right(entered, without_orders(one_line(refusal)) or LEFT_OUT, browsing[at + 1 : at + 20])
            entered = []


def is_look(call: Call) -> bool:
    return bool(_LOOKS.search(call.step.name))


def entries_of(call: Call) -> dict[str, str]:
    """What was typed or chosen, by the field's name."""
    given = _arguments(call)
    fields = given.get("fields") if isinstance(given.get("fields"), list) else None
    if fields is not None:
        pairs = [(str(field.get("name", "")), field.get("value")) for field in fields if isinstance(field, dict)]
    else:
        value = given.get("text", given.get("value", given.get("values")))
        pairs = [] if is_look(call) else [(_element(call), value[0] if isinstance(value, list) and value else value)]
    return {
        clip(name, _NAME_CHARS): REDACTED if _SECRET_FIELD.search(name) else clip(one_line(value), _NAME_CHARS)
        for name, value in pairs
        if isinstance(value, str)
    }


def action_words(call: Call) -> str:
    """By what the element is called, never by its ref. "" if that is not known."""
    if call.text:
        return f"open {call.text.partition('?')[0]}"
    if entries := entries_of(call):
        words = ", ".join(f'enter «{value}» in "{name}"' for name, value in entries.items() if name)
        return words + " and submit" * bool(words and _arguments(call).get("submit"))
    verb = re.sub(r".*(?:browser|playwright|puppeteer)_+", "", call.step.name).replace("_", " ")
    if isinstance(key := _arguments(call).get("key"), str):
        return f"press {clip(key, _NAME_CHARS)}"
    return f'{verb} "{name}"' if (name := _element(call)) else "" if _handle(call) else verb


def request_words(call: Call) -> str:
    """Headers are named, and their values left out."""
    given = {key: value for key, value in _besides_address(call).items() if key != "method" and value}
    parts = [f"{key} {', '.join(map(str, value))}" if isinstance(value, dict) else key for key, value in given.items()]
    return f"{_method(call)} {call.text}" + (f" with {'; '.join(parts)}" if parts else "")


def attempts_in(call: Call) -> list[str]:
    address = page_url(call.output) if call.sort == "browser" else ""
    return [f"{call.site}{path_of(address)}"] if address and not is_look(call) else [call.text] * (call.sort == "http")


def _put_right(entered: Sequence[Call], refusal: str, later: Sequence[Call]) -> Recovery:
    typed = {name: (call, value) for call in entered for name, value in entries_of(call).items()}
    blamed = [call for name, (call, _) in typed.items() if set(terms_of(name)) & set(terms_of(refusal))]
    for at, call in enumerate(later):
        changed = {n: v for n, v in entries_of(call).items() if n in typed and v != typed[n][1] and call.has_worked}
        # Only a page that was read afterwards shows that the new value was taken.
        sequel = takewhile(lambda each: not (each.text or entries_of(each).keys() & changed), later[at + 1 :])  # noqa: B023
        pages = [each.output for each in sequel if "[ref=" in each.output]
        if changed and pages and refusal_on(pages[-1]) is None:
            changes = tuple(Change("", typed[name][1], f'{value} in "{name}"') for name, value in changed.items())
            failed = typed[next(iter(changed))][0]
            return Recovery(
                failed, _unlabelled(refusal), failed.site or "the page", call, Fix(changes, is_general=True)
            )
    failed = (blamed or entered)[-1]
    return Recovery(failed, _unlabelled(refusal), failed.site or "the page")


def _unlabelled(refusal: str) -> str:
    return re.sub(r"\A[Ee]rror: ", "", refusal)


def _moved(sequel: Sequel, old: str, later: Call, new: str, *, is_loose: bool = False) -> list[Change] | None:
    """None if the new address is of another thing."""
    before, after = _PART.findall(old), _PART.findall(new)
    found = [(before[a.start : a.stop], after[b.start : b.stop]) for a, b in edits(before, after)]
    if len(found) > MOST_EDITS:
        return None
    for gone, come in found:
        is_blamed = any("=" in part and mentions(sequel.failed.cause, part.partition("=")[0]) for part in gone)
        if gone and not is_blamed and all(map(_AN_ID.fullmatch, (*gone, *come))):
            return None
        if gone and come and sequel.is_another_errand(later, gone[-1], come[-1]):
            return None
    # What is asked for is named last.
    wanted = [part for part in _PART.findall(path_of(old)) if not _AN_ID.fullmatch(part)][-1:]
    is_advised = bool(after) and mentions(sequel.failed.output, after[-1])
    if wanted and not (is_loose or is_advised or wanted[0] in after or _path_terms(wanted[0]) & _path_terms(new)):
        return None
    return [edit_of("/".join(gone), "/".join(come)) for gone, come in found]


def _path_terms(path: str) -> set[str]:
    return set(terms_of(re.sub(r"[\W_]+", " ", path), or_any=False)) - _IN_ANY_PATH


def _arguments(call: Call) -> dict[str, Any]:
    return call.step.arguments if isinstance(call.step.arguments, dict) else {}


def _besides_address(call: Call) -> dict[str, Any]:
    return {key: value for key, value in _arguments(call).items() if value != call.text and key not in _ADDRESS_KEYS}


def _method(call: Call) -> str:
    return str(_arguments(call).get("method") or ("POST" if "post" in call.step.name else "GET")).upper()


def _changes_something(call: Call) -> bool:
    return call.sort == "http" and call.has_worked and _method(call) not in ("GET", "DELETE")


def _element(call: Call) -> str:
    """The page's own name for it is steadier than the model's description."""
    given = _arguments(call)
    located = _LOCATOR.search(call.output[:500]) if call.has_worked else None
    name = located[1] if located else given.get("element") or given.get("selector") or ""
    return clip(without_orders(one_line(str(name))), _NAME_CHARS)


def _handle(call: Call) -> object:
    return next((_arguments(call)[key] for key in ("target", "ref", "index") if key in _arguments(call)), None)


def _is_same_element(failed: Call, retry: Call) -> bool:
    described = [_arguments(call).get("element") or _arguments(call).get("selector") for call in (failed, retry)]
    if all(described):
        old, new = (set(terms_of(str(each))) - {"link", "button"} for each in described)
        return bool(old & new) and (old <= new or new <= old)
    return _handle(failed) == _handle(retry) and failed.text == retry.text
