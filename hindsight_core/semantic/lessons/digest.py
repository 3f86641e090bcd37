"""Boils a lesson's latest evidence down to the one row that recall reads."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hindsight_core.episodic.calls import call
from hindsight_core.episodic.calls.recoveries import describe_fix
from hindsight_core.episodic.calls.sorts import use_of
from hindsight_core.episodic.error_signature import BLANK, wording_of
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.table import Evidence, LessonRow
from hindsight_core.text.addressing import addresses_assistant
from hindsight_core.text.terms import hash_term, terms_of

Fix = dict[str, Any]
"""`changes` as (path, before, after), the tools called `first`, and the seconds `waited`; in a digest, `words`."""

PLACE_KEYS = ("subject", "sort", "site", "attempt", "asked")
"""What the errors of general tools, and corrections, have beyond those of typed tools."""

_MOST_TERMS = 100
_WEIGHT_OF_EARLIER = 0.8
_DOUBLING_SECONDS = 30 * 86_400
# A small number, such as a delay, shows the way even where it varies.
_SETTING = re.compile(r"\d{1,3}(?:\.\d+)?")
_INDEX = re.compile(r"\[\d+\]")


def digest(
    scope: Scope,
    errors: Sequence[Evidence],
    fixes: Sequence[Evidence],
    *,
    failures: int,
    occasions: list[int],
    first_at: int,
) -> LessonRow:
    """`errors`, `fixes` and `occasions` are latest first."""
    latest = errors[0].detail
    wording = wording_of(latest["parts"])
    asked = Counter(term for error in errors for term in error.detail["terms"])
    return LessonRow(
        scope=scope,
        id=latest["lesson"],
        tool=latest["tool"],
        failures=failures,
        standing=occasions[0] + int(_DOUBLING_SECONDS * math.log2(len(occasions))),
        terms=pack_terms(
            latest.get("subject") or latest["tool"], wording, (term for term, _ in asked.most_common(_MOST_TERMS))
        ),
        digest={
            "wording": wording,
            "error": _common_error([error.detail["parts"] for error in errors]),
            "fix": (_usual_way if "subject" in latest else _usual_fix)([fix.detail for fix in fixes]),
            "occasions": occasions,
            "first_at": first_at,
            "types": list(dict.fromkeys(error.detail["type"] for error in errors)),
            "tasks": len(errors),
            **{key: latest[key] for key in PLACE_KEYS if key in latest},
        },
    )


def is_unchecked(row: LessonRow) -> bool:
    """Whether an earlier release drew it, may have been wrong, and it is yet to be drawn again."""
    if "tasks" in row.digest:
        return False
    changes = (row.digest["fix"] or {}).get("changes", ())
    return not was_typed(row.tool, changes) or addresses_assistant(row.digest["error"])


def was_typed(tool: str, changes: Iterable[Sequence[Any]]) -> bool:
    """For an earlier release's fix, whose changes are all that is left of the call's arguments."""
    return use_of(tool, {path: f"{before} {after}" for path, before, after in changes}).sort == "typed"


def pack_terms(tool: str, wording: str, asked: Iterable[int] = ()) -> bytes:
    own = map(hash_term, terms_of(f"{tool} {wording}"))
    return np.array(sorted({*own, *asked}), "<u4").tobytes()


def remedies(fix: Fix) -> set[tuple[str, str]]:
    """What a fix did, without its values."""
    changed = {("change", plain_path(path)) for path, _, _ in fix["changes"]}
    return changed | {("call", tool) for tool in fix["first"]} or {("retry", "")}


def plain_path(path: str) -> str:
    return _INDEX.sub("", path)


def only_remedies(fix: Fix, kept: set[tuple[str, str]]) -> Fix:
    """The fix with no other remedies than these, and one change for each argument."""
    changes = {plain_path(change[0]): change for change in fix["changes"]}
    return {
        "changes": [[path, *change[1:]] for path, change in changes.items() if ("change", path) in kept],
        "first": [tool for tool in fix["first"] if ("call", tool) in kept],
        "waited": fix["waited"],
    }


def worded(fix: Fix) -> Fix:
    changes = tuple(call.Change(*change) for change in fix["changes"])
    return fix | {"words": describe_fix(call.Fix(changes, tuple(fix["first"]), fix["waited"]))}


def _common_error(errors: Sequence[list[str]]) -> str:
    """A value that never varied stays, since it may well be part of the trouble."""
    alike = [parts for parts in errors if len(parts) == len(errors[0])]
    return "".join(
        BLANK if place % 2 and any(parts[place] != part for parts in alike) else part
        for place, part in enumerate(errors[0])
    )


def _usual_way(fixes: Sequence[Fix]) -> Fix | None:
    """A command's fixes are whole, and cannot be mixed. A second that was needed about as often is named too."""
    ways: dict[str, Fix] = {}
    weights: dict[str, float] = {}
    for age, fix in enumerate(fixes):
        if words := fix.get("words"):
            ways.setdefault(words.casefold(), fix)
            weights[words.casefold()] = weights.get(words.casefold(), 0) + _WEIGHT_OF_EARLIER**age
    if not ways:
        return None
    best, *others = (ways[key] for key in sorted(weights, key=lambda key: -weights[key]))
    is_a_name = len(best["changes"]) == 1 and not best["example"] and " " not in (best["changes"][0][2] or " ")
    rivals = [each["changes"] for each in others if is_a_name and len(each["changes"]) == 1]
    also = [
        after for [(_, before, after)] in rivals if after and str(before).lower() == str(best["changes"][0][1]).lower()
    ]
    return best | {"words": " or ".join([best["words"], *also[:2]])}


def _usual_fix(fixes: Sequence[Fix]) -> Fix | None:
    """The remedies that were used most, which leaves out what only happened to change too, with their latest values."""
    if not fixes:
        return None
    counts = Counter(remedy for fix in fixes for remedy in remedies(fix))
    usual = {remedy for remedy, count in counts.items() if count > max(counts.values()) / 2}
    best = max(fixes, key=lambda fix: sum(counts[remedy] for remedy in remedies(fix) & usual))
    fix = only_remedies(best, usual)
    return worded(fix | {"changes": [_general(change, fixes) for change in fix["changes"]]})


def _general(change: list[Any], fixes: Sequence[Fix]) -> list[Any]:
    """A value that was another one each time, such as an order's id, would only mislead the next task."""
    path, _, after = change
    values = [{new for its, _, new in fix["changes"] if plain_path(its) == path} for fix in fixes]
    is_particular = sum(map(bool, values)) > 1 and sum(after in its for its in values) == 1
    if not (is_particular and after) or _SETTING.fullmatch(after):
        return change
    # Where the cure is how a value is written, one has to be shown.
    is_a_format = change[1] and (form := _form(after)) != _form(change[1]) and after.strip("0123456789") != after
    is_steady = is_a_format and all(_form(new or "") == form for its in values for new in its) and not after.isalnum()
    return [path, None, f"{BLANK} (written like {after})" if is_steady else BLANK]


def _form(value: str) -> str:
    return re.sub(r"\d", "9", value)
