"""The one way to change facts: a record, its rivals' validity and the indexes change together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.plain import plain
from hindsight_core.model.scope import Scope
from hindsight_core.recall.embedding import Embedding
from hindsight_core.semantic.facts.edges import Edge, micros
from hindsight_core.semantic.facts.names import (
    THE_USER,
    AliasTable,
    Entity,
    entities_named,
    fold,
    key_of,
    third_person,
    topic_of,
)
from hindsight_core.semantic.facts.records import ORIGINS, FactRecord, Origin
from hindsight_core.semantic.facts.table import FactTable, Stored
from hindsight_core.semantic.facts.timeline import confidence_of, idle_statements, periods_of, restated
from hindsight_core.semantic.facts.validation import Claim, claim_of, clean_name, record_from
from hindsight_core.semantic.facts.vectors import FactVectors, Triple
from hindsight_core.stores.database import Database
from hindsight_core.text.terms import short_hash

_PENDING_BATCH = 256


class FactGraph:
    def __init__(
        self,
        database: Database,
        embedding: Embedding,
        single_valued: Iterable[str],
        on_change: Callable[[Scope], object],
    ) -> None:
        """`on_change` is called inside the transaction."""
        self.table = FactTable(database)
        self.alias_table = AliasTable(database)
        self.vectors = FactVectors(database, embedding)
        self.single_valued = frozenset(map(key_of, single_valued))
        self._on_change = on_change
        self._transaction = database.transaction
        self._erasing = database.erasing

    def add(self, scope: Scope, claims: Sequence[Claim], vectors: dict[Triple, bytes] | None = None) -> list[Stored]:
        """Store all or none. Within a transaction, pass `vectors`, so that no lock waits on the embedder."""
        if vectors is None:
            vectors = self.vectors.embed(scope, [claim[:3] for claim in claims])
        with self._transaction(scope):
            ids = self.ids_of(scope, claims)
            old = {item.record.id: item for item in self.table.get(scope, list(dict.fromkeys(ids)))}
            records: dict[str, FactRecord] = {}
            for id, claim in zip(ids, claims, strict=True):
                known = records.get(id) or (old[id].record if id in old else None)
                if known is None or claim.id is not None:
                    records[id] = FactRecord(
                        id=id,
                        subject=claim.subject,
                        relation=claim.relation,
                        object=claim.object,
                        statements=claim.statements,
                    )
                else:
                    is_as_stored = id in old and id not in records
                    idle = idle_statements(known, old[id].edge.periods) if is_as_stored else set()
                    records[id] = replace(known, statements=restated(known.statements, claim.statements, idle))
            saved = self._save(scope, list(old.values()), list(records.values()), vectors)
        return [saved[id] for id in ids]

    def ids_of(self, scope: Scope, claims: Sequence[Claim]) -> list[str]:
        """A fact with no id of its own is known by its names."""
        named = entities_named(self.alias_table, scope, (name for c in claims for name in (c.subject, c.object)))
        return [
            c.id
            or "fact-"
            + short_hash(fold(named[c.subject].name), self.relation_key(c.relation), fold(named[c.object].name))
            for c in claims
        ]

    def relation_key(self, relation: str) -> str:
        """The "live in" of "I live in Porto" is the single-valued "lives in", so that it closes the old value."""
        key = key_of(relation)
        return third_person(key) if key not in self.single_valued and third_person(key) in self.single_valued else key

    def standing(self, items: Sequence[Stored], time: int) -> list[Stored]:
        """Of facts about one subject from several layers, each once, and of two that cannot both hold, the later."""
        latest: dict[tuple[str, ...], Stored] = {}
        for item in sorted(items, key=lambda item: ((item.edge.period_at(time) or (0,))[0], item.edge.stated_at)):
            edge = item.edge
            latest[edge.relation_key, "" if edge.relation_key in self.single_valued else edge.object_key] = item
        return list(latest.values())

    def derive(
        self, scope: Scope, triple: Triple, sources: Mapping[str, datetime], confidence: float = 0.6
    ) -> list[Stored]:
        """Add what a lesson teaches. It gets its vector later."""
        claim = claim_of(triple, datetime.now(UTC), "lesson")
        statements = [
            replace(claim.statements[0], source=id, at=at, confidence=confidence) for id, at in sources.items()
        ]
        return self.add(scope, [claim._replace(statements=tuple(statements))], {}) if statements else []

    def restore(self, scope: Scope, records: Iterable[FactRecord]) -> None:
        """Store all or none, as they are, in place of any with the same ids."""
        checked = {record.id: record for record in map(record_from, map(plain, records))}
        vectors = self.vectors.embed(scope, [_triple(record) for record in checked.values()])
        with self._transaction(scope):
            self._save(scope, self.table.get(scope, list(checked)), list(checked.values()), vectors)

    def records(self, scope: Scope) -> Iterator[FactRecord]:
        return (item.record for item in self.table.scan(scope, newest_first=False))

    def forget(self, scope: Scope, ids: Sequence[str]) -> int:
        """Returns how many of the ids there were."""
        with self._transaction(scope):
            old = self.table.get(scope, list(dict.fromkeys(ids)))
            self._save(scope, old, [])
        return len(old)

    def withdraw(self, scope: Scope, sources: Sequence[str], origins: Collection[Origin] = ORIGINS) -> None:
        """Take back what these episodes said. A fact that nothing else says is erased."""
        gone = set(sources)
        with self._transaction(scope):
            old = self.table.citing(scope, sources)
            left = (
                replace(
                    record,
                    statements=tuple(s for s in record.statements if s.source not in gone or s.origin not in origins),
                )
                for record, _ in old
            )
            self._save(scope, old, [record for record in left if record.statements])

    def give_feedback(self, scope: Scope, id: str, helpful: bool) -> bool:
        """False if there is no such fact."""
        with self._transaction(scope):
            old = self.table.get(scope, [id])
            votes = [replace(r, helpful=r.helpful + helpful, harmful=r.harmful + (not helpful)) for r, _ in old]
            self._save(scope, old, votes)
        return bool(old)

    def aliases(self, scope: Scope) -> dict[str, str]:
        return self.alias_table.all(scope)

    def add_alias(self, scope: Scope, alias: str, entity: str) -> None:
        alias, entity = clean_name("alias", alias), clean_name("entity", entity)
        if key_of(alias) in THE_USER:
            raise InvalidInputError(
                f"{alias!r} always means the scope's user. To name them, use add_alias(name, 'me')."
            )
        with self._transaction(scope):
            named = entities_named(self.alias_table, scope, [alias, entity])
            if named[entity].key not in (named[alias].key, key_of(alias)):
                self.alias_table.put(scope, Entity(key_of(alias), alias), named[entity])
                self._key_again(scope, named[alias].key)

    def remove_alias(self, scope: Scope, alias: str) -> bool:
        """False if there is no such alias."""
        with self._erasing(scope):
            entity = self.alias_table.resolve(scope, [key_of(alias)]).get(key_of(alias))
            if entity:
                self.alias_table.delete(scope, key_of(alias))
                self._key_again(scope, entity.key)
        return entity is not None

    def embed_pending(self, may_go_on: Callable[[], bool] = lambda: True) -> tuple[int, int]:
        """Give vectors to facts without one from the store's embedder. Returns how many got one, and how many not."""
        done = 0
        refused: set[tuple[Scope, int]] = set()
        while may_go_on():
            # -1 is no embedder's mark, so before the store has one, every fact is pending.
            waiting = self.table.unembedded(self.vectors.embedder() or -1, _PENDING_BATCH + len(refused))
            numbers = defaultdict(list)
            for scope, number in set(waiting) - refused:
                numbers[scope].append(number)
            before = done
            for scope, batch in numbers.items():
                vectors = self.vectors.embed(
                    scope, [_triple(item.record) for item in self.table.numbered(scope, batch)]
                )
                with self._transaction(scope):
                    old = self.table.numbered(scope, batch)
                    self._save(scope, old, [item.record for item in old], vectors)
                failed = {(scope, item.edge.number) for item in old if _triple(item.record) not in vectors}
                refused |= failed
                done += len(old) - len(failed)
            if done == before:
                break
        return done, len(refused)

    def _key_again(self, scope: Scope, key: str) -> None:
        touching = self.table.touching(scope, "subject", [key]) + self.table.touching(scope, "object", [key])
        old = list({item.record.id: item for item in touching}.values())
        self._save(scope, old, [item.record for item in old])

    def _save(
        self,
        scope: Scope,
        old: Sequence[Stored],
        records: Sequence[FactRecord],
        vectors: dict[Triple, bytes] | None = None,
    ) -> dict[str, Stored]:
        """Puts `records` in the place of `old`."""
        before = {item.record.id: item for item in old}
        after = self._filed(scope, records, before, vectors or {})
        contests: dict[tuple[str, str], list[str]] = {
            (edge.subject_key, edge.relation_key): []
            for _, edge in (*old, *after.values())
            if edge.relation_key in self.single_valued
        }
        for keys in contests:
            for rival in self.table.rivals(scope, *keys):
                if rival.record.id not in before:
                    before[rival.record.id] = after[rival.record.id] = rival
        for id, (_, edge) in after.items():
            contests.get((edge.subject_key, edge.relation_key), []).append(id)
        for ids in contests.values():
            for id, periods in zip(ids, periods_of([after[id].record for id in ids]), strict=True):
                after[id] = Stored(after[id].record, after[id].edge._replace(periods=periods))
        stale = [item for id, item in before.items() if after.get(id) != item]
        fresh = [item for id, item in after.items() if before.get(id) != item]
        if stale or fresh:
            self.table.replace(scope, stale, fresh)
            self._on_change(scope)
        return after

    def _filed(
        self, scope: Scope, records: Sequence[FactRecord], before: Mapping[str, Stored], vectors: dict[Triple, bytes]
    ) -> dict[str, Stored]:
        """Each record with its edge, as if it had no rivals."""
        named = entities_named(self.alias_table, scope, (name for r in records for name in (r.subject, r.object)))
        embedder = self.vectors.claim(vectors) if vectors else 0
        filed = {}
        for record in records:
            triple, known = _triple(record), before.get(record.id)
            edge = Edge(
                scope,
                known.edge.number if known else 0,
                record.id,
                *triple,
                subject_key=named[record.subject].key,
                relation_key=self.relation_key(record.relation),
                object_key=named[record.object].key,
                topic_key=topic_of(record.subject),
                confidence=confidence_of(record),
                stated_at=max(micros(statement.at) for statement in record.statements),
                periods=periods_of([record])[0],
            )
            if triple in vectors:
                edge = edge._replace(embedded_by=embedder, vector=vectors[triple])
            elif known and _triple(known.record) == triple:
                edge = edge._replace(embedded_by=known.edge.embedded_by, vector=known.edge.vector)
            filed[record.id] = Stored(record, edge)
        return filed


def _triple(record: FactRecord) -> Triple:
    return record.subject, record.relation, record.object
