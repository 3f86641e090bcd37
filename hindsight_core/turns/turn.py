"""One turn of an agent, from the user's request to the answer. An adapter calls it from its framework's hooks."""

import threading
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

from hindsight_core.access import defaults_of, expect_texts
from hindsight_core.episodic.authors import THE_USER, Author, author_of
from hindsight_core.episodic.calls.call import call_of
from hindsight_core.episodic.calls.pages import page_url, refusal_on, site_of, sites_named
from hindsight_core.episodic.records import Outcome, Step
from hindsight_core.episodic.runs import error_in
from hindsight_core.episodic.task import Task, note_secrets, note_written
from hindsight_core.episodic.validation import step_of
from hindsight_core.memory import Memory
from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.redaction import Redactor
from hindsight_core.tools import OWN_TOOL_NAMES
from hindsight_core.tools.write import saved_id
from hindsight_core.turns.documents import Grounding
from hindsight_core.turns.guard import Guard
from hindsight_core.turns.history import History
from hindsight_core.turns.policy import Policy
from hindsight_core.turns.prompts import WORDLESS_REQUEST, Asker, ModelCall, Prompts
from hindsight_core.turns.recording import Recording, Write, only_forgets, record_exchange
from hindsight_core.turns.tracing import Tracing
from hindsight_core.working.condensing import Beside


class ToolCall(NamedTuple):
    tool: str
    arguments: Any
    key: Hashable = None
    """Tells it from the turn's other calls, for a framework that may report one twice."""


class Turn:
    """Its methods block, but for those that are told of an answer. Parallel tool calls share it.

    Args:
        request: Gives the user's words. It is asked late, so that they are as other middleware left them.
        author: Gives who wrote them.
        task_type: Overrules the policy's.
        metadata: For the task. A turn that has any is another agent's errand, and so never mere talk.
    """

    def __init__(
        self,
        memory: Memory,
        policy: Policy,
        request: Callable[[], str],
        *,
        session_id: str | None,
        author: Callable[[], Author] = lambda: THE_USER,
        id: str | None = None,
        task_type: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self.memory = memory
        self.session_id = session_id
        self.id = id or uuid.uuid4().hex
        self.is_task = False
        """Whether the agent has used a tool of the application's."""
        self._policy = policy
        self.request = request
        self.author = author
        self._given_type = task_type
        self._metadata = metadata
        self._began = datetime.now(UTC)
        self._tools: set[str] = set()
        self._seen_calls: set[Hashable] = set()
        self._failed_tools: set[str] = set()
        self._sites: set[str] = set()
        self._written: list[str] = []
        self._lessons_shown: set[str] = set()
        self._recording = Recording(memory, self.id, self._start_task) if policy.records else None
        self._lock = threading.RLock()
        asker = Asker(request, lambda: self._task_type, lambda: self._policy, self._was_erased)
        self._tracing = Tracing(memory, lambda: self._policy.guard, self.id, session_id, records=policy.records)
        self._prompts = Prompts(memory, session_id, self._tracing, asker, self._lock)

    # The model

    @property
    def grounding(self) -> Grounding | None:
        """The blocks for the user's request."""
        return self._prompts.grounding

    @property
    def has_dropped_blocks(self) -> bool:
        return self._prompts.has_dropped_blocks

    def prepare(self, history: History, beside: Beside, tools: Sequence[str] | None, **more: Any) -> list[Message]:
        """The messages for a model call. `more` has the other fields of a `ModelCall`."""
        self._begin()
        return self._prompts.prepare(ModelCall(history, beside, tools, **more))

    def ground(self, lay_out: Callable[[], Grounding]) -> Grounding:
        """In place of `prepare`, for an engine that writes the prompt itself."""
        self._begin()
        return self._prompts.ground(lay_out)

    def request_was_altered(self) -> None:
        """The framework changed the latest request in a way that later ones will not repeat."""
        self._tracing.was_altered()

    def request_was_answered(self, answer: Message) -> None:
        """Later requests know this one by its answer."""
        self._tracing.answered(answer)
        if not answer.get("tool_calls"):
            expect_texts(self.memory, self._if_talk(author_of(answer), self._policy.words(answer)))

    def model_answered(self) -> None:
        """The model has read the blocks. A lesson that came after its tool had failed could not have prevented that."""
        with self._lock:
            lessons = [
                lesson.id
                for lesson in self._prompts.lessons
                if lesson.id not in self._lessons_shown and lesson.tool not in self._failed_tools
            ]
            self._lessons_shown.update(lessons)
            if self._recording and lessons:
                self._recording.hold(lambda task: self.memory.mark_shown(task.id, lessons))

    # The tools

    @property
    def must_write_before_tool(self) -> bool:
        return not self.is_task or self._tracing.must_save

    def tool_started(self, tool: str) -> None:
        """The task is stored before its first tool runs, so that a process which dies in the tool leaves a record."""
        with self._lock:
            self._tools.add(tool)
            if self._tracing.must_save:
                self._tracing.save()
            if tool not in OWN_TOOL_NAMES:
                self._add_to_task(None)

    def tool_ended(self, call: ToolCall, ending: Message | Exception | None) -> None:
        """`ending` is the result, what the tool raised, or None if it gave the model nothing."""
        with self._lock:
            self._seen_calls.add(call.key)
            self._tools.add(call.tool)
            if call.tool in OWN_TOOL_NAMES:
                if isinstance(ending, dict) and (id := saved_id(content_text(ending.get("content")))):
                    self._written.append(id)
                return
            if isinstance(ending, dict):
                is_error, text = defaults_of(self.memory).is_error, content_text(ending.get("content"))
                error = self._policy.guard.attempt(
                    "read a result", error_in, call.tool, call.arguments, ending, is_error
                )
            else:
                error = text = plain(ending)
            result, at = None if error else text, datetime.now(UTC)
            self._take_cues(Step(name=call.tool, at=at, arguments=call.arguments, result=result, error=error or None))
            self._add_to_task(lambda task: task.step(call.tool, call.arguments, result=result, error=error, at=at))

    def state_changed(self, name: str, value: object) -> None:
        with self._lock:
            self._add_to_task(lambda task: task.state(name, value))

    def has_seen(self, call: ToolCall) -> bool:
        return call.key in self._seen_calls

    def pass_over(self, calls: Iterable[ToolCall]) -> None:
        """For what only looks like a tool call, such as a structured answer."""
        with self._lock:
            self._seen_calls.update(call.key for call in calls)

    # Going on

    def resume(self, rounds: Sequence[Sequence[ToolCall]] = ()) -> None:
        """Take up a turn that was paused, perhaps by another process. `rounds` has the calls of each model answer."""
        with self._lock:
            if not self._recording:
                return
            # If this fails, `rounds` can tell the whole task again. Without them, it has to be tried again.
            self._recording.must_resume = not rounds
            steps = self._policy.guard.attempt("resume the task", self._recording.resume)
            self.is_task |= bool(steps) or self._recording.must_resume
            self.note_secrets([self.request(), *(call.arguments for calls in rounds for call in calls)])
            if steps is None:
                return
            # The last round may have run in part, and had other calls refused. All earlier ones are stored.
            redactor = Redactor()
            redactor.redact(self.request())
            unmatched = Counter((step.name, as_text(step.arguments)) for step in steps)
            for number, calls in enumerate(rounds, 1):
                for call in calls:
                    step = step_of(redactor, call.tool, self._began, call.arguments)
                    stored_as = step.name, as_text(step.arguments)
                    if unmatched[stored_as] > 0 or number < len(rounds):
                        self._seen_calls.add(call.key)
                    unmatched[stored_as] -= 1
                    self._tools.add(call.tool)

    def note_secrets(self, given: object) -> None:
        """What the turn was given before it was paused, so that a later echo of a secret in it is redacted."""
        with self._lock:
            if self._recording:
                self._recording.hold(partial(note_secrets, given))

    def restart(self) -> None:
        """For an agent that is sent back to work once it has finished. All of its calls are to be reported again."""
        with self._lock:
            self._seen_calls.clear()
            if self._recording:
                self._recording.restart()

    # The end

    def finish(self, run: object, answer: object, answerer: str | None = None) -> None:
        """`run` is for the judge. An `answer` that is not text, such as a filled-in form, makes the turn a task."""
        with self._lock:
            if not self._recording:
                return
            outcome, request = self._policy.verdict(run), self.request()
            is_chat = isinstance(answer, str) and not self._metadata
            if is_chat and not self.is_task and only_forgets(self._tools):
                self._recording.discard(self._policy.guard)
                self._tracing.discard()
            elif is_chat and not self.is_task and outcome == "unknown" and request:
                said = [self.author().asking(request), {"role": "assistant", "content": answer, "name": answerer}]
                self._record_whole(said, outcome)
            else:
                self._end_task(lambda task: task.finish(outcome, answer=answer))

    def finish_whole(self, messages: Sequence[Message], run: object = None) -> None:
        """For a turn whose steps nobody reported: record it from its messages. With no `run`, it is not judged."""
        with self._lock:
            if self._recording:
                self._record_whole(messages, "unknown" if run is None else self._policy.verdict(run))

    def fail(self, error: BaseException) -> None:
        self._end_task(lambda task: task.fail(error))

    def abandon(self) -> None:
        self._end_task(Task.abandon)

    def pause(self) -> None:
        self._end_task(Task.pause)

    def hand_off(self) -> None:
        """Another agent will answer, so there is nothing to judge."""
        self._end_task(Task.finish)

    def stop_raising(self) -> None:
        """Once the run is over there is nobody to raise to, so even a strict policy only logs."""
        self._policy = replace(self._policy, guard=Guard(strict=False))

    @cached_property
    def _task_type(self) -> str | None:
        return self._given_type or self._policy.classify(self.request())

    def _begin(self) -> None:
        with self._lock:
            if self.grounding is None and (request := self.request()):
                expect_texts(self.memory, [request, *self._if_talk(self.author(), request)])
            if self._recording and not self._recording.begin(self.session_id, self._task_type, self._policy.guard):
                self._tracing.is_down = True

    def _if_talk(self, author: Author, words: str) -> list[str]:
        """What is embedded of a message, should the turn use no tool."""
        return [f"{author.speaker}: {words}"] if self._recording and words and not self.is_task else []

    def _take_cues(self, step: Step) -> None:
        """An error is a reason to recall again, and so is a site that the browser was not known to be bound for."""
        call = call_of(step)
        if call.sort == "browser":
            site = site_of(page_url(call.output)) or site_of(call.text)
            if site and site not in self._sites | sites_named(self.request()):
                self._sites.add(site)
                self._prompts.note_cue(f"https://{site}")
            if (refusal := refusal_on(call.output)) and not call.has_failed:
                self._prompts.note_cue(refusal)
        if call.has_failed:
            self._failed_tools.add(step.name)
            self._prompts.note_cue(f"{step.name}: {call.cause}")

    def _was_erased(self) -> bool:
        return self._recording is not None and self._recording.was_erased()

    def _start_task(self, id: str) -> Task:
        speaker, role = self.author().of_task(self.memory.user_id)
        return self.memory.task(
            self.request() or WORDLESS_REQUEST,
            self._task_type,
            id=id,
            session_id=self.session_id,
            metadata=self._metadata,
            at=self._began,
            speaker=speaker,
            role=role,
        )

    def _add_to_task(self, write: Write | None) -> None:
        self.is_task = True
        if self._recording:
            if write:
                self._recording.hold(write)
            self._recording.write(self._policy.guard)

    def _record_whole(self, messages: Sequence[Message], outcome: Outcome) -> None:
        if self._recording:
            write = partial(
                record_exchange, self.memory, messages, self.session_id, self._task_type, outcome, self._written
            )
            self._recording.end_otherwise(write, self._policy.guard)
            self._tracing.end()

    def _end_task(self, ending: Write) -> None:
        with self._lock:
            if self._recording:
                if self._written:
                    self._recording.hold(partial(note_written, self._written))
                self._recording.end_task(ending, self._policy.guard)
                self._tracing.end()
