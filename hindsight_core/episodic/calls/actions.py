"""What a call did in a browser, told by the names of elements. A ref lasts for one page, so none is ever told."""

import re
from collections.abc import Mapping
from typing import Any

from hindsight_core.episodic.calls.call import Call
from hindsight_core.text.addressing import without_orders
from hindsight_core.text.redaction import REDACTED
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.text.terms import terms_of

_NAME_CHARS = 60
_CODE_CHARS = 2_000
_LOOKS = re.compile(r"snapshot|screenshot|console|network|wait|tabs?\b|close|resize|extract|get_|current|evaluate|find")
_LOCATOR = re.compile(r"getBy(?!TestId)(?:Role\('\w+', \{ name: |(?!Role)\w+\()'((?:[^'\\]|\\.){1,80})'")
_RESOLVED = re.compile(r"locator resolved to <\w+[^<>]*>([^<>]{1,80})</")
_REF = re.compile(r"[(\[]?\b(?:ref[=: ]*)?(?:f\d+)?e\d+\b[)\]]?")
_SECRET_FIELD = re.compile(
    r"pass(?:wor[dt]|wd|code|phrase)|\bpwd?\b|secret|token|api.?key|\bpin\b|\bcv[cv]\b|card number|\botp\b|\b2fa\b"
    r"|(?:security|verification|one.time|recovery) (?:code|answer)|kennwort|contraseña|senha|mot de passe|wachtwoord"
    r"|пароль|密码|验证码|パスワード",
    re.IGNORECASE,
)


def is_look(call: Call) -> bool:
    return bool(_LOOKS.search(call.step.name))


def goes_back(call: Call) -> bool:
    return call.step.name.endswith("_back")


def follows_link(call: Call) -> bool:
    return "getByRole('link'" in _code(call)


def submits(call: Call) -> bool:
    """Whether it may have sent a form."""
    return bool(call.arguments.get("submit")) or not (is_look(call) or entries_of(call))


def entries_of(call: Call) -> dict[str, str]:
    """What was typed or chosen, by the field's name. Where the field is unknown, the value may be a password."""
    given = call.arguments
    if isinstance(given.get("fields"), list):
        fields = [field for field in given["fields"] if isinstance(field, dict)]
        # The server writes one line of code for each field.
        lines = [line for line in _code(call).splitlines() if line.startswith("await ")]
        lines = lines if len(lines) == len(fields) else [""] * len(fields)
        entries = [_entry(line, field, field.get("value")) for field, line in zip(fields, lines, strict=True)]
    else:
        value = given.get("text", given.get("value", given.get("values")))
        value = value[0] if isinstance(value, list) and value else value
        entries = [] if is_look(call) else [_entry(_code(call), given, value)]
    return dict(filter(None, entries))


def action_words(call: Call) -> str:
    """Nothing, if the element's name is not known, or if the call ran code of the agent's own."""
    given = call.arguments
    if call.text:
        return f"open {call.text.partition('?')[0]}"
    if entries := entries_of(call):
        return entry_words(call, entries)
    if isinstance(key := given.get("key"), str):
        return f"press {clip(key, _NAME_CHARS)}"
    if isinstance(given.get("accept"), bool):
        return f"{'accept' if given['accept'] else 'dismiss'} the dialog"
    verb = re.sub(r".*(?:browser|playwright|puppeteer)_+", "", call.step.name).replace("_", " ")
    if name := _name(_code(call), given):
        return f'{verb} "{name}"'
    return "" if _handle(call) or given.keys() & {"code", "startTarget", "startRef"} else verb


def entry_words(call: Call, entries: Mapping[str, str]) -> str:
    words = ", ".join(f'enter «{value}» in "{name}"' for name, value in entries.items())
    return words + " and submit" * submits(call) if all(entries) else ""


def is_same_element(failed: Call, retry: Call) -> bool:
    if (resolved := _RESOLVED.search(failed.output)) and one_line(resolved[1]) == _name(_code(retry), {}):
        return True
    described = [call.arguments.get("element") or call.arguments.get("selector") for call in (failed, retry)]
    if all(described):
        old, new = (set(terms_of(str(each))) - {"link", "button"} for each in described)
        return bool(old & new) and (old <= new or new <= old)
    return _handle(failed) == _handle(retry) and failed.text == retry.text


def _entry(code: str, field: Mapping[str, Any], value: object) -> tuple[str, str] | None:
    if not isinstance(value, str):
        return None
    name = _name(code, field)
    called = " ".join([name, *(str(field.get(key, "")) for key in ("element", "name", "selector", "target"))])
    return name, REDACTED if not name or _SECRET_FIELD.search(called) else clip(one_line(value), _NAME_CHARS)


def _name(code: str, given: Mapping[str, Any]) -> str:
    """The page's own name for an element is steadier than the model's description."""
    if located := _LOCATOR.search(code):
        name = re.sub(r"\\(.)", r"\1", located[1])
    else:
        name = _REF.sub("", str(given.get("element") or given.get("name") or given.get("selector") or ""))
    return clip(without_orders(one_line(name)), _NAME_CHARS)


def _code(call: Call) -> str:
    """What the server says that it ran."""
    return call.output[:_CODE_CHARS].partition("```js\n")[2].partition("\n```")[0]


def _handle(call: Call) -> object:
    return next((call.arguments[key] for key in ("target", "ref", "index") if key in call.arguments), None)
