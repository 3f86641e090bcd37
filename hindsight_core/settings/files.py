"""Reads a settings file as text, however an editor or a shell saved it."""

import codecs
import os
from pathlib import Path

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError

MAX_FILE_BYTES = 256_000


def check_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a file's path", value)
    return Path(os.path.expanduser(value)).absolute()  # noqa: PTH111 (pathlib's raises on an unknown ~user)


def read_text(path: Path, called: str | None = None) -> str:
    """Bytes that are not UTF-8 become surrogates, so that they matter only in a value that is used."""
    called = called or str(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "It is not a valid path"
        raise InvalidInputError(f"Cannot read {called}: {reason}. Check the path.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{called} is over {MAX_FILE_BYTES:,} bytes. Check that it is the right file.")
    try:
        text = content.decode(_encoding(content), "surrogateescape")
    except UnicodeError:
        text = "\x00"
    # PowerShell's >> appends UTF-16 to a UTF-8 file, which shows as NULs.
    if "\x00" in text:
        raise InvalidInputError(f"{called} is not text, or mixes encodings. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")


def _encoding(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, the zero half of the first character tells.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(content.find(0, 0, 2), "utf-8")
