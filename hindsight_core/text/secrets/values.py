"""Whether a value can be a secret, or is a placeholder, a word, or some other ordinary thing."""

import re

from hindsight_core.text.secrets.names import Label, word_set

Span = tuple[int, int]

REDACTED = "[REDACTED]"
JUDGED_CHARS = 200
SCHEME = re.compile(r"(?:bearer|basic|token|apikey|api-key|bot|digest|negotiate|ntlm) (?=\S)", re.IGNORECASE)

_STAND_IN = re.compile(
    r"""
    \[REDACTED.* | \$[{(].* | \$(?:[A-Z][A-Z_\d]*|[a-z_]+|\d|env:\w+) | \{\{.* | \#?\{[\w.\[\]'"()!:]*\}?
    | <[^<>]*>? | \[[A-Za-z_ ]+\]* | [A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD)
    | %(?:\w+%|\(\w+\)?s?|[sdrv]) | [\W_]+ | .{0,12}(?:\.\.\.|…|\*\*\*|[xX]{5}).{0,12}
    | (?i:(?:your|insert|enter|replace)[_ -][a-z_ -]+ | [a-z_ -]+[_ -]here | !secret | !vault | !ref
        | none|null|nil|undefined|true|false|yes|no|n/a|todo|redacted)
    """,
    re.VERBOSE,
)
_OTHER_THING = re.compile(
    r"""
    (?:~|\.{1,2})?/[a-z_.][a-z\d_.-]*(?:/[\w.@-]*)* | [A-Z]:\\.* | [a-z][a-z\d+]*://.* | arn:.*
    | [\w./-]+\.(?:pem|key|json|txt|ya?ml|crt|p12|env|py|js|ts|csv|html|md|pub)(?::[\w:]+)?
    | [v^~=<>]{0,2}\d+(?:\.\d+)+[\w.+-]{0,8} | \d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?
    """,
    re.VERBOSE,
)
_TERM = re.compile(
    r"(?:sha|md|aes|rsa|base|utf|oauth|argon|pbkdf|hs|rs|es|ed|rfc|iso|erc|u?int|float|x|wpa|tls|ipv|log)-?\d+[a-z]{0,2}"
    r"(?:-[a-z]+|(?-i:[A-Z][a-z]{2,})+)?|\d{1,4}(?:-\d+)?-?(?:[a-z]{1,3}|bits?|bytes?|chars?|characters?|digits?|days?|hours?|password)",
    re.IGNORECASE,
)
_UNLIKE_A_WORD = re.compile(r"[A-Za-z][_-]?\d|\d[_-]?[A-Za-z]|[A-Za-z\d][!@#$%^&*+]+[\w-]|[A-Za-z\d][@#$%^&]$")
_WORDLIKE = re.compile(r"[A-Z]?[b-df-hj-np-tv-z]{0,3}(?:[aeiouy]{1,2}[b-df-hj-np-tv-z]{0,3})+")
_CAPITALS = re.compile(r"(?<![A-Za-z\d])[A-Z]+(?![A-Za-z\d])")
_GENERATED_CHARS = re.compile(r"[\w+/.~:-]{12,}={0,2}", re.ASCII)
_ONE_CASE = re.compile(r"[\da-f]{8}-[\da-f-]{27}|(?=[a-z\d]*\d[a-z]+\d)[a-z\d]{16}|(?=[A-Z\d]*\d[A-Z])[A-Z\d]{16}")
_CODE = re.compile(r"[A-Za-z\d-]{8,32}")
_SENTENCE = re.compile(r"[A-Z]\S* \S+ .*[.?!:]|(?i:.*\b(?:password|token|key|secret)s?\b.*)")
_INFLECTED = re.compile(r".{2,}(?:ing|ed|ly|[ai]ble|ive|al|ous|less|ful|[ae]nt|ory|ary|tion|ment|where|thing)")
_ORDINARY_WORDS = word_set(
    """
    a an the my your our his her their its this that these those it one any some no not none null true false yes now
    still also too very being been in on at for and or to be by of if as with from just only about already always never
    here there what which how why where when who up down out off over under due way much more less most all both each
    invalid incorrect wrong empty blank correct right valid weak strong long short secure insecure safe unsafe secret
    private public same unknown old new reset set unset sent kept lost gone stolen hidden shown known given taken
    written chosen broken forgotten case must cannot can should will may please ok okay fine good bad great easy hard
    simple complex unique random plain plaintext clear stale fresh ready null void below above inside part like similar
    identical default auto automatic manual read write include omit enter type use see check get again today tomorrow
    longer shorter stronger weaker better worse stuck useless dead obsolete numeric alphanumeric lowercase uppercase
    two three four five six seven eight ten twelve mine yours failure error success mismatch denied bearer basic
    str string int bool boolean bytes text object value values name data self args kwargs varchar number
    await async yield lambda function try
    """
)


def is_secret(label: Label, value: str) -> bool:
    """For a value that is given whole, in quotes or in a field of its own."""
    value = value[:JUDGED_CHARS].strip()
    if scheme := SCHEME.match(value):
        rest = value[scheme.end() :]
        if " " not in rest and label is not Label.DIGITS:
            return not (is_stand_in(rest) or is_ordinary_word(rest) or rest.lower() in ("token", "auth"))
    if not value or is_stand_in(value) or _OTHER_THING.fullmatch(value):
        return False
    if label is Label.DIGITS:
        return (len(value) >= 3 and value.isdigit()) or bool(_CODE.fullmatch(value) and is_unusual(value))
    if label is Label.FAINT:
        return looks_generated(value)
    if label is Label.AMBIGUOUS:
        return is_unusual(value)
    if " " in value:
        return not _SENTENCE.fullmatch(value)
    if value.isdigit():
        return len(value) >= 4
    return value.lower() == "secret" or value.lower() not in _ORDINARY_WORDS


def is_stand_in(value: str) -> bool:
    """A placeholder, a mask or a variable."""
    return bool(_STAND_IN.fullmatch(value[:JUDGED_CHARS]))


def is_ordinary_word(value: str) -> bool:
    """One that a sentence about a password might go on with: "expiring", "too", "case-sensitive"."""
    words = value.lower().split("-")
    return len(words) < 3 and any(w in _ORDINARY_WORDS or (w.isalpha() and _INFLECTED.fullmatch(w)) for w in words)


def is_unusual(value: str) -> bool:
    """Unlike any word, number or technical term."""
    if len(value) < 6 or " " in value or not value.isascii() or _TERM.fullmatch(value):
        return False
    return bool(_UNLIKE_A_WORD.search(value)) or (len(value) >= 12 and _is_scrambled(value))


def looks_generated(value: str) -> bool:
    return bool(_GENERATED_CHARS.fullmatch(value)) and (bool(_ONE_CASE.search(value)) or _is_scrambled(value))


def _is_scrambled(value: str) -> bool:
    """Whether under half of it can be read as words."""
    letters = sum(map(str.isalpha, value))
    readable = sum(len(word) for word in _WORDLIKE.findall(value) if len(word) > 2)
    readable += sum(map(len, _CAPITALS.findall(value)))
    return letters >= 6 and readable < 0.55 * letters
