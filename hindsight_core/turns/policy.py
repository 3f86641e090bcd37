"""How an application wants its turns handled, and what each way into memory does with that."""

import inspect
import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hindsight_core.access import defaults_of, recall_uncut
from hindsight_core.episodic.records import OUTCOMES, Outcome
from hindsight_core.memory import Memory
from hindsight_core.model.checks import (
    MAX_TEXT_CHARS,
    check_choice,
    check_count,
    check_flag,
    check_optional_name,
    wrong_type,
)
from hindsight_core.model.messages import Message
from hindsight_core.recall.context import Said
from hindsight_core.recall.options import RecallOptions
from hindsight_core.result import Recall
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.reasoning import said_in
from hindsight_core.text.sizes import shorten_middle
from hindsight_core.tools import OWN_TOOL_NAMES
from hindsight_core.traces.records import Line
from hindsight_core.turns.documents import DEFAULT_MAX_TOKENS, Grounding, Layout, Passage, check_layout, ground
from hindsight_core.turns.guard import Guard

TaskType = str | Callable[[str], str | None]
"""A label, or a function from the user's request to one."""
Judge = Callable[[Any], Outcome | bool | None]
"""Given the finished run, in its framework's terms, says how it went. None leaves that unknown."""


def words_in(message: Message) -> str:
    return said_in(message).strip()


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    guard: Guard
    task_type: TaskType | None = None
    judge: Judge | None = None
    records: bool = True
    top_k: int | None = None
    recall_tokens: int | None = None
    """For all the blocks, documents included."""
    layout: Layout | None = None
    words: Callable[[Message], str] = words_in
    """What was said in a message, for a framework that keeps more than that in its text."""

    as_step: Callable[[str, Callable[[], Recall]], Recall] = lambda query, recall: recall()
    """Runs a recall so that the framework's own tracing shows it."""

    def __post_init__(self) -> None:
        check_task_type(self.task_type)
        check_judge(self.judge)
        check_flag("record", self.records)
        check_layout(self.layout)
        if self.recall_tokens is not None:
            check_count("recall_tokens", self.recall_tokens, 0)
        RecallOptions().overridden(top_k=self.top_k)

    def classify(self, request: str) -> str | None:
        if not callable(classifier := self.task_type):
            return classifier
        return self.guard.attempt(
            "tell the task's type", lambda: check_optional_name("What task_type returns", classifier(request))
        )

    def verdict(self, run: object) -> Outcome:
        return (self.judge and self.guard.attempt("judge the outcome", _verdict, self.judge, run)) or "unknown"

    def recall(
        self,
        memory: Memory,
        query: str,
        task_type: str | None,
        tools: Sequence[str] | None = None,
        session_id: str | None = None,
        in_view: Sequence[Message] = (),
    ) -> Recall | None:
        """All that is relevant and is not among the session's messages `in_view`. None if recall failed.

        A query that names no subject takes it from those messages.
        """
        if not (query := as_query(query)):
            return None
        options = defaults_of(memory).recall.overridden(top_k=self.top_k, max_tokens=self.recall_tokens)
        offered = None if tools is None else [tool for tool in tools if tool not in OWN_TOOL_NAMES]
        spoken = (message for message in in_view if message["role"] in ("user", "assistant"))
        said = [Said(message["role"] == "user", words) for message in spoken if (words := self.words(message))]
        recall = partial(
            recall_uncut,
            memory,
            query,
            task_type,
            options,
            said,
            tools=offered,
            session_id=session_id,
            in_view={each.text for each in said},
            profile=True,
        )
        return self.guard.attempt("recall", self.as_step, query, recall)

    def lay_out(
        self,
        found: Recall | None,
        passages: Sequence[Passage] = (),
        in_view: Container[Line] = (),
        most: float = math.inf,
    ) -> Grounding:
        budget = self.recall_tokens
        if budget is None:
            budget = max(DEFAULT_MAX_TOKENS, found.max_tokens if found else 0)
        return ground(passages, found, int(min(budget, most)), self.layout, in_view)

    def blocks_apart(
        self, found: Recall | None, grounding: Grounding, passages: Sequence[Passage] = ()
    ) -> dict[str, str]:
        """For prompt variables. A prompt may use some and not others, so none leaves a line to the profile."""
        if not (found and grounding.blocks["profile"]):
            return grounding.blocks
        alone = self.lay_out(replace(found, profile=[]), passages)
        return grounding.blocks | {name: alone.blocks[name] for name in ("facts", "episodes")}


def as_query(text: str) -> str:
    """What a user writes is not the application's choice, so it is shortened rather than refused."""
    return without_recalled_blocks(shorten_middle(text, MAX_TEXT_CHARS)).strip()


def check_task_type(task_type: TaskType | None) -> TaskType | None:
    if callable(task_type):
        _check_plain("task_type", "a string or a plain (not async) function of the request", task_type)
        return task_type
    return check_optional_name("task_type", task_type)


def check_judge(judge: Judge | None) -> Judge | None:
    if judge is not None:
        _check_plain("judge", "a plain (not async) function of the finished run", judge)
    return judge


def _check_plain(name: str, expected: str, function: object) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise wrong_type(name, expected, function)


def _verdict(judge: Judge, run: object) -> Outcome:
    said = judge(run)
    if isinstance(said, bool):
        return "success" if said else "failure"
    outcome: Outcome = "unknown" if said is None else check_choice("What judge returns", said, OUTCOMES)
    return outcome
