"""The one way to change facts: a record, its rivals' validity and the indexes change together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.plain import plain
from hindsight_core.model.scope import Scope
from hindsight_core.recall.embedding import Embedding
from hindsight_core.semantic.facts.changes import excludes, pair_of, sense_of, single_valued_key
from hindsight_core.semantic.facts.edges import Edge, Pair, micros
from hindsight_core.semantic.facts.names import (
    THE_USER,
    AliasTable,
    Entity,
    entities_named,
    fold,
    key_of,
    spelling_of,
    third_person,
    topic_of,
    words_of,
)
from hindsight_core.semantic.facts.records import ORIGINS, FactRecord, Origin, Statement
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

        def id_of(claim: Claim, spell: Callable[[str], str]) -> str:
            relation = key_of(claim.relation)
            if relation not in self.single_valued and third_person(relation) in self.single_valued:
                relation = third_person(relation)
            return "fact-" + short_hash(spell(named[claim.subject].name), relation, spell(named[claim.object].name))

        ids = [claim.id or id_of(claim, spelling_of) for claim in claims]
        # Earlier versions made ids of names that were only folded.
        respelt = {name for name, entity in named.items() if fold(entity.name) != spelling_of(entity.name)}
        earlier = {n: id_of(c, fold) for n, c in enumerate(claims) if not c.id and respelt & {c.subject, c.object}}
        stored = {item.record.id: item.record for item in self.table.get(scope, list(earlier.values()))}
        for n, id in earlier.items():
            if id in stored and key_of(stored[id].object) == key_of(claims[n].object):
                ids[n] = id
        # A fact that was updated keeps the id of its old names, which then need another.
        while taken := [
            n
            for edges in [{edge.id: edge for _, edge in self.table.get(scope, list(dict.fromkeys(ids)))}]
            for n, c in enumerate(claims)
            if not c.id and ids[n] in edges and self._is_renamed(edges[ids[n]], c, named)
        ]:
            for n in taken:
                ids[n] = "fact-" + short_hash(ids[n])
        return ids

    def _is_renamed(self, edge: Edge, claim: Claim, named: Mapping[str, Entity]) -> bool:
        relations = ({key_of(each), third_person(key_of(each))} for each in (edge.relation, claim.relation))
        is_same_pair = (edge.subject_key, edge.object_key) == (named[claim.subject].key, named[claim.object].key)
        return not (is_same_pair and set.intersection(*relations))

    def relation_key(self, relation: str, object: str = "") -> str:
        """The "live in" of "I live in Porto" is the single-valued "lives in", so that it closes the old value."""
        return single_valued_key(relation, object, self.single_valued) or key_of(relation)

    def rivals_of(self, scope: Scope, edge: Edge) -> list[Stored]:
        """The stored facts that cannot hold beside this one."""
        return [item for item in self._contests(scope, [edge]) if excludes(edge, item.edge, self.single_valued)]

    def edges_of(self, scope: Scope, claims: Sequence[Claim]) -> list[Edge]:
        """As each would be filed, if it were new."""
        records = [
            FactRecord(id=str(n), subject=c.subject, relation=c.relation, object=c.object, statements=c.statements)
            for n, c in enumerate(claims)
        ]
        return [item.edge for item in self._filed(scope, records, {}, {}).values()]

    def end(self, scope: Scope, endings: Mapping[str, Statement]) -> None:
        """Add to each of these facts the statement that ends it. Withdrawing its source reopens the fact."""
        with self._transaction(scope):
            old = self.table.get(scope, list(endings))
            self._save(
                scope, old, [replace(r, statements=restated(r.statements, [endings[r.id]], set())) for r, _ in old]
            )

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

    def rewrite(self, scope: Scope, record: FactRecord, vectors: dict[Triple, bytes]) -> None:
        """Puts it in the place of the fact with its id."""
        with self._transaction(scope):
            self._save(scope, self.table.get(scope, [record.id]), [record], vectors)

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
            self._save(scope, old, [record for record in left if record.support])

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

    def refile(self, scope: Scope) -> None:
        """File again what an earlier version keyed otherwise, or did not read as ending another fact."""
        with self._transaction(scope):
            self.alias_table.key_again(scope)
            outdated: list[Stored] = []
            items = self.table.scan(scope, newest_first=False)
            while page := list(islice(items, _PENDING_BATCH)):
                filed = self._filed(scope, [item.record for item in page], {}, {})
                outdated += [item for item in page if _is_outdated(item.edge, filed[item.record.id].edge)]
            self.table.index_again(scope, outdated)
            self._save(scope, outdated, [item.record for item in outdated])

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
        for record, edge in self._contests(scope, [item.edge for item in (*old, *after.values())]):
            if record.id not in before:
                before[record.id] = Stored(record, edge)
                # As if it had no rivals, since it may have lost its last.
                after[record.id] = Stored(record, edge._replace(periods=periods_of([record])[0]))
        for group in self._rival_groups(after.values()):
            after |= self._timed(group)
        stale = [item for id, item in before.items() if after.get(id) != item]
        fresh = [item for id, item in after.items() if before.get(id) != item]
        if stale or fresh:
            self.table.replace(scope, stale, fresh)
            self._on_change(scope)
        return after

    def _contests(self, scope: Scope, edges: Sequence[Edge]) -> list[Stored]:
        """The stored facts whose periods may depend on these, or theirs on them."""
        found: dict[str, Stored] = {}
        relations: set[tuple[str, str]] = set()
        pairs: set[Pair] = set()
        while edges:
            new_relations = {(e.subject_key, e.relation_key) for e in edges if e.relation_key in self.single_valued}
            new_pairs = set(map(pair_of, edges)) - pairs
            denied = self.table.denied(scope, new_pairs) | {pair_of(edge) for edge in edges if sense_of(edge).denies}
            items = [item for keys in new_relations - relations for item in self.table.rivals(scope, *keys)]
            items += [item for pair in denied & new_pairs for item in self.table.between(scope, pair)]
            relations |= new_relations
            pairs |= new_pairs
            edges = [item.edge for item in items if item.record.id not in found]
            found |= {item.record.id: item for item in items}
        return list(found.values())

    def _rival_groups(self, items: Collection[Stored]) -> Iterable[list[Stored]]:
        """By subject, those that may have a rival."""
        denied = {pair_of(edge) for _, edge in items if sense_of(edge).denies}
        groups = defaultdict(list)
        for item in items:
            edge = item.edge
            if edge.relation_key in self.single_valued or pair_of(edge) in denied:
                groups[edge.subject_key].append(item)
        return groups.values()

    def _timed(self, group: Sequence[Stored]) -> dict[str, Stored]:
        periods = periods_of(
            [item.record for item in group], lambda a, b: excludes(group[a].edge, group[b].edge, self.single_valued)
        )
        return {r.id: Stored(r, edge._replace(periods=held)) for (r, edge), held in zip(group, periods, strict=True)}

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
                relation_key=self.relation_key(record.relation, record.object),
                object_key=named[record.object].key,
                topic_key=topic_of(record.subject),
                confidence=confidence_of(record),
                stated_at=max(micros(statement.at) for statement in record.support),
                periods=periods_of([record])[0],
            )
            if triple in vectors:
                edge = edge._replace(embedded_by=embedder, vector=vectors[triple])
            elif known and _triple(known.record) == triple:
                edge = edge._replace(embedded_by=known.edge.embedded_by, vector=known.edge.vector)
            filed[record.id] = Stored(record, edge)
        return filed


def _is_outdated(old: Edge, new: Edge) -> bool:
    # A relation that is keyed by another Hindsight's `single_valued` is left as it is.
    is_reworded = old.relation_key != new.relation_key and old.relation_key == " ".join(words_of(old.relation))
    is_renamed = (old.subject_key, old.object_key, old.topic_key) != (new.subject_key, new.object_key, new.topic_key)
    return is_reworded or is_renamed or bool(sense_of(new).denies)


def _triple(record: FactRecord) -> Triple:
    return record.subject, record.relation, record.object
