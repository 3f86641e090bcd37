"""Checks and redacts what callers hand in, on its way to becoming episodes and steps."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from hindsight_core.episodic.calls.pages import filled_fields
from hindsight_core.episodic.records import KINDS, ROLES, STATUSES, Episode, Status, Step
from hindsight_core.episodic.speakers import MODEL_SPEAKERS
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.checks import (
    MAX_METADATA_CHARS,
    check_choice,
    check_flag,
    check_name,
    check_optional_name,
    check_optional_time,
    check_text,
    time_or_now,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.reasoning import without_reasoning
from hindsight_core.text.redaction import Redactor, redact, redact_value
from hindsight_core.text.sizes import shorten_middle

# A tool's output is not the caller's choice, so past this it is shortened rather than refused.
MAX_STEP_CHARS = 100_000
MAX_REQUEST_CHARS = 20_000
NOTE_KEYS = ("text", "id", "speaker", "session_id", "at", "task_type", "metadata", "role", "pinned", "expires_at")


def id_or_new(id: object) -> str:
    return uuid.uuid4().hex if id is None else check_name("id", id)


def storable(text: str, redactor: Redactor | None = None) -> str:
    text = without_recalled_blocks(text)
    return str(redactor.redact(text)) if redactor else redact(text)


def clean_text(name: str, text: object, redactor: Redactor | None = None) -> str:
    cleaned = storable(check_text(name, text), redactor)
    if not cleaned:
        raise InvalidInputError(f"{name} holds only recalled memory, which is stored already. Pass new text.")
    return cleaned


def clean_metadata(metadata: object) -> dict[str, Any]:
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise wrong_type("metadata", "a dict", metadata)
    values = plain(metadata)
    check_text("metadata", json.dumps(values, ensure_ascii=False), MAX_METADATA_CHARS)
    cleaned: dict[str, Any] = redact_value(values)
    return cleaned


def note_of(
    text: object = None,
    id: object = None,
    speaker: object = None,
    session_id: object = None,
    at: object = None,
    task_type: object = None,
    metadata: object = None,
    role: object = None,
    pinned: object = False,
    expires_at: object = None,
) -> Episode:
    """A chat turn if it has a speaker or a session, or else a note."""
    if role == "assistant" or (isinstance(speaker, str) and speaker.casefold() in MODEL_SPEAKERS):
        text = without_reasoning(check_text("text", text))
        if not text:
            raise InvalidInputError("text holds only the model's reasoning, which is not kept. Pass its answer.")
    return Episode(
        id=id_or_new(id),
        kind="note" if speaker is None and session_id is None else "turn",
        text=clean_text("text", text),
        at=time_or_now("at", at),
        speaker=check_optional_name("speaker", speaker),
        role=None if role is None else check_choice("role", role, ROLES),
        pinned=check_flag("pinned", pinned),
        session_id=check_optional_name("session_id", session_id),
        task_type=check_optional_name("task_type", task_type),
        metadata=clean_metadata(metadata),
        expires_at=check_optional_time("expires_at", expires_at),
    )


def task_of(
    id: object,
    task_type: object,
    session_id: object,
    metadata: object,
    at: object,
    *,
    request: str | None = None,
    status: Status = "running",
    speaker: object = None,
    role: object = None,
) -> Episode:
    return Episode(
        id=id_or_new(id),
        kind="task",
        text="",
        at=time_or_now("at", at),
        task_type=check_optional_name("task_type", task_type),
        status=status,
        request=request,
        speaker=check_optional_name("speaker", speaker),
        role=None if role is None else check_choice("role", role, ROLES),
        session_id=check_optional_name("session_id", session_id),
        metadata=clean_metadata(metadata),
    )


def filter_of(
    kind: object, task_type: object, status: object, session_id: object, since: object, before: object, archived: object
) -> MemoryFilter:
    return MemoryFilter(
        kind=None if kind is None else check_choice("kind", kind, KINDS),
        task_type=check_optional_name("task_type", task_type),
        status=None if status is None else check_choice("status", status, STATUSES),
        session_id=check_optional_name("session_id", session_id),
        since=check_optional_time("since", since),
        before=before.at if isinstance(before, Episode) else check_optional_time("before", before),
        past_id=before.id if isinstance(before, Episode) else None,
        archived=None if archived is None else check_flag("archived", archived),
    )


def step_of(
    redactor: Redactor,
    name: str,
    at: datetime,
    arguments: object = None,
    result: object = None,
    error: object = None,
    kind: Literal["call", "state", "exception"] = "call",
) -> Step:
    has_failed = error is not None and error is not False and not (isinstance(error, str) and not error)
    if isinstance(result, str) and (fields := filled_fields(result)):
        redactor.redact(fields)  # It then knows a password among them, wherever that stands.
    return Step(
        kind=kind,
        name=redact(name),
        at=at,
        arguments=_clean_value(plain(arguments), redactor),
        result=_clean_value(plain(result), redactor),
        error=as_text(_clean_value(plain(error), redactor)).strip() or "failed" if has_failed else None,
    )


def without_echoes(task: Episode, redactor: Redactor) -> Episode:
    """A value may be recognised as a secret only after it was stored, as when a later step logs in with it."""
    if not redactor.knows_secrets:
        return task
    clean = redactor.without_echoes
    steps = (replace(s, arguments=clean(s.arguments), result=clean(s.result), error=clean(s.error)) for s in task.steps)
    return replace(task, request=clean(task.request), metadata=clean(task.metadata), steps=tuple(steps))


def _clean_value(value: Any, redactor: Redactor) -> Any:
    cleaned = redactor.redact(without_recalled_blocks(value) if isinstance(value, str) else value)
    text = as_text(cleaned)
    return cleaned if len(text) <= MAX_STEP_CHARS else shorten_middle(text, MAX_STEP_CHARS)
