"""The condensers that take things out of the view: old pages, bulky results, and the middle of the conversation."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from hindsight_core.episodic.calls.call import call_of
from hindsight_core.episodic.calls.pages import bad_status, is_receipt, refusal_on
from hindsight_core.episodic.records import Step
from hindsight_core.model.checks import check_count, check_list, check_name
from hindsight_core.model.messages import content_text
from hindsight_core.text.sizes import clip
from hindsight_core.working.draft import Draft, has_failed
from hindsight_core.working.groups import Event

_BROWSING_TOOL = re.compile(
    r"brows|playwright|puppeteer|selenium|scrape|crawl|navigate|web_?(?:page|fetch|read)|^fetch$|^goto$"
    r"|(?:fetch|get|open|read|visit|load|view)_?(?:url|page|site|website|html)$",
    re.IGNORECASE,
)
_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b|.{0,200}?^\W{0,3}(?:page|current) url:", re.I | re.S | re.M)
_URL = re.compile(r"https?://[^\s\"'<>]{1,200}")
# Browsing tools also answer with short confirmations, which are no dumps.
_LEAST_TOKENS = 30

_OPENING_CHARS = 160


@dataclass(frozen=True, slots=True)
class BrowserOutputCondenser:
    """Masks all but the last `max_browser_outputs` page dumps, as soon as there are more.

    A dump is a result of one of `tools`. Without `tools`, it is told by the tool's name, or by looking like a page.
    An error is never one.
    """

    max_browser_outputs: int = 5
    tools: Collection[str] | None = None

    def __post_init__(self) -> None:
        check_count("max_browser_outputs", self.max_browser_outputs, 0)
        if self.tools is not None:
            names = check_list("tools", self.tools, "tool names")
            object.__setattr__(self, "tools", frozenset(check_name("Each of tools", name) for name in names))

    def is_due(self, draft: Draft) -> bool:
        return bool(self._stale(draft))

    def condense(self, draft: Draft) -> None:
        for event in self._stale(draft):
            page = content_text(event.original["content"])
            url = _URL.search(page[:500])
            draft.mask(event.id, _complaint(event) + note_for(event, f"page ({url[0]})" if url else "page", 0))

    def _stale(self, draft: Draft) -> list[Event]:
        dumps = [event for event in draft.events if event.mask is None and self._is_dump(event)]
        if len(dumps) <= self.max_browser_outputs:
            return []  # This is asked before every model call, and reading each page for an error is not cheap.
        dumps = [event for event in dumps if not has_failed(draft, event)]
        return [e for e in dumps[: max(len(dumps) - self.max_browser_outputs, 0)] if not draft.is_pinned(e.id)]

    def _is_dump(self, event: Event) -> bool:
        if event.tool is None or event.tokens < _LEAST_TOKENS:
            return False
        text = content_text(event.original["content"])
        if is_receipt(text):  # A few of these must not push out the one snapshot that the agent is working from.
            return False
        if self.tools is not None:
            return event.tool in self.tools
        return bool(_BROWSING_TOOL.search(event.tool) or _PAGE.match(text[:500]))


@dataclass(frozen=True, slots=True)
class ToolOutputCondenser:
    """Masks results of `min_tokens` or more, but for those among the last `keep_last` results and the recent tail."""

    keep_last: int = 5
    min_tokens: int = 250

    def __post_init__(self) -> None:
        check_count("keep_last", self.keep_last, 0)
        check_count("min_tokens", self.min_tokens)

    def condense(self, draft: Draft) -> None:
        results = [event for event in draft.events if event.tool]
        for event in results[: max(len(results) - self.keep_last, 0)]:
            if event.mask is None and event.tokens >= self.min_tokens and not draft.is_recent(event.id):
                draft.mask(event.id, _failure_note(event) if has_failed(draft, event) else _output_note(event))


def _output_note(event: Event) -> str:
    return _complaint(event) + note_for(event, "output", _OPENING_CHARS)


def _complaint(event: Event) -> str:
    """A page may tell of an error although the call that read it worked."""
    page = content_text(event.original["content"])
    said = refusal_on(page) or bad_status(page)
    return f"The page said: {clip(said, _OPENING_CHARS)}\n" if said else ""


def _failure_note(event: Event) -> str:
    """The cause seldom stands at the opening."""
    step = Step(name=event.tool or "", at=datetime.min, error=content_text(event.original["content"]))
    return f"Failed: {clip(call_of(step).cause, 2 * _OPENING_CHARS)}\n{note_for(event, 'output', 0)}"


def note_for(event: Event, what: str, opening_chars: int) -> str:
    """Keeps the opening, which tends to say what it was, and the number by which it can be looked up."""
    opening = clip(content_text(event.original["content"]).lstrip(), opening_chars) if opening_chars else ""
    return f"{opening}\n[This old {what} is left out. It is message #{event.id}.]".lstrip()


@dataclass(frozen=True, slots=True)
class ConversationWindowCondenser:
    """Keeps the first `keep_first` messages, the system prompt, the first and latest requests, and the recent tail."""

    def condense(self, draft: Draft) -> None:
        for event in draft.old_events:
            if draft.is_small_enough:
                break
            draft.forget(event.id)
