"""An open store and its models."""

import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

from hindsight_core.episodic.llm_summary import SUMMARY_PROMPT
from hindsight_core.episodic.runs import ErrorTest, is_tool_error
from hindsight_core.facade.engine import Engine
from hindsight_core.facade.memory import Memory
from hindsight_core.facade.upkeep import Upkeep
from hindsight_core.model.checks import check_choice, check_name, check_text, wrong_type
from hindsight_core.model.episodes import WRITE_STRATEGIES, WriteStrategy
from hindsight_core.model.errors import ModelError
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.providers.chat import as_chat_model
from hindsight_core.providers.embedders import as_embedder
from hindsight_core.providers.local import LocalEmbedder
from hindsight_core.recall.options import RecallOptions
from hindsight_core.semantic.fact_options import FactOptions
from hindsight_core.semantic.lesson_options import LessonOptions
from hindsight_core.settings import arguments_from_env, arguments_from_toml
from hindsight_core.stores.store import DEFAULT_FILE, open_store
from hindsight_core.working import WorkingOptions

T = TypeVar("T")


class Hindsight(Upkeep):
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
    ) -> None:
        if not callable(is_error):
            raise wrong_type("is_error", "a function from a tool message to True or False", is_error)
        self._engine = Engine(
            embedder=as_embedder(LocalEmbedder() if embedder is None else embedder),
            llm=None if llm is None else as_chat_model(llm),
            recall_options=_options("recall", recall, RecallOptions),
            working=_options("working", working, WorkingOptions),
            facts=_options("facts", facts, FactOptions),
            lessons=_options("lessons", lessons, LessonOptions),
            write_strategy=check_choice("write_strategy", write_strategy, WRITE_STRATEGIES),
            is_error=is_error,
            summary_prompt=check_text("summary_prompt", summary_prompt),
            # Last, so that a bad argument leaves no file behind.
            store=open_store(location),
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

    def scope(self, user_id: str = "default", agent_id: str = "default") -> Memory:
        """The memory of one user with one agent. "default" is an id like any other."""
        return Memory(self._engine, Scope(check_name("user_id", user_id), check_name("agent_id", agent_id)))

    def shared_by_agents(self, user_id: str) -> Memory:
        """Where to write what all of one user's agents may recall, such as preferences."""
        return Memory(self._engine, Scope(check_name("user_id", user_id), EVERY))

    def shared_by_everyone(self) -> Memory:
        """Where to write what every user and agent may recall, such as facts about the environment."""
        return Memory(self._engine, Scope(EVERY, EVERY))

    def forget_user(self, user_id: str) -> None:
        """Erase all that any agent holds on this user."""
        check_name("user_id", user_id)
        with self._engine.store.database.transaction():
            for erase in self._engine.user_erasers:
                erase(user_id)
        self._engine.finish_erasure()
        self._engine.store.database.finish_scrub()

    def catch_up(self) -> None:
        """Do now the work that otherwise happens in the background, such as embedding after an outage."""
        self._engine.background.wait()
        for job in self._engine.catch_up_jobs:
            job()

    def reembed(self, on_progress: Callable[[int, int], object] | None = None) -> int:
        """Move the store to this Hindsight's embedder, and return how many memories were embedded.

        If it is interrupted, call it again to carry on. `on_progress` gets the number done and the total.
        """
        engine = self._engine
        engine.embedding.adopt()
        total, done = engine.store.index.count_pending(), 0

        def report(count: int) -> bool:
            nonlocal done
            done += count
            if on_progress:
                on_progress(done, max(total, done))
            return True

        engine.journal.embed_pending(report)
        if left := engine.store.index.count_pending():
            raise ModelError(
                f"{left:,} memories are left. {engine.embedding.failure or ''} Call reembed again to go on."
            )
        return done + engine.facts.embed_pending()

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _options(name: str, given: object, kind: type[T]) -> T:
    if given is None:
        return kind()
    if not isinstance(given, kind):
        raise wrong_type(name, f"a {kind.__name__}", given)
    return given
