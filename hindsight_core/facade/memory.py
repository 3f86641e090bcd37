"""One scope's memory. Each base class holds the methods of one concern."""

from hindsight_core.facade.episodic import EpisodicMemory
from hindsight_core.facade.facts import FactMemory
from hindsight_core.facade.forgetting import ForgettingMemory
from hindsight_core.facade.lessons import LessonMemory
from hindsight_core.facade.recalling import RecallingMemory
from hindsight_core.facade.viewing import ViewingMemory
from hindsight_core.facade.working import WorkingMemory


class Memory(
    EpisodicMemory,
    WorkingMemory,
    ViewingMemory,
    FactMemory,
    LessonMemory,
    RecallingMemory,
    ForgettingMemory,
):
    """What one agent remembers of one user. Made by `Hindsight.scope`; cheap to make, and safe to share by threads."""
