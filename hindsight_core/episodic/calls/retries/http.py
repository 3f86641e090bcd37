"""Retries of a request to an API, and whether one address stands in for another."""

import re
from dataclasses import replace
from typing import Any

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.pages import path_of
from hindsight_core.episodic.calls.retries.sequel import (
    MOST_EDITS,
    Sequel,
    argument_changes,
    edit_of,
    edits,
    mentions,
    waited,
)
from hindsight_core.episodic.calls.sorts import URL_KEYS
from hindsight_core.text.sizes import clip
from hindsight_core.text.terms import terms_of

_EXAMPLE_CHARS = 120
_PART = re.compile(r"[^/?&#]+")
_AN_ID = re.compile(r"(?!v\d+\Z)(?:[\w-]+=)?[\w.-]*\d[\w.-]*")
_IN_ANY_PATH = frozenset(terms_of("html htm php aspx api www index v1 v2 v3 en"))
_WRONG_METHOD = re.compile(r"\b405\b|method|\b(?:GET|POST|PUT|PATCH)\b")


def http_recovery(sequel: Sequel) -> Recovery:
    failed = sequel.failed
    lesson = Recovery(failed, failed.cause, failed.site or "HTTP", attempt=failed.text)
    for later in sequel.later:
        if later.step.name == failed.step.name and later.site == failed.site and later.has_worked:
            if (moved := address_changes(sequel, failed.text, later, later.text)) is None:
                continue
            if _method(later) != _method(failed) and not _WRONG_METHOD.search(failed.cause):
                continue
            others = tuple(argument_changes(_besides_address(failed), _besides_address(later)))
            if not (moved or others) and any(each.has_worked for each in sequel.later if each.number < later.number):
                first = [each for each in sequel.later if each.number < later.number and _changes_something(each)]
                steps = tuple(f"{_method(each)} {path_of(each.text)}" for each in first)
                return replace(lesson, retry=later, fix=Fix((), steps, is_general=True) if 0 < len(steps) < 3 else None)
            example = clip(later.text.partition("?")[0], _EXAMPLE_CHARS) if moved else ""
            return replace(lesson, retry=later, fix=Fix((*moved, *others), (), waited(failed, later), example, True))
    return lesson


def request_words(call: Call) -> str:
    """Headers are named, and their values left out."""
    given = {key: value for key, value in _besides_address(call).items() if key != "method" and value}
    parts = [f"{key} {', '.join(map(str, value))}" if isinstance(value, dict) else key for key, value in given.items()]
    return f"{_method(call)} {call.text}" + (f" with {'; '.join(parts)}" if parts else "")


def address_changes(sequel: Sequel, old: str, later: Call, new: str, *, is_loose: bool = False) -> list[Change] | None:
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
    if wanted and not (is_loose or is_advised or wanted[0] in after or path_terms(wanted[0]) & path_terms(new)):
        return None
    return [edit_of("/".join(gone), "/".join(come)) for gone, come in found]


def path_terms(path: str) -> set[str]:
    return set(terms_of(re.sub(r"[\W_]+", " ", path), or_any=False)) - _IN_ANY_PATH


def _besides_address(call: Call) -> dict[str, Any]:
    return {key: value for key, value in call.arguments.items() if value != call.text and key not in URL_KEYS}


def _method(call: Call) -> str:
    return str(call.arguments.get("method") or ("POST" if "post" in call.step.name else "GET")).upper()


def _changes_something(call: Call) -> bool:
    return call.sort == "http" and call.has_worked and _method(call) not in ("GET", "DELETE")
