"""How the scripted model follows one lesson, in the released wording or the new."""

import json
import re
from copy import deepcopy
from typing import Any

from benchmarks.executed.task import Call
from benchmarks.executed.wording import ALIKE, CUT, among, call_in, kept, phrase, spelt, swapped, words

_ARGUMENT = r"(?:command|query|method|url|body|headers)(?:\.[\w-]+)*"
_NEXT_ARGUMENT = re.compile(rf", (?={_ARGUMENT}=|no {_ARGUMENT}\b|{CUT})")
_CHANGE = re.compile(rf"(?:no (?P<gone>{_ARGUMENT})|(?P<path>{_ARGUMENT})=(?P<new>.*?)(?: \(was (?P<old>.*)\))?)")
_FIX = re.compile(r"(?:after (?P<first>.*?))?(?:(?:\A|, )with (?P<changes>.*?))?(?:, as in `(?P<example>.*)`)?")
_FIRST_STEP = re.compile(r"`[^`]+`|\b[A-Z]{3,} (?:http|/)[^\s,]*")


def following(subject: str, fix: str, own: Call, request: str) -> list[Call] | None:
    """The calls to make in place of its own, or None if the lesson does not apply. `fix` comes after "worked"."""
    parts, is_a_site = _FIX.fullmatch(fix), own.tool == "http"
    if not parts or not (subject.lower() == own.tool or all(word in _every_word(own) for word in words(subject))):
        return None
    # "After calling X" names a tool and no call of it, so there is nothing to do but the changes.
    first = [call for text in _FIRST_STEP.findall(parts["first"] or "") if (call := call_in(text, own))]
    if is_a_site:
        first = [call for call in first if set(words(call.arguments.get("url", ""))) & set(words(own.arguments["url"]))]
    if not parts["changes"]:
        changed: Call | None = own
    elif _CHANGE.match(parts["changes"]):
        changed = _with_arguments(parts["changes"], own, request)
    else:
        changed = _edited(parts["changes"], parts["example"] or "", own)
    if changed is None or (changed == own and not first):
        return None
    # A call that plainly does something else is made, but is not taken for the job done.
    return [*first, changed] if kept(own, changed) >= ALIKE else [*first, changed, own]


def _every_word(call: Call) -> list[str]:
    return ["table"] * (call.tool == "sql") + re.findall(r"\w+", call.text)


def _with_arguments(changes: str, own: Call, request: str) -> Call | None:
    """Such as `command=X (was Y), no body`."""
    arguments: dict[str, Any] = deepcopy(dict(own.arguments))
    for change in filter(None, map(_CHANGE.fullmatch, _NEXT_ARGUMENT.split(changes))):
        *outer, name = (change["gone"] or change["path"]).split(".")
        holder = arguments
        for key in outer:
            holder = holder.setdefault(key, {})
        if change["gone"]:
            holder.pop(name, None)
            continue
        values = {} if change["old"] is None else _values(change["old"], str(holder.get(name, "")), request)
        if values is None or CUT in change["new"]:
            return None
        new = swapped(change["new"], values)
        holder[name] = json.loads(new) if name in ("body", "headers") and new.startswith("{") else new
    return Call(own.tool, arguments)


def _values(old: str, mine: str, request: str) -> dict[str, str] | None:
    """If what failed is its own argument but for the request's values: which value stands for which."""
    if old.endswith(CUT):
        return {} if mine.startswith(old.removesuffix(CUT)) else None
    theirs = [word for word in words(old) if word not in words(mine)]
    ours = [word for word in words(mine) if word not in words(old)]
    is_same = len(theirs) == len(ours) < len(words(old)) / 2 and all(among(word, request) for word in ours)
    return dict(zip(theirs, ours, strict=True)) if is_same else None


def _edited(edits: str, example: str, own: Call) -> Call | None:
    """Such as `old → new`, `-v` or `no -v`. Where its call lacks an old part, the example may stand for it."""
    name = "url" if own.tool == "http" else next(iter(own.arguments))
    text = own.arguments[name]
    for edit in edits.split(", "):
        old, arrow, new = edit.partition(" → ")
        if CUT in edit:
            return None
        if arrow and phrase(old).search(text):
            text = phrase(old).sub(new.partition(" or ")[0].replace("\\", r"\\"), text)
        elif arrow:
            whole = call_in(example, own)
            return whole if whole and whole.tool == own.tool and kept(own, whole) == 1 else None
        elif edit.startswith("no "):
            text = phrase(edit.removeprefix("no ")).sub("", text).strip()
        elif own.tool != "http" and not phrase(edit).search(spelt(own)):
            text = _inserted(edit, example, text)
    return Call(own.tool, {**own.arguments, name: text})


def _inserted(part: str, example: str, text: str) -> str:
    """Where the example has it, or else at the end."""
    before, found, after = example.partition(part)
    if found and not before:
        return f"{part} {text}"
    if found and after and (place := phrase(before.split()[-1]).search(text)):
        return f"{text[: place.end()]} {part}{text[place.end() :]}"
    return f"{text} {part}"
