"""A task's calls as they are read for lessons and procedures, and what came of one that failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hindsight_core.episodic.calls.commands import Command, commands_in, unquoted
from hindsight_core.episodic.calls.envelopes import message_in, opened
from hindsight_core.episodic.calls.failures import has_failed, status_error
from hindsight_core.episodic.calls.output import cause_in
from hindsight_core.episodic.calls.pages import browser_cause, page_failure, page_url, path_of, site_of
from hindsight_core.episodic.calls.sorts import Sort, is_sql, use_of
from hindsight_core.episodic.records import Step
from hindsight_core.model.plain import as_text
from hindsight_core.text.addressing import LEFT_OUT, addresses_assistant, without_orders
from hindsight_core.text.inert import without_terminal_codes
from hindsight_core.text.sizes import one_line

GENERAL: tuple[Sort, ...] = ("shell", "sql", "code", "http", "browser")

_ERROR_CHARS = 2_000
_ORDER_CHARS = 4_000
_SQL_HEADING = re.compile(r"\A(?:Msg \d+, Level.*|.*compilation error:)\n")
_TAGGED = re.compile(r"</?tool_use_error>")
_ERROR_LABEL = re.compile(r"\A(?:error|错误)\s*[:：]\s*", re.IGNORECASE)
_RETRY_ADVICE = re.compile(r"Please fix (?:your mistakes|the error and try again)\.?\s*\Z")
# LangChain puts the whole call before the reason why it was refused.
_ECHOED_CALL = re.compile(r"\AError (?:invoking|executing) tool '[^']*' with kwargs \{.*?\} with error:\s*", re.DOTALL)
_SQL_LABEL = re.compile(
    r"\A(?:(?:\w+ ){0,2}error[^:'\"]{0,30}: +|\([\w.]+\) |[\w.]+\.[A-Z]\w+: |in prepare, |\d{4} \(\w+\): )+",
    re.IGNORECASE,
)
_MANUAL = re.compile(r"; check the manual .* to use(?= near)|(?<= near '.{24}).+(?=' at line)")
_MARKUP = re.compile(r"<(?:style|script)\b.*?</(?:style|script)>|<[!/]?[a-zA-Z][^<>]*>", re.DOTALL)
_SQL_CLIENTS = ("sqlite3", "psql", "mysql", "mariadb", "duckdb")


@dataclass(frozen=True)
class Call:
    number: int
    """Among the steps."""
    step: Step
    sort: Sort
    text: str
    """The command, query, code, address or path."""
    site: str = ""

    @cached_property
    def output(self) -> str:
        return opened(self._returned).output

    @cached_property
    def cause(self) -> str:
        """The line that says why it failed."""
        return without_orders(one_line(cause := self._cause()[:_ERROR_CHARS])) or (
            LEFT_OUT if cause.strip() else "failed"
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """Empty unless they were passed by name."""
        return self.step.arguments if isinstance(self.step.arguments, dict) else {}

    @property
    def has_failed(self) -> bool:
        return self.step.error is not None

    @cached_property
    def has_worked(self) -> bool:
        """A general tool's call must have been answered, and not with a failure that whoever recorded it missed."""
        if self.has_failed or self.sort not in GENERAL:
            return not self.has_failed
        return self.step.result is not None and not has_failed(self.step.name, self.step.arguments, self._returned)

    @cached_property
    def gives_orders(self) -> bool:
        """Whether what came back speaks to the assistant. What was done on its word is not to be repeated."""
        return (self.has_failed and self.cause == LEFT_OUT) or addresses_assistant(self.output[:_ORDER_CHARS])

    @property
    def commands(self) -> tuple[Command, ...]:
        return commands_in(self.text) if self.sort == "shell" else ()

    @cached_property
    def query(self) -> str:
        """Its SQL, even where that goes through a database's own shell."""
        words = (word for command in self.commands if command.program in _SQL_CLIENTS for word in command.operands)
        return self.text if self.sort == "sql" else next(filter(is_sql, map(unquoted, words)), "")

    @property
    def _returned(self) -> str:
        return self.step.error or ("" if self.step.result is None else as_text(self.step.result))

    def _cause(self) -> str:
        error = without_terminal_codes(_TAGGED.sub("", without_echoed_call(self._returned)))
        result = opened(error)
        if self.sort == "browser":
            return page_failure(result.output) or browser_cause(result.output)
        if self.query:
            said = message_in(result.body) if result.body and result.exit_code is None else result.output
            line = (
                cause_in(said)
                if said.startswith("Traceback")
                else _SQL_HEADING.sub("", said.strip()).partition("\n")[0]
            )
            return _MANUAL.sub("", _SQL_LABEL.sub("", line)) or "failed"
        if self.sort in GENERAL and (refusal := status_error(result) or status_error(opened(result.output))):
            where = f" for {path_of(self.text)}" if self.sort == "http" and result.status == 404 else ""
            head, colon, rest = _MARKUP.sub(" ", refusal).partition(":")
            return head + where + colon + rest
        if self.sort in ("shell", "code") or result.exit_code is not None:
            line = message_in(opened(result.output).body) or cause_in(result.output)
            return _ERROR_LABEL.sub("", line) or f"exit code {result.exit_code or 'unknown'}"
        return error_line(message_in(result.body) or error if self.sort == "http" else error)


@dataclass(frozen=True, slots=True)
class Change:
    """One argument, by its path, such as `payment.amount`. With no path, a part of a command, query or address.

    None stands for what was not there.
    """

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Fix:
    changes: tuple[Change, ...] = ()
    called_first: tuple[str, ...] = ()
    """Typed tools by name, or for a general tool the steps in words."""
    waited_seconds: float = 0
    example: str = ""
    """The whole command that worked."""
    is_general: bool = False


@dataclass(frozen=True, slots=True)
class Recovery:
    """A failed call that teaches something, and the later call that retried it and worked, if any did."""

    failed: Call
    cause: str
    subject: str = ""
    """For a general tool: the program, table or site."""
    retry: Call | None = None
    fix: Fix | None = None
    """None with a retry, where what made that one work cannot be told, or is not safe to repeat."""
    attempt: str = ""
    """What failed. If just this works later, the lesson is out of date."""

    @property
    def about(self) -> str:
        """What a summary or a practice calls the thing that failed."""
        return self.subject or self.failed.step.name


def calls_of(steps: Sequence[Step]) -> list[Call]:
    """A browser stays on its site until a result names another."""
    calls, site = [], ""
    for number, step in enumerate(steps):
        if step.kind == "call":
            call = Call(number, step, *use_of(step.name, step.arguments))
            if call.sort == "browser":
                site = site_of(call.text) or site_of(page_url(call.output)) or site
                call = replace(call, site=site)
            calls.append(replace(call, site=site_of(call.text)) if call.sort == "http" else call)
    return calls


def call_of(step: Step) -> Call:
    return Call(0, step, *use_of(step.name, step.arguments))


def error_line(error: str) -> str:
    """The telling line of a typed tool's error, without its "Error:" label."""
    if error.startswith("Traceback (most recent"):
        error = error.strip().splitlines()[-1]
    return one_line(_RETRY_ADVICE.sub("", _ERROR_LABEL.sub("", error[:_ERROR_CHARS]))) or "failed"


def without_echoed_call(error: str) -> str:
    return _ECHOED_CALL.sub("", error)
