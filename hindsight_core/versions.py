"""What memories said before they were updated. The latest version is the memory itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.episodic.export import Check, check_id
from hindsight_core.model.checks import check_iso_time, check_keys, check_text
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import IN_SCOPE, Row, read_time
from hindsight_core.stores.table import Table, count_by_scope, pages


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """What a memory said, from `at` until the next version."""

    id: str
    text: str
    at: datetime


class Replaced(NamedTuple):
    id: str
    replaced_at: datetime
    at: datetime
    text: str
    holder: str
    """For a profile entry, the episode that says it, with which it is erased. Otherwise its own id."""


_COLUMNS = ", ".join(Replaced._fields)
_CHECKS: tuple[Check, ...] = (check_id, check_iso_time, check_iso_time, check_text, check_id)


class VersionTable(Table):
    """Also the `Section` of an export that holds them."""

    def add(self, scope: Scope, versions: Sequence[Replaced]) -> None:
        self._database.execute_many(
            f"INSERT INTO versions (user_id, agent_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(*scope, *version) for version in versions],
        )

    def of(self, scope: Scope, ids: Sequence[str]) -> list[Replaced]:
        """Those of these memories, and of the entries that they hold, oldest first."""
        rows = {
            row
            for column in ("id", "holder")
            for row in self._among(
                f"SELECT {_COLUMNS} FROM versions WHERE {IN_SCOPE} AND {column} IN (...)", scope, ids
            )
        }
        return sorted(map(_replaced, rows), key=lambda version: version.replaced_at)

    def move(self, scope: Scope, id: str, holder: str) -> None:
        self._database.execute(f"UPDATE versions SET holder = ? WHERE {IN_SCOPE} AND id = ?", [holder, *scope, id])

    def erase(self, scope: Scope, ids: Sequence[str]) -> None:
        for column in "id", "holder":
            self._delete_among("versions", column, scope, ids)

    def erase_all(self, scope: Scope) -> None:
        self._database.execute(f"DELETE FROM versions WHERE {IN_SCOPE}", scope)

    def erase_user(self, user_id: str) -> None:
        self._delete_user(user_id, "versions")

    def scopes(self) -> list[Scope]:
        return list(count_by_scope(self._database, "versions"))

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for rows in pages(self._database, scope, "versions", "id, replaced_at", "at, text, holder"):
            yield from (_replaced(row)._asdict() for row in rows)

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        given = (check_keys("The version", record, Replaced._fields) for record in records)
        checks = list(zip(Replaced._fields, _CHECKS, strict=True))
        self.add(scope, [Replaced._make(check(key, record.get(key)) for key, check in checks) for record in given])


def _replaced(row: Row) -> Replaced:
    return Replaced(row[0], read_time(row[1]), read_time(row[2]), row[3], row[4])
