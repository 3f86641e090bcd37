"""One scope's memory. Each base class holds the methods of one concern."""

from hindsight_core.facade.episodic import EpisodicMemory
from hindsight_core.facade.forgetting import ForgettingMemory
from hindsight_core.facade.recalling import RecallingMemory


class Memory(
    EpisodicMemory,
    RecallingMemory,
    ForgettingMemory,
):
    """What one agent remembers of one user. Made by `Hindsight.scope`; cheap to make, and safe to share by threads."""
