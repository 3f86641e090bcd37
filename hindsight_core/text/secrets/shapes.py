"""Secrets that need no name: keys with a vendor's prefix, private keys, and the secret parts of addresses."""

import re
from collections.abc import Iterator

from hindsight_core.text.secrets.values import Span, is_stand_in, is_unusual, looks_generated

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)"
)
_PREFIXED = re.compile(
    r"(?<![A-Za-z0-9_-])(?:"
    r"sk-(?![a-z]{1,12}(?:-[a-z]{1,12}){1,9}(?![\w-]))[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|rt|dt|ptt)-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}|lsv2_\w{20,}"
    r"|(?:hf|npm|gsk|r8|ntn|lin_api|sbp|shp(?:at|ss|ca|pa)|do[opr]_v1)_[A-Za-z0-9]{20,}|dapi[0-9a-f]{32}"
    r"|(?:pypi|xai|pplx|tvly|nvapi)-[\w-]{30,}|(?:sq0(?:atp|csp)-|dckr_pat_|hv[sb]\.|ATATT|AGE-SECRET-KEY-)[\w-]{20,}"
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r")",
    re.ASCII,
)
# Each has the text that it cannot match without, which is far quicker to look for.
_IN_CONTEXT = [
    ("://", r"://[^\s:/@]{0,200}:(?!\d+/)(?!PASSWORD@)([^\s\"'<>]{1,200})(?<!/)@(?=[\w\[$<{])", None),
    ("://", r"://([\w-]{16,200})@", looks_generated),
    ("@tcp(", r"\w:([^\s:]{1,200})@tcp\(", None),
    ("jdbc:oracle", r"jdbc:oracle:\w{1,8}:\w{1,60}/(\S{1,200})@", None),
    ("hooks.slack.com", r"hooks\.slack\.com/\w{1,20}/\w{1,20}/\w{1,20}/([\w/]{16,})", None),
    ("/webhooks/", r"/webhooks/\d{1,30}/([\w-]{30,})", None),
    (":aa", r"\d{8}:(AA[\w-]{30,})", None),
    ("bearer ", r"\b(?i:bearer) ([\w.~+/=-]{7,}[\w=])", is_unusual),
    ("signature=", r"(?i:(?:[?&-]|, )signature)=([\w%+/=-]{12,})", None),
    ("key=", r"[?&]key=([\w%+/=-]{12,})", is_unusual),
]
_CONTEXTS = [(cue, re.compile(pattern, re.ASCII), test) for cue, pattern, test in _IN_CONTEXT]


def of_known_shapes(text: str, lowered: str) -> Iterator[Span]:
    for shape in _PRIVATE_KEY, _PREFIXED:
        yield from (match.span() for match in shape.finditer(text))
    for cue, pattern, test in _CONTEXTS:
        if cue in lowered:
            for match in pattern.finditer(text):
                if not is_stand_in(match[1]) and (test is None or test(match[1][:200])):
                    yield match.span(1)
