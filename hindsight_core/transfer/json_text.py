"""JSON that people can read and a terminal cannot be commanded by."""

import json
import re
from datetime import datetime

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")


def json_text(value: object, indent: int | None = None) -> str:
    """Letters of any script stay as they are; what would not print is escaped."""
    return _BEYOND_ASCII.sub(_escaped, json.dumps(value, ensure_ascii=False, indent=indent, default=datetime.isoformat))


def _escaped(run: re.Match[str]) -> str:
    return run[0] if run[0].isprintable() else json.dumps(run[0])[1:-1].replace("\x7f", "\\u007f")
