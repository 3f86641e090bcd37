"""One run of an agent's graph: what its checkpoint keeps of the turn, and what the core's turn is told of it."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.errors import GraphBubbleUp, ParentCommand

from hindsight_core.episodic.authors import IS_BRIEF, THE_USER, Author, agents_in, author_of
from hindsight_core.memory import Memory
from hindsight_core.turns.policy import Policy
from hindsight_core.turns.turn import Turn
from hindsight_langchain.callers import CallOptions, options_of_call, session_id
from hindsight_langchain.messages import (
    attributed,
    calls_of,
    exchanges,
    identified,
    last_request,
    request_text,
    to_core,
    tool_call,
    tool_name,
)
from hindsight_langchain.origins import with_briefs_marked

State = Mapping[str, Any]

# What other middleware adds comes after the request, so only so many of the last messages are asked about.
_MOST_ADDED = 100


class Bookmark(CallOptions):
    """It holds no recalled text, which forgetting could not reach there."""

    id: str
    user_id: str
    task_type: str | None
    after: str | None
    """The id of the last message that came before the agent's work."""
    is_done: bool


def new_bookmark(state: State, user_id: str, task_type: str | None, id: str | None = None) -> Bookmark:
    """With an `id`, the agent's work is taken to have begun already, at the user's latest message."""
    messages = state["messages"]
    last = last_request(messages) if id else len(messages) - 1
    after = messages[last].id if messages and last is not None else None
    id = id or uuid.uuid4().hex
    return Bookmark(id=id, user_id=user_id, task_type=task_type, after=after, is_done=False, **options_of_call())


def makeshift_id(state: State) -> str:
    """For a turn that never passed `before_agent`, as in a thread paused before the middleware was added."""
    asked = last_request(state["messages"])
    request_id = None if asked is None else state["messages"][asked].id
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii((session_id(), request_id))).hex


def work_starts(bookmark: Bookmark, state: State) -> int:
    """Other middleware may have removed the marked message."""
    messages = state["messages"]
    marked = (at for at in reversed(range(len(messages))) if messages[at].id == bookmark["after"])
    at = next(marked, last_request(messages))
    return 0 if at is None else at + 1


def is_under_way(state: State) -> bool:
    """Whether the marked turn is unfinished, and still the latest."""
    bookmark = state.get("hindsight_turn")
    return bool(
        bookmark and not bookmark["is_done"] and last_request(state["messages"][work_starts(bookmark, state) :]) is None
    )


class Run:
    """A turn that is paused and resumed has several runs. Its methods block, and parallel tool calls share it."""

    def __init__(
        self, memory: Memory, policy: Policy, bookmark: Bookmark, state: State, *, is_resumed: bool, called_from: str
    ) -> None:
        """`called_from` names the nodes that called a subagent."""
        self.bookmark = bookmark
        self.is_finished = False
        self.is_over = False
        self.model_error: BaseException | None = None
        self.documents: list[Document] | None = None
        self.condensations: list[Any] | None = None
        """Those of the latest model call, which the checkpoint may not have yet."""
        self.history: Sequence[BaseMessage] | None = None
        """What those were made from. Other middleware may have put a summary in place of the state's messages."""
        self.on_answer: Callable[[], None] = lambda: None
        self._state = state
        self._must_resume = is_resumed
        self._has_answered = False
        self._is_cut_short = not is_resumed
        self._lock = threading.RLock()
        before = state["messages"][: work_starts(bookmark, state)]
        given = before if called_from else before[-_MOST_ADDED:]
        marked = with_briefs_marked(list(map(attributed, given)), is_nested=bool(called_from))
        briefs = {original.id for original, message in zip(given, marked, strict=True) if message.get(IS_BRIEF)}
        # With no graph around the agent, only other middleware can have added a message.
        self._briefs, self._added = (briefs, set()) if called_from else (set(), briefs)
        self._before: Sequence[BaseMessage] = before
        self.turn = Turn(
            memory,
            policy,
            lambda: self.request(self._state),
            session_id=session_id(),
            author=self._author,
            id=bookmark["id"],
            task_type=bookmark["task_type"],
            metadata={"checkpoint_ns": called_from} if called_from else None,
        )

    def request(self, state: State) -> str:
        return request_text(self._given(state))

    def before_model(self, state: State) -> None:
        with self._lock:
            self._catch_up(state)
            self._has_answered = False

    def after_model(self, result: Sequence[BaseMessage], structured: object) -> None:
        with self._lock:
            asks_for_tools = any(isinstance(message, AIMessage) and message.tool_calls for message in result)
            self._has_answered = structured is not None or not asks_for_tools
            self._is_cut_short = not self._has_answered
            self._state = {**self._state, "messages": [*self._state["messages"], *result]}
            if structured is not None:
                self._state = {**self._state, "structured_response": structured}
            self.turn.pass_over(call for call, _ in exchanges(result))
            if self.model_error is None:
                self.turn.model_answered()
                self.on_answer()
            for answer in identified(result[:1]):
                self.turn.request_was_answered(answer)

    def before_tool(self, state: State, call: Mapping[str, Any]) -> None:
        with self._lock:
            if self._must_resume or self.is_finished:
                self._catch_up(state)
            if not self.is_over:
                self.turn.tool_started(tool_name(call))

    def after_tool(self, state: State, call: Mapping[str, Any], ending: ToolMessage | Exception | None) -> None:
        asking = next((message for message in reversed(state["messages"]) if isinstance(message, AIMessage)), None)
        with self._lock:
            if not self.is_over:
                self.turn.tool_ended(
                    tool_call(asking, call), to_core(ending) if isinstance(ending, ToolMessage) else ending
                )

    def finish(self, state: State) -> None:
        with self._lock:
            self._catch_up(state)
            self._conclude()

    def stop(self, error: BaseException | None) -> None:
        """The run is over, because of `error` if there is one. It blocks unless the turn finished cleanly."""
        with self._lock:
            if self.is_over:
                return
            self.is_over = True
            self.turn.stop_raising()
            if self._must_resume:
                self._catch_up(self._state)
            if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
                self.turn.fail(error)
            elif self.is_finished:
                return
            elif isinstance(error, ParentCommand):
                self.turn.hand_off()
            elif error is None or isinstance(error, GraphBubbleUp):
                self.turn.pause()
            elif self._has_answered:
                self._conclude()
            else:
                self.turn.abandon()

    def _given(self, state: State) -> list[BaseMessage]:
        given: list[BaseMessage] = state["messages"][: work_starts(self.bookmark, state)]
        return [each for each in given if each.id not in self._added] if self._added else given

    def _author(self) -> Author:
        given = self._given(self._state)
        if (at := last_request(given)) is None:
            return THE_USER
        # Only a name can be an agent's, and finding theirs means reading the whole thread.
        agents = self._agents if given[at].name else frozenset[str]()
        return author_of(attributed(given[at]) | {IS_BRIEF: given[at].id in self._briefs}, agents)

    @cached_property
    def _agents(self) -> set[str]:
        return agents_in(list(map(attributed, self._before)))

    def _catch_up(self, state: State) -> None:
        """Report the results that no tool gave, such as a person's refusal."""
        self._state = state
        must_resume, self._must_resume = self._must_resume, False
        was_finished, self.is_finished = self.is_finished, False
        work = state["messages"][work_starts(self.bookmark, state) :]
        if must_resume:
            answers = (message for message in work if isinstance(message, AIMessage))
            self.turn.resume([[tool_call(answer, call) for call in calls_of(answer)] for answer in answers])
        elif was_finished:
            self.turn.restart()
        for call, result in exchanges(work):
            if not self.turn.has_seen(call):
                self.turn.tool_ended(call, to_core(result))

    def _conclude(self) -> None:
        last = self._state["messages"][-1] if self._state["messages"] else None
        structured = self._state.get("structured_response")
        if self.model_error is not None:
            self.turn.fail(self.model_error)
        elif self._is_cut_short and not isinstance(last, ToolMessage):
            self.turn.abandon()  # By other middleware, such as a limit on model calls.
        else:
            answer = structured if structured is not None else str(last.text) if last else ""
            self.turn.finish(self._state, answer, last.name if isinstance(last, AIMessage) else None)
        self.is_finished = True
