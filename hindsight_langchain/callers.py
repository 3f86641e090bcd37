"""What the application says of a call: whom it is for, and what sort of task it is. The model never does."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import get_runtime

from hindsight_core import Episode, InvalidInputError, Memory
from hindsight_core.access import in_timezone, narrowed
from hindsight_core.episodic.validation import clean_metadata
from hindsight_core.model.checks import MAX_NAME_CHARS, check_optional_name, check_timezone
from hindsight_core.recall.where import read_where
from hindsight_core.turns.guard import Guard, MemorySource, Scopes
from hindsight_core.turns.policy import Judge, Policy, TaskType, check_judge, check_task_type
from hindsight_langchain.steps import as_retriever_run

_log = logging.getLogger("hindsight")


@dataclass(frozen=True, slots=True)
class ToolCaller:
    """What the middleware knows of the turn in which a tool is running."""

    settings: Mapping[str, object]
    """The user id, under its key, and the call's options: a resumed run has lost its context and config."""
    remember_conversation: Callable[[], Episode | None]
    narrowing: tuple[object, object]
    """The middleware's own filter and metadata."""


tool_caller: ContextVar[ToolCaller | None] = ContextVar("hindsight_tool_caller", default=None)


class Callers(Scopes):
    def __init__(
        self,
        source: MemorySource,
        agent_id: str | None,
        user_id_key: str | None,
        where: object = None,
        metadata: object = None,
    ) -> None:
        super().__init__(source, agent_id)
        read_where(where)
        self.narrowing = where, None if metadata is None else clean_metadata(metadata)
        self.key = check_optional_name("user_id_key", user_id_key)

    def user_id(self, config: RunnableConfig | None = None) -> object:
        return setting(self.key, config) if self.key else None

    def of_call(self, config: RunnableConfig | None = None) -> Memory:
        memory = self.memory(
            self.user_id(config),
            f"Pass context={{{self.key!r}: ...}} to an agent, or config={{'configurable': {{{self.key!r}: ...}}}}.",
        )
        return self.with_options(memory, options_of_call(config))

    def with_options(self, memory: Memory, options: Mapping[str, Any]) -> Memory:
        """`options` are those of `options_of_call`. A call's filter holds beside this part's own."""
        memory = narrowed(in_timezone(memory, options.get("timezone")), *self.narrowing)
        return narrowed(memory, options.get("memory_where"), options.get("memory_metadata"))


def setting(name: str, config: RunnableConfig | None = None) -> object:
    """A value from the run's context, or else from `config["configurable"]`."""
    caller = tool_caller.get()
    for source in (_context(), _configurable(config), caller.settings if caller else None):
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        if value is not None:
            return value
    return None


def session_id(config: RunnableConfig | None = None) -> str | None:
    configurable = _configurable(config)
    found = configurable.get("thread_id", configurable.get("session_id"))
    return None if found is None else str(found)[:MAX_NAME_CHARS].strip() or None


def task_type_of_call(config: RunnableConfig | None = None) -> str | None:
    return check_optional_name("task_type", setting("task_type", config))


class CallOptions(TypedDict, total=False):
    """As a checkpoint can hold them."""

    timezone: str | None
    memory_where: Any
    memory_metadata: Any


def options_of_call(config: RunnableConfig | None = None) -> CallOptions:
    options = CallOptions(timezone=_timezone_of_call(config))
    if (where := setting("memory_where", config)) is not None:
        read_where(where, "memory_where")
        options["memory_where"] = where
    if (metadata := setting("memory_metadata", config)) is not None:
        options["memory_metadata"] = clean_metadata(metadata)
    return options


def _timezone_of_call(config: RunnableConfig | None = None) -> str | None:
    """By name, which a checkpoint can hold."""
    zone = setting("timezone", config)
    return None if zone is None else _known_timezone(str(zone)[:MAX_NAME_CHARS])


@lru_cache(maxsize=1_000)
def _known_timezone(name: str) -> str | None:
    """It may come from a browser, or be meant for the application's own tools, so it never costs the answer."""
    try:
        check_timezone("The call's timezone", name)
    except InvalidInputError as error:
        _log.warning("%s. The memory's own zone is used.", error)
        return None
    return name


def policy_of(strict: bool, task_type: TaskType | None = None, judge: Judge | None = None, **options: Any) -> Policy:
    return Policy(
        guard=Guard(strict),
        task_type=_unstreamed(check_task_type(task_type)),
        judge=_unstreamed(check_judge(judge)),
        as_step=as_retriever_run,
        **options,
    )


def _unstreamed(function: Any) -> Any:
    """Called outside the run, so that a model which it uses does not write into the user's stream."""

    def call(argument: object) -> object:
        context = copy_context()
        context.run(var_child_runnable_config.set, None)
        return context.run(function, argument)

    return call if callable(function) else function


def _configurable(config: RunnableConfig | None) -> Mapping[str, Any]:
    return ensure_config(config).get("configurable", {})


def _context() -> object:
    with suppress(RuntimeError, KeyError):  # Outside a graph.
        return getattr(get_runtime(), "context", None)
    return None
