"""`Memory`'s methods for conversations."""

from hindsight_core.facade.scoped import Scoped


class WorkingMemory(Scoped):
    pass
