"""Which sentences of a message are its writer's own, and not quoted, pasted or spoken in a role."""

import re
from collections import Counter

from hindsight_core.semantic.profile.statements import cues
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.unicode import lowered

Span = tuple[int, int]
# These stand in for others' words, one for each character. The first ends a line, and the classifier reads neither.
SET_OFF, QUOTED = "\u2029", "\x00"

_PASSAGE = re.compile(
    r"(?P<fence>```|~~~|\"\"\"|''')(?s:.*?)(?:(?P=fence)|\Z)"
    r"|^[ \t]*+>.*"
    r"|^(?P<rule>-{10,}+|={10,}+)\r?$(?s:.*?)(?:^(?P=rule)|\Z)"
    r"|<(?P<tag>(?:text|doc|document|email|article|context|content|quote|blockquote|transcript|file|data|review"
    r"|attachment|message|source|example|input|html|body|tool_\w{1,20}))\b[^<>\n]{0,200}>(?s:.*?)(?:</(?P=tag)>|\Z)"
    r"|\[(?:image|photo|attachment|file)\b[^\]\[\n]*+\]"
    r"|^[ \t]*+(?:-{2,20} ?(?:Forwarded|Original) [Mm]essage|Begin forwarded|On .{5,100} wrote:$)(?s:.*)",
    re.MULTILINE,
)
_QUOTATION = re.compile(
    r"(?<![A-Za-z0-9])\"[^\"]++\"|“[^“”]++”|„[^„“”]++[“”]|«[^«»]++»|「[^「」]++」|『[^『』]++』|《[^《》]++》|`[^`\n]++`"
    r"|(?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){1,600}+'(?!\w)|‘(?:[^‘’\n]|(?<=\w)’(?=[a-z]))++’"
)
_LIST_MARKER = re.compile(r"(?:[-*•–]|\d{1,2}[.)])\s+|\d{1,2}、")
_COLON = re.compile(r":(?![\d/)])|：")
_ENCLOSED = re.compile(rf"[ \t\r\n]*+[{SET_OFF}\"“«「]")
_SPEAKER = re.compile(r"^(?:\[[^\]\n]{1,30}\] ?)?([^\W\d][\w. ]{0,20})(?:\([^)\n]{1,20}\))?[:：] ?\S", re.MULTILINE)
MAX_CHARS = 400
_LONGEST_INTRODUCTION = 200
_LONGEST_TERM = 24


def masked(text: str) -> str:
    """`text` at its own length, with fenced and marked-up passages blanked and quotations emptied."""
    return _QUOTATION.sub(_emptied, _PASSAGE.sub(lambda passage: SET_OFF * len(passage[0]), text))


def own_sentences(text: str) -> list[Span]:
    """The sentences in which the writer speaks as themselves. `text` comes from `masked`."""
    own: list[Span] = []
    lower, transcript = lowered(text), _transcript_start(text)
    # Where the words of others, or of a role, begin.
    borrowed = len(text)
    spans = _with_lists_whole(text, sentence_spans(text))
    for start, end in spans:
        if marker := _LIST_MARKER.match(text, start, end):
            start = marker.end()
        sentence = lower[start : min(end, start + _LONGEST_INTRODUCTION)]
        opens_line = not start or text[start - 1] in "\n" + SET_OFF
        if start >= borrowed:
            if not (opens_line and cues.OWN_VOICE_AGAIN.search(sentence)):
                continue
            borrowed = len(text)
        if start <= transcript < end or (opens_line and cues.LETTER.match(sentence)) or _takes_a_role(sentence):
            borrowed = start
        elif cues.ASKS_FOR_WORDING.search(sentence) and not cues.STANDING.search(sentence[:12]):
            borrowed = end if _COLON.search(sentence) else borrowed
        elif colon := _introducing_colon(sentence):
            own.append((start, start + colon.start()))
            if not _ENCLOSED.match(text, start + colon.end()):
                borrowed = start
        elif cues.HANDS_OVER.search(sentence) and not cues.STANDING.search(sentence):
            if opens_line and end == spans[-1][1] and cues.ABOUT_THE_ABOVE.search(sentence):
                own.clear()
            own.append((start, end))
            if borrowed == len(text) and not _ENCLOSED.match(text, end):
                borrowed = _handed_over_from(text, sentence, end)
        else:
            own.append((start, end))
    return own


def _with_lists_whole(text: str, spans: list[Span]) -> list[Span]:
    """Items stay with a heading that they mean nothing without, as "Never do these:", or else are left out."""
    joined: list[Span] = []
    at = 0
    while at < len(spans):
        (start, end), first = spans[at], at + 1
        at = first
        if text[end - 1] in ":：" and cues.GOVERNS_A_LIST.search(lowered(text[start:end])):
            while at < len(spans) and _is_in_a_list(text, spans[at], spans[at - 1][1], is_first=at == first):
                at += 1
        if at == first or spans[at - 1][1] - start <= MAX_CHARS:
            joined.append((start, spans[at - 1][1]))
        elif fitting := [last for _, last in spans[first:at] if last - start <= MAX_CHARS]:
            joined.append((start, fitting[-1]))
    return joined


def _is_in_a_list(text: str, span: Span, after: int, *, is_first: bool) -> bool:
    return bool(_LIST_MARKER.match(text, *span)) or not (is_first or "\n" in text[after : span[0]])


def _emptied(quotation: re.Match[str]) -> str:
    """A name or a term stays readable."""
    quoted = quotation[0]
    if len(quoted) <= _LONGEST_TERM and not cues.SPEAKS.search(quoted.lower()):
        return quoted
    stop = "." if quoted[-2] in ".!?。！？" else ""
    return f'"{QUOTED * (len(quoted) - 2 - len(stop))}{stop}"'


def _takes_a_role(sentence: str) -> bool:
    if cues.ROLE_PLAY.search(sentence) or cues.PERSONA.search(sentence):
        return not cues.ADVISER.search(sentence) or bool(cues.OWN_ROLE.search(sentence))
    return False


def _introducing_colon(sentence: str) -> re.Match[str] | None:
    for colon in _COLON.finditer(sentence):
        before = sentence[: colon.start()]
        if cues.INTRODUCES.search(before):
            return None if cues.STANDING.search(before) else colon
    return None


def _handed_over_from(text: str, request: str, end: int) -> int:
    """The text to work on is on the next line if there is one. Or else it follows at once, if it is pointed at."""
    line_end = text.find("\n", end, end + _LONGEST_INTRODUCTION)
    if line_end >= 0:
        return len(text) if _ENCLOSED.match(text, line_end) else line_end
    return end if cues.POINTS.search(request) else len(text)


def _transcript_start(text: str) -> int:
    """Where lines begin to be labelled with their speakers, or -1. A list of one's details repeats no label."""
    lines = [line for line in _SPEAKER.finditer(text) if not cues.OWN_LABEL.search(line[1].lower())]
    turns = Counter(line[1] for line in lines)
    if len(turns) < 2:
        return -1
    if not any(count > 1 or cues.SPEAKER.fullmatch(name.lower()) for name, count in turns.items()):
        return -1
    return lines[0].start()
