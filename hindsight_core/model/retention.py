"""How long things are kept."""

from dataclasses import dataclass, fields

from hindsight_core.model.checks import check_number


@dataclass(frozen=True, slots=True, kw_only=True)
class RetentionOptions:
    """How long a store keeps things. What is older is erased within a day, or at once by `Hindsight.prune`."""

    max_age_days: float | None = None
    """For episodes, facts and conversations, pinned or not. None keeps them for good."""
    trace_days: float | None = 30
    expired_days: float = 7
    """For how long an expired memory can still be explained and brought back. It is never recalled meanwhile."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if getattr(self, name) is not None or name == "expired_days":
                check_number(name, getattr(self, name))
