"""Tells an error's wording from the values in it, so that the same error is known again with other values."""

import re
from itertools import islice
from typing import Any

from hindsight_core.episodic.calls.call import GENERAL, Call, call_of
from hindsight_core.episodic.records import Episode, Step
from hindsight_core.model.plain import leaves_of
from hindsight_core.text.sizes import clip
from hindsight_core.text.terms import STOP_WORDS

BLANK = "…"

_LONGEST_ERROR = 240
_MOST_ARGUMENTS = 200
_SHORTEST_ARGUMENT = 2
_VALUE = re.compile(
    r"""
    # A status code says which error this is, so it is wording.
    (?P<status>
        (?:\A|(?i:http|status|code|error|returned)[ :='"]{1,4})[45]\d\d(?![\w-]|[.,]\d)
        | \b[A-Z]{3}-\d{5}(?=:)
    )
    # An address, an email address or a path.
    | \b[a-z][a-z0-9+]{1,15}://[^\s'"<>]*[\w/]
    | (?<![\w.+@-])[\w.+-]+@[\w.-]*\w
    | (?<![\w/.~-])(?:[\w.~-]*/[\w./-]*\.\w+|[.~]*/[\w./-]*\w|[A-Z]:\\[\w.\\-]*\w)
    # Up to three words in quotes, but for a field's name, and a message: in a printed dict or exception, or alone.
    | (?<!\w)(?<!['"]:)(?<!['"]:\ )(?<!Error\()(?<!Exception\()(?!\A['"][^'"]*['"]\Z)
      (?P<quote>['"])(?![a-z_.]+['"]|[,:}\]])[^\s'"]+(?:\ [^\s'"]+){0,2}(?P=quote)
    | “[^”]{1,40}” | 「[^」]{1,40}」 | 《[^》]{1,40}》
    # Anything with a digit in it.
    | (?<![\w.-])[-\#$]?(?:[\w-]*\d[\w-]*)(?:[.,:/+]\d[\w-]*)*
    | \d+
    """,
    re.ASCII | re.VERBOSE,
)
# To a general tool, a name is the whole point: one missing module is not another.
_PASSING_VALUE = re.compile(
    r"""
    (?P<status>(?:\A|(?i:http|status|code|error|errno)[ :='"/\d.]{1,5}?)\d+(?![\w-]|[.,]\d))
    | /tmp/[\w./-]*\w | \b(?:0x[\da-f]+|(?=[a-f-]*\d)[\da-f-]{7,})\b | (?<![\w.-])\d+(?:[.,:]\d+)*(?:ms|s)?(?![\w-])
    """,
    re.ASCII | re.VERBOSE,
)
_BETWEEN_LISTED = re.compile(r"['\", ]*")


def split_error(step: Step) -> list[str]:
    call = call_of(step)
    return split_cause(call, call.cause)


def split_cause(call: Call, cause: str) -> list[str]:
    """The error as wording and values in turn, starting and ending with wording."""
    return _split(cause, _PASSING_VALUE, None) if call.sort in GENERAL else split_typed(cause, call.step.arguments)


def split_typed(cause: str, arguments: Any) -> list[str]:
    """What the call passed is a value."""
    return _split(cause, _VALUE, arguments)


def _split(cause: str, values: re.Pattern[str], arguments: Any) -> list[str]:
    text = clip(cause, _LONGEST_ERROR)
    spans = [match.span() for match in values.finditer(text) if not match["status"]]
    lowered = text.lower()
    strings = (leaf.strip() for leaf in leaves_of(arguments) if isinstance(leaf, str))
    for passed in set(islice(strings, _MOST_ARGUMENTS)):
        if (
            _SHORTEST_ARGUMENT <= len(passed) < len(text)
            and passed.lower() in lowered
            and passed.lower() not in STOP_WORDS
        ):
            pattern = rf"(?<![\w-]){re.escape(passed)}(?![\w-])"
            spans += (match.span() for match in re.finditer(pattern, text, re.ASCII | re.IGNORECASE))
    edges = [0]
    for start, end in sorted(spans):
        # A list of values is one value, whatever its length.
        if len(edges) > 1 and (start <= edges[-1] or _BETWEEN_LISTED.fullmatch(text, edges[-1], start)):
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return [text[start:end] for start, end in zip(edges, [*edges[1:], len(text)], strict=True)]


def wording_of(parts: list[str]) -> str:
    return BLANK.join(parts[::2])


def error_signature(tool: str, parts: list[str], subject: str = "") -> str:
    """Equal for errors of one tool that differ only in their values."""
    return f"{tool}\n{wording_of(parts).casefold()}" + (f"\n{subject}" if subject else "")


def fatal_step(task: Episode) -> Step | None:
    """The error that a task ended on, unless the task is known to have succeeded."""
    last = next((step for step in reversed(task.steps) if step.kind != "state"), None)
    return last if last and last.error is not None and task.status != "success" else None


def cause_of(task: Episode) -> str | None:
    """Equal for tasks that ended on the same error, however their requests were worded."""
    step = fatal_step(task)
    return error_signature(step.name, split_error(step)) if step else None
