"""Episodes, facts and lessons as LangChain documents."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import PrivateAttr

from hindsight_core import Memory, Recall
from hindsight_core.access import narrowed
from hindsight_core.episodic.block import passages
from hindsight_core.model.checks import (
    MAX_TOP_K,
    check_count,
    check_keys,
    check_optional_name,
    check_string,
)
from hindsight_core.turns.guard import Guard, MemorySource
from hindsight_core.turns.policy import as_query
from hindsight_langchain.callers import Callers


class _MemoryRetriever(BaseRetriever):
    k: int | None = None
    task_type: str | None = None
    _callers: Callers = PrivateAttr()
    _guard: Guard = PrivateAttr()

    def __init__(
        self,
        memory: MemorySource,
        *,
        k: int | None = None,
        task_type: str | None = None,
        agent_id: str | None = None,
        user_id_key: str | None = "user_id",
        strict: bool = False,
        where: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        check_keys(type(self).__name__, fields, type(self).model_fields)
        fields |= {"k": _check_k(k), "task_type": check_optional_name("task_type", task_type)}
        super().__init__(**fields)
        self._callers = Callers(memory, agent_id, user_id_key, where)
        self._guard = Guard(strict)

    # LangChain does not show a retriever its config, which holds the user id.
    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return super().invoke(input, config, **self._with_memory(config, **kwargs))

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return await super().ainvoke(input, config, **self._with_memory(config, **kwargs))

    def _with_memory(self, config: RunnableConfig | None, /, where: object = None, **kwargs: Any) -> dict[str, Any]:
        return kwargs | {"memory": narrowed(self._callers.of_call(config), where)}

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return self._search(query, kwargs["memory"], kwargs.get("k"))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return await self._callers.off_loop(self._search, query, kwargs["memory"], kwargs.get("k"))

    def _search(self, query: str, memory: Memory, k: int | None) -> list[Document]:
        check_string("The query", query)
        top_k, query = _check_k(k) or self.k, as_query(query)
        found = self._guard.attempt("recall", memory.recall, query, self.task_type, top_k=top_k) if query else None
        return [] if found is None else self._documents(found)[:top_k]

    @abstractmethod
    def _documents(self, found: Recall) -> list[Document]: ...


class EpisodicRetriever(_MemoryRetriever):
    """Past tasks, notes and chat turns, best first. `k` is the most to return, here or in `invoke`."""

    def _documents(self, found: Recall) -> list[Document]:
        return [
            Document(
                text,
                id=hit.id,
                metadata={
                    "score": hit.score,
                    "kind": hit.kind,
                    "at": hit.at.astimezone(found.timezone).isoformat(),
                    "status": hit.status,
                    "task_type": hit.task_type,
                    "speaker": hit.episode.speaker,
                    "count": hit.count,
                },
            )
            for hit, text in passages(found.episodes)
        ]


class SemanticRetriever(_MemoryRetriever):
    """Facts that hold now, best first, and then lessons. `k` is the most to return, here or in `invoke`."""

    def _documents(self, found: Recall) -> list[Document]:
        facts = [
            Document(
                fact.text,
                id=fact.id,
                metadata={
                    "score": fact.score,
                    "kind": "fact",
                    "subject": fact.subject,
                    "relation": fact.relation,
                    "object": fact.object,
                    "confidence": fact.confidence,
                    "valid_from": fact.valid_from and fact.valid_from.isoformat(),
                    "valid_to": fact.valid_to and fact.valid_to.isoformat(),
                },
            )
            for fact in found.facts
        ]
        lessons = [
            Document(lesson.text, id=lesson.id, metadata={"score": lesson.score, "kind": "lesson", "tool": lesson.tool})
            for lesson in found.lessons
        ]
        return facts + lessons


def _check_k(k: object) -> int | None:
    return None if k is None else check_count("k", k, 1, MAX_TOP_K)
