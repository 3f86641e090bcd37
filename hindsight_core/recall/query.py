"""A query, read once for every tier."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Floats, Terms, Vector
from hindsight_core.providers.calibration import Calibration
from hindsight_core.recall.context import Said, context_of
from hindsight_core.recall.embedding import Embedding
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.periods import split_periods
from hindsight_core.text.redaction import redact
from hindsight_core.text.scripts import main_script
from hindsight_core.text.sizes import shorten_middle
from hindsight_core.text.terms import hash_terms, is_lone_character, is_telling, terms_of
from hindsight_core.text.utterances import asks, is_filler, is_general, subject_terms

_MAX_CHARS = 8_000
_MAX_TERMS = 400
_MAX_PERIODS = 4
_LONGEST_RECAP_REQUEST = 200
# BM25's k3: a word that the query repeats counts for more, up to this many times plus one.
_REPEAT_SATURATION = 5
_VAGUE_TERM_WEIGHT = 0.4
# Beside a request that names a subject of its own.
_CONTEXT_WEIGHT = 0.7
_IDENTIFIER = re.compile(r"(?!(?:19|20)\d\ds?$)(?=.*\d.*\d).{4,}")
_ASKS_WHEN = re.compile(
    r"(?:^|[.?!,] )(?:since )?when (?:did|do|does|was|were|is|are|will|has|have)\b|how long|"
    r"(?:what|which) (?:date|day|week|month|year)|什么时候|何时|哪一?[天年]|多久",
    re.IGNORECASE,
)
# All that "What did we talk about yesterday?" says besides the time.
_RECOUNTING = re.compile(
    r"\b(?:happen(?:ed)?|talk(?:ed|ing)?|discuss(?:ed|ing)?|chat(?:ted|ting)?|sa(?:y|id)|t(?:ell|old)|ask(?:ed)?|mention(?:ed)?"
    r"|work(?:ed|ing)?|done|tasks?|conversations?|things?|anything|everything|remind|remember|recap|summari[sz]e|go)\b"
    r"|发生|讨论|事情|任务|记得|总结|什么|哪些|哪里|[做干聊说谈问去过事些啥都了的我你们吗呢有]",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"\b(?:did(?:n['’]t)?|was(?:n['’]t)?|were|ever|still|yet|already|happened"
    r"|(?:has|have)(?:n['’]t)? (?:i|we|you|they|the|my))\b"
    r"|上次|那次|后来|最后|了[吗没]",
    re.IGNORECASE,
)
_ASKS_FOR_REFERENCE = re.compile(
    r"\b(?:my|our|the|that) (?:\w+ ){0,2}(?:reference|confirmation|locator|number|id)\b"
    r"|\b(?:booking|reservation|order|tracking|ticket|confirmation) (?:code|ref)\b|单号|编号|确认码",
    re.IGNORECASE,
)
_OF_SELF = re.compile(r"\b(?:my|our|(?:do|did|am|was|have) (?:i|we))\b|我", re.IGNORECASE)
_LAST_TIME = re.compile(
    r"\b(?:last time|(?:last|previous|earlier|latest|most recent) (?:chat|conversation|session|talk|discussion)"
    r"|le(?:ave|ft) off|where were we|we (?:last )?(?:spoke|talked)|last(?= (?:talk|discuss|speak|chat))"
    r"|(?:discuss(?:ed|ing)?|about|on) (?:last|earlier|previously|before)(?=\W*$)"
    r"|were we(?= talking| discussing)"
    r"|la última vez|letzte[sn] mal|la dernière fois)\b|上一?[次回]|(?:之前|刚才)(?=.{0,2}[聊谈说讨])|前回",
    re.IGNORECASE,
)
_RECALLING = re.compile(
    r"\b(?:let|pick|up|continue|cover(?:ed)?|speak|spoke|topic|hi|hey|hello|summary|give|quick"
    r"|de|qué|hablamos|worüber|haben|wir|beim|das|gesprochen|geredet|quoi|a-t-on|avons-nous|on|parlé)\b"
    r"|对话|聊天|内容|话题|继续|咱|[到哪儿来着还天]|何を?|話しました|話した|[はか]",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    """The request's own words."""
    context: str
    """What came before a request that does not stand alone, or "". The terms and the vector are of both."""
    now: datetime
    """In the user's time zone."""
    task_type: str | None
    terms: list[str]
    """Without repeats. The arrays below have an item for each."""
    hashes: Terms
    term_weights: Floats
    telling: NDArray[np.bool_]
    """The terms that say what the query is about."""
    subject: NDArray[np.bool_]
    """Of those, the ones that are not the common words of any request, such as "get" and "help"."""
    identifiers: NDArray[np.bool_]
    characters: NDArray[np.bool_]
    periods: tuple[tuple[int, int], ...]
    asks_when: bool
    asks_only_of_time: bool
    looks_back: bool
    """Whether it asks what happened or came of something, and not for something new."""
    asks_for_reference: bool
    asks_of_self: bool
    asks_of_last_time: bool
    """Whether it asks what the last conversation was about, and nothing else."""
    vector: Vector | None
    """None if the embedder is down or cannot read the query's script."""
    calibration: Calibration


def read_query(
    text: str, now: datetime, task_type: str | None, embedding: Embedding, conversation: Sequence[Said] = ()
) -> Query:
    text = shorten_middle(redact(without_recalled_blocks(text)), _MAX_CHARS)
    periods, rest = split_periods(text, now)
    asks_only_of_time = bool(periods) and _only_recounts(rest)
    of_last_time = not periods and asks_of_last_time(text)
    context = "" if asks_only_of_time or of_last_time else redact(context_of(text, conversation))
    # The words of "Yes please" would only find other times that it was said.
    leading, beside = (context, "") if context and not subject_terms(text) else (text, context)
    own = terms_of(leading)
    repeats = Counter(own + terms_of(beside))
    terms = list(repeats)
    if len(terms) > _MAX_TERMS:
        terms = terms[: _MAX_TERMS // 2] + terms[-_MAX_TERMS // 2 :]
    subject = set(terms_of(rest) if periods else own)
    telling = np.array([term in subject and is_telling(term) for term in terms], bool)
    specific = telling & np.array([not is_general(term) for term in terms], bool)
    counts = np.array([repeats[term] for term in terms])
    emphasis = counts * (_REPEAT_SATURATION + 1) / (counts + _REPEAT_SATURATION)
    vector = embedding.query(leading)
    calibration = Calibration() if vector is None else embedding.calibration()
    if vector is not None and beside and main_script(beside) in calibration.scripts:
        vector = _blend(vector, embedding.query(beside))
    return Query(
        text=text,
        context=context,
        now=now,
        task_type=task_type,
        terms=terms,
        hashes=hash_terms(terms),
        term_weights=np.where(telling, emphasis, emphasis * _VAGUE_TERM_WEIGHT) if telling.any() else emphasis,
        telling=telling if telling.any() else ~telling,
        subject=specific if specific.any() or is_filler(leading) else telling,
        identifiers=telling & np.array([bool(_IDENTIFIER.match(term)) for term in terms], bool),
        characters=np.array([term in subject and is_lone_character(term) for term in terms], bool),
        periods=tuple((int(start.timestamp()), int(end.timestamp())) for start, end in periods[:_MAX_PERIODS]),
        asks_when=bool(_ASKS_WHEN.search(text)),
        asks_only_of_time=asks_only_of_time,
        looks_back=asks(text) and bool(_LOOKS_BACK.search(text)),
        asks_of_self=asks(text) and bool(_OF_SELF.search(text)),
        asks_for_reference=bool(_ASKS_FOR_REFERENCE.search(text)),
        asks_of_last_time=of_last_time,
        vector=vector if main_script(leading) in calibration.scripts else None,
        calibration=calibration,
    )


def asks_of_last_time(text: str) -> bool:
    rest, mentions = _LAST_TIME.subn(" ", text) if len(text) <= _LONGEST_RECAP_REQUEST else (text, 0)
    return bool(mentions) and _only_recounts(_RECALLING.sub(" ", rest))


def _only_recounts(text: str) -> bool:
    return not terms_of(_RECOUNTING.sub(" ", text), or_any=False)


def _blend(vector: Vector, context: Vector | None) -> Vector:
    if context is None:
        return vector
    both = vector + np.float32(_CONTEXT_WEIGHT) * context
    blended: Vector = both / np.linalg.norm(both)
    return blended
