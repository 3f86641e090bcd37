"""A memory tool in terms that any framework can wrap, with its flat JSON schema and the reading of its arguments.

The schemas use no `$ref`, union or `additionalProperties`, since some provider rejects each of those.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.access import workers_of
from hindsight_core.memory import Memory
from hindsight_core.model.checks import (
    MAX_NAME_CHARS,
    MAX_TEXT_CHARS,
    check_choice,
    check_count,
    check_text,
    suggestion,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.handles import Handle
from hindsight_core.model.plain import as_text, plain

Schema = dict[str, Any]

_WHOLE_NUMBER = re.compile(r"\s*-?\d{1,9}\s*", re.ASCII)
_SCOPE_ARGUMENT = re.compile(r"(user|agent|tenant)(_?id)?|scope|namespace", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Call:
    """Checked arguments from the model, beside what the application alone decides."""

    memory: Memory
    arguments: dict[str, Any]
    session_id: str | None
    for_user: bool


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class MemoryTool(Handle):
    name: str
    description: str
    schema: Schema = field(repr=False)
    act: Callable[[Call], str] = field(repr=False)
    read_only: bool = False
    destructive: bool = False

    @property
    def parameters(self) -> Schema:
        """The JSON schema, as a copy: frameworks edit what they are given."""
        return deepcopy(self.schema)

    def run(self, memory: Memory, arguments: object, session_id: str | None = None, *, for_user: bool = False) -> str:
        """The answer for the model. A `HindsightError` is worded for the model too.

        `session_id` is the conversation under way, if there is one. With `for_user`, what the model writes counts as
        the user's word, and may enter their profile.
        """
        given = read(self.name, self.schema, {} if arguments is None else arguments)
        return self.act(Call(memory, given, session_id, for_user))

    async def arun(
        self, memory: Memory, arguments: object, session_id: str | None = None, *, for_user: bool = False
    ) -> str:
        return await workers_of(memory).run(self.run, memory, arguments, session_id, for_user=for_user)


def text(description: str) -> Schema:
    return {"type": "string", "description": description}


def label(description: str) -> Schema:
    return text(description) | {"maxLength": MAX_NAME_CHARS}


def choice(description: str, choices: Sequence[str]) -> Schema:
    return text(description) | {"enum": list(choices)}


def record(required: Sequence[str] = (), /, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def read(name: str, schema: Schema, value: object) -> Any:
    """The value in the schema's type. Whatever a model can only have meant one way is accepted."""
    match schema["type"]:
        case "object":
            return _read_object(name, schema, _decoded(value))
        case "array":
            return _read_array(name, schema, _decoded(value))
        case "integer":
            return check_count(name, _as_whole(value), schema["minimum"], schema["maximum"])
        case _ if "enum" in schema:
            return check_choice(name, value.strip().lower() if isinstance(value, str) else value, schema["enum"])
        case _:
            return check_text(name, _as_string(value), schema.get("maxLength", MAX_TEXT_CHARS))


def _read_object(name: str, schema: Schema, value: object) -> dict[str, Any]:
    known = schema["properties"]
    if not isinstance(value, Mapping):
        raise wrong_type(name, f"an object with {', '.join(known)}", value)
    for key in map(str, value):
        if _SCOPE_ARGUMENT.fullmatch(key):
            raise InvalidInputError(f"{name} has no {key!r}: whose memory this is cannot be chosen. Leave it out.")
        if key not in known:
            raise InvalidInputError(f"{name} has no argument {key[:40]!r}. {suggestion(key, known)}")
    # Clients that fill in every field send null or "" for those they have nothing for.
    given = {key: item for key, item in value.items() if not _is_blank(item)}
    for key in schema["required"]:
        if key not in given:
            raise InvalidInputError(f"{name} needs {key!r}. Add it: {known[key]['description']}")
    return {key: read(f"{name}.{key}", known[key], item) for key, item in given.items()}


def _read_array(name: str, schema: Schema, value: object) -> list[Any]:
    if isinstance(value, str) and "enum" in schema["items"]:
        value = value.split(",")
    elif isinstance(value, Mapping):
        value = [value]
    if not isinstance(value, list | tuple):
        raise wrong_type(name, "a JSON array", value)
    if len(value) > schema["maxItems"]:
        raise InvalidInputError(f"{name} has {len(value):,} items. Pass at most {schema['maxItems']:,}.")
    return [read(f"{name}[{position}]", schema["items"], item) for position, item in enumerate(value)]


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip()) or (isinstance(value, list) and not value)


def _decoded(value: object) -> object:
    if isinstance(value, str) and len(value) <= MAX_TEXT_CHARS:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _as_whole(value: Any) -> object:
    is_whole = _WHOLE_NUMBER.fullmatch(value) if isinstance(value, str) else isinstance(value, float) and value % 1 == 0
    return int(value) if is_whole else value


def _as_string(value: object) -> object:
    """Models write an order number as a number, and a step's arguments as an object."""
    return as_text(plain(value)) if isinstance(value, int | float | list | Mapping) else value
