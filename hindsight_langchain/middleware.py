"""All three tiers of memory for `create_agent`."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, NotRequired
from weakref import WeakValueDictionary

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command

from hindsight_core import InvalidInputError, forks
from hindsight_core.model.handles import Handle
from hindsight_core.tools.recall import LOOK_UP
from hindsight_core.turns.documents import Layout
from hindsight_core.turns.guard import MemorySource
from hindsight_core.turns.policy import Judge, TaskType
from hindsight_core.turns.recording import abandon_open_task
from hindsight_core.working.options import Working
from hindsight_langchain.callers import Callers, CallOptions, ToolCaller, policy_of, task_type_of_call, tool_caller
from hindsight_langchain.documents import Documents, Retriever
from hindsight_langchain.requests import Requests
from hindsight_langchain.run import Bookmark, Run, State, is_under_way, makeshift_id, new_bookmark
from hindsight_langchain.watcher import watch, watch_model

ToolResult = ToolMessage | Command[Any]
ModelResult = ModelResponse[Any] | ExtendedModelResponse[Any]


def _latest(_: list[Document] | None, sources: list[Document]) -> list[Document]:
    """Parallel subagents all hand theirs to the parent in one step, which a field with no reducer refuses."""
    return sources


class HindsightState(AgentState[Any]):
    hindsight_turn: NotRequired[Annotated[Bookmark, PrivateStateAttr]]
    hindsight_condensations: NotRequired[Annotated[list[Any], PrivateStateAttr]]
    hindsight_sources: NotRequired[Annotated[list[Document] | None, OmitFromInput, _latest]]
    """With a retriever, the turn's documents: citation [n] is the nth."""


class HindsightMiddleware(AgentMiddleware[HindsightState, Any, Any], Handle):
    """Recalls before the model is called, condenses what it is sent, and records each turn.

    Args:
        memory: One scope, or a whole `Hindsight` to serve many users, whose ids then come with each call.
        agent_id: The agent's half of the scope, with a whole `Hindsight`.
        user_id_key: The name of the user id in the run's context or `config["configurable"]`. None ignores both.
        task_type: A label, or a function of the request. A `task_type` that comes with the call overrules it.
        judge: From the final state to "success", "failure", "partial", True, False or None.
        record: False recalls without storing anything.
        working: Changes to how the request is condensed, such as `{"max_tokens": 8000}`.
        retriever: Your own, for documents beside memory.
        layout: A template or a function that arranges the blocks.
        recall_tokens: The budget for all the blocks.
        strict: Raise when memory fails, where the default logs it and goes on.
        where: Recall only what has this metadata. A `memory_where` that comes with the call holds beside it.
        metadata: For all that is recorded. A `memory_metadata` that comes with the call is added to it.
    """

    state_schema = HindsightState

    def __init__(
        self,
        memory: MemorySource,
        *,
        agent_id: str | None = None,
        user_id_key: str | None = "user_id",
        task_type: TaskType | None = None,
        judge: Judge | None = None,
        record: bool = True,
        working: Working | None = None,
        retriever: Retriever | None = None,
        layout: Layout | None = None,
        recall_tokens: int | None = None,
        strict: bool = False,
        where: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._callers = Callers(memory, agent_id, user_id_key, where, metadata)
        self._policy = policy_of(strict, task_type, judge, records=record, layout=layout, recall_tokens=recall_tokens)
        self._documents = Documents(retriever)
        self._requests = Requests(working, self._policy.guard)
        # The watcher holds each run for as long as its graph runs.
        self._runs: WeakValueDictionary[str, Run] = WeakValueDictionary()
        self._lock = forks.Lock()
        self.tools = [self._look_up_tool()]

    def before_agent(self, state: HindsightState, runtime: Runtime[Any]) -> dict[str, Any]:
        if earlier := self._left_open(state):
            self._policy.guard.attempt("close the previous task", self._abandon, earlier)
        return self._begin(state, runtime)

    async def abefore_agent(self, state: HindsightState, runtime: Runtime[Any]) -> dict[str, Any]:
        if self._left_open(state):
            return await self._callers.off_loop(self.before_agent, state, runtime)
        return self._begin(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResult:
        run = self._run_of(request.state, request.runtime)
        if run.documents is None:
            run.documents = self._documents.find(run.request(request.state))
        prepared = self._requests.prepare(run, request)
        with watch_model(run):
            try:
                response = handler(prepared)
            except Exception as error:
                if not (smaller := self._requests.after_overflow(run, request, error)):
                    raise
                response = handler(smaller)
        return self._respond(run, request, response)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResult:
        run = self._run_of(request.state, request.runtime)
        if run.documents is None:
            run.documents = await self._documents.afind(run.request(request.state))
        prepared = await self._callers.off_loop(self._requests.prepare, run, request)
        with watch_model(run):
            try:
                response = await handler(prepared)
            except Exception as error:
                if not (smaller := await self._callers.off_loop(self._requests.after_overflow, run, request, error)):
                    raise
                response = await handler(smaller)
        return self._respond(run, request, response)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        run = self._run_of(request.state, request.runtime)
        run.before_tool(request.state, request.tool_call)
        try:
            with self._calling_tool(run, request.state):
                result = handler(request)
        except Exception as error:
            self._after_tool(run, request, error)
            raise
        self._after_tool(run, request, result)
        return result

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        run = self._run_of(request.state, request.runtime)
        await self._callers.off_loop(run.before_tool, request.state, request.tool_call)
        try:
            with self._calling_tool(run, request.state):
                result = await handler(request)
        except Exception as error:
            await self._callers.off_loop(self._after_tool, run, request, error)
            raise
        await self._callers.off_loop(self._after_tool, run, request, result)
        return result

    def after_agent(self, state: HindsightState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        if not self._running(state) and not is_under_way(state):
            return None  # Earlier middleware ended the run before it reached `before_agent`.
        run = self._run_of(state, runtime)
        run.finish(state)
        update: dict[str, Any] = {"hindsight_turn": {**run.bookmark, "is_done": True}}
        if self._documents.retriever:
            update["hindsight_sources"] = (run.documents or [])[: run.turn.grounding.cited if run.turn.grounding else 0]
        return update

    async def aafter_agent(self, state: HindsightState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await self._callers.off_loop(self.after_agent, state, runtime)

    def _begin(self, state: State, runtime: Runtime[Any]) -> dict[str, Any]:
        bookmark = new_bookmark(state, self._callers.of_call().user_id, task_type_of_call())
        self._take_up(bookmark, state, runtime, is_resumed=False)
        return {"hindsight_turn": bookmark}

    def _run_of(self, state: State, runtime: Runtime[Any] | ToolRuntime[Any, Any]) -> Run:
        if run := self._running(state):
            watch(run)
            return run
        bookmark = state.get("hindsight_turn")
        if not bookmark or bookmark["is_done"]:
            bookmark = new_bookmark(state, self._callers.of_call().user_id, task_type_of_call(), id=makeshift_id(state))
        return self._take_up(bookmark, state, runtime, is_resumed=True)

    def _running(self, state: State) -> Run | None:
        bookmark = state.get("hindsight_turn")
        run = self._runs.get(bookmark["id"]) if bookmark else None
        if (not run or run.is_over) and (not bookmark or bookmark["is_done"]):
            run = self._runs.get(makeshift_id(state))
        return run if run and not run.is_over else None

    def _take_up(
        self, bookmark: Bookmark, state: State, runtime: Runtime[Any] | ToolRuntime[Any, Any], *, is_resumed: bool
    ) -> Run:
        memory = self._callers.with_options(self._callers.memory(bookmark["user_id"]), bookmark)
        if self._callers.user_id() is not None and self._callers.of_call().user_id != memory.user_id:
            raise InvalidInputError(
                "This run was started for another user. Resume it with that user's id, or with none."
            )
        # A subagent shares its parent's thread. Its namespace leads with the nodes that called it.
        called_from = runtime.execution_info.checkpoint_ns.rpartition("|")[0] if runtime.execution_info else ""
        with self._lock:  # Parallel tool calls resume at once.
            run = self._runs.get(bookmark["id"])
            if run is None or run.is_over:
                run = self._runs[bookmark["id"]] = Run(
                    memory, self._policy, bookmark, state, is_resumed=is_resumed, called_from=called_from
                )
        watch(run)
        return run

    def _left_open(self, state: State) -> Bookmark | None:
        """The turn before this one, if it was interrupted and never resumed."""
        bookmark: Bookmark | None = state.get("hindsight_turn")
        is_open = bookmark and not bookmark["is_done"] and not self._running(state)
        return bookmark if is_open and self._policy.records else None

    def _abandon(self, bookmark: Bookmark) -> None:
        abandon_open_task(self._callers.memory(bookmark["user_id"]), bookmark["id"])

    def _respond(self, run: Run, request: ModelRequest[Any], response: ModelResponse[Any]) -> ModelResult:
        run.after_model(response.result, response.structured_response)
        if run.condensations == request.state.get("hindsight_condensations", []):
            return response
        return ExtendedModelResponse(response, Command(update={"hindsight_condensations": run.condensations}))

    @contextmanager
    def _calling_tool(self, run: Run, state: State) -> Iterator[None]:
        turn, key = run.turn, self._callers.key
        remember = partial(self._requests.remember, turn.memory, turn.session_id or turn.id, state)
        settings = {key: turn.memory.user_id} if key and self._callers.needs_user else {}
        options = {name: value for name, value in run.bookmark.items() if name in CallOptions.__annotations__}
        token = tool_caller.set(ToolCaller({**settings, **options}, remember, self._callers.narrowing))
        try:
            yield
        finally:
            tool_caller.reset(token)

    def _after_tool(self, run: Run, request: ToolCallRequest, result: ToolResult | Exception) -> None:
        if isinstance(result, ParentCommand):
            run.after_tool(request.state, request.tool_call, None)
        elif isinstance(result, ToolMessage | Exception):
            if not isinstance(result, GraphBubbleUp):  # An interrupt: the call runs again on resume.
                run.after_tool(request.state, request.tool_call, result)
        else:
            run.after_tool(request.state, request.tool_call, _answer_in(result, request.tool_call["id"]))

    def _look_up_tool(self) -> BaseTool:
        def look_up(query: str, runtime: ToolRuntime[Any, Any]) -> str:
            try:
                return self._requests.look_up(
                    self._callers.of_call(), query, runtime.state, self._running(runtime.state)
                )
            except InvalidInputError as error:
                raise ToolException(str(error)) from None

        return StructuredTool.from_function(
            look_up, name=LOOK_UP.name, description=LOOK_UP.description, handle_tool_error=True
        )


def _answer_in(result: object, call_id: str | None) -> ToolMessage | None:
    """A tool that changes the state returns its message inside a `Command`."""
    update = getattr(result, "update", None)
    messages = update.get("messages") if isinstance(update, dict) else None
    answers = (each for each in messages if isinstance(each, ToolMessage)) if isinstance(messages, list) else ()
    return next((answer for answer in answers if answer.tool_call_id == call_id), None)
