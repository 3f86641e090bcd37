"""Facts, each with its statements and feedback, and aliases, in an export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight_core.facade.engine import Engine
from hindsight_core.model.checks import check_keys, check_text
from hindsight_core.model.plain import plain
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.intake import record_from


class GraphSection:
    def __init__(self, engine: Engine) -> None:
        self._graph = engine.facts.graph

    def scopes(self) -> Iterable[Scope]:
        return self._graph.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        # First, so that each fact is filed under the right entity as it arrives.
        for alias, entity in sorted(self._graph.aliases(scope).items()):
            yield {"alias": alias, "entity": entity}
        yield from map(plain, self._graph.records(scope))

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        for record in records:
            if "alias" in record:
                check_keys("The alias", record, ("alias", "entity"))
                self._graph.add_alias(scope, *(check_text(key, record.get(key)) for key in ("alias", "entity")))
        self._graph.restore(scope, [record_from(record) for record in records if "alias" not in record])
