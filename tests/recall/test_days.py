"""Days are the user's, and are named in their language."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from hindsight_core import InvalidInputError
from tests.support.days import DINNER, ZONE, assert_shows_yesterday, live_three_days


@pytest.mark.parametrize(
    "question",
    [
        "What did we do yesterday?",
        "Was habe ich gestern gemacht?",
        "¿De qué hablamos ayer?",
        "Qu'est-ce que j'ai fait hier ?",
        "Что я делал вчера?",
        "昨天做了什么",
        "昨日は何をしましたか",
        "어제 뭐 했지?",
    ],
)
def test_yesterday_is_the_users(hindsight, question):
    memory = hindsight.scope(timezone=ZONE)
    day = live_three_days(memory)
    assert_shows_yesterday(memory.recall(question, profile=True).to_prompt(), day)


@pytest.mark.parametrize("zone", [ZONE, ZoneInfo(ZONE), "UTC-8", "UTC−8", "-08:00", timezone(timedelta(hours=-8))])
def test_a_zone_is_a_name_an_offset_or_an_object(hindsight, zone):
    memory = hindsight.scope(timezone=zone)
    memory.remember(DINNER, at=datetime(2024, 1, 10, 3, tzinfo=UTC))
    assert f"2024-01-09 {DINNER}" in memory.recall("yesterday", now=datetime(2024, 1, 10, 18, tzinfo=UTC)).to_prompt()


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "../etc", "UTC+99", 8])
def test_an_unknown_zone_is_refused(hindsight, zone):
    with pytest.raises(InvalidInputError, match="Europe/Berlin"):
        hindsight.scope(timezone=zone)


def test_a_notes_yesterday_is_its_writers(hindsight):
    memory, friday = hindsight.scope(timezone=ZONE), datetime(2024, 1, 12, 19, tzinfo=ZoneInfo(ZONE))
    memory.remember("The boiler broke last Monday", at=friday)
    found = [bool(memory.recall(f"What happened on {day} January?", now=friday)) for day in (7, 8, 9)]
    assert found == [False, True, False]
