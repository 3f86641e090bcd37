"""Reads from an episode what it shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

from hindsight_core.episodic.calls.call import GENERAL, Call, Recovery, calls_of
from hindsight_core.episodic.calls.procedure import procedure_of
from hindsight_core.episodic.calls.recoveries import attempts_in, describe_fix, recoveries, subjects_of
from hindsight_core.episodic.error_signature import error_signature, fatal_step, split_cause
from hindsight_core.episodic.index_entries import likeness_of
from hindsight_core.episodic.records import Episode
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.table import Evidence, EvidenceTable
from hindsight_core.text.sizes import clip
from hindsight_core.text.terms import hash_label, hash_term, terms_of
from hindsight_core.text.utterances import points_back, subject_terms

# The kinds of evidence, and what the topic of each is about.
ERROR = "error"  # a lesson
FIX = "fix"  # a lesson
WORKED = "worked"  # a tool; with a general one, also a program, table or site, and one very command
FAILED = "failed"  # near-identical tasks
SUCCEEDED = "succeeded"  # a sort of task
LOST = "lost"  # a task type, of which a task failed with no error to show for it
QUOTED = "quoted"  # a task that a best practice was written from
RUN = "run"  # requests that differ only in their values
FOLLOWS = "follows"  # an earlier task, whose failure this one fixed or whose way it corrected

Finding = tuple[str, object, int, Any]
"""A kind of evidence, what it is about, how many times it was seen, and its detail."""

_REQUEST_CHARS = 2_000
_REQUEST_TERMS = 60
_MOST_CHANGES = 8
_MOST_USES = 24
_CAUSE_CHARS = 100
_DIGITS = re.compile(r"\d+")
_ASKED_VALUE = re.compile(r"(?P<site>https?://[^/\s]+)|[\w.@-]*\d[\w.@-]*")


def topic(kind: str, about: object) -> int:
    return hash_label(f"{kind}\n{about}")


def use_topic(tool: str, use: str = "") -> int:
    return topic(WORKED, f"{tool}\n{use}" if use else tool)


def links_to(evidence: EvidenceTable, scope: Scope, task_ids: Sequence[str]) -> list[Evidence]:
    """The rows by which later episodes follow these tasks."""
    return evidence.of_topics(scope, [topic(FOLLOWS, id) for id in task_ids])


def lesson_id(tool: str, parts: list[str], subject: str = "") -> str:
    return f"lesson-{hash_label(error_signature(tool, parts, subject)):016x}"


def lesson_from(recovery: Recovery) -> str:
    return lesson_id(recovery.failed.step.name, split_cause(recovery.failed, recovery.cause), recovery.subject)


def lessons_broken(task: Episode, from_step: int) -> set[str]:
    return {lesson_from(each) for each in recoveries(task) if each.failed.number >= from_step}


def sources_of(practice: Episode) -> list[str]:
    sources = practice.metadata.get("sources")
    return list(map(str, sources)) if isinstance(sources, list) else []


def evidence_of(episode: Episode) -> list[Evidence]:
    at = int(episode.at.timestamp())
    if episode.kind == "practice":
        return [Evidence(episode.id, topic(QUOTED, id), at, QUOTED, 1, None) for id in sources_of(episode)]
    if episode.kind != "task":
        return []
    calls = calls_of(episode.steps)
    found = recoveries(episode, calls)
    findings = *_of_uses(calls), *_of_failures(episode, found), *_of_run(episode, calls, found)
    return rows_of(episode, [*findings, *_of_outcome(episode, found)])


def rows_of(episode: Episode, findings: Sequence[Finding]) -> list[Evidence]:
    at = int(episode.at.timestamp())
    return [
        Evidence(episode.id, topic(kind, about), at, kind, times, detail) for kind, about, times, detail in findings
    ]


def asked_terms(request: str | None) -> list[int]:
    return list(dict.fromkeys(map(hash_term, terms_of((request or "")[:_REQUEST_CHARS]))))[:_REQUEST_TERMS]


def fixes_among(found: Sequence[Recovery]) -> dict[str, dict[str, Any]]:
    """The detail of each lesson's last fix. Of a command's tries, the first is the one that will be made again."""
    fixes = {}
    for recovery in found:
        if (fix := recovery.fix) and ((lesson := lesson_from(recovery)) not in fixes or not fix.is_general):
            detail = {
                "lesson": lesson,
                "changes": [astuple(change) for change in fix.changes[:_MOST_CHANGES]],
                "first": list(fix.called_first[:_MOST_CHANGES]),
                "waited": fix.waited_seconds,
            }
            fixes[lesson] = detail | ({"words": describe_fix(fix), "example": fix.example} if fix.is_general else {})
    return fixes


def _of_uses(calls: Sequence[Call]) -> Iterator[Finding]:
    worked = [call for call in calls if call.has_worked]
    for tool in dict.fromkeys(call.step.name for call in worked):
        yield WORKED, tool, 1, None
    general = [call for call in worked if call.sort in GENERAL][-_MOST_USES:]
    uses = [(call, use) for read in (subjects_of, attempts_in) for call in reversed(general) for use in read(call)]
    for about in list(dict.fromkeys(f"{call.step.name}\n{use}" for call, use in uses))[:_MOST_USES]:
        yield WORKED, about, 1, None


def _of_failures(task: Episode, found: Sequence[Recovery]) -> Iterator[Finding]:
    errors: dict[str, list[Recovery]] = {}
    for recovery in found:
        errors.setdefault(lesson_from(recovery), []).append(recovery)
    terms = asked_terms(task.request) if errors else []
    for lesson, failures in errors.items():
        last, call = failures[-1], failures[-1].failed
        parts = split_cause(call, last.cause)
        detail = {"lesson": lesson, "tool": call.step.name, "parts": parts, "type": task.task_type, "terms": terms}
        place = {"subject": last.subject, "sort": call.sort, "site": call.site, "attempt": last.attempt[:500]}
        yield ERROR, lesson, len(failures), detail | (place if last.subject else {})
    for lesson, fix in fixes_among(found).items():
        yield FIX, lesson, 1, fix


def _of_run(task: Episode, calls: Sequence[Call], found: Sequence[Recovery]) -> Iterator[Finding]:
    if not calls:
        return
    request = " ".join((task.request or "")[:_REQUEST_CHARS].casefold().split())
    # "Yes, do that" was another task each time.
    stands_alone = subject_terms(request) and not (len(request) < 40 and points_back(request))
    about = _ASKED_VALUE.sub(lambda value: value["site"] or "#", request) if stands_alone else task.id
    detail: dict[str, Any] = {
        "steps": procedure_of(task, calls, found),
        "is_general": any(call.sort in GENERAL for call in calls),
        "sites": sorted({call.site for call in calls} - {""}),
        "at": task.at.timestamp(),
    }
    unmended = [(each.failed, each.subject, each.cause) for each in found if each.retry is None]
    if not unmended and calls[-1].has_failed:
        unmended = [(calls[-1], "".join(subjects_of(calls[-1])[-1:]), calls[-1].cause)]
    if not detail["steps"] and task.status != "success" and unmended:
        call, subject, cause = unmended[-1]
        detail["failure"] = [subject.removeprefix("table ") or call.step.name, clip(cause, _CAUSE_CHARS)]
    elif task.status == "failure":
        detail["failure"] = ["", ""]
    yield RUN, f"{task.task_type}\n{about}", 1, detail


def _of_outcome(task: Episode, found: Sequence[Recovery]) -> Iterator[Finding]:
    """A failure names the topic under which later successes would speak against it."""
    sort = task.task_type or _DIGITS.sub("", " ".join((task.request or "").casefold().split()))
    fatal = fatal_step(task)
    if task.status == "success":
        yield SUCCEEDED, sort, 1, None
    elif fatal and fatal.kind == "call":
        lesson = next((lesson_from(each) for each in found if each.failed.step is fatal), None)
        yield FAILED, likeness_of(task), 1, {"against": topic(WORKED, fatal.name), "cause": lesson}
    elif task.status == "failure":
        yield FAILED, likeness_of(task), 1, {"against": topic(SUCCEEDED, sort), "cause": None}
        if not fatal:
            yield LOST, task.task_type, 1, None
