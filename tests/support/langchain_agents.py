"""A scripted chat model, tools, and ways to run real LangChain agents sync or async."""

import asyncio
from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.types import interrupt


class ScriptedModel(BaseChatModel):
    """Gives the replies in order, and the last for ever. One may be an exception, or a function of the prompt."""

    replies: list[Any]
    prompts: list[Any] = []  # noqa: RUF012 (pydantic copies it)
    offered: list[Any] = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tool_names=[getattr(each, "name", each) for each in tools])

    def _generate(self, messages, stop=None, run_manager=None, tool_names=(), **kwargs):
        reply = self.replies[min(len(self.prompts), len(self.replies) - 1)]
        self.prompts.append(messages)
        self.offered.append(list(tool_names))
        reply = reply(messages) if isinstance(reply, Callable) else reply
        if isinstance(reply, BaseException):
            raise reply
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def prompt(self, number=-1):
        return text_of(self.prompts[number])


def scripted(*replies):
    return ScriptedModel(replies=list(replies))


def text_of(messages):
    return "\n".join(message.text for message in messages)


def calls(name, id="call", /, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": id}])


def together(*messages):
    return AIMessage("", tool_calls=[call for message in messages for call in message.tool_calls])


def ask(text):
    return {"messages": [HumanMessage(text)]}


def thread(id="chat", **settings):
    return {"configurable": {"thread_id": id, **settings}}


@tool
def refund(order: int, delay: int = 0) -> str:
    """Refund an order."""
    return "refunded" if delay else "Error: 429 Too Many Requests"


@tool
def track(order: int) -> str:
    """Say where an order is."""
    return f"Order {order} is in Leeds"


@tool
def crash() -> str:
    """Always raises."""
    raise ConnectionError("the warehouse is offline")


@tool
def confirm(order: int) -> str:
    """Ask a person."""
    return interrupt(f"Cancel {order}?")


TOOLS = [refund, track, crash, confirm]


class Sync:
    def invoke(self, runnable, *args, **kwargs):
        return runnable.invoke(*args, **kwargs)

    def stream(self, runnable, *args, until=lambda chunk: False, **kwargs):
        chunks, stream = [], runnable.stream(*args, **kwargs)
        for chunk in stream:
            chunks.append(chunk)
            if until(chunk):
                break
        stream.close()
        return chunks


class Async:
    def invoke(self, runnable, *args, **kwargs):
        return asyncio.run(runnable.ainvoke(*args, **kwargs))

    def stream(self, runnable, *args, until=lambda chunk: False, **kwargs):
        async def read():
            chunks, stream = [], runnable.astream(*args, **kwargs)
            async for chunk in stream:
                chunks.append(chunk)
                if until(chunk):
                    break
            await stream.aclose()
            return chunks

        return asyncio.run(read())
