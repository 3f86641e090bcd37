"""Facts, and the indexes by term and by source that change with them."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.changes import pair_of, sense_of, wording_of
from hindsight_core.semantic.facts.edges import ALWAYS, FOREVER, Edge, Layer, Pair, Side, micros
from hindsight_core.semantic.facts.records import FactRecord, Statement
from hindsight_core.stores.database import (
    IN_SCOPE,
    Json,
    Row,
    placeholders,
    read_json,
    read_optional_time,
    read_time,
)
from hindsight_core.stores.table import Table, pages
from hindsight_core.text.terms import hash_term, terms_of

EDGE_COLUMNS = (
    "number, id, subject, relation, object, subject_key, relation_key, object_key, topic_key, confidence, stated_at, "
    "holds_from, holds_to, periods, embedded_by, vector"
)
_COLUMNS = f"{EDGE_COLUMNS}, helpful, harmful, statements"
_USERS_TABLES = ("facts", "fact_terms", "fact_sources", "fact_tombstones", "fact_aliases", "fact_extractions")
_PAGE = 1_000


class Stored(NamedTuple):
    record: FactRecord
    edge: Edge
    """Its number is 0 until it is saved."""


class FactTable(Table):
    def layers(self, scopes: Sequence[Scope]) -> list[Layer]:
        """Those of the scopes that have held facts, in the same order."""
        rows = self._database.query(
            " UNION ALL ".join(
                [f"SELECT user_id, agent_id, token, revision FROM fact_scopes WHERE {IN_SCOPE}"] * len(scopes)
            ),
            [id for scope in scopes for id in scope],
        )
        return sorted((Layer(Scope(*row[:2]), *row[2:]) for row in rows), key=lambda layer: scopes.index(layer.scope))

    def layers_naming(self, scopes: Sequence[Scope], key: str) -> list[tuple[Layer, str]]:
        """`layers`, each with the key of the entity that this key stands for in it."""
        entity = f"SELECT entity_key FROM fact_aliases WHERE {IN_SCOPE} AND alias_key = ?"
        select = f"SELECT user_id, agent_id, token, revision, ({entity}) FROM fact_scopes WHERE {IN_SCOPE}"
        rows = self._database.query(
            " UNION ALL ".join([select] * len(scopes)), [value for scope in scopes for value in (*scope, key, *scope)]
        )
        found = [(Layer(Scope(*row[:2]), *row[2:4]), row[4] or key) for row in rows]
        return sorted(found, key=lambda pair: scopes.index(pair[0].scope))

    def scopes(self) -> list[Scope]:
        rows = self._database.query(
            "SELECT user_id, agent_id FROM fact_scopes s WHERE EXISTS "
            "(SELECT 1 FROM facts f WHERE f.user_id = s.user_id AND f.agent_id = s.agent_id) "
            "UNION SELECT user_id, agent_id FROM fact_aliases"
        )
        return sorted(Scope(*row) for row in rows)

    def get(self, scope: Scope, ids: Sequence[str]) -> list[Stored]:
        return self._having(scope, "id", ids)

    def numbered(self, scope: Scope, numbers: Sequence[int]) -> list[Stored]:
        return self._having(scope, "number", numbers)

    def touching(self, scope: Scope, side: Side, keys: Sequence[str]) -> list[Stored]:
        return self._having(scope, f"{side}_key", keys)

    def citing(self, scope: Scope, sources: Sequence[str]) -> list[Stored]:
        rows = self._among(f"SELECT number FROM fact_sources WHERE {IN_SCOPE} AND source IN (...)", scope, sources)
        return self.numbered(scope, sorted({number for (number,) in rows}))

    def rivals(self, scope: Scope, subject_key: str, relation_key: str) -> list[Stored]:
        return self._select(scope, "subject_key = ? AND relation_key = ?", [subject_key, relation_key])

    def denied(self, scope: Scope, pairs: Collection[Pair]) -> set[Pair]:
        """Those of the pairs of which some fact denies something. A shared hash may add others."""
        terms = {pair: _denial_term(pair) for pair in pairs}
        sql = f"SELECT term FROM fact_terms WHERE {IN_SCOPE} AND term IN (...)"
        found = {term for (term,) in self._among(sql, scope, sorted(set(terms.values())))}
        return {pair for pair, term in terms.items() if term in found}

    def between(self, scope: Scope, pair: Pair) -> list[Stored]:
        """The facts that affirm or deny something of the pair."""
        denials = self._database.query(
            f"SELECT number FROM fact_terms WHERE {IN_SCOPE} AND term = ?", [*scope, _denial_term(pair)]
        )
        others = self._select(scope, "subject_key = ? AND object_key = ?", pair)
        return others + self.numbered(scope, [number for (number,) in denials])

    def index_again(self, scope: Scope, items: Sequence[Stored]) -> None:
        """Adds the terms that an earlier version did not store."""
        self._database.execute_many(
            "INSERT INTO fact_terms (user_id, agent_id, term, subject, number) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            [(*scope, *row) for row in _term_rows(items)],
        )

    def changed(self, scope: Scope, after: int, limit: int) -> list[tuple[int, Stored | int]]:
        """The next revisions, each with its fact, or with the number of the fact that it deleted."""
        # One statement, so that a write between two reads cannot be stepped over.
        revisions = self._database.query(
            f"SELECT * FROM (SELECT revision, number FROM facts WHERE {IN_SCOPE} AND revision > ? "
            "ORDER BY revision LIMIT ?) AS written UNION ALL "
            f"SELECT * FROM (SELECT revision, number FROM fact_tombstones WHERE {IN_SCOPE} AND revision > ? "
            "ORDER BY revision LIMIT ?) AS deleted",
            [*scope, after, limit] * 2,
        )
        revisions = sorted(revisions)[:limit]
        facts = {item.edge.number: item for item in self.numbered(scope, [number for _, number in revisions])}
        return [(revision, facts.get(number) or number) for revision, number in revisions]

    def scan(self, scope: Scope, *, newest_first: bool) -> Iterator[Stored]:
        test, order, last = ("<", "DESC", 2**62) if newest_first else (">", "ASC", 0)
        while page := self._select(scope, f"number {test} ? ORDER BY number {order} LIMIT ?", [last, _PAGE]):
            yield from page
            last = page[-1].edge.number

    def words(self, scope: Scope) -> Iterator[tuple[str, str]]:
        """Every fact's id and text."""
        for rows in pages(self._database, scope, "facts", "id", "subject, relation, object"):
            yield from ((id, " ".join(parts)) for id, *parts in rows)

    def ids_between(self, scope: Scope, since: datetime | None, before: datetime | None) -> list[str]:
        """By when each was last stated."""
        rows = self._database.query(
            f"SELECT id FROM facts WHERE {IN_SCOPE} AND stated_at >= ? AND stated_at < ?",
            [*scope, micros(since) if since else ALWAYS, micros(before) if before else FOREVER],
        )
        return [id for (id,) in rows]

    def unembedded(self, embedder: int, limit: int) -> list[tuple[Scope, int]]:
        """Facts of any scope that have no vector from this embedder."""
        rows = self._database.query(
            "SELECT user_id, agent_id, number FROM facts WHERE embedded_by < ? OR embedded_by > ? LIMIT ?",
            [embedder, embedder, limit],
        )
        return [(Scope(user_id, agent_id), number) for user_id, agent_id, number in rows]

    def replace(self, scope: Scope, old: Sequence[Stored], new: Sequence[Stored]) -> None:
        """Within the scope's transaction: the old rows go, and the new ones come."""
        deleted = {item.edge.number for item in old} - {item.edge.number for item in new}
        if not (new or deleted):
            return
        revision = self._advance(scope, len(new) + len(deleted))
        new = [
            Stored(record, edge._replace(number=edge.number or revision + n)) for n, (record, edge) in enumerate(new)
        ]
        self._change("facts", "number", scope, {(item.edge.number,) for item in old}, set())
        self._insert(
            "facts", f"revision, {_COLUMNS}", scope, [(revision + n, *_row(*item)) for n, item in enumerate(new)]
        )
        self._insert(
            "fact_tombstones", "revision, number", scope, list(enumerate(sorted(deleted), revision + len(new)))
        )
        self._change("fact_terms", "term, subject, number", scope, _term_rows(old), _term_rows(new))
        self._change("fact_sources", "source, number", scope, _source_rows(old), _source_rows(new))

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, *_USERS_TABLES)
        self._database.execute(
            "UPDATE fact_scopes SET user_id = NULL, agent_id = NULL, revision = revision + 1 WHERE user_id = ?",
            [user_id],
        )

    def _advance(self, scope: Scope, count: int) -> int:
        """Takes that many revisions, and returns the first."""
        self._database.execute(
            "INSERT INTO fact_scopes (token, user_id, agent_id, revision, mirrored) VALUES (?, ?, ?, ?, 0) "
            "ON CONFLICT (user_id, agent_id) DO UPDATE SET revision = fact_scopes.revision + excluded.revision",
            [uuid.uuid4().hex, *scope, count],
        )
        return self.layers([scope])[0].revision - count + 1

    def _change(self, table: str, columns: str, scope: Scope, before: set[Row], after: set[Row]) -> None:
        if gone := before - after:
            tests = " AND ".join(f"{column} = ?" for column in columns.split(", "))
            self._database.execute_many(
                f"DELETE FROM {table} WHERE {IN_SCOPE} AND {tests}", [(*scope, *row) for row in gone]
            )
        self._insert(table, columns, scope, sorted(after - before))

    def _insert(self, table: str, columns: str, scope: Scope, rows: Sequence[Row]) -> None:
        if rows:
            self._database.execute_many(
                f"INSERT INTO {table} (user_id, agent_id, {columns}) VALUES ({placeholders(2 + len(rows[0]))})",
                [(*scope, *row) for row in rows],
            )

    def _having(self, scope: Scope, column: str, values: Sequence[Any]) -> list[Stored]:
        rows = self._among(f"SELECT {_COLUMNS} FROM facts WHERE {IN_SCOPE} AND {column} IN (...)", scope, values)
        return [Stored(_record(row), read_edge(scope, row)) for row in rows]

    def _select(self, scope: Scope, where: str, values: Sequence[Any]) -> list[Stored]:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM facts WHERE {IN_SCOPE} AND {where}", [*scope, *values])
        return [Stored(_record(row), read_edge(scope, row)) for row in rows]


def read_edge(scope: Scope, row: Row) -> Edge:
    periods = (row[11:13],) if row[13] is None else tuple(map(tuple, read_json(row[13])))
    return Edge._make((scope, *row[:11], periods, *row[14:16]))


def _record(row: Row) -> FactRecord:
    statements = tuple(
        Statement(
            at=read_time(at),
            source=source,
            origin=origin,
            confidence=confidence,
            valid_from=read_optional_time(valid_from),
            valid_to=read_optional_time(valid_to),
        )
        for at, source, origin, confidence, valid_from, valid_to in read_json(row[18])
    )
    return FactRecord(
        id=row[1],
        subject=row[2],
        relation=row[3],
        object=row[4],
        helpful=row[16],
        harmful=row[17],
        statements=statements,
    )


def _row(record: FactRecord, edge: Edge) -> Row:
    statements = [
        [s.at.isoformat(), s.source, s.origin, s.confidence, *(t and t.isoformat() for t in (s.valid_from, s.valid_to))]
        for s in record.statements
    ]
    return (
        *edge[1:12],
        *(edge.periods[0][0], edge.periods[-1][1], Json(edge.periods) if len(edge.periods) > 1 else None),
        *(edge.embedded_by, edge.vector, record.helpful, record.harmful, Json(statements)),
    )


def _term_rows(items: Sequence[Stored]) -> set[Row]:
    terms = [(hash_term(term), edge) for _, edge in items for term in terms_of(wording_of(edge))]
    terms += [(_denial_term(pair_of(edge)), edge) for _, edge in items if sense_of(edge).denies]
    return {(term, hash_term(edge.subject_key), edge.number) for term, edge in terms}


def _denial_term(pair: Pair) -> int:
    """With it, a write finds what denies a fact without reading all that is known of its subject."""
    return hash_term("\n".join(pair))


def _source_rows(items: Sequence[Stored]) -> set[Row]:
    return {(s.source, edge.number) for record, edge in items for s in record.statements if s.source is not None}
