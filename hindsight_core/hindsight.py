"""An open store and its models, as users hold it. It checks arguments and delegates to the engine."""

import os
from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any, Self

from hindsight_core.corrections.retention import Pruning, prune
from hindsight_core.engine import Engine
from hindsight_core.episodic.calls.failures import is_tool_error
from hindsight_core.episodic.records import WriteStrategy
from hindsight_core.episodic.runs import ErrorTest
from hindsight_core.episodic.summary import SUMMARY_PROMPT
from hindsight_core.memory import Memory
from hindsight_core.model.checks import check_flag, check_name, time_or_now
from hindsight_core.model.display import Listing
from hindsight_core.model.handles import Handle
from hindsight_core.model.retention import RetentionOptions
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.recall.options import RecallOptions
from hindsight_core.semantic.facts.records import FactOptions
from hindsight_core.semantic.lessons.records import LessonOptions
from hindsight_core.semantic.practices.records import Consolidation, Plan
from hindsight_core.settings import arguments_from_env, arguments_from_toml
from hindsight_core.stores.store import DEFAULT_FILE
from hindsight_core.working import WorkingOptions


class Hindsight(Handle):
    """Memory for any number of users and agents, in a SQLite file or at a postgresql:// URL.

    Args:
        embedder: LangChain or LlamaIndex embeddings, or a function from texts to vectors. The default runs locally.
        llm: A LangChain or LlamaIndex model, or a function from messages to text. It is never needed.
        recall: Defaults for `Memory.recall`.
        working: Defaults for `Memory.session`.
        facts: How the graph of facts behaves.
        lessons: How lessons are shown and shared.
        write_strategy: "turn_level" stores what was said in a task as chat turns, beside the task itself.
        is_error: Says whether a tool message reports an error.
        summary_prompt: The instructions with which `llm` summarises a task.
        profile: False keeps no profile of users, and shows none.
        traces: False keeps no record of what each turn was shown.
        retention: How long memories and traces are kept.
        span_text: True puts queries, memories and user ids in the spans of your OpenTelemetry SDK.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] = DEFAULT_FILE,
        *,
        embedder: object = None,
        llm: object = None,
        recall: RecallOptions | None = None,
        working: WorkingOptions | None = None,
        facts: FactOptions | None = None,
        lessons: LessonOptions | None = None,
        write_strategy: WriteStrategy = "task_level",
        is_error: ErrorTest = is_tool_error,
        summary_prompt: str = SUMMARY_PROMPT,
        profile: bool = True,
        traces: bool = True,
        retention: RetentionOptions | None = None,
        span_text: bool = False,
    ) -> None:
        self._engine = Engine(
            location,
            embedder=embedder,
            llm=llm,
            recall=recall,
            working=working,
            facts=facts,
            lessons=lessons,
            write_strategy=write_strategy,
            is_error=is_error,
            summary_prompt=summary_prompt,
            profile=profile,
            traces=traces,
            retention=retention,
            span_text=span_text,
        )

    @classmethod
    def from_env(
        cls,
        *,
        env_file: str | os.PathLike[str] | None = None,
        config: str | os.PathLike[str] | None = None,
        **arguments: Any,
    ) -> Self:
        """Read settings from the environment, then a `.env` file, then a TOML file. `arguments` overrule them all."""
        return cls(**arguments_from_env(env_file, config, arguments))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **arguments: Any) -> Self:
        """Read settings from a TOML file alone. `arguments` overrule it."""
        return cls(**arguments_from_toml(path, arguments))

    def __repr__(self) -> str:
        return f"Hindsight({self._engine.store.name!r})"

    def scope(
        self, user_id: str = "default", agent_id: str = "default", *, timezone: str | tzinfo | None = None
    ) -> Memory:
        """The memory of one user with one agent. "default" is an id like any other.

        `timezone` is this user's, in place of the one in `RecallOptions`. It is not stored.
        """
        return Memory(self._engine, Scope(check_name("user_id", user_id), check_name("agent_id", agent_id)), timezone)

    def shared_by_agents(self, user_id: str) -> Memory:
        """Where to write what all of one user's agents may recall, such as preferences."""
        return Memory(self._engine, Scope(check_name("user_id", user_id), EVERY))

    def shared_by_everyone(self) -> Memory:
        """Where to write what every user and agent may recall, such as facts about the environment."""
        return Memory(self._engine, Scope(EVERY, EVERY))

    def scopes(self, *, shared: bool = False) -> list[Scope]:
        """The users and agents that have anything stored, in order. `shared` adds the layers, in which an id is ""."""
        check_flag("shared", shared)
        return Listing(scope for scope in self._engine.scopes() if shared or EVERY not in scope)

    def prune(self, *, dry_run: bool = False, now: datetime | None = None) -> Pruning:
        """Erase now, in every scope, what is past its time under `RetentionOptions`."""
        return prune(self._engine, time_or_now("now", now), dry_run=check_flag("dry_run", dry_run))

    def forget_user(self, user_id: str) -> None:
        """Erase all that any agent holds on this user."""
        self._engine.forget_user(check_name("user_id", user_id))

    def consolidate(
        self,
        task_type: str | None = None,
        *,
        older_than_days: float = 30,
        min_tasks: int = 3,
        dry_run: bool = False,
        purge: bool = False,
        now: datetime | None = None,
        every_days: float | None = None,
    ) -> Consolidation:
        """`Memory.consolidate` for every scope.

        With `every_days`, it does nothing until that long after the last such run, by any process. So
        `consolidate(every_days=7)` can be called at each start-up, or daily, and runs weekly.
        """
        plan = Plan(task_type, older_than_days, min_tasks, dry_run, purge, time_or_now("now", now))
        return self._engine.consolidate_all(plan, every_days)

    def purge_archive(self, *, dry_run: bool = False) -> int:
        """`Memory.purge_archive` for every scope."""
        return self._engine.purge(self._engine.journal.table.scopes(), None, check_flag("dry_run", dry_run))

    def catch_up(self) -> None:
        """Do now the work that otherwise happens in the background, such as embedding after an outage."""
        self._engine.catch_up()

    def reembed(self, on_progress: Callable[[int, int], object] | None = None) -> int:
        """Move the store to this Hindsight's embedder, and return how many memories were embedded.

        If it is interrupted, call it again to carry on. `on_progress` gets the number done and the total.
        """
        return self._engine.reembed(on_progress or (lambda done, total: None))

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
