"""`Memory.recall`, which asks every long-term tier."""

from collections.abc import Iterable
from datetime import datetime

from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import (
    check_list,
    check_name,
    check_optional_name,
    check_optional_time,
    check_text,
    time_or_now,
)
from hindsight_core.recall.episodes import FoundEpisodes
from hindsight_core.recall.options import RecallOptions, Weights
from hindsight_core.recall.query import Query, read_query
from hindsight_core.recall.result import Recall

_MARKS_SECONDS = 30
_PENDING_SECONDS = 5


class RecallingMemory(Scoped):
    def recall(
        self,
        query: str,
        task_type: str | None = None,
        tools: Iterable[str] | None = None,
        top_k: int | None = None,
        max_tokens: int | None = None,
        now: datetime | None = None,
        *,
        as_of: datetime | None = None,
        strict_type: bool | None = None,
        weights: Weights | str | None = None,
        half_life_days: float | None = None,
        threshold: float | None = None,
    ) -> Recall:
        """What is worth knowing for `query`, with no language model. Options left out come from `RecallOptions`.

        `task_type` leaves out episodes of other types. `tools` names what the agent can call now.
        `as_of` asks for the facts that held at that time.
        """
        engine = self._engine
        options = engine.recall_options.overridden(
            top_k=top_k,
            max_tokens=max_tokens,
            strict_type=strict_type,
            weights=weights,
            half_life_days=half_life_days,
            threshold=threshold,
        )
        as_of = check_optional_time("as_of", as_of)
        if tools is not None:
            tools = [check_name("Each of tools", tool) for tool in check_list("tools", tools, "tool names")]
        asked = read_query(
            check_text("query", query),
            time_or_now("now", now),
            check_optional_name("task_type", task_type),
            engine.embedding,
        )
        degraded = engine.embedding.failure and f"Recall was by keyword only. {engine.embedding.failure}"
        engine.recorder.close_abandoned(self._scope)
        found = self._episodes_for(asked, options)
        if found.has_pending and not degraded:
            degraded = "Some memories are not embedded yet, and can be found by keyword only."
            engine.background.ask(engine.embed_pending, at_most_every=_PENDING_SECONDS)
        for hit in found.hits:
            if hit.kind == "task" and hit.episode.recalled_at is None:
                engine.marks.note(hit.scope, hit.id)
                engine.background.ask(engine.marks.save, at_most_every=_MARKS_SECONDS)
        result = Recall(
            episodes=found.hits,
            facts=engine.facts.find(self._scope, asked, options.top_k, as_of),
            lessons=engine.lessons.find(self._scope, asked, tools, found.hits, options.max_tokens),
            max_tokens=options.max_tokens,
            degraded=degraded,
        )
        return result._within_budget()

    def _episodes_for(self, query: Query, options: RecallOptions) -> FoundEpisodes:
        found = self._engine.episode_finder.find(self._scope, query, options)
        return found._replace(hits=self._engine.lessons.weigh(self._scope, found.hits)[: options.top_k])
