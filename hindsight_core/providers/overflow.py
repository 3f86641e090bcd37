"""Tells a model's "this is too long" from its other refusals, by the words that providers and servers use."""

import re

_WINDOW = r"context[ _-]?(?:length|window|size|limit)"
_PASSES = r"(?:exceed\w*|overflow\w*|(?:greater|longer|larger|more) than|too (?:long|large|big) for|not fit)"
_SENT = r"(?:prompt|input|conversation|messages?)"
_OVERFLOW = re.compile(
    "|".join(
        [
            rf"(?:context|{_WINDOW})[ _-]?(?:(?:is|was|has been) )?(?:exceed|overflow|full\b|reached|too small)",
            rf"{_PASSES}[ _].{{0,60}}(?:{_WINDOW}|model(?:'s)? (?:token limit|length)|max_(?:model|seq)_len)",
            rf"(?:max(?:imum)?|configured) (?:{_WINDOW}|(?:prompt|input) length)|{_WINDOW} of only",
            rf"{_SENT}[ _](?:is |was |are )?too[ _](?:long|large)",
            rf"{_SENT}[ _](?:token count|tokens?|length).{{0,60}}{_PASSES}",
            rf"{_SENT} exceeds (?:the )?max(?:imum)? (?:length|tokens)",
            rf"reduce the length of (?:the|your) {_SENT}",
            r"too many (?:input |prompt |total text )?(?:tokens|bytes)|token limit (?:was )?exceeded",
            r"tokens? (?:in (?:the )?request|of .{0,30}).{0,20}(?:exceeds?|more than) max",
            r"range of input length|too large for model with|request_too_large|longer than the (?:maximum )?model",
            r"`inputs` (?:tokens \+ `max_new_tokens` must be|must have less than)",
            r"(?:上下文|输入|prompt).{0,10}(?:超长|过长|超[过出].{0,10}(?:长度|限制|上限))|超[过出].{0,10}上下文",
        ]
    ),
    re.IGNORECASE,
)
# These speak of tokens and limits too, but pass with time.
_RATE_LIMIT = re.compile(
    r"rate[ _-]?limit|throttl|too ?many ?requests|quota|resource[ _]?exhausted|please wait"
    r"|(?:tokens?|requests?)[ _]per[ _](?:sec|min|hour|day|month)|\b(?:[IO]?TPM|TPD|RPM)\b|(?:daily|monthly) token",
    re.IGNORECASE,
)


def says_overflow(words: str) -> bool:
    return bool(_OVERFLOW.search(words))


def says_rate_limit(words: str) -> bool:
    return bool(_RATE_LIMIT.search(words))
