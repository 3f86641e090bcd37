"""Takes a tool's output out of its envelope, with the exit code or HTTP status that came with it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from hindsight_core.model.plain import as_text
from hindsight_core.text.inert import without_terminal_codes

_HEAD_CHARS, _TAIL_CHARS = 4_000, 8_000
_EDGE_CHARS = 500
_LARGEST_BODY = 1_000_000
_LARGEST_LITERAL = 100_000
_CODE = r"(?P<code>-?\d{1,3})"
_EXIT_NAME = r"(?:exit|return)[ _-]?(?:code|status)"
_EXIT_LINE = re.compile(
    rf"^[ \t]*(?:[\[(]|\*\*|<\w+>)?(?:error: )?(?:(?:the )?(?:command|process|script|program) )?"
    rf"(?:(?:failed|succeeded|completed|finished|exited|ended|terminated|returned) (?:with )?(?:non-zero )?"
    rf"(?:{_EXIT_NAME}|code|status)|{_EXIT_NAME}|rc(?==))[*:= ]+{_CODE}(?: \([\w ]+\))?[.:\])*]*[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_EXIT_TAG = re.compile(rf"<(?P<tag>{_EXIT_NAME}|exit)>\s*{_CODE}\s*</(?P=tag)>", re.IGNORECASE)
_EXIT_FIELD = re.compile(rf"\A(?:<\w+ |\w+\().*?\b{_EXIT_NAME}=\"?{_CODE}", re.IGNORECASE)
_STREAM = re.compile(r"""\bstd(?:out|err)=b?(['"])((?:\\.|(?!\1).)*+)\1""")
_WRAPPING = re.compile(
    r"</?(?:output|stdout|stderr|result|error|warning)\w*>|^\[stderr\] ?|^(?:stdout|stderr|(?:code )?output):\s*"
    r"|^(?:signal|error|background pids|process group pgid): (?:\(none\)|\d+)$|\(empty\)$|^(?:command|directory): .*$"
    r"|^\[(?:current working directory|python interpreter|output was truncated).*$"
    r"|^(?:wall time|chunk id|original token count): .*$"
    r"|^[<(]no output[>)]$",
    re.IGNORECASE | re.MULTILINE,
)
_STATUS_LINE = re.compile(
    r"\s*(?:HTTP(?:/[\d.]+)? |(?:http )?status(?:[ _]code)?[:=] ?|<Response \[)([1-5]\d\d)\b(?![.,]\d)", re.IGNORECASE
)
_EXIT_KEYS = ("exitcode", "returncode", "exitstatus", "rc")
_STATUS_KEYS = ("statuscode", "httpstatus", "httpstatuscode", "httpcode", "status")
_OUTPUT_KEYS = ("stdout", "output", "result", "content", "out", "stderr", "err", "error")
_MESSAGE_KEYS = ("error", "errors", "message", "detail", "errormessage", "msg", "title", "body", "text", "content")
_TELLING_KEY = re.compile(r"""(?:code|status|error|errors|success|ok|rc)["']\s*:""", re.IGNORECASE)


class Opened(NamedTuple):
    output: str
    """Free of terminal codes. Of a long one, the start and the end."""
    exit_code: int | None = None
    status: int | None = None
    body: dict[str, Any] | None = None
    """With its keys in lower case, and without their underscores."""


def opened(text: str) -> Opened:
    if (body := _body(text.strip())) is not None:
        return _of_body(text, body)
    text = _ends(text)
    for edge in text[-_EDGE_CHARS:], text[:_EDGE_CHARS]:
        found = _EXIT_TAG.search(edge) or _EXIT_FIELD.match(text[:_EDGE_CHARS]) or _exit_line(edge, text)
        if found:
            streams = (stream[2].replace("\\n", "\n") for stream in _STREAM.finditer(text) if found.re is _EXIT_FIELD)
            output = "\n".join(streams) or _EXIT_LINE.sub("", text)
            return Opened(_WRAPPING.sub("", _EXIT_TAG.sub("", output)).strip(), int(found["code"]))
    status = _STATUS_LINE.match(text)
    return Opened(text, status=int(status[1]) if status else None)


def without_envelope(text: str) -> str:
    result = opened(text)
    return text if result.exit_code is None else result.output


def message_in(value: Any) -> str:
    """What a body says went wrong."""
    for _ in range(4):
        if isinstance(value, str):
            value = _body(value.strip(), must_tell=False) or value
        if isinstance(value, list) and value:
            value = value[0]
        elif isinstance(value, dict):
            fields = _plain_keys(value)
            value = next((fields[key] for key in (*_MESSAGE_KEYS, "data", "reason") if _says(fields.get(key))), "")
    return as_text(value) if value else ""


def _says(value: Any) -> bool:
    return bool(value) and value is not True


def _exit_line(edge: str, text: str) -> re.Match[str] | None:
    """One that has more than a header before it, and more than a footer after it, is part of the output."""
    for found in reversed(list(_EXIT_LINE.finditer(edge))):
        if text.endswith(edge) and not _WRAPPING.sub("", edge[found.end() :]).strip():
            return found
        if text.startswith(edge) and edge[: found.start()].count("\n") <= 2 * (":" in edge[: found.start()]):
            return found
    return None


def _of_body(text: str, body: dict[str, Any]) -> Opened:
    inner = next(
        (_plain_keys(body[k]) for k in ("metadata", "result", "response") if isinstance(body.get(k), dict)), {}
    )
    fields = inner | body
    has_streams = "stdout" in fields or "stderr" in fields
    if (code := _number(fields, (*_EXIT_KEYS, "code", "status") if has_streams else _EXIT_KEYS)) is not None:
        streams = (part[key] for part in (inner, body) for key in _OUTPUT_KEYS if isinstance(part.get(key), str))
        return Opened(_ends("\n".join(streams)).strip(), code, body=body)
    # A bare "code" may be a product's or a town's.
    status = _number(fields, (*_STATUS_KEYS, "code") if {"message", "msg"} & fields.keys() else _STATUS_KEYS)
    return Opened(_ends(text), status=status if status and 100 <= status < 600 else None, body=body)


def _number(fields: dict[str, Any], keys: tuple[str, ...]) -> int | None:
    numbers = (re.fullmatch(r"(-?\d{1,3})(?: [A-Z][A-Za-z ]+)?", str(fields.get(key))[:50]) for key in keys)
    return next((int(number[1]) for number in numbers if number), None)


def _body(text: str, *, must_tell: bool = True) -> dict[str, Any] | None:
    if not text.startswith("{") or len(text) > _LARGEST_BODY or (must_tell and not _TELLING_KEY.search(text)):
        return None
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # Frameworks print a dict that a tool returns.
        is_printed = text.startswith("{'") and len(text) <= _LARGEST_LITERAL
        if isinstance(body := ast.literal_eval(text) if is_printed else json.loads(text), dict):
            return _plain_keys(body)
    return None


def _plain_keys(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower().replace("_", ""): value for key, value in fields.items()}


def _ends(text: str) -> str:
    if len(text) > _HEAD_CHARS + _TAIL_CHARS:
        text = f"{text[:_HEAD_CHARS]}\n{text[-_TAIL_CHARS:]}"
    return without_terminal_codes(text)
