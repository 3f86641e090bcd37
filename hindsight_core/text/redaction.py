"""Replaces keys, tokens and passwords with `[REDACTED]`, in text and in plain values."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

from hindsight_core.model.plain import as_text
from hindsight_core.text.secrets import find_secrets, merged
from hindsight_core.text.secrets.echoes import Echoes
from hindsight_core.text.secrets.layouts import is_secret_cookie, secret_cookies
from hindsight_core.text.secrets.names import ABOUT_A_SECRET, CUE, Label, label_of, words_of
from hindsight_core.text.secrets.values import REDACTED, SCHEME, Span, is_secret

__all__ = ["REDACTED", "Redactor", "redact", "redact_value"]

# In {"name": "DB_PASSWORD", "value": …}, one field says what another holds.
_NAMING_FIELDS = ("name", "key", "parameterkey", "field", "label", "element", "selector", "variable", "header", "type")
_HOLDING_FIELDS = ("value", "parametervalue", "text", "default")
_WIDGET = re.compile(r"[ _-](?:input|field|box|textbox)\b", re.IGNORECASE)
_ACCOUNT = re.compile(r"(?:user(?:name)?|db|database|dbname|host)\W{1,5}(\w+)|//(\w+)", re.IGNORECASE)


def redact(text: str) -> str:
    return _replaced(text, find_secrets(text))


def redact_value(value: Any) -> Any:
    """Redact a plain value all the way down."""
    return Redactor().redact(value)


class Redactor:
    """Redacts the values of one task or conversation, and remembers their secrets, which tools like to quote back."""

    def __init__(self) -> None:
        self._echoes = Echoes()

    @property
    def knows_secrets(self) -> bool:
        return bool(self._echoes)

    def redact(self, value: Any) -> Any:
        found: list[str] = []
        cleaned = _cleaned(value, None, found)
        if not found:
            return self.without_echoes(cleaned)
        # A password that is also the user's or the database's name is no secret wherever that name stands.
        has_words = any(secret.isalpha() for secret in found)
        names = {name for pair in _ACCOUNT.findall(as_text(cleaned)) for name in pair} if has_words else set()
        for secret in set(found):
            if not (secret.isalpha() and secret in names):
                self._echoes.add(secret)
        return self.without_echoes(cleaned)

    def without_echoes(self, value: Any) -> Any:
        if not self._echoes:
            return value
        return _mapped(value, lambda text: _replaced(text, merged(self._echoes.find(text))))


def _replaced(text: str, spans: Iterable[Span]) -> str:
    kept: list[str] = []
    copied_to = 0
    for start, end in spans:
        kept += text[copied_to:start], REDACTED
        copied_to = end
    return "".join(kept) + text[copied_to:]


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, int) and not isinstance(value, bool):
        return REDACTED if change(str(value)) == REDACTED else value
    return change(value) if isinstance(value, str) else value


def _cleaned(value: Any, label: Label | None, found: list[str]) -> Any:
    """`label` is that of the field that holds the value. Each secret is added to `found`."""
    if isinstance(value, dict):
        return {redact(key): _cleaned(value[key], its, found) for key, its in _field_labels(value, label).items()}
    if isinstance(value, list):
        return _cleaned_list(value, label, found)
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    text = str(value)
    spans = find_secrets(text) if isinstance(value, str) else []
    if label is Label.AMBIGUOUS and "=" in text:  # It may be a Cookie header's value.
        spans = merged([*spans, *secret_cookies(text)])
    if label and is_secret(label, text):
        scheme = SCHEME.match(text)
        found += [text[scheme.end() if scheme else 0 :], *(text[start:end] for start, end in spans)]
        return REDACTED
    found += (text[start:end] for start, end in spans)
    return _replaced(text, spans) if spans else value


def _field_labels(fields: dict[str, Any], inherited: Label | None) -> dict[str, Label | None]:
    names = [name for key, name in fields.items() if key.lower() in _NAMING_FIELDS and isinstance(name, str)]
    named = next(filter(None, (_label(_WIDGET.sub("", name[-200:])) for name in names)), None)
    labels = {}
    for key, value in fields.items():
        label = _label(key) or (named if key.lower() in _HOLDING_FIELDS else None)
        if inherited and label in (None, Label.FAINT) and ABOUT_A_SECRET.isdisjoint(words_of(key[-80:])):
            is_cookie = inherited is Label.AMBIGUOUS and isinstance(value, str) and is_secret_cookie(key, value)
            label = Label.CREDENTIAL if is_cookie else inherited
        labels[key] = label
    return labels


def _label(name: str) -> Label | None:
    return label_of(name) if CUE.search(name[-80:].lower()) else None


def _cleaned_list(items: list[Any], label: Label | None, found: list[str]) -> list[Any]:
    if items and all(isinstance(item, str) for item in items):
        if len(items) == 2 and (its := _label(items[0])) and is_secret(Label.AMBIGUOUS, items[1]):
            return [_cleaned(items[0], None, found), _cleaned(items[1], its, found)]
        if any(item.startswith("-") for item in items):
            items = _cleaned_command(items, found)
    return [_cleaned(item, label, found) for item in items]


def _cleaned_command(words: list[str], found: list[str]) -> list[str]:
    """A command as a list, in which a flag and its value are separate items."""
    line = " ".join(words)
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    spans: list[list[Span]] = [[] for _ in words]
    for start, end in find_secrets(line):
        number = bisect_right(starts, start) - 1
        if end < starts[number + 1]:
            found.append(line[start:end])
            spans[number].append((start - starts[number], end - starts[number]))
    return list(map(_replaced, words, spans))
