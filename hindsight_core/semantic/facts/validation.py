"""Checks and redacts what callers and extractors hand in, on its way to becoming facts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.episodic.validation import storable
from hindsight_core.model.checks import (
    MAX_NAME_CHARS,
    check_choice,
    check_count,
    check_keys,
    check_list,
    check_name,
    check_number,
    check_optional_name,
    check_optional_time,
    check_text,
    check_time,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.semantic.facts.records import ORIGINS, Fact, FactRecord, Origin, Statement
from hindsight_core.text.redaction import REDACTED, redact, redact_value

MAX_ENTITY_CHARS = 1_000
TRIPLE = ("subject", "relation", "object")
_FACT_KEYS = (*TRIPLE, "id", "valid_from", "valid_to", "confidence", "sources", "at")
_MOST_FEEDBACK = 2**31
_LONGEST_BARE_VALUE = 3
_EDGE = "(?:(?<![A-Za-z0-9])|(?![A-Za-z0-9]))"
_RELATION_THEN_OBJECT = re.compile(
    r"((?:(?:no longer|not|never|now|does not|doesn't|is|has) )*\S+(?: (?:in|at|to|for|with|on|of|from|by))?) (.+)"
)


class Claim(NamedTuple):
    """A fact on its way in. With an id it replaces that fact; without, it adds to any with the same names."""

    subject: str
    relation: str
    object: str
    statements: tuple[Statement, ...]
    id: str | None = None


def clean_name(name: str, value: object, limit: int = MAX_ENTITY_CHARS) -> str:
    return check_text(name, storable(check_text(name, value, limit)).strip())


def fields_of(item: object) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if isinstance(item, str | bytes) or not isinstance(item, Sequence):
        raise wrong_type("A fact", "(subject, relation, object) or a dict", item)
    if len(item) != len(TRIPLE):
        raise InvalidInputError(f"A fact has three parts, not {len(item)}. Pass (subject, relation, object).")
    return dict(zip(TRIPLE, item, strict=True))


def claim_of(item: object, now: datetime, origin: Origin = "stated") -> Claim:
    given = check_keys("The fact", fields_of(item), _FACT_KEYS)
    sources = [] if given.get("sources") is None else check_list("sources", given["sources"], "episode ids")
    shared = {
        "at": given["at"] if given.get("at") is not None else now,
        "origin": origin,
        **{key: given[key] for key in ("confidence", "valid_from", "valid_to") if given.get(key) is not None},
    }
    sources = list(dict.fromkeys(check_name("Each of sources", source) for source in sources))
    statements = tuple(_statement({**shared, "source": source}) for source in sources or [None])
    return Claim(*_triple(given), statements, check_optional_name("id", given.get("id")))


def triple_in(text: str, old: Fact) -> tuple[str, str, str]:
    """The parts of a fact's new text, told by those of the old that it keeps. A bare value is a new object."""
    text = check_text("text", text, 3 * MAX_ENTITY_CHARS).strip().rstrip(".。")
    verb, _, rest = old.relation.partition(" ")
    forms = "|".join(re.escape(f"{form} {rest}".strip()) for form in (verb, verb.removesuffix("s")))
    if same := re.fullmatch(rf"(.+?)\s*{_EDGE}(?:{forms}){_EDGE}\s*(.+)", text, re.IGNORECASE | re.DOTALL):
        if _is_same(same[1], old.subject):
            return old.subject, old.relation, same[2]
        if not any(_is_same(same[1][:end], old.subject) for end in _word_ends(same[1])):
            return same[1], old.relation, same[2]
        # As in "Ana no longer works at Acme".
        subject_end = next(end for end in _word_ends(text) if _is_same(text[:end], old.subject))
        return old.subject, text[subject_end : same.start(2)].strip(), same[2]
    for end in _word_ends(text):
        if _is_same(text[:end], old.subject) and (parts := _RELATION_THEN_OBJECT.fullmatch(text[end:].strip())):
            return old.subject, parts[1], parts[2]
    if len(text.split()) <= max(_LONGEST_BARE_VALUE, len(old.object.split())) and not _is_same(text.split()[0], "I"):
        return old.subject, old.relation, text
    raise InvalidInputError(
        f"{old.id!r} is a fact, and the parts of its new text cannot be told apart. Keep its subject or its relation, "
        f"as in '{old.subject} {old.relation} ...', or pass (subject, relation, object)."
    )


def _word_ends(text: str) -> list[int]:
    return [word.end() for word in re.finditer(r"\S+", text[: MAX_ENTITY_CHARS + 1])]


def _is_same(name: str, subject: str) -> bool:
    return key_of(name) == key_of(subject) or key_of(name) in THE_USER


def record_from(values: object) -> FactRecord:
    """Reads back `plain(record)`."""
    given = check_keys("A fact", values, [field.name for field in fields(FactRecord)])
    statements = check_list("statements", given.get("statements"), "dicts")
    if not statements:
        raise InvalidInputError("A fact has no statements. Give it at least one.")
    subject, relation, object_ = _triple(given)
    record = FactRecord(
        id=check_name("id", given.get("id")),
        subject=subject,
        relation=relation,
        object=object_,
        statements=tuple(
            _statement(with_times(check_keys("A statement", item, [field.name for field in fields(Statement)])))
            for item in statements
        ),
        helpful=check_count("helpful", given.get("helpful", 0), 0, _MOST_FEEDBACK),
        harmful=check_count("harmful", given.get("harmful", 0), 0, _MOST_FEEDBACK),
    )
    if not record.support:
        raise InvalidInputError("A fact has only statements that end it. Give it one that says that it held.")
    return record


def with_times(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values with their ISO times read. A year or a month stands for its start."""
    read = dict(values)
    for key in ("at", "valid_from", "valid_to"):
        if isinstance(text := read.get(key), str):
            try:
                read[key] = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
            except ValueError:
                raise InvalidInputError(f"{key} is not a date. Write it as 2026-06-01.") from None
    return read


def _triple(given: Mapping[str, Any]) -> tuple[str, str, str]:
    subject = clean_name("subject", given.get("subject"))
    relation = clean_name("relation", given.get("relation"), MAX_NAME_CHARS)
    object_ = clean_name("object", given.get("object"))
    # No part of ("wifi password", "is", "hunter2") is a secret by itself.
    is_secret = not redact(f"{subject} {relation} {object_}").endswith(object_)
    is_secret = is_secret or REDACTED in redact_value({relation.removesuffix(" is"): object_}).values()
    return subject, relation, REDACTED if is_secret else object_


def _statement(given: Mapping[str, Any]) -> Statement:
    valid_from = check_optional_time("valid_from", given.get("valid_from"))
    valid_to = check_optional_time("valid_to", given.get("valid_to"))
    if valid_from and valid_to and valid_to <= valid_from:
        raise InvalidInputError("valid_to is not after valid_from. Swap them, or leave one out.")
    return Statement(
        at=check_time("at", given.get("at")),
        source=check_optional_name("source", given.get("source")),
        origin=check_choice("origin", given.get("origin", "stated"), ORIGINS),
        confidence=check_number("confidence", given.get("confidence", 1), 0, 1),
        valid_from=valid_from,
        valid_to=valid_to,
    )
