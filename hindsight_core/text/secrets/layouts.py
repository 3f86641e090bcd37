"""Secrets whose name is not right before them: in a table's column, among cookies, or with the name after."""

import re
from collections.abc import Generator, Iterator, Sequence

from hindsight_core.text.secrets.names import Label, label_of
from hindsight_core.text.secrets.values import Span, is_secret, is_stand_in, is_unusual

_COOKIES = re.compile(r"""(?:cookie\\?["']?\]? ?[:=, ] ?|curl [^\n]{0,200}?-b )\\?["']?(?=[\w.-]{1,80}=)""")
_COOKIE = re.compile(r"""([\w.-]{1,80})=([^\s;"'\\]*)(?:; ?)?""")
_SIGNS_IN = re.compile("sess|sid|auth|token|jwt|csrf|xsrf|remember|login|secret|key", re.IGNORECASE)
_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite")

_VALUE_THEN_NAME = re.compile(
    r"""value\\?["']?[:=] ?\\?["']?([^\n"'\\]{1,200}?)\\?["']?,?\s{1,40}\\?["']?(?:name|key)\\?["']?[:=] ?\\?["']?"""
    r"([\w.-]{1,80})"
)
_VALUE_AS_SUBJECT = re.compile(
    r"""["'`]? (?:is|as) (?:my|the|your|our|his|her|their) (?:[\w-]{1,20} ){0,2}?"""
    r"(?:pass(?:word|phrase|code)|api key|token|secret)\b"
)
_LAST_WORD = re.compile(r"""[^\s"'`]+\Z""")
_INSERT = re.compile(r"insert into [^\s(]{1,100} ?\(([^()]{1,1000})\)\s{1,20}values")
_SQL_ROW = re.compile(r"[\s,]{0,20}\(((?:'[^'\n]{0,500}'|[^()']){1,2000}+)\)")
_SQL_VALUE = re.compile(r"(?:'[^']*'|[^,'])+")
_HEADING = re.compile(r"[\w -]{0,40}")
_COLUMN_CUES = ("passw", "secret", "token", "api")


def in_layouts(text: str, lowered: str) -> Iterator[Span]:
    if "cookie" in lowered or "curl " in lowered:
        yield from _cookies(text, lowered)
    if "value" in lowered:
        for pair in _VALUE_THEN_NAME.finditer(lowered):
            label = label_of(text[slice(*pair.span(2))])
            is_next_item = "\n" in pair[0] and _follows_a_name(lowered, pair.start())
            if label and not is_next_item and is_secret(label, text[slice(*pair.span(1))]):
                yield pair.span(1)
    if any(cue in lowered for cue in _COLUMN_CUES):
        for sentence in _VALUE_AS_SUBJECT.finditer(lowered):
            word = _LAST_WORD.search(text, max(sentence.start() - 100, 0), sentence.start())
            if word and is_secret(Label.AMBIGUOUS, word[0]):
                yield word.span()
        yield from _inserted(text, lowered)
        if "\n" in text:
            yield from _columns(text)


def is_secret_cookie(name: str, value: str) -> bool:
    if not value or name.lower() in _ATTRIBUTES or is_stand_in(value):
        return False
    return bool(_SIGNS_IN.search(name)) or (len(value) >= 12 and is_unusual(value[:200]))


def secret_cookies(text: str, at: int = 0) -> Generator[Span, None, int]:
    """Of the cookies that are listed from `at` on. Returns where the list ends."""
    while cookie := _COOKIE.match(text, at):
        at = cookie.end()
        if is_secret_cookie(*cookie.groups()):
            yield cookie.span(2)
    return at


def _cookies(text: str, lowered: str) -> Iterator[Span]:
    at = 0
    while header := _COOKIES.search(lowered, at):
        at = yield from secret_cookies(text, header.end())


def _follows_a_name(lowered: str, at: int) -> bool:
    line_before = lowered[max(at - 200, 0) : at].rpartition("\n")[0].rpartition("\n")[2]
    return line_before.lstrip(" -\"'").startswith(("name", "key"))


def _inserted(text: str, lowered: str) -> Iterator[Span]:
    at = 0
    while insert := _INSERT.search(lowered, at):
        labels, at = [label_of(column.strip(' `"\n')) for column in insert[1].split(",")], insert.end()
        while row := _SQL_ROW.match(text, at):
            at = row.end()
            for label, value in zip(labels, _SQL_VALUE.finditer(text, *row.span(1)), strict=False):
                if label and "'" in value[0]:
                    yield from _cell(label, value[0], value.start())


def _columns(text: str) -> Iterator[Span]:
    """Markdown tables, a database client's output, CSV and TSV."""
    labels: Sequence[Label | None] = ()
    separator, at = ",", 0
    for line in text.split("\n"):
        cells = line.split(separator) if labels else ()
        if labels and len(cells) == len(labels):
            start = at
            for label, cell in zip(labels, cells, strict=True):
                yield from _cell(label, cell, start) if label else ()
                start += len(cell) + 1
        elif line.strip("+-=| \r") or not line:
            separator = "|" if "|" in line else "\t" if "\t" in line else ","
            labels = _headings(line, separator)
        at += len(line) + 1


def _headings(line: str, separator: str) -> Sequence[Label | None]:
    # Commas with spaces, or a comma at the end, are code or prose.
    if separator not in line or (separator == "," and (", " in line or line.rstrip().endswith(","))):
        return ()
    cells = [cell.strip(' *"\r') for cell in line.split(separator)]
    if sum(map(bool, cells)) < 2 or not all(map(_HEADING.fullmatch, cells)):
        return ()
    labels = [None if (label := label_of(cell)) is Label.FAINT else label for cell in cells]
    return labels if any(labels) else ()


def _cell(label: Label, cell: str, start: int) -> Iterator[Span]:
    value = cell.strip(" `'\"\r\n")
    if " " not in value and is_secret(label, value):
        yield start + cell.index(value), start + cell.index(value) + len(value)
