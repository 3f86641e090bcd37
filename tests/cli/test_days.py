from hindsight_core import Hindsight
from tests.support.days import ZONE, assert_shows_yesterday, live_three_days


def test_recall_takes_its_days_from_the_setting(cli, location):
    with Hindsight(location) as hindsight:
        day = live_three_days(hindsight.scope())
    shown = cli("recall", "--prompt", "--profile", "What happened yesterday?", env={"MEMORY_TIMEZONE": ZONE})
    assert_shows_yesterday(shown.stdout, day)
