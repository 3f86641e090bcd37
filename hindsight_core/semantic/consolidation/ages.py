"""Turns an age into a time."""

from datetime import UTC, datetime, timedelta

from hindsight_core.model.checks import check_number

_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


def days_before(now: datetime, name: str, days: object) -> datetime:
    """`name` is the argument that gave the days."""
    return now - timedelta(days=min(check_number(name, days), (now - _EARLIEST).days + 1))
