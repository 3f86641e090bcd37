"""The profile's statements, their endings, and the state by which caches know that they are current."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from secrets import token_hex

from hindsight_core.episodic.table import where_of
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.semantic.profile.records import Ending, Saying, State
from hindsight_core.stores.database import IN_SCOPE, Row, placeholders, read_time
from hindsight_core.stores.table import Table, pages

_COLUMNS = "id, source, text, kind, confidence, speaker, session_id, at"
_OF_SOURCE = "s.user_id = {0}.user_id AND s.agent_id = {0}.agent_id"
_IS_ORPHAN = (
    f"NOT EXISTS (SELECT 1 FROM episodes s WHERE {_OF_SOURCE.format('profile_statements')} "
    "AND s.id = profile_statements.source)"
)
_ADVANCE = (
    "INSERT INTO profiles (user_id, agent_id, token, revision, unread) VALUES (?, ?, ?, ?, ?) "
    "ON CONFLICT (user_id, agent_id) DO UPDATE SET revision = profiles.revision + excluded.revision, "
    "unread = profiles.unread + excluded.unread RETURNING revision"
)


class ProfileTable(Table):
    """Its writes are made within the scope's transaction."""

    def states(self, scope: Scope) -> dict[Scope, State]:
        """Of those of the scope's layers that have one."""
        rows = self._database.query(
            "SELECT user_id, agent_id, token, revision, unread FROM profiles "
            "WHERE user_id IN (?, ?) AND agent_id IN (?, ?)",
            [scope.user_id, EVERY, scope.agent_id, EVERY],
        )
        return {Scope(*row[:2]): State(*row[2:]) for row in rows}

    def add(self, scope: Scope, sayings: Sequence[Saying], embedder: int) -> None:
        first = self._advance(scope, len(sayings), 0) - len(sayings) + 1
        self._database.execute_many(
            f"INSERT INTO profile_statements (user_id, agent_id, number, {_COLUMNS}, vector, embedded_by) "
            f"VALUES ({placeholders(13)})",
            [(*scope, n, *saying, embedder if saying.vector else 0) for n, saying in enumerate(sayings, first)],
        )

    def numbered(self, scope: Scope, after: int, through: int, embedder: int) -> list[Saying]:
        """In the order of writing, with only the vectors that this embedder made."""
        rows = self._database.query(
            f"SELECT {_COLUMNS}, vector, embedded_by FROM profile_statements "
            f"WHERE {IN_SCOPE} AND number > ? AND number <= ? ORDER BY number",
            [*scope, after, through],
        )
        return [_saying(row)._replace(vector=row[8] if row[9] == embedder else None) for row in rows]

    def of_entries(self, scope: Scope, ids: Sequence[str]) -> list[Saying]:
        return self._select(scope, "id", ids)

    def of_sources(self, scope: Scope, ids: Sequence[str]) -> list[Saying]:
        return self._select(scope, "source", ids)

    def updates(self, scope: Scope) -> dict[str, list[tuple[datetime, str]]]:
        """By the id of an entry or an episode, when each of its earlier texts was replaced."""
        found: dict[str, list[tuple[datetime, str]]] = {}
        for id, at, text in self._database.query(f"SELECT id, replaced_at, text FROM versions WHERE {IN_SCOPE}", scope):
            found.setdefault(id, []).append((read_time(at), text))
        return found

    def orphans(self, scope: Scope) -> Iterator[Saying]:
        """Those whose episodes were purged."""
        for rows in pages(self._database, scope, "profile_statements", "number", _COLUMNS, _IS_ORPHAN):
            yield from (_saying(row[1:]) for row in rows)

    def orphans_matching(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        """Their sources, for a filter that `reaches_conversations`."""
        where, values = where_of(matching)
        sql = f"SELECT DISTINCT source FROM profile_statements WHERE {where} AND {_IS_ORPHAN}"
        return [source for (source,) in self._database.query(sql, [*scope, *values])]

    def delete_entries(self, scope: Scope, ids: Sequence[str]) -> None:
        self._delete_among("profile_statements", "id", scope, ids)
        self._delete_among("profile_endings", "id", scope, ids)
        self._renew(scope)

    def delete_sources(self, scope: Scope, ids: Sequence[str], gone: Sequence[str]) -> bool:
        """What the episodes said, and what those in `gone` ended. False if they had done neither."""
        sql = (
            f"SELECT 1 FROM (SELECT source FROM profile_statements WHERE {IN_SCOPE} "
            f"UNION ALL SELECT source FROM profile_endings WHERE {IN_SCOPE}) AS both_tables WHERE source IN (...)"
        )
        if not self._among(sql, [*scope, *scope], ids):
            return False
        self._delete_among("profile_statements", "source", scope, ids)
        self._delete_among("profile_endings", "source", scope, gone)
        self._renew(scope)
        return True

    def delete_if_empty(self, scope: Scope) -> None:
        def has_none(table: str) -> str:
            return f"NOT EXISTS (SELECT 1 FROM {table} s WHERE {_OF_SOURCE.format('profiles')})"

        self._database.execute(
            f"DELETE FROM profiles WHERE {IN_SCOPE} AND {has_none('profile_statements')} "
            f"AND {has_none('profile_endings')} AND (unread = 0 OR {has_none('episodes')})",
            scope,
        )

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "profile_statements", "profile_endings", "profiles")

    def scopes(self) -> list[Scope]:
        return [Scope(*row) for row in self._database.query("SELECT user_id, agent_id FROM profiles")]

    # Endings

    def add_endings(self, scope: Scope, endings: Sequence[Ending]) -> None:
        self._database.execute_many(
            "INSERT INTO profile_endings (user_id, agent_id, source, id, digest, at) VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (user_id, agent_id, source, id) DO UPDATE SET digest = excluded.digest, at = excluded.at",
            [(*scope, *ending) for ending in endings],
        )
        self._advance(scope, 0, 0)
        self._renew(scope)

    def endings(self, scope: Scope) -> list[Ending]:
        sql = f"SELECT source, id, digest, at FROM profile_endings WHERE {IN_SCOPE} ORDER BY source, id"
        return [
            Ending(source, id, digest, read_time(at)) for source, id, digest, at in self._database.query(sql, scope)
        ]

    # Episodes that were stored without being read for the profile

    def mark_unread(self, scope: Scope) -> None:
        self._advance(scope, 0, 1)

    def mark_read(self, scope: Scope, unread: int) -> None:
        """Unless more have been stored since the count was `unread`."""
        self._database.execute(f"UPDATE profiles SET unread = 0 WHERE {IN_SCOPE} AND unread = ?", [*scope, unread])

    def unread_scopes(self) -> list[Scope]:
        return [Scope(*row) for row in self._database.query("SELECT user_id, agent_id FROM profiles WHERE unread > 0")]

    def episodes_without_statements(self, scope: Scope) -> list[str]:
        """Oldest first."""
        rows = self._database.query(
            f"SELECT id FROM episodes WHERE {IN_SCOPE} AND parent_id IS NULL AND NOT EXISTS "
            f"(SELECT 1 FROM profile_statements s WHERE {_OF_SOURCE.format('episodes')} AND s.source = episodes.id) "
            "ORDER BY at, coalesce(position, 0), id",
            scope,
        )
        return [id for (id,) in rows]

    # Vectors

    def unembedded(self, embedder: int, after: tuple[str, str, int], limit: int) -> list[tuple[Scope, int, str]]:
        """The scope, number and text of those with no vector from this embedder."""
        rows = self._database.query(
            "SELECT user_id, agent_id, number, text FROM profile_statements "
            "WHERE (embedded_by = 0 OR embedded_by < ? OR embedded_by > ?) AND (user_id, agent_id, number) > (?, ?, ?) "
            "ORDER BY user_id, agent_id, number LIMIT ?",
            [embedder, embedder, *after, limit],
        )
        return [(Scope(user, agent), number, text) for user, agent, number, text in rows]

    def set_vectors(self, scope: Scope, vectors: Sequence[tuple[int, str, bytes]], embedder: int) -> None:
        """Each comes with its number and text: an emptied profile gives its numbers out again."""
        self._database.execute_many(
            f"UPDATE profile_statements SET vector = ?, embedded_by = ? WHERE {IN_SCOPE} AND number = ? AND text = ?",
            [(vector, embedder, *scope, number, text) for number, text, vector in vectors],
        )
        self._renew(scope)

    def _select(self, scope: Scope, key: str, values: Sequence[str]) -> list[Saying]:
        sql = f"SELECT {_COLUMNS} FROM profile_statements WHERE {IN_SCOPE} AND {key} IN (...)"
        return [_saying(row) for row in self._among(sql, scope, values)]

    def _advance(self, scope: Scope, added: int, unread: int) -> int:
        [(revision,)] = self._database.query(_ADVANCE, [*scope, token_hex(8), added, unread])
        return int(revision)

    def _renew(self, scope: Scope) -> None:
        self._database.execute(f"UPDATE profiles SET token = ? WHERE {IN_SCOPE}", [token_hex(8), *scope])


def _saying(row: Row) -> Saying:
    id, source, text, kind, confidence, speaker, session_id, at = row[:8]
    return Saying(id, source, text, kind, confidence, speaker, session_id, read_time(at))
