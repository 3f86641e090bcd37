from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core.text.periods import split_periods

WEDNESDAY = datetime(2024, 3, 13, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("what broke last week?", "2024-03-04", "2024-03-11"),
        ("上周做了什么", "2024-03-04", "2024-03-11"),
        ("上周五", "2024-03-08", "2024-03-09"),
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("2023年5月", "2023-05-01", "2023-06-01"),
        ("去年十二月", "2023-12-01", "2024-01-01"),
        ("in June", "2023-06-01", "2023-07-01"),
        ("on 7th of July, 2023", "2023-07-07", "2023-07-08"),
        ("Feb. 29", "2024-02-29", "2024-03-01"),
        ("2023-10-03", "2023-10-03", "2023-10-04"),
        ("yesterday", "2024-03-12", "2024-03-13"),
        ("前天", "2024-03-11", "2024-03-12"),
        ("two months ago", "2024-01-01", "2024-02-01"),
        ("三天前", "2024-03-10", "2024-03-11"),
        ("in the last 3 days", "2024-03-10", "2024-03-14"),
        ("last Friday", "2024-03-08", "2024-03-09"),
        ("last weekend", "2024-03-09", "2024-03-11"),
        ("last summer", "2023-06-01", "2023-09-01"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
        ("during 2022", "2022-01-01", "2023-01-01"),
    ],
)
def test_periods_are_read(text, start, end):
    assert [(str(a.date()), str(b.date())) for a, b in split_periods(text, WEDNESDAY)[0]] == [(start, end)]


@pytest.mark.parametrize("text", ["you may go", "order 2023", "31 February 2023", "march on", "a month's rent"])
def test_other_text_names_no_period(text):
    assert split_periods(text, WEDNESDAY)[0] == []


WORDS = "last|this|next|past|in|of|week|years|month|ago|999|0|31|may|sept|2023|-|winter|上|个|月|年|天|前|十二|去"


@given(st.lists(st.sampled_from([*WORDS.split("|"), " ", " ", " "])), st.datetimes(timezones=st.just(UTC)))
def test_any_period_starts_before_it_ends(words, now):
    assert all(start < end for start, end in split_periods("".join(words), now)[0])
