"""The memory tools, as LangChain tools."""

from collections.abc import Iterable
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from pydantic import PrivateAttr

from hindsight_core import HindsightError, InvalidInputError, NotFoundError
from hindsight_core.access import narrowed
from hindsight_core.tools import MemoryTool, choose_tools
from hindsight_core.tools.summarize import SUMMARIZE
from hindsight_core.turns.guard import Guard, MemorySource
from hindsight_langchain.callers import Callers, session_id, tool_caller


def memory_tools(
    memory: MemorySource,
    include: Iterable[str] | None = None,
    *,
    agent_id: str | None = None,
    user_id_key: str | None = "user_id",
    strict: bool = False,
) -> list[BaseTool]:
    """`memory_write`, `memory_recall`, `memory_forget` and `memory_summarize`, or those named in `include`.

    `include` may also name `memory_list` and `memory_update`.

    The scope comes from `memory` and the call's context or config, never from the model. The model is told of its
    own mistakes, and of a store that is down, unless `strict` raises that.
    """
    callers, guard = Callers(memory, agent_id, user_id_key), Guard(strict)
    return [_Tool(tool, callers, guard) for tool in choose_tools(include)]


class _Tool(BaseTool):
    """With a JSON schema, LangChain passes on the model's arguments unchecked, for the core to coerce or refuse."""

    _tool: MemoryTool = PrivateAttr()
    _callers: Callers = PrivateAttr()
    _guard: Guard = PrivateAttr()

    def __init__(self, tool: MemoryTool, callers: Callers, guard: Guard) -> None:
        super().__init__(
            name=tool.name, description=tool.description, args_schema=tool.parameters, handle_tool_error=True
        )
        self._tool, self._callers, self._guard = tool, callers, guard

    def _run(self, /, **arguments: Any) -> str:
        memory, caller = self._callers.of_call(), tool_caller.get()
        memory = narrowed(memory, *caller.narrowing) if caller else memory
        try:
            # A graph's conversation is in its checkpoint, where only the middleware can read it.
            if caller and self._tool is SUMMARIZE and not any(arguments.values()):
                summary = caller.remember_conversation()
                return f"Kept a summary of this conversation, with id {summary.id}." if summary else "Nothing to keep."
            return self._tool.run(memory, arguments, session_id())
        except HindsightError as error:
            if self._guard.strict and not isinstance(error, InvalidInputError | NotFoundError):
                raise
            raise ToolException(str(error)) from None

    async def _arun(self, /, **arguments: Any) -> str:
        return await self._callers.off_loop(lambda: self._run(**arguments))
