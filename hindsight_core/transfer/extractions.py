"""Which episodes have had their facts extracted, so that a restored store pays no model to read them again."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from hindsight_core.facade.engine import Engine
from hindsight_core.model.checks import check_flag, check_keys, check_text
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.tables.fact_extractions import Job
from hindsight_core.stores.tables.inventory import Inventory
from hindsight_core.transfer.episodes import check_id

_KEYS = ("episode_id", "digest", "is_done", "problem")


class ExtractionSection:
    def __init__(self, engine: Engine) -> None:
        self._queue = engine.facts.extraction.queue
        self._inventory = Inventory(engine.store.database)
        self._transaction = engine.store.database.transaction

    def scopes(self) -> list[Scope]:
        return list(self._inventory.rows_by_scope("fact_extractions"))

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for id, digest, due_at, problem in self._inventory.extractions(scope):
            # As text, since tools such as jq round a number of this size.
            yield dict(zip(_KEYS, (id, str(digest), due_at is None, problem), strict=True))

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        now = datetime.now(UTC)
        with self._transaction(scope):
            for record in records:
                id, digest, is_done, problem = map(check_keys("The record", record, _KEYS).get, _KEYS)
                job = Job(scope, check_id("episode_id", id), _digest(digest), 0, None, now)
                self._queue.delete(scope, [job.episode_id])
                self._queue.add(scope, {job.episode_id: job.digest}, now)
                problem = None if problem is None else check_text("problem", problem)
                self._queue.release(job, problem, None if check_flag("is_done", is_done) else now)


def _digest(value: object) -> int:
    text = check_text("digest", value, limit=20)
    if not text.removeprefix("-").isdecimal() or int(text).bit_length() > 63:
        raise InvalidInputError("digest is damaged. Export it again.")
    return int(text)
