"""Records tasks: opens them, adds steps, and closes them with a summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from hindsight_core.episodic.authors import THE_ASSISTANT, Author
from hindsight_core.episodic.calls.call import calls_of
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.owners import is_abandoned, this_process
from hindsight_core.episodic.records import WROTE, Episode, Status, Step, WriteStrategy
from hindsight_core.episodic.runs import ErrorTest, read_run
from hindsight_core.episodic.summary import clip_words, derive_lesson, derive_summary, write_summary
from hindsight_core.episodic.validation import MAX_REQUEST_CHARS, without_echoes
from hindsight_core.model.errors import InvalidInputError, NotFoundError
from hindsight_core.model.messages import Message
from hindsight_core.model.scope import Scope
from hindsight_core.providers.chat import ChatModel
from hindsight_core.text.redaction import Redactor
from hindsight_core.text.sizes import shorten_middle

_OPEN = ("running", "abandoned")
_MOST_REDACTORS = 10_000


@dataclass(frozen=True, slots=True)
class Recorder:
    journal: Journal
    llm: ChatModel | None
    summary_prompt: str
    write_strategy: WriteStrategy
    is_error: ErrorTest
    shorten_request: Callable[[str, int], str]
    _redactors: dict[tuple[Scope, str], Redactor] = field(default_factory=dict, repr=False)

    def redactor_of(self, scope: Scope, id: str, new: Redactor | None = None) -> Redactor:
        """An open task's secrets outlast a pause in this process. Even a hash on disk would give a weak one away."""
        if new:
            self._redactors.pop((scope, id), None)
        if len(self._redactors) >= _MOST_REDACTORS:
            for oldest in list(self._redactors)[: _MOST_REDACTORS // 10]:
                self._redactors.pop(oldest, None)
        return self._redactors.setdefault((scope, id), new or Redactor())

    def start(self, scope: Scope, task: Episode) -> None:
        request = self.shorten_request(task.request or "", MAX_REQUEST_CHARS)
        running = replace(task, request=request, text=clip_words(request), status="running", ended_at=None)
        self.journal.write(scope, [replace(running, lesson=None, answer=None)], owner=this_process())

    def resume(self, scope: Scope, id: str) -> None:
        task = self._open_task(scope, id)
        if task.status == "abandoned":
            self.start(scope, task)
        else:
            self.journal.table.set_owner(scope, id, this_process())

    def pause(self, scope: Scope, id: str) -> None:
        self.journal.table.set_owner(scope, id, None)

    def add_step(self, scope: Scope, id: str, step: Step) -> None:
        if self.journal.table.status(scope, id) == "abandoned":
            self.resume(scope, id)
        with self.journal.transaction(scope):
            _require_open(id, self.journal.table.status(scope, id))
            self.journal.table.append_step(scope, id, step)

    def note_written(self, scope: Scope, id: str, memory_ids: Sequence[str]) -> None:
        with self.journal.transaction(scope):
            for task in self.journal.table.get(scope, [id]).values():
                ids = list(dict.fromkeys([*task.metadata.get(WROTE, ()), *memory_ids]))
                self.journal.table.relabel(scope, replace(task, metadata=task.metadata | {WROTE: ids}))

    def finish(
        self,
        scope: Scope,
        id: str,
        status: Status,
        *,
        answer: str | None,
        lesson: str | None,
        crash: Step | None = None,
    ) -> Episode:
        """A `crash` overrules an earlier finish: the exception came later."""
        redactor = self._redactors.get((scope, id)) or Redactor()
        while True:
            task = self._task(scope, id) if crash else self._open_task(scope, id)
            steps = (*task.steps, crash) if crash else task.steps
            ended = replace(task, status=status, steps=steps, ended_at=max(datetime.now(UTC), task.at), lesson=lesson)
            ended = without_echoes(ended, redactor)
            turns = [(Author(ended.speaker, ended.role or "user"), ended.request or ""), (THE_ASSISTANT, answer or "")]
            if finished := self._close(scope, ended, turns, answer, expected=task):
                self._redactors.pop((scope, id), None)
                return finished

    def record_run(self, scope: Scope, task: Episode, messages: Sequence[Message]) -> Episode:
        redactor = Redactor()
        run = read_run(messages, task.at, self.is_error, redactor)
        if not run.turns and not run.steps:
            raise InvalidInputError("messages has nothing to record. Pass a run with some text or a tool call.")
        request = self.shorten_request(run.request, MAX_REQUEST_CHARS)
        speaker, role = run.asker.of_task(scope.user_id)
        task = replace(task, speaker=speaker, role=role)
        task = without_echoes(replace(task, request=request or None, steps=run.steps, ended_at=task.at), redactor)
        return self._close(scope, task, run.turns, run.answer) or task

    def close_abandoned(self, scope: Scope) -> None:
        now = datetime.now(UTC)
        for id, owner, last_step_at in self.journal.table.running(scope):
            if is_abandoned(owner, last_step_at, now):
                for task in self.journal.table.get(scope, [id], with_steps=True).values():
                    if task.status == "running":
                        abandoned = replace(task, status="abandoned", ended_at=last_step_at)
                        self._write(scope, [_summarised(abandoned, None)], expected=task)

    def _close(
        self,
        scope: Scope,
        task: Episode,
        turns: Sequence[tuple[Author, str]],
        answer: str | None,
        expected: Episode | None = None,
    ) -> Episode | None:
        """The derived summary is committed first, so that a slow or failing model costs nothing."""
        task = _summarised(task, answer)
        chat = _turn_episodes(scope, task, turns) if self.write_strategy == "turn_level" else []
        if not self._write(scope, [task, *chat], expected):
            return None
        if self.llm and (summary := write_summary(self.llm, self.summary_prompt, task, answer)):
            written = replace(task, text=summary)
            return written if self._write(scope, [written, *chat], expected=task) else task
        return task

    def _write(self, scope: Scope, episodes: Sequence[Episode], expected: Episode | None) -> bool:
        """Writes nothing if the task is no longer as `expected`: it got a step, or was replaced or forgotten."""

        def is_unchanged() -> bool:
            if expected is None:
                return True
            stored = self.journal.table.get(scope, [expected.id], with_steps=True).get(expected.id)
            return stored is not None and _version(stored) == _version(expected)

        return self.journal.write(scope, episodes, only_if=is_unchanged)

    def _task(self, scope: Scope, id: str) -> Episode:
        task = self.journal.table.get(scope, [id], with_steps=True).get(id)
        if task is None:
            raise _unknown_task(id)
        return task

    def _open_task(self, scope: Scope, id: str) -> Episode:
        task = self._task(scope, id)
        _require_open(id, task.status)
        return task


def _version(task: Episode) -> tuple[object, ...]:
    return task.at, task.status, task.text, len(task.steps)


def _unknown_task(id: str) -> NotFoundError:
    return NotFoundError(f"There is no task {id!r} in this scope; it may have been forgotten. Start a new one.")


def _require_open(id: str, status: str | None) -> None:
    if status is None:
        raise _unknown_task(id)
    if status not in _OPEN:
        raise InvalidInputError(f"The task {id!r} has already finished ({status}). Start a new one.")


def _summarised(task: Episode, answer: str | None) -> Episode:
    kept = shorten_middle(answer, MAX_REQUEST_CHARS) if answer else None
    calls = calls_of(task.steps)
    task = replace(task, lesson=task.lesson or derive_lesson(task, calls), answer=kept)
    return replace(task, text=derive_summary(task, answer, calls))


def _turn_episodes(scope: Scope, task: Episode, turns: Sequence[tuple[Author, str]]) -> list[Episode]:
    return [
        Episode(
            id=f"{task.id}#turn-{number}",
            kind="turn",
            text=text,
            at=task.at,
            task_type=task.task_type,
            speaker=author.speaker,
            role=author.role_for(scope.user_id),
            session_id=task.session_id or task.id,
            parent_id=task.id,
            metadata=task.metadata,
        )
        for number, (author, text) in enumerate(turns, 1)
        if text
    ]
