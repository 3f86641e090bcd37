"""Whether a tool's result reports a failure, in any of the ways that tools do."""

import re
from dataclasses import replace
from typing import Any

from hindsight_core.episodic.calls.commands import Command, commands_in
from hindsight_core.episodic.calls.envelopes import Opened, message_in, opened
from hindsight_core.episodic.calls.output import complains, tells_of_failure
from hindsight_core.episodic.calls.pages import page_failure
from hindsight_core.episodic.calls.sorts import Use, delegates, runs_programs, searches, use_of
from hindsight_core.episodic.records import Step
from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import as_text

_WORDED = re.compile(
    r"\W{0,4}(?:(?:tool |api |http |fatal )?error\b(?: code)?\s*(?:[:：!\]-]|\d{3}\b|$|"
    r"(?:in|while|when|during|executing|invoking|calling|occurred)\b)"
    r"|[\w.]{0,80}(?-i:Error|Exception)(?::|\()|exception:|fatal:|failed(?::| to\b)|failure:"
    r"|traceback \(most recent|an (?:unexpected )?error (?:has )?occurred|(?:http[/\d. ]*)[45]\d\d\b"
    r"|[45]\d\d (?:bad |unauth|forbidden|not found|conflict|too many|unprocess|internal|service unav|gateway)"
    r"|permission denied|mcp error -?\d|<tool_use_error>|(?:错误|出错了?|异常|\w{0,6}失败)\s*[:：，,])",
    re.IGNORECASE,
)
_OF_A_DATABASE = re.compile(
    r"\([\w.]+(?:Error|\.errors\.\w+)\)|(?:\w+ ){1,2}error(?: near line \d+)?:|ERROR \d+|ORA-\d{5}|Msg \d+, Level"
    r"|no such (?:table|column)|(?:relation|column) \S+ does not exist|\(?\d{4}(?: \(\w+\):|, [\"'])|psycopg\S*:"
    r"|\d{6} \(\w+\):|Code: \d+\. DB::",
    re.IGNORECASE,
)
_OF_A_FILE = re.compile(
    r"not found|no such file|does not exist|permission denied|access denied|a directory|too large|exceeds|ENOENT"
    r"|not allowed|outside|absolute path",
    re.IGNORECASE,
)
_ROWS = ("[(", "[[", "[{", "('", "|")
_HTTP_CLIENTS = ("curl", "wget", "http", "https")
_FIRST_ERROR_STATUS = 400
_XARGS_FAILED = 123


def is_tool_error(message: Message) -> bool:
    """The default test: a flag on the message, an exit code, an HTTP status, or output that tells of a failure.

    The message's `name` and `arguments`, where it has them, say what was called: a file that is read may hold anything.
    """
    if message.get("is_error") or message.get("isError") or message.get("status") == "error":
        return True
    return has_failed(message.get("name") or "", message.get("arguments"), content_text(message.get("content")))


def has_failed(tool: str, arguments: Any, text: str) -> bool:
    use, text = use_of(tool, arguments), text.strip()
    if delegates(arguments):
        return False  # A report may open with the error that the subagent was sent to find.
    if use.sort == "read":
        return _could_not_read(use, text)
    result = opened(text)
    if use.sort == "shell":
        return _command_failed(commands_in(use.text), result)
    if result.exit_code is not None:
        # With no output, it is a record of some other run.
        return result.exit_code != 0 and (bool(result.output) or "id" not in (result.body or ()))
    if use.sort == "sql" and (text.startswith(_ROWS) or (result.body and all(key in use.text for key in result.body))):
        return False
    if searches(tool) and "\n" in text and not text.startswith(("Error", "Traceback", "{")):
        return False
    if use.sort == "code" or (use.sort == "typed" and runs_programs(tool) and "\n" in text):
        return _reports_error(result) or tells_of_failure(result.output)
    is_refused = use.sort == "sql" and bool(_OF_A_DATABASE.match(text))
    return is_refused or _reports_error(result) or page_failure(result.output) is not None


def rejudged(step: Step) -> Step:
    """A step as it would be recorded today, for one that was recorded when only an error's opening words were read."""
    if step.kind != "call" or use_of(step.name, step.arguments).sort == "typed":
        return step
    if step.error is None:
        is_missed = isinstance(step.result, str) and has_failed(step.name, step.arguments, step.result)
        return replace(step, result=None, error=step.result.strip()) if is_missed else step
    is_false = _WORDED.match(step.error) and not has_failed(step.name, step.arguments, step.error)
    return replace(step, result=step.error, error=None) if is_false else step


def error_text(tool: str, arguments: Any, text: str) -> str:
    """What a failed step keeps: a typed tool's message, or else all that came back."""
    result = opened(text)
    if use_of(tool, arguments).sort not in ("typed", "read", "edit") or result.exit_code is not None:
        return text or "failed"
    return _body_error(result, text) or status_error(result) or text or "failed"


def status_error(result: Opened) -> str | None:
    if result.status is None or result.status < _FIRST_ERROR_STATUS:
        return None
    if result.body is None:
        head, _, rest = result.output.strip().partition("\n\n")
        return ": ".join(filter(None, [head.partition("\n")[0], message_in(rest)]))
    return ": ".join(filter(None, [f"HTTP {result.status}", message_in(result.body)]))


def _reports_error(result: Opened) -> bool:
    return bool(status_error(result) or _body_error(result, "failed") or _WORDED.match(result.output.lstrip()))


def _body_error(result: Opened, text: str) -> str | None:
    if (body := result.body) is None:
        return None
    error = body.get("error")
    if error or body.get("status") == "error" or body.get("success", body.get("ok")) is False:
        detail = error.get("message", error) if isinstance(error, dict) else error
        return as_text(detail if detail and detail is not True else body.get("message") or text.strip())
    has_only_errors = isinstance(body.get("errors"), list) and body["errors"] and body.keys() <= {"errors", "data"}
    if body.get("iserror") is True or (has_only_errors and not body.get("data")):
        return message_in(body) or text.strip()
    return None


def _command_failed(commands: tuple[Command, ...], result: Opened) -> bool:
    programs = [command.program for command in commands]
    if programs and programs[-1] in _HTTP_CLIENTS and _reports_error(opened(result.output)):
        return True
    # A pipe hides the exit code of what feeds it.
    is_hidden = result.exit_code == 0 and any(command.piped and not command.is_look for command in commands[-1:])
    if result.exit_code is not None and not is_hidden:
        is_only_a_no = result.exit_code in (1, _XARGS_FAILED) and bool(commands) and commands[-1].is_search
        # -1 is a command that is still running.
        return result.exit_code not in (0, -1) and not (is_only_a_no and not _went_wrong(commands, result))
    return _went_wrong(commands, result)


def _went_wrong(commands: tuple[Command, ...], result: Opened) -> bool:
    if commands and all(
        command.prints_text or "--help" in command.arguments or command.is_setting or command.is_edit
        for command in commands
    ):
        return complains(result.output, [command.program for command in commands])
    return _reports_error(result) or tells_of_failure(result.output)


def _could_not_read(use: Use, text: str) -> bool:
    """A log may open with an error too, but seldom has just one line, or names itself."""
    result = opened(text)
    if not (_WORDED.match(text) or (_body_error(result, text) and not result.status)):
        return False
    first, _, rest = text.partition("\n")
    if use.text and use.text in first and not first.startswith("Traceback"):
        return True
    return not rest and (bool(_OF_A_FILE.search(first)) or not first.lstrip("[").startswith(("ERROR", "FATAL")))
