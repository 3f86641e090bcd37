"""Working, episodic and semantic memory for agents. Only the names exported here are public."""

from hindsight_core.episodic.runs import is_tool_error
from hindsight_core.episodic.task import Task
from hindsight_core.facade.aio import AsyncHindsight, AsyncMemory
from hindsight_core.facade.hindsight import Hindsight
from hindsight_core.facade.memory import Memory
from hindsight_core.model.episodes import Episode, Step
from hindsight_core.model.errors import (
    EmbedderMismatchError,
    HindsightError,
    InvalidInputError,
    MissingExtraError,
    ModelError,
    NotFoundError,
    StoreError,
)
from hindsight_core.model.facts import Fact
from hindsight_core.model.lessons import Consolidation, Lesson
from hindsight_core.providers.local import LocalEmbedder
from hindsight_core.recall.hits import EpisodeHit
from hindsight_core.recall.options import RecallOptions, Weights
from hindsight_core.recall.result import Recall
from hindsight_core.semantic.fact_options import FactOptions
from hindsight_core.semantic.lesson_options import LessonOptions
from hindsight_core.working import Session, WorkingOptions

__all__ = [
    "AsyncHindsight",
    "AsyncMemory",
    "Consolidation",
    "EmbedderMismatchError",
    "Episode",
    "EpisodeHit",
    "Fact",
    "FactOptions",
    "Hindsight",
    "HindsightError",
    "InvalidInputError",
    "Lesson",
    "LessonOptions",
    "LocalEmbedder",
    "Memory",
    "MissingExtraError",
    "ModelError",
    "NotFoundError",
    "Recall",
    "RecallOptions",
    "Session",
    "Step",
    "StoreError",
    "Task",
    "Weights",
    "WorkingOptions",
    "is_tool_error",
]
