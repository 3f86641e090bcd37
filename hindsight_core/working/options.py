"""The knobs of working memory."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkingOptions:
    """Defaults for every session."""
