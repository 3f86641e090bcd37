"""A model request, converted for the core's turn and back. The graph's own messages are never changed."""

from collections.abc import Sequence
from typing import Any, cast

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AnyMessage, BaseMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from hindsight_core.episodic.records import Episode
from hindsight_core.memory import Memory
from hindsight_core.model.checks import MAX_NAME_CHARS
from hindsight_core.tools.recall import LOOK_UP
from hindsight_core.turns.guard import Guard
from hindsight_core.turns.history import HeldHistory
from hindsight_core.working.condensing import Beside, is_context_overflow
from hindsight_core.working.options import Working, working_overrides
from hindsight_core.working.transcript import KnownCondensations
from hindsight_core.working.view import Force
from hindsight_langchain.documents import passages_of
from hindsight_langchain.messages import identified, restored
from hindsight_langchain.run import Run, State

_MOST_SCHEMAS = 1_000


class Requests:
    def __init__(self, working: Working | None, guard: Guard) -> None:
        self._overrides = working_overrides(working)
        self._guard = guard
        self._known = KnownCondensations()
        self._schemas: dict[int, tuple[BaseTool, dict[str, Any]]] = {}

    def prepare(self, run: Run, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return self._prepare(run, request, None)[0]

    def after_overflow(self, run: Run, request: ModelRequest[Any], error: Exception) -> ModelRequest[Any] | None:
        """A shorter request to try again with. None if the error is no overflow, or nothing can be condensed."""
        if not is_context_overflow(error):
            return None
        shorter, hides_something = self._prepare(run, request, "overflow")
        return shorter if hides_something or run.turn.has_dropped_blocks else None

    def look_up(self, memory: Memory, query: str, state: State, run: Run | None) -> str:
        messages = run.history if run and run.history else state["messages"]
        return self._history(memory, run.turn.session_id if run else None, messages, _records(state)).look_up(query)

    def remember(self, memory: Memory, session_id: str, state: State) -> Episode | None:
        return self._history(memory, session_id, state["messages"], _records(state)).remember(session_id)

    def _history(
        self, memory: Memory, session_id: str | None, messages: Sequence[BaseMessage], records: list[Any]
    ) -> HeldHistory:
        return HeldHistory(memory, self._overrides, self._guard, identified(messages), records, self._known, session_id)

    def _prepare(self, run: Run, request: ModelRequest[Any], force: Force | None) -> tuple[ModelRequest[Any], bool]:
        run.before_model(request.state)
        turn = run.turn
        records = _records(request.state) if run.condensations is None else run.condensations
        history = self._history(turn.memory, turn.session_id, request.messages, records)
        history.force = force
        # A model that has no tools of the application's may be unable to take any.
        tools = request.tools if any(_name_of(tool) != LOOK_UP.name for tool in request.tools) else []
        schemas = self._guard.attempt("measure the tools", lambda: list(map(self._schema, tools)))
        offered = [name for tool in tools if (name := _name_of(tool))]
        beside = Beside(request.system_prompt, schemas)
        shown = turn.prepare(history, beside, offered, passages=passages_of(run.documents or []))
        run.condensations, run.history, run.on_answer = history.records, request.messages, history.was_answered
        messages = cast("list[AnyMessage]", restored(shown, history.messages))
        return request.override(messages=messages, tools=tools), history.hides_something

    def _schema(self, tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
        """Kept, since pydantic takes milliseconds over each."""
        if not isinstance(tool, BaseTool):
            return tool
        known = self._schemas.get(id(tool))
        if known is None:
            if len(self._schemas) >= _MOST_SCHEMAS:
                self._schemas.clear()
            # Holding the tool keeps its id from being reused.
            known = self._schemas[id(tool)] = tool, convert_to_openai_tool(tool)
        return known[1]


def _records(state: State) -> list[Any]:
    return list(state.get("hindsight_condensations", []))


def _name_of(tool: BaseTool | dict[str, Any]) -> str:
    name = tool.name if isinstance(tool, BaseTool) else tool.get("function", tool).get("name")
    return str(name or "")[:MAX_NAME_CHARS].strip()
