"""What is in the view, how each message is shown, how large it all is, and how large it may be."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hindsight_core.model.messages import Message
from hindsight_core.working.condensation import Condensation
from hindsight_core.working.content import (
    TokenCounter,
    message_tokens,
    shorten_arguments,
    shorten_text,
    without_images,
)
from hindsight_core.working.groups import Event, Group

# Shrinking to well under the limit makes cuts rare, which keeps providers' prompt caches warm.
_TARGET_SHARE = 0.4
_MASKED_SHARE = 0.55
COMFORT_SHARE = 0.85
_SUMMARY_SHARE = 0.3

READABLE_CHARS = 600
"""A message is cut below this, and loses its images, only as a last resort."""
_RECENT_MESSAGES = 4


@dataclass(frozen=True, slots=True)
class Budget:
    max_events: float = math.inf
    max_tokens: float = math.inf
    target_events: float = math.inf
    """Old messages are forgotten until both targets are met."""
    target_tokens: float = math.inf
    masked_tokens: float = math.inf
    """Nothing is forgotten if masking alone comes down to this."""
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
        masked_tokens=fixed_tokens + _MASKED_SHARE * room,
        comfort_tokens=fixed_tokens + COMFORT_SHARE * room,
    )


def summary_share(max_tokens: float, fixed_tokens: int, most: int) -> int:
    return int(max(min(_SUMMARY_SHARE * (max_tokens - fixed_tokens), most), 0))


@dataclass(frozen=True, slots=True)
class Display:
    """How messages are shown and measured."""

    keep_first: int
    max_message_chars: int | None
    vision: bool
    count: TokenCounter


class ViewSize:
    """The groups that are in the view, and their size."""

    def __init__(self, groups: Sequence[Group], display: Display, earlier: Condensation | None) -> None:
        self.display = display
        self.groups = {group.id: group for group in groups}
        self.group_of = {event.id: group for group in groups for event in group.events}
        self.forgotten: list[Group] = []
        self.tokens = self.message_count = 0
        self.budget = Budget()
        self.other_tokens = 0
        """Of what is sent beside the messages."""
        self.summary_tokens = 0
        self.next_summary_tokens = 0
        """The room to leave for the summary once anything is forgotten."""
        self.lasting_id: int | None = None
        """A message that stays as long as the opening ones."""
        for group in groups:
            self._count_stand_ins(group, 1)
            for event in group.events:
                if earlier:
                    event.mask, event.max_chars = earlier.masked.get(event.id), earlier.shortened.get(event.id)
                self.show(event)
                self.message_count += 1
        self.requests = [group for group in groups if group.role == "user"]
        self.latest = next((group for group in reversed(groups) if group.role != "system"), None)
        self.pinned = self._find_pinned(groups)
        self.recent = self._find_recent(groups)

    @property
    def total_tokens(self) -> int:
        return self.tokens + self.other_tokens + self._planned_summary_tokens

    @property
    def total_events(self) -> int:
        return self.message_count + bool(self._planned_summary_tokens)

    @property
    def fixed_tokens(self) -> int:
        """What no condensation can reduce."""
        return self.other_tokens + sum(group.events[0].tokens for group in self.pinned if group.role == "system")

    def events(self, groups: Iterable[Group] | None = None) -> list[Event]:
        return [event for group in (self.groups.values() if groups is None else groups) for event in group.events]

    def is_head(self, group: Group) -> bool:
        return group.id < self.display.keep_first or group.id == self.lasting_id

    def forget(self, group: Group) -> None:
        del self.groups[group.id]
        self.forgotten.append(group)
        self._count_stand_ins(group, -1)
        for event in group.events:
            self.tokens -= event.tokens
        self.message_count -= len(group.events)

    def show(self, event: Event) -> None:
        """Bring an event's message and tokens up to date with its mask and its limit."""
        group = self.group_of[event.id]
        message: Message = event.original if event.mask is None else event.original | {"content": event.mask}
        if not self.display.vision or (event.max_chars or READABLE_CHARS) < READABLE_CHARS:
            message = without_images(message)
        limits = [limit for limit in (event.max_chars, self.display.max_message_chars) if limit]
        if limits and group.role != "system":
            message = shorten_text(message, min(limits))
        if event.max_chars and not group.is_running:
            message = shorten_arguments(message, event.max_chars)
        tokens = message_tokens(message, self.display.count)
        self.tokens += tokens - event.tokens
        event.message, event.tokens = message, tokens

    @property
    def _planned_summary_tokens(self) -> int:
        return self.next_summary_tokens if self.forgotten else self.summary_tokens

    def _count_stand_ins(self, group: Group, sign: int) -> None:
        for result in group.stand_ins():
            self.tokens += sign * message_tokens(result, self.display.count)
            self.message_count += sign

    def _find_pinned(self, groups: Sequence[Group]) -> set[Group]:
        systems = [group for group in groups if group.role == "system"]
        leading = [system for system, group in zip(systems, groups, strict=False) if system is group]
        latest = [self.latest] if self.latest else []
        return {*leading, *systems[:1], *systems[-1:], *self.requests[:1], *self.requests[-1:], *latest}

    def _find_recent(self, groups: Sequence[Group]) -> set[Group]:
        recent, messages = set(), 0
        for group in reversed(groups):
            if messages >= _RECENT_MESSAGES:
                break
            recent.add(group)
            messages += len(group.events)
        return recent
