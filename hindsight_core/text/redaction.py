"""Removes keys, tokens and passwords. Every pattern is bounded or anchored, so time is linear in the text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

REDACTED = "[REDACTED]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pin|cvv|cvc|otp)|[_-](?:pass|pwd)|secret|credentials?|cookie"
    r"|authorization|(?:api|access|secret|private|signing|encryption|account|license|master|subscription)[ _-]?key"
    r"|(?<!page[_-])(?<!page)(?<!next[_-])(?<!next)token|密码|口令|密钥|秘钥|令牌)"
)
_HOLDS_SECRET = re.compile(f"{_SECRET_NAME}s?$(?<!tokens)", re.IGNORECASE)

_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)"
    r"|(?<![A-Za-z0-9_-])(?:"
    r"sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|(?:hf|npm|gsk)_[A-Za-z0-9]{20,}|lsv2_\w{20,}"
    r"|(?:pypi|xai|pplx)-[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r")",
    re.ASCII,
)
_QUOTED = r"""\\"[^"\n]{1,2000}?\\"|"(?:[^"\\\n]|\\.){1,2000}"|'[^'\n]{1,2000}'"""
# A value ends where the next parameter of a URL, or the Chinese around it, begins.
_BARE = r"""(?:[!#-%(-~]|&(?!\w{1,40}=))+|[^\s"'，。；&]+"""
_ASSIGNMENT = re.compile(
    f"""(?P<name>{_SECRET_NAME})(?P<link>\\\\?["']?[ \\t]{{0,8}}(?:=>|[=:：]|是|为)[ \\t]{{0,8}}"""
    f"""| (?:(?:for|of|to) \\S{{1,40}} (?:\\S{{1,40}} )?)?(?:is now|is|was|to|as):? | )"""
    f"""(?P<scheme>(?:bearer|basic|token) )?(?P<value>{_QUOTED}|{_BARE})""",
    re.IGNORECASE,
)
_IN_CONTEXT = re.compile(
    r"(?P<lead>://[^\s:/@]{0,200}:)[^\s]{1,200}(?=@[\w\[])(?<!/)"
    r"|(?P<bearer>\bBearer )(?=[\w.~+/-]{0,200}[\d_.-][\w])[\w.~+/=-]{8,}"
    r"|(?P<query>[?&](?:key|sig|signature|x-amz-signature)=)[^\s&\"']{12,}"
    r"|(?P<curl>\bcurl .{0,200}?(?:-u|--user) [^\s:]{1,200}:)\S+"
    r"|(?P<flag>--(?:password|token|secret|api-key) )[^\s-]\S*",
    re.IGNORECASE,
)
_CUES = re.compile(r"pass|pwd|pin|cv[vc]|otp|secret|credential|cookie|authoriz|key|token|密|秘|令")
_CONTEXT_CUES = re.compile(r"://|bearer |[?&]|curl |--")
_LOOKS_GENERATED = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}|[a-z][A-Z]|\w[!@#$%^*_+]\w|\w-\w+-\w")
_STATE_WORDS = frozenset(
    """
    a an the my your our his her their its this that it no not none null true false now still also too very being in
    on at for and or to be just only about already always never invalid incorrect wrong required missing expired empty
    blank correct valid weak strong long short secure safe secret same different unknown unchanged old new reset
    changed updated set stored saved sent needed locked broken working case must cannot please ok fine good bad
    """.split()  # noqa: SIM905
)
_NEXT_WORD = re.compile(" [a-z]+(?![\\w:=])")
_SHORTEST_ECHO = 6


def redact(text: str) -> str:
    text = _SHAPES.sub(REDACTED, text)
    lowered = text.lower()
    if _CONTEXT_CUES.search(lowered):
        text = _IN_CONTEXT.sub(_redact_in_context, text)
    return _redact_assignments(text) if _CUES.search(lowered) else text


def redact_value(value: Any, known: Iterable[str] = ()) -> Any:
    """Redact a plain value all the way down, along with any `known` secrets that it echoes."""
    if isinstance(value, str):
        for secret in known:
            value = value.replace(secret, REDACTED)
        return redact(value)
    if isinstance(value, list):
        return [redact_value(item, known) for item in value]
    if isinstance(value, dict):
        return {
            redact(key): REDACTED if _is_secret(key, item) else redact_value(item, known) for key, item in value.items()
        }
    return value


def secrets_in(value: Any) -> Iterator[str]:
    """The strings under secret-sounding keys, which tools like to quote back in their errors."""
    if isinstance(value, list):
        for item in value:
            yield from secrets_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and len(item) >= _SHORTEST_ECHO and _is_secret(key, item):
                yield item
            else:
                yield from secrets_in(item)


def _is_secret(key: str, value: Any) -> bool:
    return bool(value) and value is not True and bool(_HOLDS_SECRET.search(key[-40:]))


def _redact_in_context(match: re.Match[str]) -> str:
    lead = match[match.lastgroup or 0]
    is_port_and_path = match["lead"] and re.match(r"\d+/", match[0][len(lead) :])
    return match[0] if is_port_and_path else lead + REDACTED


def _redact_assignments(text: str) -> str:
    kept, copied_to, search_from = [], 0, 0
    while match := _ASSIGNMENT.search(text, search_from):
        value = match["value"]
        quote = value[: 2 if value[0] == "\\" else 1] if value[-1] in "\"'" else ""
        secret = value[len(quote) : -len(quote)] if quote else value.rstrip(".,;)}]")
        if not secret or not _gives_a_secret(match, secret, bool(quote)):
            # The word that followed may itself be the name of a secret.
            search_from = max(match.start("value"), match.end() - 40)
            continue
        start = match.start("value") + len(quote)
        kept += [text[copied_to:start], REDACTED]
        copied_to = search_from = start + len(secret)
    return "".join(kept) + text[copied_to:]


def _gives_a_secret(match: re.Match[str], value: str, is_quoted: bool) -> bool:
    """Tells "the password is hunter2" from "the password is wrong" and "password reset"."""
    link = match["link"].strip("\\\"' \t").lower()
    if value.startswith(REDACTED[:-1]):
        return False
    if link in ("=", "=>") or (link and (is_quoted or match["scheme"])) or _LOOKS_GENERATED.search(value):
        return True
    if value.lower().rstrip("!?:") in _STATE_WORDS:
        return False
    is_password = match["name"].lower().startswith(("pass", "密码", "口令"))
    if link in (":", "："):
        starts_a_sentence = value.isalpha() and _NEXT_WORD.match(match.string, match.end())
        return is_password or not starts_a_sentence
    return is_password and link in ("is", "is now", "是", "为") and value.isascii()
