"""Picks the sentences of a message that say something lasting about its writer."""

import re
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from typing import Literal, NamedTuple

from hindsight_core.semantic.profile.statements import cues
from hindsight_core.semantic.profile.statements.classifier import shipped_model
from hindsight_core.semantic.profile.statements.own_words import MAX_CHARS, SET_OFF, Span, masked, own_sentences
from hindsight_core.text.unicode import lowered

Sort = Literal["order", "health", "preference", "circumstance"]
Manner = Literal["terse", "usual", "small talk"]
# For each sentence, the probability of each sort, and then of none.
Classifier = Callable[[Sequence[str]], list[list[float]]]

SORTS: tuple[Sort, ...] = ("order", "health", "preference", "circumstance")
# Missing an allergy costs more than keeping a remark.
THRESHOLDS: dict[Sort, float] = {"order": 0.55, "health": 0.5, "preference": 0.7, "circumstance": 0.7}
# For a clause lifted out of its sentence, an instruction that does not say that it stands, or words about nobody.
LIKELY = 0.72
# For what is most likely part of a request.
SURE = 0.85
# For a long sentence about nobody.
CERTAIN = 0.9
# Small talk is full of remarks in the first person. This is for one that does not plainly tell a taste or a state.
AMID_SMALL_TALK = 0.92
# And this is enough, anywhere, for one that does.
PLAIN = 0.5
# Whoever writes tersely seldom says a thing for nothing, so the thresholds are this much lower.
_TERSE_EASE = 0.12
_WORTH_A_REMARK, _MOST_REMARKS = 0.2, 2
REMARK = 0.2
_CHATTY_CHARS, _TERSE_CHARS, _SHORT_CHARS = 100, 120, 200
# A sentence below this is not searched clause by clause.
_POSSIBLE = 0.12
_CLEARLY_HEALTH = 0.4
_A_NAME = [0, 0, 0, 0.95, 0.05]
_WORDS_OF_A_NOTE = 8
_SHORTEST_ASIDE = 3
_LEADING_CHARS, _LEANING_CHARS = 20, 80
_LETTERS = re.compile(r"[^\W\d_]['’]?[^\W\d_]")
# Too short to be a clause of its own, as in "I prefer small, quiet hotels" or "my career plans".
_TAIL = re.compile(r", (?!(?:i|my|we|so|but)\b)[a-z-]+(?: [a-z-]+)?(?:[,.]|$)")
_NAME_ONLY = re.compile(r"(?:and |but )?(?:my|our)(?: \w+){1,2}\W*")
_HEADING = re.compile(r"#+ (?!i\b).{0,60}|\*\*(?!i\b|always|never)[^*]{1,30}\*\*:?")
# It asks what is known of the writer, and so tells nothing.
_WHETHER_ITS_SO = re.compile(
    r"(?:am i|was i|have i (?:got|any)|do i have(?! to)|did i (?:say|tell|mention))\b"
    r"(?!.*\b(?:my|i|im|being|given|with|as an?|since)\b)"
)
_QUESTION_END = re.compile(r"[?？][\W_]{0,4}$")


class Statement(NamedTuple):
    text: str
    sort: Sort
    confidence: float


class _Sentence(NamedTuple):
    whole: Span
    # Its runs of clauses that ask nothing. None if that is the whole of it.
    told: list[Span] | None
    is_question: bool
    asks_what_is_known: bool = False


class _Verdict(NamedTuple):
    span: Span
    sort: Sort
    confidence: float
    lasts: bool


def find_statements(text: str, *, with_remarks: bool = False) -> list[Statement]:
    """The lasting statements in `text`, in order, each in the writer's exact words.

    Remarks are sentences that may last, but more likely do not. Their confidence is under `REMARK`.
    """
    return find_with(shipped_model().chances, text, with_remarks=with_remarks)


def find_with(classify: Classifier, text: str, *, with_remarks: bool = False) -> list[Statement]:
    readable = masked(text)
    lower = lowered(readable)
    sentences = [
        _parsed(lower, span)
        for sentence in own_sentences(readable)
        for span in _short_enough(lower, sentence)
        if _LETTERS.search(lower, *span) and not _HEADING.fullmatch(lower, *span)
    ]

    manner = _manner_of(lower, sentences)

    def judged(spans: list[Span]) -> dict[Span, _Verdict]:
        chances = classify([readable[start:end] for start, end in spans])
        chances = [
            _A_NAME if cues.OWN_NAME.fullmatch(readable, *span) else each
            for span, each in zip(spans, chances, strict=True)
        ]
        return {span: _verdict(lower, span, chance, manner) for span, chance in zip(spans, chances, strict=True)}

    verdicts = judged([span for sentence in sentences for span in (sentence.whole, *(sentence.told or ()))])
    kept = [_kept(lower, sentence, verdicts) for sentence in sentences]
    if any(sentence.told is not None and not found for sentence, found in zip(sentences, kept, strict=True)):
        kept = [[verdict for verdict in found if not _only_shapes_a_request(lower, verdict)] for found in kept]
    asides = [
        [] if found else _asides(lower, sentence, verdicts) for sentence, found in zip(sentences, kept, strict=True)
    ]
    verdicts |= judged([span for spans in asides for span in spans])
    for found, spans in zip(kept, asides, strict=True):
        found += [
            verdicts[span]
            for span in spans
            if _stands_alone(verdicts[span]) and (manner != "small talk" or cues.PLAINLY_TOLD.search(lower, *span))
        ]
    chosen = _with_neighbours(lower, sentences, kept)
    if with_remarks and manner != "small talk":
        chosen = sorted([*chosen, *_remarks(lower, sentences, verdicts, chosen)])
    return [
        Statement(text[start:end], sort, round(confidence, 3))
        for (start, end), sort, confidence, _ in chosen
        if not cues.NAMES_NOTHING.match(lower, start, end)
    ]


def _remarks(
    lower: str, sentences: list[_Sentence], verdicts: dict[Span, _Verdict], taken: list[_Verdict]
) -> list[_Verdict]:
    """The likeliest few. Words about nobody in a long message are most often pasted."""
    spans = (span for each in sentences for span in ([each.whole] if each.told is None else each.told))
    likeliest = nlargest(_MOST_REMARKS + len(taken), map(verdicts.__getitem__, spans), key=lambda v: v.confidence)
    return [
        verdict._replace(confidence=verdict.confidence * REMARK * 0.99)
        for verdict in likeliest
        if verdict.confidence >= _WORTH_A_REMARK
        and not any(verdict.span[0] < end and start < verdict.span[1] for (start, end), *_ in taken)
        and (verdict.sort != "order" or cues.STANDING.search(lower, *verdict.span))
        and (len(lower) <= _SHORT_CHARS or not cues.NO_ONE.match(lower, *verdict.span))
        and not _is_condition(lower, verdict.span)
    ][:_MOST_REMARKS]


def _manner_of(lower: str, sentences: list[_Sentence]) -> Manner:
    """Two signs make it small talk: a warm word, an exclamation, or going on at length."""
    if not (warmth := len(cues.WARMTH.findall(lower))):
        return "terse" if len(lower) <= _TERSE_CHARS and not cues.CHATS.match(lower) else "usual"
    goes_on = len(sentences) > 2 or (len(lower) > _CHATTY_CHARS and all(each.told is None for each in sentences))
    is_small_talk = len(sentences) > 1 and warmth + goes_on >= 2 and not cues.ASKS_FOR_HELP.search(lower)
    return "small talk" if is_small_talk else "usual"


def _short_enough(lower: str, sentence: Span) -> Iterator[Span]:
    """A sentence too long for a statement is cut between clauses, or else between words."""
    start, end = sentence
    while end - start > MAX_CHARS:
        limit = start + MAX_CHARS
        cuts = [cut.span() for cut in cues.CLAUSE_BREAK.finditer(lower, start + MAX_CHARS // 4, limit)]
        space = lower.rfind(" ", start + MAX_CHARS // 4, limit)
        stop, resume = cuts[-1] if cuts else (space, space + 1) if space > 0 else (limit, limit)
        yield start, stop
        start = resume
    yield start, end


def _parsed(lower: str, whole: Span) -> _Sentence:
    start, end = whole
    sentence = lower[start:end]
    is_question = bool(_QUESTION_END.search(sentence))
    if is_question and _WHETHER_ITS_SO.match(sentence):
        return _Sentence(whole, [], is_question=True, asks_what_is_known=True)
    edges = [0, *(edge for cut in cues.CLAUSE_BREAK.finditer(sentence) for edge in cut.span()), len(sentence)]
    # Each clause, and whether it belongs to a request. A request runs on until the writer turns to themselves.
    clauses: list[tuple[int, int, bool]] = []
    asking = False
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        clause = sentence[first:last]
        if cues.REQUEST.match(clause) or (is_question and cues.QUESTION.match(clause)):
            asking = True
        elif asking and (oneself := cues.ABOUT_ONESELF.match(clause)):
            asking, first = False, first + oneself.end()
        clauses.append((start + first, start + last, asking))
    if not any(asks for _, _, asks in clauses):
        if not is_question:
            return _Sentence(whole, None, False)
        clauses.pop()
    runs = [list(run) for asks, run in groupby(clauses, key=lambda clause: clause[2]) if not asks]
    told = [(run[0][0], run[0][0] + len(lower[run[0][0] : run[-1][1]].rstrip("?？ "))) for run in runs]
    return _Sentence(whole, [span for span in told if _LETTERS.search(lower, *span)], is_question)


def _verdict(lower: str, span: Span, chances: list[float], manner: Manner) -> _Verdict:
    sort, confidence = SORTS[chances.index(max(chances[:-1]))], 1 - chances[-1]
    # Health has first claim on the prompt, so it must not be a guess.
    if sort == "health" and chances[SORTS.index(sort)] < _CLEARLY_HEALTH:
        sort = "circumstance"
    words = lower[slice(*span)]
    if confidence < _WORTH_A_REMARK or (confidence < SURE and sort != "order" and cues.DANGLES.search(words)):
        lasts = False
    elif sort != "order" and ((confidence >= PLAIN and cues.PLAINLY_TOLD.search(words)) or cues.AGE.fullmatch(words)):
        lasts = True
    elif manner == "small talk" and not (sort == "order" and cues.STANDING.search(words[:_LEADING_CHARS])):
        lasts = confidence >= max(SURE if sort == "health" else AMID_SMALL_TALK, _doubt(words, sort))
    else:
        is_eased = manner == "terse" and sort != "order" and not (cues.REQUEST.match(words) or cues.NO_ONE.match(words))
        lasts = confidence >= THRESHOLDS[sort] - _TERSE_EASE * is_eased and confidence >= _doubt(words, sort)
    return _Verdict(span, sort, confidence, lasts)


def _doubt(words: str, sort: Sort) -> float:
    """The confidence that it takes to believe words whose form is not that of a statement."""
    if sort == "order":
        return 0 if cues.STANDING.search(words) else LIKELY
    if words.isascii() and " " not in words:
        return SURE if sort == "health" else 1
    if cues.IMPERSONAL.match(words):
        return LIKELY if words.count(" ") < _WORDS_OF_A_NOTE else CERTAIN
    return 0


def _kept(lower: str, sentence: _Sentence, verdicts: dict[Span, _Verdict]) -> list[_Verdict]:
    whole = verdicts[sentence.whole]
    if sentence.told is None:
        return [whole] if whole.lasts else []
    parts = [verdicts[span] for span in sentence.told if verdicts[span].lasts and not _is_condition(lower, span)]
    is_order = whole.sort == "order" and whole.lasts and not cues.PLAIN_QUESTION.match(lower, *whole.span)
    stands = is_order and cues.STANDING.search(lower, *whole.span)
    # The request is itself the order, as in "When I ask for code, give me Python".
    if is_order and not sentence.is_question and (stands or all(part.sort == "order" for part in parts)):
        return [whole]
    if parts:
        return parts
    if not sentence.is_question:
        return [whole] if whole.lasts and (whole.sort == "health" or whole.confidence >= SURE) else []
    is_sure = whole.sort in ("order", "health") and whole.confidence >= SURE
    return [whole] if stands or (is_sure and not sentence.asks_what_is_known) else []


def _is_condition(lower: str, span: Span) -> bool:
    """As "If I were vegan" is, but not "When I travel I take the train"."""
    if cues.SUPPOSED.search(lower, *span):
        return True
    return bool(cues.CONDITION.match(lower, *span)) and len(cues.SPEAKS.findall(lower, *span)) < 2


def _asides(lower: str, sentence: _Sentence, verdicts: dict[Span, _Verdict]) -> list[Span]:
    """The clauses that could be read alone: the first, and those in which the writer turns to themselves."""
    asides = []
    for start, end in [sentence.whole] if sentence.told is None else sentence.told:
        if verdicts[start, end].confidence < _POSSIBLE:
            continue
        seams = [seam for seam in cues.SEAM.finditer(lower, start, end) if not _TAIL.match(lower, seam.start(), end)]
        edges = [start, *(edge for seam in seams for edge in seam.span()), end] if seams else []
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            if cues.UNASSERTED.search(lower, sentence.whole[0], last):
                break
            if _NAME_ONLY.fullmatch(lower, first, last):
                continue
            if oneself := cues.ABOUT_ONESELF.match(lower, first, last):
                asides.append((oneself.end(), last))
            elif first == start and last - first >= _SHORTEST_ASIDE and not cues.PREAMBLE.match(lower, first, last):
                asides.append((first, last))
    return asides


def _stands_alone(aside: _Verdict) -> bool:
    return aside.lasts and aside.sort != "order" and aside.confidence >= LIKELY


def _only_shapes_a_request(lower: str, verdict: _Verdict) -> bool:
    """As "Don't use rhymes" does after "Write a poem"."""
    return verdict.sort == "order" and verdict.confidence < SURE and not cues.STANDING.search(lower, *verdict.span)


def _with_neighbours(lower: str, sentences: list[_Sentence], kept: list[list[_Verdict]]) -> list[_Verdict]:
    """Joins a sentence to the one before it where either would mislead or mean nothing alone."""
    found: list[_Verdict] = []
    before: Span | None = None
    for sentence, verdicts in zip(sentences, kept, strict=True):
        start, end = sentence.whole
        if before and start - before[1] < 3 and SET_OFF not in lower[before[1] : start]:
            earlier = found[-1] if found and found[-1].span[1] == before[1] else None
            first = earlier.span[0] if earlier else before[0]
            if end - first <= MAX_CHARS and (leader := _leader(lower[start:end], earlier, verdicts)):
                if earlier:
                    found.pop()
                verdicts = [leader._replace(span=(first, verdicts[0].span[1] if verdicts else end)), *verdicts[1:]]
        found += verdicts
        # A request explains nothing that follows it.
        before = sentence.whole if verdicts or sentence.told is None else None
    return found


def _leader(sentence: str, earlier: _Verdict | None, verdicts: list[_Verdict]) -> _Verdict | None:
    """The verdict for a sentence and the one before it together, if it leans on that one."""
    if (earlier or verdicts) and cues.TAKES_BACK.match(sentence):
        return earlier or verdicts[0]
    if verdicts and cues.REFERS_BACK.search(sentence[:_LEANING_CHARS]):
        return min(earlier or verdicts[0], verdicts[0], key=lambda verdict: SORTS.index(verdict.sort))
    return None
