"""How far each scope's facts have been copied to Neo4j."""

import uuid

from hindsight_core.model.graph import Layer
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database


class MirrorTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def erased(self) -> list[str]:
        """The tokens of the scopes that are gone from the store."""
        return [token for (token,) in self._database.query("SELECT token FROM fact_scopes WHERE user_id IS NULL")]

    def drop(self, token: str) -> None:
        self._database.execute("DELETE FROM fact_scopes WHERE token = ?", [token])

    def page(self, after: str, limit: int, *, only_behind: bool) -> list[Layer]:
        rows = self._database.query(
            "SELECT user_id, agent_id, token, revision FROM fact_scopes WHERE token > ? AND user_id IS NOT NULL "
            f"{'AND mirrored < revision' if only_behind else ''} ORDER BY token LIMIT ?",
            [after, limit],
        )
        return [Layer(Scope(*row[:2]), *row[2:]) for row in rows]

    def mark(self, layer: Layer, mirrored: int) -> None:
        self._database.execute(
            "UPDATE fact_scopes SET mirrored = ? WHERE token = ? AND mirrored <> ?", [mirrored, layer.token, mirrored]
        )

    def start_afresh(self, layer: Layer, cursor: int) -> bool:
        """Gives the scope a new token, if the store still has it and has no such revision of it."""
        with self._database.transaction(layer.scope):
            rows = self._database.query(
                "UPDATE fact_scopes SET user_id = NULL, agent_id = NULL "
                "WHERE token = ? AND user_id IS NOT NULL AND ? NOT BETWEEN 0 AND revision RETURNING revision",
                [layer.token, cursor],
            )
            for (revision,) in rows:
                self._database.execute(
                    "INSERT INTO fact_scopes (token, user_id, agent_id, revision, mirrored) VALUES (?, ?, ?, ?, 0)",
                    [uuid.uuid4().hex, *layer.scope, revision],
                )
        return bool(rows)
