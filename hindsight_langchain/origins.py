"""Tells a human message that came into a graph from one that a node or a tool wrote, such as a subagent's brief.

A node is not shown what its graph was given. So a handler joins every run, and holds that until the run ends.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.types import Command
from pydantic import BaseModel

from hindsight_core.episodic.authors import IS_BRIEF
from hindsight_core.model.messages import Message, content_text

_NAMESPACE = "langgraph_checkpoint_ns"
_DEEPEST = 5


class _Node(NamedTuple):
    """A running node of an outermost graph."""

    graph_input: object
    state: object


_inputs: dict[UUID, object] = {}
_namespaces: dict[UUID, str] = {}
_nodes: dict[str, _Node] = {}


def with_briefs_marked(messages: Sequence[Message], *, is_nested: bool | None = None) -> list[Message]:
    """`is_nested` says that a node handed `messages` on. By default they are the state of the node that asks."""
    outermost, _, inner = ensure_config().get("metadata", {}).get(_NAMESPACE, "").partition("|")
    is_nested = bool(inner) if is_nested is None else is_nested
    if (node := _nodes.get(outermost)) is None:
        return list(messages)
    asked = {at: content_text(m["content"]) for at, m in enumerate(messages) if m["role"] == "user"}
    given = set(_texts(node.graph_input, _DEEPEST))
    # With no match, the request came with an earlier call that was interrupted, or was reworded, as by a PII filter.
    last_given = max((at for at, text in asked.items() if text and text in given), default=len(messages))
    briefs = set() if isinstance(node.graph_input, Command) else {at for at in asked if at > last_given}
    if is_nested:
        given |= {content_text(message.content) for message in _human_messages(node.state)}
        briefs |= {at for at, text in asked.items() if text not in given}
    return [message | {IS_BRIEF: True} if at in briefs else message for at, message in enumerate(messages)]


def _texts(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, BaseMessage):
        yield content_text(value.content)
    elif isinstance(value, Mapping) and isinstance(value.get("content"), list):
        yield content_text([part for part in value["content"] if isinstance(part, str | Mapping)])
    elif depth:
        for item in _items(value):
            yield from _texts(item, depth - 1)


def _items(value: object) -> Sequence[object]:
    if isinstance(value, Command):
        return value.resume, value.update
    if isinstance(value, Mapping | BaseModel):
        return list(dict(value).values())
    # The earlier messages of a list are history.
    return value[-1:] if isinstance(value, list | tuple) else ()


def _human_messages(state: object) -> list[HumanMessage]:
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    return [each for each in messages if isinstance(each, HumanMessage)] if isinstance(messages, list) else []


class _InputKeeper(BaseCallbackHandler):
    run_inline = True
    ignore_llm = ignore_chat_model = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **more: Any
    ) -> None:
        namespace = (more.get("metadata") or {}).get(_NAMESPACE)
        if namespace is None:
            _inputs[run_id] = inputs
        elif parent_run_id in _inputs:
            _namespaces[run_id], _nodes[namespace] = namespace, _Node(_inputs[parent_run_id], inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        _inputs.pop(run_id, None)
        _nodes.pop(_namespaces.pop(run_id, ""), None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self.on_chain_end(None, run_id=run_id)


_KEEPER = _InputKeeper()
register_configure_hook(ContextVar("hindsight_inputs", default=_KEEPER), inheritable=True)
