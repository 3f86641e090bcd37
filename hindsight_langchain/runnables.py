"""Recall and recording as steps of an LCEL chain, or nodes of a hand-built graph."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool

from hindsight_core import InvalidInputError
from hindsight_core.model.checks import check_list, check_name, check_optional_name, wrong_type
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message
from hindsight_core.turns.documents import Layout
from hindsight_core.turns.guard import MemorySource
from hindsight_core.turns.policy import Judge, TaskType, as_query
from hindsight_core.turns.turn import Turn
from hindsight_langchain.callers import Callers, policy_of, session_id, task_type_of_call
from hindsight_langchain.documents import Documents, Retriever, passages_of
from hindsight_langchain.messages import as_messages, last_request, latest_turn, request_text, to_core

_USUAL_KEYS = ("input", "question", "query", "messages")


class _Step(RunnableLambda[Any, Any], Handle):
    """Its functions hold the store."""


def recall_runnable(
    memory: MemorySource,
    *,
    input_key: str | None = None,
    agent_id: str | None = None,
    user_id_key: str | None = "user_id",
    task_type: TaskType | None = None,
    tools: Iterable[BaseTool | str] | None = None,
    retriever: Retriever | None = None,
    layout: Layout | None = None,
    recall_tokens: int | None = None,
    strict: bool = False,
) -> Runnable[Any, dict[str, Any]]:
    """Adds prompt variables to its input, a dict or a bare question, which becomes `input`.

    `memory` holds all the blocks, and `documents`, `profile`, `lessons`, `facts` and `episodes` one each. `sources`
    lists the documents, of which citation [n] is the nth. The question is text or messages, under `input_key`, or else
    `input`, `question`, `query` or `messages`. Other arguments are as for `HindsightMiddleware`.
    """
    callers, documents = Callers(memory, agent_id, user_id_key), Documents(retriever)
    policy = policy_of(strict, task_type, layout=layout, recall_tokens=recall_tokens)
    check_optional_name("input_key", input_key)
    names = None
    if tools is not None:
        names = [check_name("Each of tools", getattr(t, "name", t)) for t in check_list("tools", tools, "tools")]

    def variables(given: dict[str, Any], query: str, sources: list[Document], config: RunnableConfig) -> Any:
        memory, given_type = callers.of_call(config), task_type_of_call(config)
        task_type = given_type or (policy.classify(query) if query else None)
        found = policy.recall(memory, query, task_type, names, None, _conversation(given, query))
        grounding = policy.lay_out(found, passages := passages_of(sources))
        blocks = policy.blocks_apart(found, grounding, passages)
        if "profile" in given:  # The application's own variable of that name
            blocks = blocks | {"profile": given["profile"]}
        return given | blocks | {"memory": grounding.text, "sources": sources[: grounding.cited]}

    def run(value: Any, config: RunnableConfig) -> Any:
        given, query = read_input(value, input_key)
        return variables(given, query, documents.find(query, config), config)

    async def arun(value: Any, config: RunnableConfig) -> Any:
        given, query = read_input(value, input_key)
        return await callers.off_loop(variables, given, query, await documents.afind(query, config), config)

    return _Step(run, arun, name="hindsight_recall")


def record_node(
    memory: MemorySource,
    *,
    agent_id: str | None = None,
    user_id_key: str | None = "user_id",
    task_type: TaskType | None = None,
    judge: Judge | None = None,
    strict: bool = False,
) -> Runnable[Any, None]:
    """A graph's last node: records `state["messages"]`, from the user's latest on. It changes no state."""
    callers, policy = Callers(memory, agent_id, user_id_key), policy_of(strict, task_type, judge)

    def run(state: Any, config: RunnableConfig) -> None:
        memory, session = callers.of_call(config), session_id(config)
        given = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
        messages = as_messages("The state's messages", given)
        if messages:
            id, given_type = _id_of(messages[-1], session), task_type_of_call(config)
            turn = Turn(memory, policy, lambda: request_text(messages), session_id=session, id=id, task_type=given_type)
            turn.finish_whole(latest_turn(messages), state)

    async def arun(state: Any, config: RunnableConfig) -> None:
        await callers.off_loop(run, state, config)

    return _Step(run, arun, name="hindsight_record")


def read_input(value: object, input_key: str | None) -> tuple[dict[str, Any], str]:
    """A chain's input as a dict, and the question in it."""
    if isinstance(value, str | list | BaseMessage):
        value = {input_key or "input": value}
    if not isinstance(value, Mapping):
        raise wrong_type("The input", "a dict of variables, a question, or messages", value)
    keys = [input_key] if input_key else [*_USUAL_KEYS, *(value if len(value) == 1 else ())]
    key = next((key for key in keys if key in value), None)
    if key is None:
        raise InvalidInputError(
            f"The input has no {' or '.join(map(repr, keys))}. "
            f"Set input_key to the question's key, one of: {', '.join(map(str, value)) or '(the input is empty)'}."
        )
    asked = [value[key]] if isinstance(value[key], BaseMessage) else value[key]
    if not isinstance(asked, str | list | tuple):
        raise wrong_type(f"The input's {key!r}", "a string or a list of messages", asked)
    return dict(value), as_query(asked) if isinstance(asked, str) else request_text(as_messages(key, asked))


def _conversation(given: Mapping[str, Any], query: str) -> list[Message]:
    """What was said before the question, from whichever of a chain's variables holds messages."""
    for value in given.values():
        if isinstance(value, list | tuple) and value:
            with suppress(InvalidInputError):
                messages = as_messages("The history", value)
                # Any list of strings would pass for the user's messages.
                if any(message.type == "ai" for message in messages):
                    asked_at = last_request(messages) if request_text(messages) == query else None
                    is_answered = messages[-1].type == "ai"
                    return [to_core(message) for message in (messages if is_answered else messages[:asked_at])]
    return []


def _id_of(answer: BaseMessage, session: str | None) -> str | None:
    """The same each time, so that a node that is run again records its turn once."""
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii((session, answer.id))).hex if answer.id else None
