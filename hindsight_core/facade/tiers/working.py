"""Wires the working tier."""

from hindsight_core.facade.core import Core
from hindsight_core.working import WorkingOptions


class WorkingTier:
    def __init__(self, core: Core, options: WorkingOptions) -> None:
        self.options = options
