"""The knobs of working memory."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from hindsight_core.model.checks import check_count, check_flag, check_keys, check_list, check_number, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.handles import Handle, may_hold_password
from hindsight_core.model.messages import Message
from hindsight_core.providers.chat import as_chat_model
from hindsight_core.working.condensation import Condensation
from hindsight_core.working.condensers.extractive import ExtractiveSummarizingCondenser
from hindsight_core.working.condensers.llm import LLMSummarizingCondenser
from hindsight_core.working.condensers.sections import DEFAULT_SECTIONS
from hindsight_core.working.condensers.trimming import (
    BrowserOutputCondenser,
    ConversationWindowCondenser,
    ToolOutputCondenser,
)
from hindsight_core.working.pipeline import Condenser, Pipeline, Summarizer, build_pipeline

_OF_THE_STORE = ("redis_url", "ttl", "redis_wait")
_TEN_YEARS = 10 * 366 * 86_400
_LARGEST = 10**12


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkingOptions(Handle):
    """Defaults for every session. `Memory.session` can overrule all but those of Redis."""

    enable_condenser: bool = True
    """False turns off every trigger but an explicit request."""
    max_events: int | None = 80
    max_tokens: int | None = None
    keep_first: int = 2
    max_browser_outputs: int = 5
    max_message_chars: int | None = 8_000
    """Longer text is shortened from the middle. The system prompt never is."""
    max_summary_tokens: int = 2_500
    """A summary also keeps to 30% of `max_tokens`."""
    vision: bool = True
    """False puts a note in the place of each image."""
    condensers: Sequence[str | Condenser | Summarizer] | None = None
    """By default: mask pages, mask bulky results, forget the middle, and summarise, with `llm` if that is given."""
    llm: object = field(default=None, repr=False)
    prompt_file: str | os.PathLike[str] | None = None
    preserve_sections: Sequence[str] = DEFAULT_SECTIONS
    filters: Sequence[Callable[[Message], Message | None]] = ()
    """Each gets a copy of a message, and returns what the model and the summariser may see of it, or None."""
    count_tokens: Callable[[str], int] | None = None
    on_condense: Callable[[Condensation], object] | None = None
    remember_summaries: bool = False
    """Keep the conversation's summary in long-term memory whenever it changes."""
    persist: bool = True
    """False keeps the log in this process only."""
    redis_url: str | None = field(default=None, repr=False)
    ttl: float | None = None
    """Seconds after its last write at which Redis drops a conversation."""
    redis_wait: float = 10
    """Seconds for which start-up waits for Redis."""
    _pipeline: Pipeline = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name in ("enable_condenser", "vision", "remember_summaries", "persist"):
            check_flag(name, getattr(self, name))
        for name in ("max_events", "max_tokens", "max_message_chars"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 1, _LARGEST)
        check_count("keep_first", self.keep_first, 0)
        check_count("max_summary_tokens", self.max_summary_tokens, 50)
        for name, of in (("filters", "functions"), ("preserve_sections", "names"), ("condensers", "names or objects")):
            if name != "condensers" or self.condensers is not None:
                object.__setattr__(self, name, tuple(check_list(name, getattr(self, name), of)))
        hooks = [(name, getattr(self, name)) for name in ("count_tokens", "on_condense")]
        for name, function in [*(hook for hook in hooks if hook[1] is not None), *_numbered("filters", self.filters)]:
            if not callable(function) or inspect.iscoroutinefunction(function):
                raise wrong_type(name, "a plain (not async) function", function)
        if self.llm is not None:
            as_chat_model(self.llm)
        self._check_store()
        object.__setattr__(self, "_pipeline", self._build_pipeline())

    def _may_be_pickled(self) -> bool:
        return not may_hold_password(self.redis_url)

    def _check_store(self) -> None:
        check_number("redis_wait", self.redis_wait, 0, 3_600)
        if self.redis_url is not None:
            if not isinstance(self.redis_url, str):
                raise wrong_type("redis_url", "a string", self.redis_url)
            if not self.redis_url.strip().startswith(("redis://", "rediss://", "unix://")):
                raise InvalidInputError("redis_url must start with redis://, rediss:// or unix://.")
        if self.ttl is not None:
            check_number("ttl", self.ttl, 0.001, _TEN_YEARS)
            if self.redis_url is None:
                raise InvalidInputError("ttl applies to Redis only. Set redis_url too, or leave ttl out.")

    def _build_pipeline(self) -> Pipeline:
        condensers = BrowserOutputCondenser(self.max_browser_outputs), ToolOutputCondenser()
        window = ConversationWindowCondenser()
        extractive = ExtractiveSummarizingCondenser()
        by_model = LLMSummarizingCondenser(prompt_file=self.prompt_file, preserve_sections=self.preserve_sections)
        default = [*condensers, window, extractive if self.llm is None else by_model]
        listed = default if self.condensers is None else self.condensers
        return build_pipeline(listed, [*condensers, window, extractive, by_model])


Working = WorkingOptions | Mapping[str, Any]
"""Options that replace the Hindsight's own, or a dict of those to change."""


def working_overrides(working: Working | None) -> dict[str, Any]:
    names = [option.name for option in fields(WorkingOptions) if option.init]
    if isinstance(working, WorkingOptions):
        return {name: getattr(working, name) for name in names if name not in _OF_THE_STORE}
    overrides = dict(check_keys("working", {} if working is None else working, names))
    WorkingOptions(**overrides)
    return overrides


def overruled(options: WorkingOptions, overrides: Mapping[str, Any]) -> WorkingOptions:
    if not overrides:
        return options
    check_keys("The list of options", overrides, [each.name for each in fields(options) if each.init])
    for name in _OF_THE_STORE:
        if name in overrides:
            raise InvalidInputError(f"{name} is the same for all sessions. Pass it in Hindsight(working=...).")
    return replace(options, **overrides)


def _numbered(name: str, items: Sequence[object]) -> list[tuple[str, object]]:
    return [(f"{name}[{position}]", item) for position, item in enumerate(items)]
