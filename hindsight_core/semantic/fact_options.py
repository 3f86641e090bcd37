"""The knobs of the graph of facts."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class FactOptions:
    """How the graph of facts behaves."""
