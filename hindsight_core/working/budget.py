"""How large a view may be, and how far a condensation shrinks it."""

import math
from dataclasses import dataclass

# Shrinking to well under the limit makes cuts rare, which keeps providers' prompt caches warm.
_TARGET_SHARE = 0.65
_COMFORT_SHARE = 0.85
_SUMMARY_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Budget:
    max_events: float = math.inf
    max_tokens: float = math.inf
    target_events: float = math.inf
    """Old messages are forgotten until both targets are met."""
    target_tokens: float = math.inf
    comfort_tokens: float = math.inf
    """Recent messages are shortened only down to this."""


def shrinking_budget(limits: Budget, fixed_tokens: int) -> Budget:
    """The shares are of the room that the system prompt and the tool schemas leave."""
    room = limits.max_tokens - fixed_tokens
    return Budget(
        limits.max_events,
        limits.max_tokens,
        target_events=limits.max_events / 2,
        target_tokens=fixed_tokens + _TARGET_SHARE * room,
        comfort_tokens=fixed_tokens + _COMFORT_SHARE * room,
    )


def summary_share(max_tokens: float, fixed_tokens: int, most: int) -> int:
    return int(max(min(_SUMMARY_SHARE * (max_tokens - fixed_tokens), most), 0))
