"""A real LangChain agent whose model is scripted: it has a plan, and changes it as its prompt says."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.executed.reader import advised, recalled_in
from benchmarks.executed.scratch import Scratch
from benchmarks.executed.task import Call, Step, Turn

_TOOLS = {
    "bash": ("Runs a shell command in the project.", {"command": "string"}),
    "sql": ("Runs a query on the project's database.", {"query": "string"}),
    "http": ("Sends a request.", {"method": "string", "url": "string", "body": "object", "headers": "object"}),
}


class _ScriptedModel(BaseChatModel):
    reply: Callable[[Sequence[BaseMessage]], AIMessage]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> "_ScriptedModel":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages))])


class Conversation:
    def __init__(self, scratch: Scratch, middleware: Sequence[Any], *, heeds: bool, flags_errors: bool) -> None:
        self._scratch, self._heeds, self._flags_errors = scratch, heeds, flags_errors
        self._calls: Iterator[Call] = iter(())
        self._config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 200}
        model, tools = _ScriptedModel(reply=self._reply), [self._tool(name) for name in _TOOLS]
        self._agent = create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())
        self.recalled = ""

    def play(self, turn: Turn) -> None:
        self._calls = (call for step in turn.plan for call in self._take(step, turn))
        self._agent.invoke({"messages": [{"role": "user", "content": turn.request}]}, self._config)

    def _reply(self, messages: Sequence[BaseMessage]) -> AIMessage:
        self.recalled = recalled_in("\n".join(message.text for message in messages))
        if call := next(self._calls, None):
            return AIMessage("", tool_calls=[{"name": call.tool, "args": dict(call.arguments), "id": uuid4().hex}])
        return AIMessage("I could not do that." if self._has_failed() else "Done.")

    def _take(self, step: Step, turn: Turn) -> Iterator[Call]:
        tried = self._advised(step, turn)
        yield from tried
        if not self._has_failed():
            return
        # More may be recalled after an error.
        again = self._advised(step, turn)
        if again not in (tried, [step.call]):
            yield from again
            if not self._has_failed():
                return
        if step.recovery:
            yield from step.recovery
        elif tried[-1] != step.call:
            yield step.call

    def _advised(self, step: Step, turn: Turn) -> list[Call]:
        if not self._heeds:
            return [step.call]
        *before, call = advised(step.call, self.recalled, turn)
        known = [each.call for each in turn.plan] + [each.call for each in self._scratch.results if not each.failed]
        return [*(each for each in before if each not in known), call]

    def _has_failed(self) -> bool:
        return self._scratch.results[-1].failed

    def _tool(self, name: str) -> StructuredTool:
        def run(**arguments: Any) -> str:
            result = self._scratch.run(Call(name, arguments))
            if result.failed and self._flags_errors:
                raise ToolException(result.output)
            return result.output

        description, types = _TOOLS[name]
        schema = {"type": "object", "properties": {key: {"type": sort} for key, sort in types.items()}}
        return StructuredTool(name=name, description=description, args_schema=schema, func=run, handle_tool_error=True)
