"""Facts as a kind of memory, with their background work: extraction, embedding and the copy in Neo4j."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime, tzinfo

from hindsight_core.episodic.journal import DerivedKind, Journal
from hindsight_core.episodic.records import Episode, Key
from hindsight_core.episodic.sieve import ruled_out
from hindsight_core.kind import Found, MemoryFilter, Replacement, Search
from hindsight_core.model.checks import MAX_TOP_K
from hindsight_core.model.errors import InvalidInputError, ModelError
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Vector
from hindsight_core.providers.chat import ChatModel
from hindsight_core.recall.foreign import by_keyword_if_foreign
from hindsight_core.recall.query import read_query
from hindsight_core.semantic.facts.block import fact_block
from hindsight_core.semantic.facts.edges import micros
from hindsight_core.semantic.facts.export import ExtractionSection, GraphSection
from hindsight_core.semantic.facts.extraction import Extraction, ExtractionQueue
from hindsight_core.semantic.facts.extractors import ModelExtractor
from hindsight_core.semantic.facts.finder import FactFinder
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.listing import fact_near
from hindsight_core.semantic.facts.reading import EpisodeReader
from hindsight_core.semantic.facts.records import Fact, FactOptions
from hindsight_core.semantic.facts.refiling import refile_if_outdated
from hindsight_core.semantic.facts.search import FactSearch
from hindsight_core.semantic.facts.users import UserFacts
from hindsight_core.semantic.facts.validation import Claim
from hindsight_core.semantic.facts.vectors import unpack
from hindsight_core.stores.database import Database
from hindsight_core.text.terms import short_hash
from hindsight_core.threads import Background

_PENDING_SECONDS = 5
_RETRY_SECONDS = 30
_TURN_SECONDS = 4
_RELATED_FACTS = 15
_WIDER = 4


class Facts(DerivedKind):
    name = "facts"

    def __init__(
        self, database: Database, journal: Journal, background: Background, llm: ChatModel | None, options: FactOptions
    ) -> None:
        self._database = database
        self._embedding = journal.embedding
        self._episodes = journal.table
        self._instruments = journal.instruments
        self._background = background
        self._uncommitted: set[Scope] = set()
        self.graph = FactGraph(database, journal.embedding, options.single_valued, self._on_change)
        self._user_facts = UserFacts(self.graph, journal.table)
        extractor = options.extractor or (ModelExtractor(llm, options.single_valued) if llm else None)
        self.extraction = Extraction(
            ExtractionQueue(database),
            journal,
            self.graph,
            EpisodeReader(self.graph, self._user_facts, self._related),
            extractor if options.extract else None,
            self._on_queued,
        )
        self.sections = {"extraction": ExtractionSection(database), "graph": GraphSection(self.graph)}
        search = FactSearch(database)
        self._mirror = None
        if options.neo4j_url or options.neo4j_driver:
            from hindsight_core.semantic.facts.mirror import Mirror  # It loads the driver.

            self._mirror = Mirror(database, options, search, lambda: background.ask(self._sync))
            self._mirror.wait_for_server(options.neo4j_wait_seconds)
            background.ask(self._sync)
        refile_if_outdated(database, self.graph)
        database.rest()
        self._finder = FactFinder(self.graph, search, self._mirror or search, journal.embedding, options.max_hops)
        if self.extraction.extractor:
            background.ask(self._extract)

    def add(self, scope: Scope, claims: Sequence[Claim]) -> list[Fact]:
        with self._instruments.observing("write", scope) as seen:
            facts = [
                fact_near(stored, claim.statements[0].valid_from or claim.statements[0].at)
                for stored, claim in zip(self.graph.add(scope, claims), claims, strict=True)
            ]
            seen.memories, seen.attributes = {"fact": len(facts)}, {"ids": [fact.id for fact in facts]}
            seen.texts = {"texts": [fact.text for fact in facts]}
        return facts

    def about_the_user(self, scope: Scope, now: datetime) -> list[Fact]:
        """What holds of the user in any layer, on their own word or the application's, the latest stated first.

        It is the same list until one of them, or its vector, changes. A warm call costs one small query.
        """
        return self._user_facts.at(scope, now)

    def vectors_of(self, facts: Sequence[Fact]) -> list[Vector | None]:
        """Their stored unit vectors, read from the store. None for a fact that has none from the store's embedder."""
        embedder = self.graph.vectors.embedder()
        vectors = {
            (scope, edge.id): unpack([edge.vector])[0, 0]
            for scope in {fact.scope for fact in facts}
            if scope
            for _, edge in self.graph.table.get(scope, [fact.id for fact in facts if fact.scope == scope])
            if edge.vector and edge.embedded_by == embedder
        }
        return [fact.scope and vectors.get((fact.scope, fact.id)) for fact in facts]

    def find(self, search: Search, earlier: Mapping[str, Found]) -> Found:
        query = by_keyword_if_foreign(search.query)
        top_k = count = search.options.top_k
        while True:
            found = self._finder.find(search.scope, query, count, search.as_of or query.now)
            facts = found.facts
            if search.where or search.expired:
                sources = [(fact.scope or search.scope, id) for fact in facts for id in fact.sources]
                facts = self.not_resting_on(facts, ruled_out(self._episodes, search, sources))
            if len(facts) >= top_k or len(found.facts) < count or count >= MAX_TOP_K:
                break
            count = min(_WIDER * count, MAX_TOP_K)
        if found.has_unembedded and not self._embedding.failure:
            self._background.ask(self._embed, at_most_every=_PENDING_SECONDS)
        if self.extraction.extractor:
            self._background.ask(self._extract, at_most_every=_RETRY_SECONDS)
        return Found(facts if count == top_k else facts[:top_k])

    def not_resting_on(self, facts: list[Fact], episodes: Collection[Key]) -> list[Fact]:
        """Without those that only these episodes say."""

        def rests_on_them(fact: Fact) -> bool:
            if not (fact.scope and fact.sources and all((fact.scope, id) in episodes for id in fact.sources)):
                return False
            return all(s.source for item in self.graph.table.get(fact.scope, [fact.id]) for s in item.record.support)

        return [fact for fact in facts if not rests_on_them(fact)] if episodes else facts

    def texts(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        return {item.record.id: fact_near(item, datetime.now(UTC)).text for item in self.graph.table.get(scope, ids)}

    def learn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        self.extraction.learn(scope, episodes)

    def unlearn(self, scope: Scope, ids: Sequence[str], gone: Sequence[str]) -> None:
        """An episode that is being replaced keeps its facts until `learn` sees that its words have changed."""
        if gone:
            self.extraction.forget(scope, gone)

    def select(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        return self.graph.table.ids_between(scope, matching.since, matching.before) if matching.is_by_time_alone else []

    def forget(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> bool:
        erased = self.graph.forget(scope, ids)
        if matching and matching.is_everything:
            for alias in self.graph.aliases(scope):
                self.graph.remove_alias(scope, alias)
        return erased > 0

    def dependents(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> list[str]:
        return [item.record.id for item in self.graph.table.citing(scope, ids)]

    def revise(self, scope: Scope, shown: Mapping[str, str], zone: tzinfo) -> dict[str, list[Replacement]]:
        now, table = datetime.now(UTC), self.graph.table
        stored = [item for layer in scope.layers() for item in table.get(layer, list(shown))]
        revised: dict[str, list[Replacement]] = {id: [] for id in shown}
        expired = self._episodes.expired(scope.layers(), now)
        for item in stored:
            edge = item.edge
            if not self.not_resting_on([fact_near(item, now)], expired):
                continue
            if edge.period_at(micros(now)) and short_hash(fact_near(item, now).text) == shown[edge.id]:
                revised.pop(edge.id, None)
            elif edge.id in revised:
                rivals = [item, *self.graph.rivals_of(edge.scope, edge)]
                facts = [fact_near(rival, now) for rival in rivals if rival.edge.period_at(micros(now))]
                revised[edge.id] += [
                    Replacement(f.id, f.text, fact_block([f], zone=zone).lines[0], f.sources) for f in facts
                ]
        return revised

    def erase_user(self, user_id: str) -> None:
        self.graph.table.delete_user(user_id)
        self._user_facts.clear()

    def give_feedback(self, scope: Scope, id: str, helpful: bool) -> bool:
        if self.graph.give_feedback(scope, id, helpful):
            return True
        if any(self.graph.table.get(layer, [id]) for layer in scope.layers()):
            raise InvalidInputError(
                f"{id!r} is a shared fact, so feedback would change it for others too. "
                "Give it through shared_by_agents() or shared_by_everyone(), whichever holds the fact."
            )
        return False

    def reembed(self, on_progress: Callable[[int, int], object]) -> int:
        done, left = self.graph.embed_pending()
        if left:
            raise ModelError(f"Some facts are left. {self._embedding.failure or ''} Call reembed again to go on.")
        return done

    def catch_up(self) -> None:
        self.extraction.work()
        self._embed()
        if self._mirror:
            self._mirror.sync(check_all=True)

    def finish_erasure(self) -> None:
        if self._mirror:
            self._mirror.pass_on_erasure()

    def close(self) -> None:
        if self._mirror:
            self._mirror.close()

    def _related(self, scope: Scope, text: str, time: datetime) -> list[Fact]:
        return self._finder.find(scope, read_query(text, time, None, self._embedding), _RELATED_FACTS, time).facts

    def _on_change(self, scope: Scope) -> None:
        if self._mirror:
            self._uncommitted.add(scope)
            if not self._mirror.is_down:
                self._background.ask(self._sync)

    def _sync(self) -> None:
        self._await_commits()
        if self._mirror:
            self._mirror.sync()

    def _embed(self) -> None:
        self.graph.embed_pending(lambda: not self._background.is_closing)

    def _on_queued(self, scope: Scope) -> None:
        self._uncommitted.add(scope)
        self._background.ask(self._extract)

    def _extract(self) -> None:
        self._await_commits()
        # In turns, so that other background work is not held up, and closing waits for one turn at most.
        turn_ends = time.monotonic() + _TURN_SECONDS
        if self.extraction.work(only_due=True, may_go_on=lambda: time.monotonic() < turn_ends):
            self._background.ask(self._extract)

    def _await_commits(self) -> None:
        """Jobs are asked for from inside the transactions that make their work."""
        while self._uncommitted:
            with self._database.transaction(self._uncommitted.pop()):
                pass
