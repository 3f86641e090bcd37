"""Meets the budget when forgetting old messages was not enough, giving up what matters least first."""

from collections.abc import Sequence

from hindsight_core.working.groups import Event
from hindsight_core.working.tally import READABLE_CHARS, Tally

_REQUEST_CHARS = 2_000
_LEAST_CHARS = 24
_MOST_CHARS = 1 << 24


def make_room(tally: Tally) -> None:
    """Before the summary is written: shorten the agent's recent steps, and if need be forget them too."""
    budget = tally.budget
    _shorten_steps(tally)
    spare = [group for group in tally.groups.values() if group not in tally.pinned]
    if tally.total_tokens > budget.max_tokens:
        _shorten(tally, tally.events(g for g in spare if g.role == "user"), budget.max_tokens, READABLE_CHARS)
    # The opening messages go last, unless they would have to go anyway.
    recent = tally.events(group for group in spare if not tally.is_head(group))
    if (
        tally.total_tokens - sum(event.tokens for event in recent) <= budget.max_tokens
        and tally.total_events - len(recent) <= budget.max_events
    ):
        spare.sort(key=tally.is_head)
    for group in spare:
        if tally.total_tokens <= budget.max_tokens and tally.total_events <= budget.max_events:
            break
        tally.forget(group)


def use_room(tally: Tally) -> None:
    """Once the summary's size is known: give the latest step, which the model has yet to read, all the room left."""
    if tally.latest and tally.latest.role != "user":
        unshorten(tally, tally.latest.events)
    _shorten_steps(tally)
    _shorten(tally, _of_role(tally, "user"), tally.budget.max_tokens, _REQUEST_CHARS)


def last_resort(tally: Tally) -> bool:
    """Cut the pinned messages to stubs, the requests last. If even that is too large, leave them readable."""
    before = {event: event.max_chars for event in tally.events()}
    for role, floor in (("assistant", 200), ("user", 300), ("assistant", _LEAST_CHARS), ("user", _LEAST_CHARS)):
        _shorten(tally, _of_role(tally, role), tally.budget.max_tokens, floor)
    if tally.total_tokens <= tally.budget.max_tokens:
        return True
    _limit(tally, before)
    return False


def unshorten(tally: Tally, events: Sequence[Event]) -> None:
    _limit(tally, dict.fromkeys(events))


def _of_role(tally: Tally, role: str) -> list[Event]:
    return tally.events(group for group in tally.groups.values() if group.role == role)


def _shorten_steps(tally: Tally) -> None:
    steps = _of_role(tally, "assistant")
    earlier = [event for event in steps if tally.group_of[event.id] is not tally.latest]
    _shorten(tally, earlier, tally.budget.comfort_tokens, READABLE_CHARS)
    _shorten(tally, steps, tally.budget.max_tokens, READABLE_CHARS)


def _shorten(tally: Tally, events: Sequence[Event], goal: float, floor: int) -> None:
    """Give the events the largest common limit, from `floor` up, that meets the goal. So the longest lose first."""
    if tally.total_tokens <= goal:
        return
    before = {event: (event.max_chars, event.tokens) for event in events}

    def meets_goal(limit: int) -> bool:
        _limit(tally, {event: min(limit, chars or limit) for event, (chars, _) in before.items()})
        return tally.total_tokens <= goal

    low = floor
    if meets_goal(low):
        while low < _MOST_CHARS and meets_goal(2 * low):
            low *= 2
        high = 2 * low
        while high - low > 1 + low // 50:
            middle = (low + high) // 2
            low, high = (middle, high) if meets_goal(middle) else (low, middle)
        meets_goal(low)
    _limit(tally, {event: chars for event, (chars, tokens) in before.items() if event.tokens >= tokens})


def _limit(tally: Tally, limits: dict[Event, int | None]) -> None:
    for event, max_chars in limits.items():
        if event.max_chars != max_chars:
            event.max_chars = max_chars
            tally.show(event)
