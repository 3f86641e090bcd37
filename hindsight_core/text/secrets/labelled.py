"""Secrets that follow their name, in configuration, code, markup or a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hindsight_core.text.secrets.names import ABOUT_A_SECRET, CUE, Label, label_of, words_of
from hindsight_core.text.secrets.values import (
    JUDGED_CHARS,
    SCHEME,
    Span,
    is_ordinary_word,
    is_secret,
    is_unusual,
    looks_generated,
)

_NAME_CHARS = 60
_NAME_END = re.compile(rf"(?:[A-Za-z0-9]|[_.-]{{1,2}}(?=[A-Za-z0-9])){{0,{_NAME_CHARS}}}")
# Matched against the text before a cue, reversed.
_NAME_START = re.compile(r"([A-Za-z0-9_.-]*)(?: ([A-Za-z]+))?")

_Q = r"""\\?["'`]"""
_CLOSERS = (
    rf"(?:{_Q})?(?:\[\d{{0,4}}\]|\]|\*{{1,2}}|__|</(?:b|strong|code|em)>)?"
    r"(?:\ \((?!using)[\w ]{1,30}\)|\ \d(?=:))?"
)
_TYPE = r"(?::\s?[\w&'.\[\]<>|? ]{1,40}?|\ (?:As\ )?[sS]tring)"
# What stands between a name and its value. The first to match decides how sure the value must be.
_LINK = re.compile(
    rf"""
    (?P<field>
        (?:{_Q}|</(?:name|key)>)?,?\s{{0,40}}(?:\{{\s{{0,40}})?(?:{_Q}|<)?(?:\w{{1,12}}:|Parameter)?
        (?:[vV]alue|default|string(?=>))(?:{_Q})?\ ?[:=>]\ ?
    )
    | (?P<element>(?:"|(?:\ [\w:]{{1,30}}="[^"<>]{{0,200}}"){{0,4}})>\s{{0,40}}(?:<!\[CDATA\[)?)
    | (?P<literal>(?:{_TYPE}\ ?=|\ ?[!=]==?|{_Q}\)\.(?:fill|type|send_?[kK]eys)\(|\()\ ?(?=[bur@]?{_Q}))
    | (?P<argument>{_Q},\ ?(?=[bur]?{_Q}))
    | (?P<assigned>{_CLOSERS}[ \t]{{0,40}}(?:=>|:=|\|\|=|\?=|<-|=(?!=))[ \t]{{0,8}})
    | (?P<colon>{_CLOSERS}[ \t]{{0,8}}(?::(?!:)|：|→|->)(?:\*{{1,2}}(?=\s)|__|</(?:b|strong)>)?[ \t]{{0,40}})
    | (?P<stated>
        (?:(?:\ is\ [a-z]{{1,12}}ed)?\ (?:for|of|to|on)(?:\ [^\s:]{{1,40}}){{1,4}}?)?
        (?:\ (?:is|was|will\ be)(?:\ now|\ still)?:?|'s|\ lautet|\ =|:)\ (?!(?:re)?set\ to\ |changed\ to\ )
        | \ (?:has\ been\ |was\ |is\ )?(?:(?:re)?set|changed)\ to\ | \ ?(?:是|为|為|[は는은])[:：]?\ ?
    )
    | (?P<near>\ (?:to|as|ist|es|est|é|è|are|[-–—|]|\d)\ |[ \t]{{1,8}})
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(
    r'''[bfur@N]?(?:"""([^"]{1,2000})"""|\\"([^"\n]{0,2000}?)\\"|"((?:[^"\\\n]|\\.){0,2000})"|'([^'\n]{0,2000})'|'''
    r"`([^`\n]{1,2000})`|“([^”\n]{1,200})”|「([^」\n]{1,200})」|\[\[([^\]\n]{1,200})\]\])"
)
# A value ends where the next parameter, a closing tag, an escaped line break or the Chinese around it begins.
_BARE = re.compile(r"""(?:(?![&;,][\w ]{1,40}=|</|\]\]>|\\[n"'])[!#-&(-_a-~\u00a1-\u052f])+""")
_WIDE = re.compile(r"""[^\s"'，。；&]+""")
_NEXT_LINE = re.compile(r"(?:[|>][+-]?)?\r?\n(?:\r?\n)?(?:```\w{0,12}\n)?[ \t]{0,40}")
_BLOCK_LINE = re.compile(r"\r?\n[ \t]{1,40}[\w+/=]{16,}(?=\r?\n|\Z)")
_ENDS_LINE = re.compile(r"[ \t]{0,8}(?:\r?\n|\Z)")
_ENDS_CLAUSE = re.compile(r"[^ ]|\Z| (?:[^A-Za-z\"']|\Z|(?:and|but|so|if|for|on|please|then)\b|\w{1,20}[:=])")
_CODE = re.compile(
    r"[&*@$!(\[{]{0,2}[A-Za-z_][\w]*(?:(?:\.|::|->|\?\.)[A-Za-z_]\w*)*[(\[<].*|[(\[{].*|[a-z_]\w+(?:\.[A-Za-z_]\w+)+"
)
_IDENTIFIER = re.compile(r"[&*]?[A-Za-z_]+")
_GAP = re.compile(r"""(?:[ :,"'`]{1,3}-{0,2}[A-Za-z][a-z']{0,14}(?![\w=/.-])){0,6}?[ :"'`]{1,4}([\w+/=.~-]{16,})""")
_NOT_THE_SECRET = ABOUT_A_SECRET | {"commit", "hash", "sha", "digest", "request", "trace", "tenant", "in", "by", "from"}
_ACCOUNT = re.compile(r"[\w.@-]{1,60} / ")
_DIRECTIVE = re.compile(r"(?:ENV|ARG|setenv|setx|define|set(?: -\w+)?) \Z")


class _Name(NamedTuple):
    text: str
    start: int
    end: int
    label: Label
    word_before: str


def after_names(text: str, lowered: str) -> Iterator[Span]:
    at = 0
    while cue := CUE.search(lowered, at):
        name, at = _name_around(text, *cue.span())
        for span in _values_of(text, name) if name else ():
            yield span
            at = max(at, span[1])


def _name_around(text: str, start: int, end: int) -> tuple[_Name | None, int]:
    """The name if it has a label, and where it ends."""
    if label := not text[start:end].isascii() and label_of(text[start:end]):
        return _Name(text[start:end], start, end, label, ""), end
    before = _NAME_START.match(text[max(start - _NAME_CHARS, 0) : start][::-1])
    after = _NAME_END.match(text, end)
    assert before and after
    start, end, word_before = start - len(before[1]), after.end(), (before[2] or "")[::-1]
    label = label_of(text[start:end], word_before)
    return label and _Name(text[start:end], start, end, label, word_before), end


def _values_of(text: str, name: _Name) -> list[Span]:
    link = _LINK.match(text, name.end)
    if link and link[0] == "=" and name.text.isupper() and "_KEY" in name.text and name.label is Label.AMBIGUOUS:
        name = name._replace(label=Label.CREDENTIAL)  # An environment file, and not a constant in code.
    if name.text.lower() == "pass" and (link is None or link.lastgroup in ("near", "stated")):
        return []  # The verb.
    how = link and link.lastgroup and _checked_link(text, name, link.lastgroup)
    if link and how:
        if span := _value(text, name, how, link):
            return [span]
        if how == "assigned" or text.startswith("[", link.end()):
            return _literals(text, name, link.end())
    if name.label in (Label.FAINT, Label.DIGITS) and how != "stated":
        return []
    # Words may come between a name and a key, as in "Incorrect API key provided: …".
    gap = _GAP.match(text, name.end)
    if not gap or not _NOT_THE_SECRET.isdisjoint(words_of(text[name.end : gap.start(1)])):
        return []
    value = gap[1].rstrip(".")
    return [(gap.start(1), gap.start(1) + len(value))] if is_secret(Label.FAINT, value) else []


def _checked_link(text: str, name: _Name, how: str) -> str | None:
    """Some links count only with the right text before the name."""
    before = text[max(name.start - 40, 0) : name.start]
    if how == "element":
        return (
            how
            if before.rstrip("abcdefghijklmnopqrstuvwxyz:").endswith("<") or before.endswith(('name="', 'key="'))
            else None
        )
    if how == "argument":
        return how if before.rstrip("\\\"'`#").endswith(("(", "[")) else None
    if how == "near" and (name.text.startswith("-") or _DIRECTIVE.search(before)):
        return "flag"
    # A file's or a program's name before its message, and a part of a resource's name.
    if how == "colon" and (
        (name.text == "passwd" and before.endswith("/")) or "arn:" in before or "secretsmanager:" in before
    ):
        return None
    return how


def _value(text: str, name: _Name, how: str, link: re.Match[str]) -> Span | None:
    at, label = link.end(), name.label
    if how == "element":
        content = text[at : at + 2000].partition("<")[0].partition("]]>")[0].rstrip()
        return (at, at + len(content)) if is_secret(label, content) else None
    if how == "colon" and (below := _NEXT_LINE.match(text, at)):
        return _value_below(text, label, below)
    if quoted := _QUOTED.match(text, at):
        return _quoted_value(name, how, quoted)
    if label is Label.AMBIGUOUS and (account := _ACCOUNT.match(text, at)):
        at = account.end()
    if how in ("colon", "assigned") and (scheme := SCHEME.match(text, at)):
        at, label, how = scheme.end(), Label.CREDENTIAL, "colon"
    pattern = _BARE if how not in ("assigned", "flag") or _BARE.match(text, at, at + 1) else _WIDE
    bare = pattern.match(text, at, at + JUDGED_CHARS)
    value = _trimmed(bare[0]) if bare else ""
    if not (value and is_secret(label, value) and _is_meant(text, name, how, value, at + len(value), link[0])):
        return None
    whole = pattern.match(text, at)
    return whole and (at, at + len(_trimmed(whole[0])))


def _trimmed(value: str) -> str:
    return value if value.endswith("...") else value.rstrip(".,;:)}]")


def _quoted_value(name: _Name, how: str, quoted: re.Match[str]) -> Span | None:
    start, end = quoted.span(quoted.lastindex or 0)
    value, label = quoted.string[start:end], name.label
    # Kubernetes says `secret "name" not found`, and a call may pass a field's name with anything at all.
    is_doubtful = how in ("near", "stated") and (label is not Label.PASSWORD or quoted[0][0] == "`")
    is_doubtful |= how == "argument" and not name.text.isupper() and is_ordinary_word(value)
    is_doubtful |= how == "argument" and quoted.string[name.start - 2 : name.start - 1] == "["
    is_doubtful |= quoted.string[name.end] == "(" and not name.text.rpartition(".")[2].lower().startswith(
        ("set", "with")
    )
    if is_doubtful and label in (Label.PASSWORD, Label.CREDENTIAL):
        label = Label.AMBIGUOUS
    is_its_own_name = name.text.isupper() and words_of(value) == words_of(name.text)[-len(words_of(value)) :]
    if is_its_own_name or not is_secret(label, value):
        return None
    scheme = SCHEME.match(value)
    return start + (scheme.end() if scheme else 0), end


def _value_below(text: str, label: Label, below: re.Match[str]) -> Span | None:
    """On a line of its own. Unless YAML or quotes mark it as the value, it could be the next thing said."""
    value = _QUOTED.match(text, below.end()) or _BARE.match(text, below.end(), below.end() + 2000)
    if not value or value[0].endswith(":") or not (value.lastindex or _ENDS_LINE.match(text, value.end())):
        return None
    start, end = value.span(value.lastindex or 0)
    is_marked = below[0][0] in "|>" or value.lastindex
    if not is_secret(label, text[start:end]) or not (is_marked or is_unusual(value[0][:JUDGED_CHARS])):
        return None
    if not is_marked and _CODE.fullmatch(value[0][:JUDGED_CHARS]):
        return None
    while line := _BLOCK_LINE.match(text, end):
        end = line.end()
    return start, end


def _is_meant(text: str, name: _Name, how: str, value: str, end: int, link: str) -> bool:
    """Tells a value without quotes from code, and "the password is hunter2" from "the password is expiring"."""
    if value.startswith("--"):
        return False
    if looks_generated(value):
        return True
    if _CODE.fullmatch(value) and not (link == "=" and name.text.isupper()):
        return False
    if name.label is Label.DIGITS:
        is_verb = how == "near" and name.text in ("pin", "Pin") and name.word_before not in ("my", "your", "with")
        return "pin" not in name.text.lower() or (len(value) >= 4 and value.isdigit() and not is_verb)
    if is_unusual(value):
        return how != "near" or name.label is not Label.CREDENTIAL or "-" not in value or len(value) > 12
    if how == "flag":
        return not (value.startswith("-") or value.isupper() or is_ordinary_word(value) or "  " in link)
    if how in ("assigned", "field"):
        return not _is_variable(name, value, text[end : end + 1], link)
    if value.isdigit():
        return name.label is Label.PASSWORD and (how != "near" or len(value) > 4)
    if how == "near":
        is_directive = name.text.endswith(("pass", "pw")) and len(name.text) > 5 and _ENDS_LINE.match(text, end)
        is_for_login = name.word_before == "with" and not is_ordinary_word(value) and _ENDS_CLAUSE.match(text, end)
        return name.label is Label.PASSWORD and bool(value.count("-") > 1 or is_directive or is_for_login)
    is_abbreviated = name.word_before and name.text.lower() == "pass"
    if is_abbreviated or (how == "stated" and name.label is not Label.PASSWORD) or not value.isascii():
        return False
    word = value.rstrip("!?")
    if how == "colon" and word == "secret":
        return True
    if how == "colon" and _is_variable(name, word, text[end : end + 1], link):
        return False
    return len(word) > 2 and not is_ordinary_word(word) and bool(_ENDS_CLAUSE.match(text, end))


def _is_variable(name: _Name, value: str, following: str, link: str) -> bool:
    """As in `password=password`, `token: SecretStr` and `connect(password=db_password)`."""
    if not _IDENTIFIER.fullmatch(value) or (link == "=" and name.text.isupper()):
        return False
    words = words_of(value)
    if not words or words == words_of(name.text)[-len(words) :] or name.text.startswith(("self.", "this.")):
        return True
    if value[0].isupper() and not value.isupper() and following not in (",", ")", ";"):
        return is_ordinary_word(words[-1])  # A type, such as SecretStr.
    is_in_code = following in (",", ")", ";") or link != "="
    return is_in_code and (len(words) > 1 or is_ordinary_word(value) or len(value) < 4 or value[0] == "_")


def _literals(text: str, name: _Name, at: int) -> list[Span]:
    """Inside an expression, such as a default or a wrapper: `os.getenv("TOKEN", "…")`, `SecretStr("…")`."""
    line = text[at : at + JUDGED_CHARS].partition("\n")[0]
    if name.label is Label.DIGITS or line.startswith("re.") or not _CODE.match(line):
        return []
    label = Label.AMBIGUOUS if name.label in (Label.PASSWORD, Label.CREDENTIAL) else Label.FAINT
    spans = (quoted.span(quoted.lastindex or 0) for quoted in _QUOTED.finditer(line))
    return [
        (at + start, at + end)
        for start, end in spans
        if is_secret(label, line[start:end]) and not label_of(line[start:end]) and line[start - 2 : start - 1] != "="
    ]
