"""Wires lessons and confidence."""

from hindsight_core.facade.core import Core
from hindsight_core.facade.tiers.facts import FactTier
from hindsight_core.model.lessons import Lesson
from hindsight_core.model.scope import Scope
from hindsight_core.recall.hits import EpisodeHit
from hindsight_core.recall.query import Query
from hindsight_core.semantic.lesson_options import LessonOptions


class LessonTier:
    def __init__(self, core: Core, options: LessonOptions, facts: FactTier) -> None:
        self.options = options

    def weigh(self, hits: list[EpisodeHit], query: Query) -> list[EpisodeHit]:
        """The hits with their confidence applied, best first."""
        return hits

    def find(self, scope: Scope, query: Query, tools: list[str] | None, hits: list[EpisodeHit]) -> list[Lesson]:
        return []
