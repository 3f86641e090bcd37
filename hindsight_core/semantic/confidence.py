"""How far a failure is to be believed. Separate occasions count; repeats within one, and being recalled, do not."""

from collections.abc import Iterable

from hindsight_core.stores.tables.tallies import Tally

OCCASION_SECONDS = 6 * 3600
MOST_OCCASIONS = 20
MOST_SUCCESSES = 5

_SUCCESS_WEIGHT = 0.25
_HARMFUL_WEIGHT = 2
_VOTES_TO_WITHHOLD = 2


def occasions_among(times: Iterable[int]) -> list[int]:
    """The latest time of each occasion, latest first."""
    occasions: list[int] = []
    for at in sorted(times, reverse=True):
        if not occasions or occasions[-1] - at >= OCCASION_SECONDS:
            occasions.append(at)
    return occasions


def count_later(successes: Iterable[int], last_failure: int) -> int:
    return min(sum(at > last_failure for at in successes), MOST_SUCCESSES)


def confidence(occasions: int, later_successes: int, tally: Tally) -> float:
    """The share of the evidence that is in favour, with one doubt to begin with: a single occasion gives a half."""
    favour = occasions + tally.helpful
    return favour / (favour + 1 + _SUCCESS_WEIGHT * later_successes + _HARMFUL_WEIGHT * tally.harmful)


def is_withheld(tally: Tally) -> bool:
    return tally.harmful - tally.helpful >= _VOTES_TO_WITHHOLD
