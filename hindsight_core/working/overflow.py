"""Recognises a provider's complaint that a request is too long for the model."""

import re

_WORDING = re.compile(
    r"context[ _-]?(?:length|window|size)?[ _-]?(?:exceeded|overflow)|maximum context (?:length|window|size)"
    r"|exceed\w*[ _].{0,40}context[ _](?:length|window|size|limit)|(?:prompt|input) (?:is |was )?too (?:long|large)"
    r"|(?:input|prompt) (?:token count|tokens?|length).{0,60}exceed|too many (?:input|prompt) tokens"
    r"|maximum (?:prompt|input) length|reduce the length of the (?:messages|prompt)|range of input length"
    r"|exceeded model token limit|too large for model with|request_too_large|longer than the (?:maximum )?model",
    re.IGNORECASE,
)
_MOST_CAUSES = 8
_READ_CHARS = 4_000


def is_context_overflow(error: BaseException) -> bool:
    """Goes by the class name, code and wording of the error and its causes. A rate limit is no overflow."""
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES):
        if cause is None or getattr(cause, "status_code", None) == 429:
            break
        if _WORDING.search(f"{type(cause).__name__} {getattr(cause, 'code', '')} {str(cause)[:_READ_CHARS]}"):
            return True
        cause = cause.__cause__
    return False
