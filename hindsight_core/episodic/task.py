"""The handle on a task that is under way."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from types import TracebackType
from typing import Self

from hindsight_core.episodic.recorder import Recorder
from hindsight_core.episodic.records import OUTCOMES, Episode, Outcome
from hindsight_core.episodic.runs import result_step
from hindsight_core.episodic.validation import clean_text, step_of, storable
from hindsight_core.model.checks import check_choice, check_name, time_or_now
from hindsight_core.model.errors import HindsightError, NotFoundError
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message, check_message
from hindsight_core.model.plain import as_text, plain
from hindsight_core.model.scope import Scope
from hindsight_core.text.reasoning import without_reasoning

_log = logging.getLogger("hindsight")


class Task(Handle):
    """Made by `Memory.task`. Each step is on disk when its call returns. Threads may share it."""

    def __init__(self, recorder: Recorder, scope: Scope, id: str) -> None:
        self.id = id
        self._recorder = recorder
        self._scope = scope
        self._redactor = recorder.redactor_of(scope, id)
        self._is_settled = False

    def __repr__(self) -> str:
        return f"Task(id={self.id!r})"

    def step(
        self,
        tool: str,
        arguments: object = None,
        *,
        result: object = None,
        error: object = None,
        at: datetime | None = None,
    ) -> None:
        """Record a tool call, with its `result` or its `error` (text or an exception). Any values will do."""
        step = step_of(self._redactor, check_name("tool", tool), time_or_now("at", at), arguments, result, error)
        self._recorder.add_step(self._scope, self.id, step)

    def tool_result(self, tool: str, arguments: object, message: Message) -> bool:
        """Record a tool call from its result message, and return whether that reports an error."""
        tool, message = check_name("tool", tool), check_message("message", message)
        step = result_step(self._redactor, tool, arguments, message, datetime.now(UTC), self._recorder.is_error)
        self._recorder.add_step(self._scope, self.id, step)
        return step.error is not None

    def state(self, name: str, value: object = None) -> None:
        """Record that something changed, such as `task.state("cart", "paid")`."""
        step = step_of(self._redactor, check_name("name", name), datetime.now(UTC), result=value, kind="state")
        self._recorder.add_step(self._scope, self.id, step)

    def finish(self, status: Outcome = "unknown", *, answer: object = None, lesson: str | None = None) -> Episode:
        """End the task. `answer` is what the agent told the user; a `lesson` replaces the derived one."""
        episode = self._recorder.finish(
            self._scope,
            self.id,
            check_choice("status", status, OUTCOMES),
            answer=None if answer is None else storable(without_reasoning(as_text(plain(answer))), self._redactor),
            lesson=None if lesson is None else clean_text("lesson", lesson, self._redactor),
        )
        self._is_settled = True
        return episode

    def fail(self, error: BaseException) -> Episode:
        """End the task as a failure, with the exception as its last step."""
        name = type(error).__name__
        message = plain(error).removeprefix(name).removeprefix(": ") or name
        crash = step_of(self._redactor, name, datetime.now(UTC), error=message, kind="exception")
        episode = self._recorder.finish(self._scope, self.id, "failure", answer=None, lesson=None, crash=crash)
        self._is_settled = True
        return episode

    def abandon(self) -> Episode:
        """End the task as stopped from outside, which is neither success nor failure."""
        episode = self._recorder.finish(self._scope, self.id, "abandoned", answer=None, lesson=None)
        self._is_settled = True
        return episode

    def pause(self) -> None:
        """Leave the task open for `Memory.resume_task`, in this process or another."""
        self._recorder.pause(self._scope, self.id)
        self._is_settled = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if error is None:
            if not self._is_settled:
                with suppress(NotFoundError):  # It was forgotten while it ran.
                    self.finish()
            return
        try:
            if isinstance(error, Exception):
                self.fail(error)
            elif not self._is_settled:
                # Ctrl-C, cancellation or exit: the task did not go wrong, it was stopped.
                self.abandon()
        except HindsightError as problem:
            _log.error("The end of task %s was not recorded: %s", self.id, problem)


def note_secrets(given: object, task: Task) -> None:
    """Tell a task what it was given before another process paused it, since no secret is stored."""
    task._redactor.redact(plain(given))


def note_written(memory_ids: Sequence[str], task: Task) -> None:
    """Tell a task which memories its agent stored, so that forgetting one finds the request behind it."""
    task._recorder.note_written(task._scope, task.id, memory_ids)
