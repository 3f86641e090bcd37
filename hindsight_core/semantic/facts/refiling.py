"""Brings the keys of a store's facts up to date, once, after the rules that make them have changed."""

import logging

from hindsight_core.model.errors import StoreError
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.stores.database import Database
from hindsight_core.stores.properties import PropertyTable

# Raise it with any change to `key_of`, `single_valued_key` or `sense_of`.
_RULES = 2
_PROPERTY = "fact_rules"

_log = logging.getLogger("hindsight")


def refile_if_outdated(database: Database, graph: FactGraph) -> None:
    properties = PropertyTable(database)
    if (properties.get(_PROPERTY) or 0) >= _RULES:
        return
    try:
        for scope in graph.table.scopes():
            graph.refile(scope)
        with database.transaction():
            properties.set(_PROPERTY, _RULES)
    except StoreError as error:
        _log.warning("Some names of stored facts may not be found until the store is opened for writing. %s", error)
