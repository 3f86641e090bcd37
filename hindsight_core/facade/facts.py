"""`Memory`'s methods for facts."""

from hindsight_core.facade.scoped import Scoped


class FactMemory(Scoped):
    pass
