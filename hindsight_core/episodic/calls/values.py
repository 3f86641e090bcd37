"""Finds the values in a step that would be others next time, and marks them."""

import re
from collections.abc import Sequence, Set

from hindsight_core.episodic.calls.call import Call
from hindsight_core.episodic.calls.commands import Command, unquoted
from hindsight_core.episodic.results import references_in

OPEN, CLOSE = "«", "»"
MARKED = re.compile(f"{OPEN}[^{CLOSE}]*{CLOSE}")

# Past this a request describes a problem, and its numbers and names are no arguments.
_REQUEST_CHARS = 400
_RESULTS_READ = 3
_ASKED_VALUE = re.compile(r"""["“`']([^"”`'\n]{2,60})["”`'](?!\w)|([\w.+-]+@[\w.-]*\w|[\w.-]*\d(?:[\w.:-]*\w)?)""")
_NAMED = re.compile(r"\b(?:for|named|called|to) ([\w.-]*\w)|(\w+(?:[./_-]\w+)+)")
_NAMES_A_THING = re.compile(r"\b(?:add|install|remove|uninstall|-b|-c|create|clone) (?:-\S+ )*([A-Za-z][\w.-]*)")
_MESSAGE = re.compile(r"""git (?:commit|tag)\b.* -\w?m ["']([^"']+)["']""")
_LITERAL = re.compile(r"'((?:[^']|'')+)'")


def values_in(words: str, call: Call, command: Command | None, request: str, calls: Sequence[Call]) -> set[str]:
    """Those that came from the request, and ids that an earlier call returned."""
    request, literals = _errand(request), _LITERAL.findall(call.query)
    values = {quoted or bare for quoted, bare in _ASKED_VALUE.findall(re.sub(r"https?://[^/\s]+", " ", request))}
    values |= {value.removeprefix("v") for value in values if re.match(r"v\d+\.", value)}
    values |= {literal for literal in literals if values.intersection(re.findall(r"\d+", literal))}
    values |= {*_MESSAGE.findall(words), *(named_in(request, command) if command else ())}
    named = (*_NAMES_A_THING.findall(words), *(literal.strip("%") for literal in literals))
    values |= {word for word in named if re.search(rf"(?<!\w){re.escape(word.lower())}(?!\w)", request.lower())}
    earlier = [each for each in calls if each.number < call.number and each.has_worked][-_RESULTS_READ:]
    ids = (id for id in references_in(words) if id.isdigit() or re.fullmatch(r"[\da-f-]{7,}", id))
    return values | {id for id in ids if any(id in each.output for each in earlier)}


def named_in(request: str, command: Command) -> set[str]:
    """The command's operands that the request names, such as a file or a branch."""
    operands = {unquoted(word) for word in command.operands} - set(command.name.split())
    return operands & {name for names in _NAMED.findall(_errand(request)) for name in names}


def _errand(request: str) -> str:
    return request if len(request) <= _REQUEST_CHARS else request[:_REQUEST_CHARS].partition("\n")[0]


def marked(words: str, values: Set[str]) -> str:
    present = sorted((value for value in values if value and value in words), key=len, reverse=True)
    if not present or f"`{present[0]}`" == words:
        return words
    choices = "|".join(map(re.escape, present))
    kept = rf"{MARKED.pattern}|https?://[^/\s]+|[12]?>&[12]"
    pattern = rf"{kept}|(?P<value>(?:(?<![\w.])|(?<=\bv)|(?<=_))(?:{choices})(?![A-Za-z\d]|\.\d))"
    return re.sub(pattern, lambda found: f"{OPEN}{found[0]}{CLOSE}" if found["value"] else found[0], words)
