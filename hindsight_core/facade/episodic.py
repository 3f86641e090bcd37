"""`Memory`'s methods for writing and reading episodes."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from hindsight_core.episodic.intake import NOTE_KEYS, clean_metadata, clean_text, id_or_new, note_of
from hindsight_core.episodic.task import Task
from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import (
    check_choice,
    check_count,
    check_flag,
    check_keys,
    check_list,
    check_name,
    check_optional_name,
    check_optional_time,
    check_text,
    time_or_now,
)
from hindsight_core.model.episodes import KINDS, OUTCOMES, STATUSES, Episode, Kind, Outcome, Status
from hindsight_core.model.errors import InvalidInputError, NotFoundError
from hindsight_core.model.messages import check_messages
from hindsight_core.stores.tables.episodes import EpisodeFilter

_LARGEST_LIMIT = 2**62


class EpisodicMemory(Scoped):
    def task(
        self,
        request: str,
        task_type: str | None = None,
        *,
        id: str | None = None,
        session_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
    ) -> Task:
        """Start recording a task. Use it in a `with`, which records an exception as a failure and re-raises it."""
        task = _new_task(id, task_type, session_id, metadata, at, request=clean_text("request", request))
        self._engine.recorder.start(self._scope, task)
        return Task(self._engine.recorder, self._scope, task.id)

    def resume_task(self, id: str) -> Task:
        """Take up a task that was paused, or whose process died."""
        self._engine.recorder.resume(self._scope, check_text("id", id))
        return Task(self._engine.recorder, self._scope, id)

    def record_run(
        self,
        messages: Iterable[Mapping[str, Any]],
        id: str | None = None,
        task_type: str | None = None,
        status: Outcome | None = None,
        at: datetime | None = None,
        *,
        session_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Episode:
        """Record a finished run, given as OpenAI chat messages, as one task."""
        outcome: Status = "unknown" if status is None else check_choice("status", status, OUTCOMES)
        task = _new_task(id, task_type, session_id, metadata, at, status=outcome)
        return self._engine.recorder.record_run(self._scope, task, check_messages("messages", messages))

    def remember(
        self,
        text: str,
        id: str | None = None,
        speaker: str | None = None,
        session_id: str | None = None,
        at: datetime | None = None,
        *,
        task_type: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Episode:
        """Store a note or, with a speaker or session, a chat turn."""
        note = note_of(text, id, speaker, session_id, at, task_type, metadata)
        self._engine.journal.write(self._scope, [note])
        return note

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> list[Episode]:
        """Store all of the notes or none. Each dict holds `remember`'s arguments."""
        notes = []
        for position, item in enumerate(check_list("items", items, "dicts")):
            try:
                notes.append(note_of(**check_keys("it", item, NOTE_KEYS)))
            except InvalidInputError as error:
                raise InvalidInputError(f"items[{position}]: {error}") from None
        self._engine.journal.write(self._scope, notes)
        return notes

    def get(self, id: str) -> Episode:
        """One episode of this scope, with its steps."""
        self._engine.recorder.close_abandoned(self._scope)
        episode = self._engine.journal.table.get(self._scope, [check_text("id", id)], with_steps=True).get(id)
        if episode is None:
            raise NotFoundError(
                f"There is no episode {id[:200]!r} in this scope. Check the id, the user and the agent."
            )
        return episode

    def episodes(
        self,
        *,
        kind: Kind | None = None,
        task_type: str | None = None,
        status: Status | None = None,
        session_id: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        archived: bool | None = False,
        limit: int | None = None,
    ) -> list[Episode]:
        """This scope's episodes, newest first, without their steps. `archived=None` lists both sorts."""
        matching = EpisodeFilter(
            kind=None if kind is None else check_choice("kind", kind, KINDS),
            task_type=check_optional_name("task_type", task_type),
            status=None if status is None else check_choice("status", status, STATUSES),
            session_id=check_optional_name("session_id", session_id),
            since=check_optional_time("since", since),
            before=check_optional_time("before", before),
            archived=None if archived is None else check_flag("archived", archived),
        )
        limit = _LARGEST_LIMIT if limit is None else check_count("limit", limit, 1, _LARGEST_LIMIT)
        self._engine.recorder.close_abandoned(self._scope)
        return self._engine.journal.table.page(self._scope, matching, limit)


def _new_task(
    id: object,
    task_type: object,
    session_id: object,
    metadata: object,
    at: object,
    *,
    request: str | None = None,
    status: Status = "running",
) -> Episode:
    return Episode(
        id=id_or_new(id),
        kind="task",
        text="",
        at=time_or_now("at", at),
        task_type=check_optional_name("task_type", task_type),
        status=status,
        request=request,
        session_id=None if session_id is None else check_name("session_id", session_id),
        metadata=clean_metadata(metadata),
    )
