"""A user far from UTC, whose yesterday is not UTC's at any hour."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

ZONE = "America/Los_Angeles"
DINNER = "Dinner at Luigi's with Sam"
VEGAN = "I am vegan."


def live_three_days(memory):
    """Returns the date of the dinner, which was the next day's in UTC."""
    evening = datetime.now(ZoneInfo(ZONE)).replace(hour=19) - timedelta(days=1)
    memory.remember(DINNER, at=evening)
    memory.remember(VEGAN, at=evening - timedelta(days=7))
    memory.remember("Fixed the bicycle", at=evening - timedelta(days=1))
    memory.remember("Watered the roses", at=evening.replace(hour=0, minute=0, second=0) + timedelta(days=1))
    return evening.date()


def assert_shows_yesterday(prompt, day):
    assert f"{day} {DINNER}" in prompt
    assert f"{day - timedelta(days=7)} {VEGAN}" in prompt
    assert "bicycle" not in prompt
