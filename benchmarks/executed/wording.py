"""How the scripted model compares calls, and carries its own values into recalled ones."""

import re
from collections.abc import Mapping
from urllib.parse import urljoin

from benchmarks.executed.task import Call

ALIKE = 0.6
CUT = "…"

_ORIGIN = re.compile(r"https?://[^/\s]+")
_REQUEST = re.compile(r"(GET|POST|PUT|PATCH|DELETE) ((?:http|/)\S*)")
_QUERY = re.compile(r"(?:SELECT|INSERT|UPDATE|DELETE|PRAGMA|CREATE|ALTER|DROP|WITH) ")


def words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", _ORIGIN.sub("", text))))


def among(word: str, text: str) -> bool:
    return word.casefold() in words(text.casefold())


def spelt(call: Call) -> str:
    """As much of a call as a recalled step spells out."""
    return f"{call.arguments['method']} {call.arguments['url']}" if call.tool == "http" else call.text


def kept(own: Call, other: Call) -> float:
    """The share of its own call's words that another has."""
    mine = words(spelt(own))
    return sum(among(word, spelt(other)) for word in mine) / len(mine)


def swapped(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"https?://[^/\s]+|\w+", lambda word: values.get(word[0], word[0]), text)


def phrase(text: str) -> re.Pattern[str]:
    """Matches the text, but not within a longer word or flag."""
    return re.compile(rf"(?<![\w-]){re.escape(text)}(?![\w-])")


def call_in(text: str, own: Call) -> Call | None:
    """The call that a recalled step names. One that is cut short cannot be made."""
    text = re.sub("[«»`]", "", text).strip()
    if not text or CUT in text:
        return None
    if request := _REQUEST.match(text):
        return Call("http", {"method": request[1], "url": urljoin(own.arguments.get("url", ""), request[2])})
    return Call("sql", {"query": text}) if _QUERY.match(text) else Call("bash", {"command": text})
