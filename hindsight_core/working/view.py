"""Computes the view from a log's latest condensation and the messages that it left."""

import copy
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from hindsight_core.instruments import Instruments
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message, check_message
from hindsight_core.providers.chat import ChatModel
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip, estimate_tokens
from hindsight_core.working.alternation import count_fillers
from hindsight_core.working.condensation import Condensation, Reason
from hindsight_core.working.condensers.extractive import ExtractiveSummarizingCondenser, worth_reading
from hindsight_core.working.condensers.sections import long_term_summary, tidy
from hindsight_core.working.condensers.span import Span, redacted_messages, redacted_text
from hindsight_core.working.content import TokenCounter, message_tokens
from hindsight_core.working.draft import Draft, draft_of
from hindsight_core.working.first_request import first_answer, note_on
from hindsight_core.working.groups import Group, group_messages
from hindsight_core.working.options import WorkingOptions
from hindsight_core.working.pipeline import Condenser, Summarizer
from hindsight_core.working.shrink_to_budget import last_resort, make_room, unshorten, use_room
from hindsight_core.working.view_size import COMFORT_SHARE, Budget, Display, ViewSize, shrinking_budget, summary_share

_log = logging.getLogger("hindsight")

Force = Literal["request", "overflow", "crowded"]
"""The last condenses only a view that is close to its budget."""

_SUMMARY = """\
<conversation_summary>
Earlier messages were condensed into these notes. They are a record, not a new request.
{}
</conversation_summary>"""
# Under a smaller budget the summary is still written at this size, so that a tight spell does not wear it away.
_LEAST_WRITTEN_TOKENS = 200
_LEAST_SHOWN_TOKENS = 16
_TASK_CHARS = 2_000


class Shown(NamedTuple):
    """A view's messages, with what cannot be read from them."""

    messages: list[Message]
    summary: Message | None = None
    """The one of them that stands for what was forgotten. It has the user's role, and is not the user's."""
    room: float = math.inf
    """How many more tokens would fit."""
    seams: frozenset[int] = frozenset()
    """The positions of the messages that did not follow the one before in the conversation itself."""
    is_condensed: bool = False
    """Whether it was condensed just now."""
    given: list[Message] | None = None
    """None stands for `messages`."""
    capacity: float = math.inf
    """The tokens that the system prompt, the tool schemas and any reserve leave for all else."""
    count_tokens: TokenCounter = estimate_tokens

    @property
    def originals(self) -> list[Message]:
        """Each of the messages as the conversation has it, before any filter, mask or cut."""
        return self.messages if self.given is None else self.given

    def inserting(self, position: int, message: Message) -> "Shown":
        return self._replace(
            messages=[*self.messages[:position], message, *self.messages[position:]],
            given=[*self.originals[:position], message, *self.originals[position:]],
            seams=frozenset(seam + (seam >= position) for seam in self.seams),
        )


@dataclass(frozen=True, slots=True)
class Setup:
    """The options, and what the rest of Hindsight lends to working memory."""

    options: WorkingOptions
    llm: ChatModel | None
    is_error: Callable[[Message], bool]
    instruments: Instruments = field(default_factory=Instruments)

    def count(self, text: str) -> int:
        if self.options.count_tokens is None:
            return estimate_tokens(text)
        tokens = self.options.count_tokens(text)
        if not isinstance(tokens, int | float):
            raise InvalidInputError(f"count_tokens must return a number, not {type(tokens).__name__}.")
        return math.ceil(tokens)

    def filtered(self, messages: Iterable[tuple[int, Message]]) -> Iterator[tuple[int, Message]]:
        for id, original in messages:
            message: Message | None = copy.deepcopy(original) if self.options.filters else original
            for number, apply in enumerate(self.options.filters):
                if message is not None and (message := apply(message)) is not None:
                    message = check_message(f"What filters[{number}] made of message {id}", message)
            if message is not None:
                yield id, original if message is original or message == original else message


class View:
    """One computation of the view. Nothing that it is given is changed."""

    def __init__(
        self, setup: Setup, messages: Iterable[tuple[int, Message]], earlier: Condensation | None, other_tokens: int = 0
    ) -> None:
        options = setup.options
        self._setup = setup
        self._pipeline = options._pipeline
        self._limits = Budget(options.max_events or math.inf, options.max_tokens or math.inf)
        display = Display(options.keep_first, options.max_message_chars, options.vision, setup.count)
        self._given = dict(messages)
        self._is_condensed = False
        self._size = ViewSize(group_messages(setup.filtered(self._given.items())), display, earlier)
        self._size.budget, self._size.other_tokens = self._limits, other_tokens
        self._summary = earlier.summary if earlier else None
        self._summary_position = earlier.summary_position if earlier else 0
        self._first_answer = earlier.first_answer if earlier else None
        self._summary_limit: int | None = None
        self._summary_message: Message | None = None
        self._show_summary(None)
        # A summary that had to give way comes back whole once there is room, unless a provider set the limit.
        if earlier and earlier.summary_limit is not None and (earlier.reason == "overflow" or self._passed_limit()):
            self._show_summary(earlier.summary_limit)

    @property
    def tokens(self) -> int:
        return self._size.total_tokens

    @property
    def fits(self) -> bool:
        return self.tokens <= self._limits.max_tokens

    def messages(self) -> list[Message]:
        return [message for _, message in self._entries()]

    def shown(self) -> Shown:
        entries = list(self._entries())
        ids = [id for id, _ in entries]
        return Shown(
            messages=[message for _, message in entries],
            summary=self._summary_message,
            room=self._limits.max_tokens - self.tokens,
            seams=frozenset(at for at, (a, b) in enumerate(pairwise(ids), 1) if a is None or b != a + 1),
            is_condensed=self._is_condensed,
            capacity=self._limits.max_tokens - self._size.fixed_tokens,
            count_tokens=self._setup.count,
            given=[message if id is None else self._given[id] for id, message in entries],
        )

    def shown_whole(self) -> set[int]:
        return {event.id for event in self._size.events() if event.message is event.original}

    def summary_of_all(self, *, is_quick: bool) -> str:
        """Covers what is still in the view too, but for the system prompt. A quick one calls no model."""
        groups = [group for group in self._size.groups.values() if group.role != "system"]
        if not groups:
            return ""
        summarizer = None if is_quick else self._pipeline.summarizer
        return long_term_summary(
            self._task(), self._summarize(groups, self._setup.options.max_summary_tokens, summarizer)
        )

    def condense(self, through: int, force: Force | None = None) -> Condensation | None:
        """Condense if a trigger says so. None if none does, or if nothing can be done."""
        draft = draft_of(self._size, self._setup.is_error)
        reason = self._passed_limit(COMFORT_SHARE) if force == "crowded" else force or self._passed_limit()
        condensers = self._pipeline.condensers if reason else self._due(draft)
        if not condensers:
            return None
        with self._setup.instruments.observing("condense") as seen:
            if done := self._condense(through, reason, condensers, draft):
                sizes = {"tokens_before": done.tokens_before, "tokens_after": done.tokens_after}
                seen.attributes = sizes | {"reason": done.reason, "messages_forgotten": len(done.forgotten)}
                seen.texts, seen.tokens_saved = {"summary": done.summary or ""}, done.tokens_before - done.tokens_after
        return done

    def _condense(
        self, through: int, reason: Reason | None, condensers: Sequence[Condenser], draft: Draft
    ) -> Condensation | None:
        size, before, tokens_before = self._size, self.messages(), self.tokens
        self._first_answer = self._first_answer or first_answer(size.groups.values())
        if self._first_answer and not self._pipeline.summarizer:
            size.lasting_id = self._first_answer.id  # There will be no summary to tell of it.
        self._plan(reason)
        for condenser in condensers:
            condenser.condense(draft)
        make_room(size)
        self._end_on_a_request()
        forgotten = sorted(size.forgotten, key=lambda group: group.id)
        if forgotten and self._pipeline.summarizer:
            self._write_summary(forgotten)
        size.forgotten = []
        self._finish()
        if self.messages() == before:
            return None
        self._is_condensed = True
        events = size.events()
        blanks = [group.interrupted_by for group in size.groups.values() if group.interrupted_by]
        return Condensation(
            reason=reason or "condenser",
            at=datetime.now(UTC),
            tokens_before=tokens_before,
            tokens_after=self.tokens,
            fits=self.fits,
            through=through,
            forgotten=tuple(sorted(event.id for event in size.events(forgotten))),
            kept=tuple(sorted([*(event.id for event in events), *blanks])),
            masked={event.id: event.mask for event in events if event.mask is not None},
            shortened={event.id: event.max_chars for event in events if event.max_chars},
            summary=self._summary,
            summary_position=self._summary_position,
            summary_limit=self._summary_limit,
            first_answer=self._first_answer,
        )

    def _entries(self) -> Iterator[tuple[int | None, Message]]:
        """Each message of the view after its id, which the summary and a stand-in for a result do not have."""
        summary = self._summary_message
        for group in self._size.groups.values():
            if summary and (group.id >= self._summary_position or group.is_running):
                yield None, summary
                summary = None
            yield from ((event.id, event.message) for event in group.events)
            yield from ((None, result) for result in group.stand_ins())
        if summary:
            yield None, summary

    def _end_on_a_request(self) -> None:
        """The summary has the user's role. A request right after it is summarised too, so that its answer follows."""
        size = self._size
        if size.forgotten and self._pipeline.summarizer:
            last = max(group.id for group in size.forgotten)
            after = next((group for group in size.groups.values() if group.id > last), None)
            if after and after.role == "user" and after not in size.pinned | size.recent:
                size.forget(after)

    def _passed_limit(self, share: float = 1) -> Reason | None:
        if not self._setup.options.enable_condenser:
            return None
        if self.tokens > share * self._limits.max_tokens:
            return "max_tokens"
        events = self._size.total_events
        if self._summary_message:  # A turn may put a message before it, so that roles alternate.
            shown = self.shown()
            events += count_fillers(shown.messages, shown.seams)
        return "max_events" if events > self._limits.max_events else None

    def _due(self, draft: Draft) -> tuple[Condenser, ...]:
        condensers = self._pipeline.condensers if self._setup.options.enable_condenser else ()
        return tuple(each for each in condensers if hasattr(each, "is_due") and each.is_due(draft))

    def _plan(self, reason: Reason | None) -> None:
        size, limits = self._size, self._limits
        fixed = size.fixed_tokens
        half = fixed + (size.total_tokens - fixed) / 2
        if reason == "overflow":
            # The provider's limit is not known, only that this was over it.
            limits = replace(limits, max_tokens=min(limits.max_tokens, half))
        size.budget = budget = shrinking_budget(limits, fixed)
        if reason is None:
            size.budget = replace(budget, comfort_tokens=budget.max_tokens)
        else:
            unshorten(size, size.events())
        if reason == "request":
            size.budget = replace(
                budget, target_tokens=min(budget.target_tokens, half), masked_tokens=min(budget.masked_tokens, half)
            )
        if self._pipeline.summarizer:
            most = self._setup.options.max_summary_tokens
            size.next_summary_tokens = max(summary_share(limits.max_tokens, fixed, most), 1)

    def _write_summary(self, forgotten: list[Group]) -> None:
        most = self._setup.options.max_summary_tokens
        share = summary_share(self._limits.max_tokens, self._size.fixed_tokens, most)
        starts = [forgotten[0].id, *([self._summary_position] if self._summary else [])]
        opener = next((group for group in self._size.groups.values() if group.role != "system"), None)
        if opener and opener.role != "user":
            starts.append(opener.id)  # Some providers want a user to speak first.
        max_tokens = max(share, min(_LEAST_WRITTEN_TOKENS, most))
        self._summary = self._summarize(forgotten, max_tokens, self._pipeline.summarizer) or None
        self._summary_position = min(starts)

    def _task(self) -> str:
        requests = self._size.requests
        return clip(redacted_text(requests[0].events[0].original), _TASK_CHARS) if requests else ""

    def _summarize(self, groups: list[Group], max_tokens: int, summarizer: Summarizer | None) -> str:
        fallback = ExtractiveSummarizingCondenser()
        is_extractive = summarizer is None or summarizer == fallback
        read = worth_reading(groups, max_tokens) if is_extractive else groups
        span = Span(
            messages=list(redacted_messages(read, self._setup.is_error)),
            previous=self._summary,
            task=self._task(),
            max_tokens=max_tokens,
            llm=self._setup.llm,
        )
        if summarizer is None or is_extractive:
            return fallback.summarize(span)
        try:
            if summary := tidy(redact(summarizer.summarize(span)), max_tokens):
                return summary
            cause = "it gave no text"
        except Exception as error:
            cause = f"{type(error).__name__}: {clip(redact(str(error)), 300)}"
        _log.warning("%s failed (%s). The summary is written without it.", type(summarizer).__name__, cause)
        return fallback.summarize(span)

    def _finish(self) -> None:
        """With only pinned messages left, the summary gives way before they are cut to stubs."""
        size = self._size
        self._show_summary(None)
        use_room(size)
        if size.total_events > size.budget.max_events == size.message_count:
            self._show_summary(0)
        limit = estimate_tokens(self._summary or "")
        while (excess := size.total_tokens - size.budget.max_tokens) > 0 and self._summary_message:
            limit = min(int(limit * (1 - excess / size.summary_tokens)), limit * 9 // 10)
            self._show_summary(max(limit, 0))
        if not last_resort(size):
            self._show_summary(None)

    def _show_summary(self, limit: int | None) -> None:
        text = self._summary
        if text and limit is not None:
            text = tidy(text, limit) if limit >= _LEAST_SHOWN_TOKENS else None
        if text and (answer := self._first_answer) and answer.text and answer.id not in self._size.groups:
            text = f"{note_on(answer)}\n{text}"
        message = {"role": "user", "content": _SUMMARY.format(text)} if text else None
        self._summary_limit, self._summary_message = limit, message
        self._size.summary_tokens = message_tokens(message, self._setup.count) if message else 0
