"""The memory tools, for LlamaIndex agents."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from llama_index.core.tools import AsyncBaseTool, ToolMetadata, ToolOutput
from pydantic import BaseModel, create_model

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import HindsightError
from hindsight_core.tools import LOOK_UP, MemoryTool, choose_tools
from hindsight_core.turns.guard import MemorySource
from hindsight_llamaindex.memory import HindsightMemory
from hindsight_llamaindex.scoping import OneScope


def memory_tools(memory: HindsightMemory | MemorySource, include: Iterable[str] | None = None) -> list[AsyncBaseTool]:
    """memory_write, memory_recall, memory_forget and memory_summarize, or those named, tied to one scope.

    `include` may also name memory_list and memory_update.
    Given a `HindsightMemory`, they also know the conversation, which memory_summarize can then summarise.
    """
    if isinstance(memory, HindsightMemory):
        return [_Tool(tool, memory._conversation().scope, memory.session_id) for tool in choose_tools(include)]
    return [_Tool(tool, OneScope(memory), None) for tool in choose_tools(include)]


def history_tool(memory: HindsightMemory) -> AsyncBaseTool:
    """look_up_history, with which an agent searches what was condensed out of this conversation."""
    if not isinstance(memory, HindsightMemory):
        raise wrong_type("memory", "the agent's HindsightMemory", memory)
    return _Tool(LOOK_UP, memory._conversation().scope, memory.session_id)


class _Tool(AsyncBaseTool):
    def __init__(self, tool: MemoryTool, scope: OneScope, session_id: str | None) -> None:
        self._tool = tool
        self._scope = scope
        self._session_id = session_id
        self._metadata = ToolMetadata(tool.description, tool.name, _arguments_model(tool))

    @property
    def metadata(self) -> ToolMetadata:
        return self._metadata

    def call(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return self._run(args, kwargs)

    async def acall(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return await self._scope.off_loop(self._run, args, kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolOutput:
        # LlamaIndex passes a lone argument by position.
        arguments = dict(zip(self._tool.schema["properties"], args, strict=False)) | kwargs
        failure = None
        try:
            answer = self._tool.run(self._scope.memory, arguments, self._session_id)
        except HindsightError as error:
            answer, failure = f"Error: {error}", error
        return ToolOutput(
            self._tool.name, answer, raw_input=arguments, raw_output=answer, is_error=bool(failure), exception=failure
        )


@cache
def _arguments_model(tool: MemoryTool) -> type[BaseModel]:
    """LlamaIndex wants a Pydantic model, whose own schema would have unions that some providers reject."""

    class Flat(BaseModel):
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return tool.parameters

    fields: dict[str, Any] = {
        key: (Any, ... if key in tool.schema["required"] else None) for key in tool.schema["properties"]
    }
    return create_model(tool.name, __base__=Flat, **fields)
