"""Reads a .env file. It is usually shared with other programs, so only lines that set our variables must be right."""

import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings.files import MAX_FILE_BYTES, read_text

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")


def read_dotenv(path: Path, ours: Collection[str], environment: Mapping[str, str]) -> dict[str, str]:
    """`${NAME}` is expanded as Compose does it: from the environment or an earlier line, and not in single quotes."""
    from dotenv.parser import parse_stream

    # The parser's time is quadratic in a run of spaces.
    text = re.sub(r"[^\S\n]{200,}", " ", read_text(path))
    variables: dict[str, str] = {}
    room = MAX_FILE_BYTES

    def expand(reference: re.Match[str]) -> str:
        nonlocal room
        name, default = reference.groups()
        value = environment.get(name, variables.get(name))
        value = value if default is None else value or default
        if value is None:
            raise KeyError(name)
        if (room := room - len(value)) < 0:
            raise InvalidInputError(f"{path} expands to over {MAX_FILE_BYTES:,} characters. Use fewer ${{...}}.")
        return value

    for key, value, (written, line), is_broken in parse_stream(io.StringIO(text)):
        line += written.count("\n", 0, len(written) - len(written.lstrip()))
        if is_broken and (named := [word for word in re.findall(r"\w+", written) if word in ours]):
            raise InvalidInputError(
                f"Line {line} of {path} cannot be read. Write {named[0]}=value, and close any quotes."
            )
        if key is not None and value is not None:
            try:
                variables[key] = value if _SINGLE_QUOTED.match(written) else _REFERENCE.sub(expand, value)
            except KeyError:
                if key in ours:
                    raise InvalidInputError(
                        f"{key} on line {line} of {path} refers to a ${{variable}} that is not set. "
                        "Set that one, or put the value in single quotes to keep it as written."
                    ) from None
    return variables
