"""Wires the graph of facts."""

from datetime import datetime

from hindsight_core.facade.core import Core
from hindsight_core.model.facts import Fact
from hindsight_core.model.scope import Scope
from hindsight_core.recall.query import Query
from hindsight_core.semantic.fact_options import FactOptions


class FactTier:
    def __init__(self, core: Core, options: FactOptions) -> None:
        self.options = options

    def find(self, scope: Scope, query: Query, top_k: int, as_of: datetime | None) -> list[Fact]:
        return []
