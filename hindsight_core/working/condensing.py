"""What is the same whether Hindsight holds a conversation's messages or a framework does."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from hindsight_core.episodic.records import Episode
from hindsight_core.model.checks import check_count, check_list, wrong_type
from hindsight_core.model.errors import HindsightError
from hindsight_core.model.messages import Message
from hindsight_core.model.plain import plain
from hindsight_core.providers.overflow import says_overflow, says_rate_limit
from hindsight_core.text.redaction import redact
from hindsight_core.working.condensation import Condensation
from hindsight_core.working.content import FRAME_TOKENS
from hindsight_core.working.lookup import look_up
from hindsight_core.working.view import Setup, View

_log = logging.getLogger("hindsight")

Keeper = Callable[[str], Episode | None]
"""Stores one conversation's summary in long-term memory."""
KeeperFor = Callable[[str, Callable[[], bool], str], Episode | None]
"""The same, given first the conversation's id and a test that it has not been erased meanwhile."""

_MOST_CAUSES = 8
_READ_CHARS = 4_000


class Beside(NamedTuple):
    """What is sent with the view, and so counts toward its budget."""

    system: str | None = None
    tools: Sequence[object] | None = None
    reserve_tokens: int = 0

    def reserving(self, tokens: int) -> "Beside":
        return self._replace(reserve_tokens=self.reserve_tokens + tokens)


def other_tokens(setup: Setup, system: str | None, tools: Iterable[object] | None, reserve_tokens: int) -> int:
    """The size of what is sent with the view."""
    tokens = check_count("reserve_tokens", reserve_tokens, 0, 10**12)
    if system is not None and not isinstance(system, str):
        raise wrong_type("system", "a string", system)
    if system:
        tokens += FRAME_TOKENS + setup.count(system)
    if tools is not None and (schemas := check_list("tools", tools, "tool schemas")):
        tokens += setup.count(json.dumps(plain(schemas), ensure_ascii=False))
    return tokens


def visible_ids(latest: Condensation | None, messages: int) -> list[int]:
    return [*latest.kept, *range(latest.through, messages)] if latest else list(range(messages))


def look_up_in(setup: Setup, query: str, messages: Mapping[int, Message], latest: Condensation | None) -> str:
    view = View(setup, ((id, messages[id]) for id in visible_ids(latest, len(messages))), latest)
    return look_up(query, dict(setup.filtered(messages.items())), view.shown_whole())


def keep_summary(keep: Keeper, view: View, *, is_quick: bool = False) -> Episode | None:
    summary = view.summary_of_all(is_quick=is_quick)
    return keep(summary) if summary else None


def announce(setup: Setup, view: View, condensation: Condensation | None, keep: Keeper | None) -> None:
    """Tell those who watch. None of this may cost the agent its step."""
    options = setup.options
    if options.enable_condenser and not view.fits:
        _log.warning(
            "The view has %d tokens, over max_tokens=%s: the system prompt, tool schemas, requests and running calls "
            "alone need more. Raise max_tokens, or shorten them.",
            view.tokens,
            options.max_tokens,
        )
    if condensation is None:
        return
    _log.info(
        "Condensed a conversation (%s): %d messages forgotten, %d masked, %d tokens down to %d.",
        condensation.reason,
        len(condensation.forgotten),
        len(condensation.masked),
        condensation.tokens_before,
        condensation.tokens_after,
    )
    if options.remember_summaries and keep and condensation.forgotten:
        try:
            keep_summary(keep, view, is_quick=True)
        except HindsightError as error:
            _log.warning("The conversation's summary was not kept in long-term memory: %s", error)
    if options.on_condense:
        try:
            options.on_condense(condensation)
        except Exception as error:
            _log.warning("on_condense raised %s: %s", type(error).__name__, redact(str(error)))


def is_context_overflow(error: BaseException) -> bool:
    """Goes by the class name, code and wording of the error and its causes. A rate limit is no overflow."""
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES):
        if cause is None:
            break
        code = getattr(cause, "code", "")
        words = f"{type(cause).__name__} {code} {str(cause)[:_READ_CHARS]}"
        if 429 in (code, getattr(cause, "status_code", None)) or says_rate_limit(words):
            break
        if says_overflow(words):
            return True
        cause = cause.__cause__
    return False
