"""Which entity a name stands for in a scope."""

from collections.abc import Iterable

from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.stores.tables.fact_aliases import AliasTable, Entity


def entities_named(aliases: AliasTable, scope: Scope, names: Iterable[str]) -> dict[str, Entity]:
    """By name. "I" is the scope's user, whose id may in turn be an alias."""
    meant = {name: Entity(key_of(name), name) for name in set(names)}
    if scope.user_id:
        user = Entity(key_of(scope.user_id), scope.user_id)
        meant = {name: user if entity.key in THE_USER else entity for name, entity in meant.items()}
    known = aliases.resolve(scope, sorted({entity.key for entity in meant.values()}))
    return {name: known.get(entity.key, entity) for name, entity in meant.items()}
