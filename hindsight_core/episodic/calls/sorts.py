"""Tells a general tool, whose one argument is a whole command, query or address, from a typed one."""

import re
import shlex
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from hindsight_core.text.secrets.names import words_of

Sort = Literal["shell", "sql", "code", "http", "browser", "read", "edit", "typed"]

URL_KEYS = ("url", "uri", "endpoint")

_LONGEST_TEXT = 20_000
_SHELL_WORDS = frozenset(("bash", "sh", "zsh", "shell", "terminal", "powershell", "pwsh", "ssh"))
_RUNNING_WORDS = frozenset(("run", "exec", "execute", "command", "cmd", "cli", "console", "sandbox"))
_CODE_WORDS = frozenset(("python", "ipython", "repl", "interpreter", "jupyter", "javascript"))
_BROWSER_WORDS = frozenset(("browser", "playwright", "puppeteer", "selenium"))
_HTTP_WORDS = frozenset(("http", "https", "fetch", "curl", "request", "requests", "api", "rest", "scrape", "download"))
_FILE_WORDS = frozenset(("file", "files", "log", "logs", "dir", "directory"))
_READING_WORDS = frozenset(("read", "view", "open", "get", "show", "tail", "fetch", "list", "search", "find", "query"))
_EDITING_WORDS = frozenset(("write", "edit", "create", "patch", "replace", "append", "insert", "update", "save"))
_READERS = frozenset(("read", "view", "cat", "grep", "glob", "ls", "tail", "head"))
_EDITORS = frozenset(("write", "edit", "multiedit", "apply_patch", "str_replace", "apply_diff"))
_EDITOR_COMMANDS = frozenset(("create", "str_replace", "insert", "undo_edit"))
_PATH_KEYS = ("path", "file_path", "filename", "file", "filepath", "target_file")
_REQUEST_KEYS = frozenset((*URL_KEYS, "path", "method", "headers", "params", "body", "data", "json", "timeout"))
_STATEMENT = re.compile(
    r"[\s(]*(?:--[^\n]*\n\s*)*(?:select\b.{0,2000}?\bfrom\b|with\s+\w+\s+as\s*\(|insert\s+into\b|delete\s+from\b"
    r"|update\s+\S+\s+set\b|(?:create|alter|drop|truncate)\s+(?:table|index|view|unique)\b|pragma\s"
    r"|show\s+(?:tables|columns|databases|create)\b|desc(?:ribe)?\s+\S+\s*\Z)",
    re.IGNORECASE | re.DOTALL,
)


class Use(NamedTuple):
    sort: Sort
    text: str = ""
    """The command, query, code, address or path."""


def use_of(tool: str, arguments: Any) -> Use:
    """Where the arguments are not known, the tool's name has to do."""
    words = _words(tool)
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    only = next(iter(given.values())) if len(given) == 1 else None
    alone = only[:_LONGEST_TEXT] if isinstance(only, str) else ""
    command, path = (
        _first(given, "command", "cmd", "commands", "CommandLine", "command_line"),
        _first(given, *_PATH_KEYS),
    )
    if words & _BROWSER_WORDS or {"element", "ref"} <= given.keys():
        return Use("browser", _first(given, *URL_KEYS))
    if path and (command == "view" or command in _EDITOR_COMMANDS):
        return Use("read" if command == "view" else "edit", path)
    if tool.lower() in _READERS or (words & _FILE_WORDS and words & _READING_WORDS and not words & _EDITING_WORDS):
        return Use("read", path)
    if tool.lower() in _EDITORS or (path and words & _FILE_WORDS and words & _EDITING_WORDS):
        return Use("edit", path)
    statement = _first(given, "sql", "query", "statement", "sql_query") or command or alone
    if is_sql(statement) and "search" not in words:
        return Use("sql", statement)
    script = _first(given, "script") if words & _RUNNING_WORDS and not words & _CODE_WORDS else ""
    if words & _SHELL_WORDS or script or (command and (" " in command or words & _RUNNING_WORDS)):
        return Use("shell", command or _first(given, "script", "code") or alone)
    if words & _CODE_WORDS or (words & _RUNNING_WORDS and "code" in given):
        return Use("code", _first(given, "code") or alone)
    if "sql" in words and words.isdisjoint(("schema", "tables", "checker")):
        return Use("sql", statement)
    address = _first(given, *URL_KEYS) or (path if "method" in given else alone if words & _HTTP_WORDS else "")
    if address.startswith(("http://", "https://", "/")) and (words & _HTTP_WORDS or given.keys() <= _REQUEST_KEYS):
        return Use("http", address)
    return Use("typed")


def delegates(arguments: Any) -> bool:
    """Whether a call hands work to a subagent, whose own steps are not among the task's."""
    return isinstance(arguments, dict) and "subagent_type" in arguments


def keeps_a_plan(tool: str) -> bool:
    """Such as `write_todos` and `TodoWrite`. An application's own `add_todo` is real work."""
    return _words(tool) - {"write", "read"} in ({"todo"}, {"todos"})


def is_sql(text: str) -> bool:
    return bool(_STATEMENT.match(text))


def searches(tool: str) -> bool:
    return "search" in _words(tool)


def runs_programs(tool: str) -> bool:
    """Such as `run_tests`: a typed tool that answers with a program's output."""
    return not _words(tool).isdisjoint(("tests", "pytest", "compile", "lint", "build", "make", "exec", "execute"))


@lru_cache(maxsize=1_024)
def _words(tool: str) -> frozenset[str]:
    return frozenset(words_of(tool))


def _first(given: dict[Any, Any], *keys: str) -> str:
    for key in keys:
        value = given.get(key)
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            value = "\n".join(value) if key == "commands" else shlex.join(value)
        if isinstance(value, str) and value.strip():
            return value.strip()[:_LONGEST_TEXT]
    return ""
