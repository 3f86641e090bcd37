"""Where a text's sentences begin and end, in linear time."""

import re

_CLOSERS = "\"'”’»)\\]」』）】*_"
# A stop in a spaced script needs a space after it, which keeps decimals, file names and addresses whole.
_END = re.compile(
    rf"[\n\r\u2028\u2029]|[。！？｡][。！？!?]*+[{_CLOSERS}]*+"
    rf"|(?<![.!?…।؟])(?P<stop>[.!?…।؟]++)[{_CLOSERS}]*+(?=[\s\u3040-\u9fff])"
)
_WORD_BEFORE = re.compile(r"(?<![\w'’.])[\w.]+\Z")
_NEXT = re.compile(r"[ \t]*+(.?)")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")
_NAME_INITIALS = re.compile(r"(?!U\.[SK]|[AP]\.M|D\.C)(?:[A-Z]\.)+[A-Z]")
# These stand before a name or an example, so a capital after them begins no sentence.
_LEADING = re.compile(
    r"mrs?|ms|dr|dra|prof|st|mt|sra?|srta|mme|mlle|sig|dott|hr|vs|cf|e\.g|i\.e|z\.b|d\.h|bzw|ggf|ej|т\.е|ул|г|им"
)
_TRAILING = re.compile(
    r"etc|inc|ltd|co|corp|jr|no|nr|fig|vol|approx|ca|dept|est|min|max|mg|oz|lbs?|ft|usw|pp?|ex"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_OPENER = re.compile(
    r" +(?:I|My|We|Our|You|He|She|It|They|The|This|That|An?|And|But|So|Also|Please|Can|Could|What|How|Do|Is)\b(?!\.)"
)
_UNFINISHED = re.compile(r"(?:n['’]t|\b(?:not|never|no|am|is|are|have|has|to|of|the|an?|my|and|or|but|I|I['’]m)) ?\Z")
_LONGEST_ABBREVIATION = 12
_WRAPPED_LINE_CHARS = range(60, 101)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, in order, without the space around it.

    A line or a list item ends a sentence, unless the line was only wrapped.
    """
    spans: list[tuple[int, int]] = []
    start = line_start = 0
    for end in _END.finditer(text):
        if end[0] in "\n\r":
            wrapped = _is_wrapped(text, line_start, end.start())
            line_start = end.end()
            if wrapped:
                continue
        elif end["stop"] and _goes_on(text, start, end):
            continue
        _add(spans, text, start, end.end())
        start = end.end()
    _add(spans, text, start, len(text))
    return spans


def _add(spans: list[tuple[int, int]], text: str, start: int, end: int) -> None:
    piece = text[start:end].lstrip()
    if piece:
        start = end - len(piece)
        spans.append((start, start + len(piece.rstrip())))


def _is_wrapped(text: str, start: int, end: int) -> bool:
    if text[end + 1 : end + 2].islower() and _UNFINISHED.search(text, max(start, end - _LONGEST_ABBREVIATION), end):
        return True
    if end > start and text[end - 1].isalpha() and text.startswith(("has ", "is ", "are ", "was "), end + 1):
        return True
    if end - start not in _WRAPPED_LINE_CHARS:
        return False
    return (text[end - 1].isalpha() or text[end - 1] == ",") and text[end + 1 : end + 2].islower()


def _goes_on(text: str, start: int, end: re.Match[str]) -> bool:
    """Whether the sentence that began at `start` continues past this stop."""
    after = _NEXT.match(text, end.end())
    following = after[1] if after else ""
    if end[0] != ".":
        # As in: "Why?" she asked. Or: well... maybe.
        return following.islower() and (end[0] != end["stop"] or end[0][-1] in ".…")
    before = _WORD_BEFORE.search(text, max(start, end.start() - _LONGEST_ABBREVIATION), end.start())
    if not before:
        return False
    word = before[0]
    if word.isdigit():
        numbers_an_item = before.start() - start < _LONGEST_ABBREVIATION and not text[start : before.start()].strip()
        return len(word) < 3 and numbers_an_item
    if _LEADING.fullmatch(word.lower()):
        return True
    if len(word) == 1 and word.isupper():
        # An initial, unless it ends "vitamin D. I take..." or "in C. The rest...".
        return word != "I" and not _OPENER.match(text, end.end())
    if _NAME_INITIALS.fullmatch(word):
        return not _OPENER.match(text, end.end())
    if word.lower() == "no":
        return following.isdigit()
    return bool(_TRAILING.fullmatch(word.lower()) or _INITIALS.fullmatch(word)) and (
        following.islower() or following.isdigit() or following == "("
    )
