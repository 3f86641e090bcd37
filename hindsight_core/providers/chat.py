"""One shape for every chat model that users may pass."""

import inspect
from collections.abc import Callable
from typing import Any

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import ModelError
from hindsight_core.model.messages import Message, content_text
from hindsight_core.providers.embedders import model_error
from hindsight_core.text.reasoning import without_reasoning

ChatModel = Callable[[list[Message]], str]
"""Answers with some text, or raises `ModelError`."""


def as_chat_model(llm: Any) -> ChatModel:
    """Accepts a function from messages to text, a LangChain chat model, or a LlamaIndex LLM."""
    ask = _asker(llm)

    def answer(messages: list[Message]) -> str:
        try:
            reply = ask(messages)
        except ModelError:
            raise
        except Exception as error:
            raise model_error("The language model", error) from None
        content = getattr(reply, "content", reply)
        text = without_reasoning(content_text(content)).strip() if isinstance(content, str | list) else ""
        if not text:
            raise ModelError(f"The language model gave no text (it returned a {type(reply).__name__}).")
        return text

    return answer


def _asker(llm: Any) -> Callable[[list[Message]], Any]:
    if not isinstance(llm, type):
        if hasattr(llm, "invoke"):
            # Keeps the answer out of the stream and the callbacks of a LangGraph run that is under way.
            return lambda messages: llm.invoke(messages, config={"tags": ["nostream"], "callbacks": []})
        if hasattr(llm, "chat") and hasattr(llm, "complete"):
            return lambda messages: llm.complete("\n\n".join(content_text(m["content"]) for m in messages)).text
        if callable(llm) and not inspect.iscoroutinefunction(llm):
            return lambda messages: llm(messages)
    raise wrong_type("llm", "a chat model, or a plain (not async) function from a list of messages to a string", llm)
