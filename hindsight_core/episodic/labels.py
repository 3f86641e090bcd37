"""The index by which filters find episodes' metadata."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import Condition, labels_of
from hindsight_core.stores.database import IN_SCOPE, placeholders, read_json
from hindsight_core.stores.table import Table, pages

_log = logging.getLogger("hindsight")


class LabelTable(Table):
    def add(self, scope: Scope, metadata: Mapping[str, Mapping[str, Any]]) -> None:
        """`metadata` is by episode id."""
        if rows := [(*scope, *label, id) for id, values in metadata.items() if values for label in labels_of(values)]:
            self._database.execute_many(
                "INSERT INTO labels (user_id, agent_id, key, value, episode_id) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT DO NOTHING",
                rows,
            )

    def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        self._delete_among("labels", "episode_id", scope, ids)

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "labels", "unlabelled")

    def having(self, layers: Sequence[Scope], condition: Condition, limit: int) -> dict[Scope, list[str]]:
        """Up to `limit` ids in each layer whose labels are those of the condition, negated or not. Some may repeat."""
        test, values = _test(condition)
        select = f"SELECT episode_id FROM labels WHERE {IN_SCOPE} AND {test} LIMIT ?"
        # One value to read for each layer, where a row for each id would take several times as long.
        rows = self._database.query(
            " UNION ALL ".join(
                f"SELECT {number}, {self._database.json_array}(episode_id) FROM ({select}) AS found"
                for number in range(len(layers))
            ),
            [value for layer in layers for value in (*layer, *values, limit)],
        )
        return {layers[number]: read_json(ids) or [] for number, ids in rows}

    def label_older(self) -> None:
        """Once, for what an earlier release stored. Each scope is done whole or not at all."""
        try:
            for row in self._database.query("SELECT user_id, agent_id FROM unlabelled"):
                with self._database.transaction(scope := Scope(*row)):
                    if self._database.execute(f"DELETE FROM unlabelled WHERE {IN_SCOPE}", scope):
                        for rows in pages(self._database, scope, "episodes", "id", "metadata", "metadata <> '{}'"):
                            self.add(scope, {id: read_json(metadata) for id, metadata in rows})
        except StoreError as error:
            _log.warning("Filters miss older memories until the store is opened for writing. %s", error)


def episodes_meeting(condition: Condition) -> tuple[str, list[Any]]:
    """A test of a row of `episodes`, and its values."""
    test, values = _test(condition)
    same = "user_id = episodes.user_id AND agent_id = episodes.agent_id AND episode_id = episodes.id"
    return f"{'NOT ' * condition.is_negated}EXISTS (SELECT 1 FROM labels WHERE {same} AND {test})", values


def _test(condition: Condition) -> tuple[str, list[Any]]:
    if condition.values is None:
        return "key = ? AND value >= ? AND value < ?", [condition.key, condition.low, condition.high]
    values = condition.values or ("",)  # No label is empty.
    return f"key = ? AND value IN ({placeholders(len(values))})", [condition.key, *values]
