"""Learns from LlamaIndex's instrumentation what it never tells a memory: who asks, how tools fared, and crashes."""

import threading
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from inspect import BoundArguments
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent, ToolCall, ToolCallResult
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine.types import BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.instrumentation.span_handlers import NullSpanHandler
from llama_index.core.tools import BaseTool
from llama_index.core.workflow import Context
from llama_index_instrumentation import get_dispatcher

from hindsight_core import forks
from hindsight_core.model.messages import Message
from hindsight_core.turns.turn import Turn
from hindsight_llamaindex.context_engines import is_synthesis, lend, take_back

_CURRENT: ContextVar["Call | None"] = ContextVar("hindsight_call", default=None)
_INSTALLING = forks.Lock()


@dataclass(eq=False, slots=True)
class Call:
    """One call of a chat engine, or one run of an agent. It follows the work into threads and tasks."""

    span_id: str = ""
    outer: "Call | None" = None
    engine: BaseChatEngine | None = None
    agents: list[BaseWorkflowAgent] = field(default_factory=list)
    offered: object = None
    """The `memory=` of an agent's run, which the agent itself ignores when its Context has one."""
    results: deque[ToolCallResult] = field(default_factory=deque)
    """Those that are not recorded yet."""
    context: Context | None = None
    """The run's, once a tool has answered."""
    has_recalled: bool = False
    """Whether recall has been put beside an engine's documents."""
    blocks: str = ""
    """What is to stand beside them, unless a postprocessor sees to that."""
    preface: str = ""
    """What LlamaIndex's own memory blocks add to them."""
    asked: Turn | None = None
    """An engine's turn, from when it recalls until it puts the user's message."""
    last_given: tuple[ChatMessage, str | None] | None = None
    """The last of the messages that the agent was given, and its text then."""
    has_answered: bool = False
    is_over: bool = False
    is_tool: bool = False
    """An agent's tool is running. Whatever memory it uses is no part of the agent's turn."""
    owner: object = None
    """The conversation that this call is a turn of."""
    turn: Turn | None = None
    messages: list[Message] = field(default_factory=list)
    """The turn's, from the user's on."""
    reports_steps: bool = False
    """Whether the turn is an agent's, and is told of each tool call. Any other is recorded from its messages."""
    on_answer: Callable[[ChatMessage], None] | None = None
    """Told each of the model's answers, which the memory itself is given only after its tools have run."""
    on_tool: Callable[[str], None] | None = None
    """Told the name of each tool before it runs."""
    on_stop: Callable[[BaseException | None], None] | None = None
    """Told when the call is over, and why if it failed."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def tools(self) -> list[BaseTool]:
        return [tool for agent in self.agents for tool in agent.tools or [] if isinstance(tool, BaseTool)]

    @property
    def tool_names(self) -> list[str] | None:
        """None when they cannot be known beforehand: outside an agent, or with only a tool retriever."""
        names = [tool.metadata.name for tool in self.tools if tool.metadata.name]
        return None if not self.agents or (not names and any(a.tool_retriever for a in self.agents)) else names


def current_call() -> Call | None:
    call = _CURRENT.get()
    return None if call and call.is_tool else call


def is_within_a_tool() -> bool:
    """What an agent's tool asks of another agent or an engine was written by the model."""
    call = _CURRENT.get()
    while call and not call.is_tool:
        call = call.outer
    return call is not None


def watch_calls() -> None:
    root = get_dispatcher()
    with _INSTALLING:
        if not any(isinstance(handler, _Watcher) for handler in root.span_handlers):
            root.span_handlers = [*root.span_handlers, _Watcher()]


class _Watcher(NullSpanHandler):
    """It sees every span in the process, so it keeps nothing. All that it changes is to lend an engine a node."""

    def span_enter(self, id_: str, bound_args: BoundArguments, instance: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(instance, BaseChatEngine):
            _CURRENT.set(Call(id_, _CURRENT.get(), engine=instance))
        elif "start_event" in bound_args.arguments and isinstance(instance, BaseWorkflowAgent | AgentWorkflow):
            start = bound_args.arguments["start_event"]
            agents = list(instance.agents.values()) if isinstance(instance, AgentWorkflow) else [instance]
            offered = None if start is None else start.get("memory")
            _CURRENT.set(Call(id_, _CURRENT.get(), agents=agents, offered=offered))
        elif ".call_tool-" in id_ and (call := _CURRENT.get()) and call.agents:
            _CURRENT.set(Call(id_, call, is_tool=True))
            if call.on_tool and isinstance(event := bound_args.arguments.get("ev"), ToolCall):
                call.on_tool(event.tool_name)
        elif ".aggregate_tool_results-" in id_ and (call := _CURRENT.get()):
            call.context = bound_args.arguments.get("ctx")
        elif ".parse_agent_output-" in id_ and (call := _CURRENT.get()) and call.on_answer:
            if isinstance(event := bound_args.arguments.get("ev"), AgentOutput):
                call.on_answer(event.response)
        elif is_synthesis(id_, instance) and (call := _CURRENT.get()):
            call.has_recalled |= lend(bound_args.arguments.get("nodes"), call.preface, call.blocks)

    def span_exit(
        self, id_: str, bound_args: BoundArguments, instance: Any = None, result: Any = None, **_: Any
    ) -> None:
        if is_synthesis(id_, instance):
            take_back(bound_args.arguments.get("nodes"), getattr(result, "source_nodes", None))
        if (call := _CURRENT.get()) is None or id_ != call.span_id:
            return
        _CURRENT.set(call.outer)
        if call.is_tool and call.outer and isinstance(result, ToolCallResult):
            call.outer.results.append(result)
        elif call.agents and call.on_stop:  # Not for an engine, which returns while its stream is still running.
            call.on_stop(None)

    def span_drop(
        self, id_: str, bound_args: BoundArguments, instance: Any = None, err: BaseException | None = None, **_: Any
    ) -> None:
        if is_synthesis(id_, instance):
            take_back(bound_args.arguments.get("nodes"))
        if (call := _CURRENT.get()) is None:
            return
        if id_ == call.span_id:
            _CURRENT.set(call.outer)
        if call.on_stop and (id_ == call.span_id or isinstance(instance, StreamingAgentChatResponse)):
            call.on_stop(err)
