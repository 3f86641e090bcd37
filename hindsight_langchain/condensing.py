"""Fits a model request into the context window. The graph's own messages are never changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from hindsight_core import Episode, Memory, WorkingOptions
from hindsight_core.model.checks import check_keys
from hindsight_core.model.messages import Message
from hindsight_core.text.sizes import estimate_tokens
from hindsight_langchain.marks import State
from hindsight_langchain.messages import from_core, last_request, to_core, with_changes, with_preface

Working = WorkingOptions | Mapping[str, Any]
"""Options that replace the Hindsight's own, or a dict of those to change."""

_OPTIONS = [option.name for option in fields(WorkingOptions)]
_MOST_SCHEMAS = 1_000


@dataclass(frozen=True, slots=True)
class View:
    messages: list[BaseMessage]
    condensations: list[Any]
    """The records for the checkpoint."""
    hides_something: bool = False


def working_overrides(working: Working | None) -> dict[str, Any]:
    if isinstance(working, WorkingOptions):
        return {name: getattr(working, name) for name in _OPTIONS}
    overrides = dict(check_keys("working", {} if working is None else working, _OPTIONS))
    WorkingOptions(**overrides)
    return overrides


class Condenser:
    def __init__(self, working: Working | None) -> None:
        self._overrides = working_overrides(working)
        self._schemas: dict[int, tuple[BaseTool, dict[str, Any]]] = {}

    def fit(
        self,
        memory: Memory,
        request: ModelRequest[Any],
        condensations: Sequence[Any],
        blocks: str,
        session_id: str | None,
        force: Literal["overflow"] | None,
    ) -> View:
        given = _identified(request.messages)
        fitted = memory.context_window(**self._overrides).fit(
            given,
            condensations,
            system=request.system_prompt or None,
            tools=[self._schema(tool) for tool in request.tools],
            reserve_tokens=estimate_tokens(blocks),
            force=force,
            session_id=session_id,
        )
        originals = {
            message["id"]: (message, original) for message, original in zip(given, request.messages, strict=True)
        }
        shown, whole = [], 0
        for message in fitted.messages:
            source, original = originals.get(message.get("id"), (None, None))
            if original is None:
                shown.append(from_core(message))
            else:
                shown.append(original if message is source else with_changes(original, message))
                whole += message is source
        return View(shown, fitted.records, whole < len(given))

    def look_up(self, memory: Memory, query: str, state: State) -> str:
        return memory.context_window(**self._overrides).look_up(query, *_history(state))

    def remember(self, memory: Memory, session_id: str, state: State) -> Episode | None:
        return memory.context_window(**self._overrides).remember(session_id, *_history(state))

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


def with_blocks(view: Sequence[BaseMessage], given: Sequence[BaseMessage], blocks: str) -> list[BaseMessage]:
    """The blocks go into a copy of the user's latest message.

    There, no later middleware that rewrites the system prompt can erase them, and that prompt stays cacheable.
    """
    messages = list(view)
    if not blocks:
        return messages
    asked = last_request(given)
    wanted = None if asked is None else given[asked].id
    at = next((at for at, each in enumerate(messages) if wanted and each.id == wanted), last_request(messages))
    if at is None:
        at = next((at for at, each in enumerate(messages) if not isinstance(each, SystemMessage)), len(messages))
        messages.insert(at, HumanMessage(blocks))
    else:
        messages[at] = with_preface(messages[at], blocks)
    return messages


def uncondensed(state: State) -> list[BaseMessage]:
    """The messages that came after the latest condensation."""
    condensations = state.get("hindsight_condensations")
    return list(state["messages"][condensations[-1]["through"] if condensations else 0 :])


def _history(state: State) -> tuple[list[Message], list[Any]]:
    return _identified(state["messages"]), state.get("hindsight_condensations", [])


def _identified(messages: Sequence[BaseMessage]) -> list[Message]:
    """Messages that other middleware added for this request alone have no id."""
    return [to_core(message) | {"id": message.id or f"#{at}"} for at, message in enumerate(messages)]
