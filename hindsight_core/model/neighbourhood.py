"""A piece of the graph of facts."""

from dataclasses import dataclass

from hindsight_core.model.displayed import Displayed
from hindsight_core.model.facts import Fact


@dataclass(frozen=True, slots=True)
class Neighbourhood(Displayed):
    """The facts around an entity, nearest first. In Jupyter it is a picture."""

    entity: str
    facts: list[Fact]
