"""`Memory`'s methods for lessons, feedback and consolidation."""

from hindsight_core.facade.scoped import Scoped


class LessonMemory(Scoped):
    pass
