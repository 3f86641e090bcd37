"""The scripted model's one way of reading recalled blocks. It knows no task, and no version of Hindsight.

Before each planned call it takes, in this order:
1. Each rule of the user's that names a part of the call, and what to use in its place. Any block may hold it.
2. The recalled procedure with the step most like the call: that step and those before it, but none after.
3. The first lesson that applies to the call. After a procedure, a lesson may only add what a step leaves unsaid.
"""

import re
from collections.abc import Iterator

from benchmarks.executed.fixes import following
from benchmarks.executed.task import Call, Turn
from benchmarks.executed.wording import ALIKE, among, call_in, kept, phrase, spelt, swapped, words

_ALIKE_AS_TOLD = 0.5
_BLOCK = re.compile(r"<(recalled_\w+)>.*?</\1>", re.DOTALL)
_RULE = re.compile(r"`([^`]+)`,? (?:instead of|rather than|not|never) `([^`]+)`")
_PROCEDURE = re.compile(r"\[\w+\] (?P<request>.*?)(?:;| →).*?steps that worked[^:]*: (?P<steps>(?:`[^`]*`|[^;\n])*)")
_STEP = re.compile(r"`[^`]+`|\b[A-Z]{3,} http\S+")
_LESSONS = [
    re.compile(r'^- (?:(?P<subject>[^"\n]+) \()?(?P<tool>\w+)\)?: ".*" \(.*?\); worked (?P<fix>.*)', re.MULTILINE),
    re.compile(r"lesson: (?P<subject>[^;\n]+?) worked (?P<fix>(?:`[^`]*`|[^;\n])*)"),
    re.compile(r"^- (?P<tool>\w+): (?:table |(?P<subject>\w+)\.)(?P<edit>\w+ → .*)", re.MULTILINE),
]


def recalled_in(prompt: str) -> str:
    return "\n".join(block[0] for block in _BLOCK.finditer(prompt))


def advised(planned: Call, recalled: str, turn: Turn) -> list[Call]:
    """The calls to make for a planned one. The last is the one that does its job."""
    own = _corrected(planned, recalled)
    procedure = max(_procedures(own, recalled, turn), key=lambda calls: kept(own, calls[-1]), default=[])
    *before, own = procedure or [own]
    for subject, fix in _lessons(own, recalled):
        calls = following(subject, fix, own, turn.request)
        if calls and not procedure:
            return calls
        if calls and spelt(calls[-1]) == spelt(own) and calls[-1] != own:
            return [*before, calls[-1]]
    return [*before, own]


def _corrected(call: Call, recalled: str) -> Call:
    for new, old in _RULE.findall(recalled):
        if call.tool != "http" and new not in call.text and (found := phrase(old).search(call.text)):
            call = call_in(call.text[: found.start()] + new + call.text[found.end() :], call) or call
    return call


def _procedures(own: Call, recalled: str, turn: Turn) -> Iterator[list[Call]]:
    """Each as far as a step that is like its own call. Those for the most like request come first."""
    planned = " ".join(step.call.text for step in turn.plan)
    found = list(_PROCEDURE.finditer(recalled))
    for each in sorted(found, key=lambda each: -sum(among(word, each["request"]) for word in words(turn.request))):
        steps, marked = each["steps"], " ".join(re.findall("«(.*?)»", each["steps"]))
        theirs = [w for w in words(steps) if among(w, f"{each['request']} {marked}") and not among(w, planned)]
        ours = [w for w in words(" ".join(spelt(step.call) for step in turn.plan)) if not among(w, steps)]
        ours = [word for word in ours if among(word, turn.request)]
        values = dict(zip(theirs, ours, strict=True)) if len(theirs) == len(ours) else {}
        told = [call for text in _STEP.findall(steps) if (call := call_in(text, own))]
        calls = [call_in(swapped(spelt(call), values), own) or call for call in told]
        for place, call in reversed(list(enumerate(calls))):
            # A step must not owe its likeness to the values that were put in.
            if call.tool == own.tool and kept(own, call) >= ALIKE and kept(own, told[place]) >= _ALIKE_AS_TOLD:
                yield [*calls[:place], Call(own.tool, {**own.arguments, **call.arguments})]


def _lessons(own: Call, recalled: str) -> Iterator[tuple[str, str]]:
    for form in _LESSONS:
        for parts in (line.groupdict() for line in form.finditer(recalled)):
            if parts.get("tool", own.tool) == own.tool:
                yield parts["subject"] or "", parts.get("fix") or f"with {parts.get('edit')}"
