"""The core with every tier on it."""

from typing import Any

from hindsight_core.facade.core import Core
from hindsight_core.facade.tiers.facts import FactTier
from hindsight_core.facade.tiers.lessons import LessonTier
from hindsight_core.facade.tiers.working import WorkingTier
from hindsight_core.semantic.fact_options import FactOptions
from hindsight_core.semantic.lesson_options import LessonOptions
from hindsight_core.working import WorkingOptions


class Engine(Core):
    def __init__(self, *, working: WorkingOptions, facts: FactOptions, lessons: LessonOptions, **core: Any) -> None:
        super().__init__(**core)
        try:
            self.working = WorkingTier(self, working)
            self.facts = FactTier(self, facts)
            self.lessons = LessonTier(self, lessons, self.facts)
        except BaseException:
            self.close()
            raise
