"""The long-term tiers as LlamaIndex retrievers."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from hindsight_core import Recall, RecallOptions
from hindsight_core.episodic.block import passages
from hindsight_core.model.checks import check_optional_name
from hindsight_core.semantic.facts.block import fact_block
from hindsight_core.text.inert import inert_line
from hindsight_core.turns.guard import Guard, MemorySource
from hindsight_core.turns.policy import as_query
from hindsight_llamaindex.scoping import OneScope

_FACT_FIELDS = ("subject", "relation", "object", "confidence")


class _TierRetriever(BaseRetriever):
    def __init__(
        self,
        memory: MemorySource,
        *,
        top_k: int | None = None,
        task_type: str | None = None,
        strict: bool = False,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        RecallOptions().overridden(top_k=top_k)
        self._scope = OneScope(memory, where=where)
        self._guard = Guard(strict)
        self._top_k = top_k
        self._task_type = check_optional_name("task_type", task_type)

    @abstractmethod
    def _nodes(self, found: Recall) -> list[NodeWithScore]: ...

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._search(query_bundle.query_str)

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await self._scope.off_loop(self._search, query_bundle.query_str)

    def _search(self, query: str) -> list[NodeWithScore]:
        if not (query := as_query(query)):
            return []
        found = self._guard.attempt("recall", self._scope.memory.recall, query, self._task_type, top_k=self._top_k)
        return [] if found is None else self._nodes(found)


class EpisodicRetriever(_TierRetriever):
    """Past tasks, notes and chat turns, best first. A node's id is the memory's."""

    def _nodes(self, found: Recall) -> list[NodeWithScore]:
        return [
            _node(
                hit.id,
                text,
                hit.score,
                shown={
                    "date": str(hit.at.astimezone(found.timezone).date()),
                    "status": hit.status,
                    "speaker": hit.episode.speaker,
                },
                hidden={"kind": hit.kind, "task_type": hit.task_type, "count": hit.count},
            )
            for hit, text in passages(found.episodes)
        ]


class SemanticRetriever(_TierRetriever):
    """Facts, best first, and then the lessons that bear on the query."""

    def _nodes(self, found: Recall) -> list[NodeWithScore]:
        facts = [
            _node(
                fact.id,
                fact_block([fact], zone=found.timezone).lines[0].removeprefix("- "),
                fact.score,
                shown={},
                hidden={"kind": "fact", **{name: getattr(fact, name) for name in _FACT_FIELDS}},
            )
            for fact in found.facts
        ]
        lessons = [
            _node(lesson.id, lesson.text, lesson.score, shown={}, hidden={"kind": "lesson", "tool": lesson.tool})
            for lesson in found.lessons
        ]
        return facts + lessons


def _node(id: str, text: str, score: float, *, shown: dict[str, Any], hidden: dict[str, Any]) -> NodeWithScore:
    """Nodes go into prompts as they are, so what a model is shown of one can open no tag."""
    shown = {key: inert_line(value) if isinstance(value, str) else value for key, value in shown.items()}
    node = TextNode(
        id_=id,
        text=inert_line(text),
        metadata={key: value for key, value in (shown | hidden).items() if value is not None},
        excluded_llm_metadata_keys=list(hidden),
    )
    return NodeWithScore(node=node, score=score)
