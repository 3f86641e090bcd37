"""`Memory`'s methods for looking at what it holds."""

from hindsight_core.facade.facts import FactMemory
from hindsight_core.model.neighbourhood import Neighbourhood


class ViewingMemory(FactMemory):
    def graph(self, entity: str, *, hops: int = 2, limit: int = 25) -> Neighbourhood:
        """The facts that hold now around an entity, which Jupyter draws."""
        return Neighbourhood(entity, self.facts(about=entity, hops=hops, limit=limit))
