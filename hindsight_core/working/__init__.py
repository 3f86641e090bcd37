"""The working tier. The names exported here are public."""

from hindsight_core.working.options import WorkingOptions

__all__ = ["WorkingOptions"]
