"""Wires the graph of facts."""

import time
from datetime import datetime
from typing import TYPE_CHECKING

from hindsight_core.facade.core import Core
from hindsight_core.model.errors import ModelError
from hindsight_core.model.facts import Fact
from hindsight_core.model.scope import Scope
from hindsight_core.recall.facts.finder import FactFinder
from hindsight_core.recall.query import Query
from hindsight_core.semantic.fact_options import FactOptions
from hindsight_core.semantic.facts.extraction import Extraction
from hindsight_core.semantic.facts.extractors import llm_extractor
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.stores.tables.fact_extractions import ExtractionQueue
from hindsight_core.stores.tables.fact_search import FactSearch

if TYPE_CHECKING:
    from hindsight_core.semantic.facts.mirror import Mirror

_PENDING_SECONDS = 5
_RETRY_SECONDS = 30
_TURN_SECONDS = 4


class FactTier:
    def __init__(self, core: Core, options: FactOptions) -> None:
        self.options = options
        self._core = core
        self._uncommitted: set[Scope] = set()
        database = core.store.database
        self.graph = FactGraph(database, core.embedding, options.single_valued)
        extractor = options.extractor or (llm_extractor(core.llm, options.single_valued) if core.llm else None)
        self.extraction = Extraction(
            ExtractionQueue(database), core.journal, self.graph, extractor if options.extract else None, self._on_queued
        )
        search = FactSearch(database)
        self._mirror: Mirror | None = None
        if options.neo4j_url or options.neo4j_driver:
            self._open_mirror(search)
        self._finder = FactFinder(self.graph, search, self._mirror or search, core.embedding, options.max_hops)
        core.journal.derivations.append(self.extraction)
        core.journal.on_removed.append(self.extraction.forget)
        core.user_erasers.append(self.graph.table.delete_user)
        core.catch_up_jobs += [self.extraction.work, self._embed, self._check_mirror]
        if self.extraction.extractor:
            core.background.ask(self._extract)

    def find(self, scope: Scope, query: Query, top_k: int, as_of: datetime | None) -> list[Fact]:
        found = self._finder.find(scope, query, top_k, as_of or query.now)
        if found.has_unembedded and not self._core.embedding.failure:
            self._core.background.ask(self._embed, at_most_every=_PENDING_SECONDS)
        if self.extraction.extractor:
            self._core.background.ask(self._extract, at_most_every=_RETRY_SECONDS)
        return found.facts

    def embed_pending(self) -> int:
        done, left = self.graph.embed_pending()
        if left:
            raise ModelError(f"Some facts are left. {self._core.embedding.failure or ''} Call reembed again to go on.")
        return done

    def _open_mirror(self, fallback: FactSearch) -> None:
        from hindsight_core.semantic.facts.mirror import Mirror

        core = self._core
        mirror = self._mirror = Mirror(
            core.store.database, self.options, fallback, lambda: core.background.ask(self._sync)
        )
        core.closers.append(mirror.close)
        mirror.wait_for_server(self.options.neo4j_wait_seconds)
        self.graph.on_change.append(self._on_change)
        core.after_erasure.append(mirror.pass_on_erasure)
        core.background.ask(self._sync)

    def _on_change(self, scope: Scope) -> None:
        self._uncommitted.add(scope)
        if self._mirror and not self._mirror.is_down:
            self._core.background.ask(self._sync)

    def _sync(self) -> None:
        self._await_commits()
        if self._mirror:
            self._mirror.sync()

    def _check_mirror(self) -> None:
        if self._mirror:
            self._mirror.sync(check_all=True)

    def _embed(self) -> None:
        self.graph.embed_pending(lambda: not self._core.background.is_closing)

    def _on_queued(self, scope: Scope) -> None:
        self._uncommitted.add(scope)
        self._core.background.ask(self._extract)

    def _extract(self) -> None:
        self._await_commits()
        # In turns, so that other background work is not held up, and closing waits for one turn at most.
        turn_ends = time.monotonic() + _TURN_SECONDS
        if self.extraction.work(only_due=True, may_go_on=lambda: time.monotonic() < turn_ends):
            self._core.background.ask(self._extract)

    def _await_commits(self) -> None:
        """Jobs are asked for from inside the transactions that make their work."""
        while self._uncommitted:
            with self._core.store.database.transaction(self._uncommitted.pop()):
                pass
