"""A query, read once for every tier."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Floats, Terms, Vector
from hindsight_core.providers.calibration import Calibration
from hindsight_core.recall.embedding import Embedding
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.periods import split_periods
from hindsight_core.text.redaction import redact
from hindsight_core.text.scripts import main_script
from hindsight_core.text.sizes import shorten_middle
from hindsight_core.text.terms import hash_terms, is_lone_character, is_telling, terms_of

_MAX_CHARS = 8_000
_MAX_TERMS = 400
_MAX_PERIODS = 4
# BM25's k3: a word that the query repeats counts for more, up to this many times plus one.
_REPEAT_SATURATION = 5
_VAGUE_TERM_WEIGHT = 0.4
_IDENTIFIER = re.compile(r"(?!(?:19|20)\d\ds?$)(?=.*\d.*\d).{4,}")
_ASKS_WHEN = re.compile(
    r"(?:^|[.?!,] )(?:since )?when (?:did|do|does|was|were|is|are|will|has|have)\b|how long|"
    r"(?:what|which) (?:date|day|week|month|year)|什么时候|何时|哪一?[天年]|多久",
    re.IGNORECASE,
)
# All that "What did we talk about yesterday?" says besides the time.
_RECOUNTING = re.compile(
    r"\b(?:happen(?:ed)?|talk(?:ed|ing)?|discuss(?:ed)?|chat(?:ted)?|sa(?:y|id)|t(?:ell|old)|ask(?:ed)?|mention(?:ed)?"
    r"|work(?:ed|ing)?|done|tasks?|conversations?|things?|anything|everything|remind|remember|recap|summari[sz]e|go)\b"
    r"|发生|讨论|事情|任务|记得|总结|什么|哪些|哪里|[做干聊说谈问去过事些啥都了的我你们吗呢有]"
)


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    now: datetime
    """In the user's time zone."""
    task_type: str | None
    terms: list[str]
    """Without repeats. The arrays below have an item for each."""
    hashes: Terms
    term_weights: Floats
    telling: NDArray[np.bool_]
    """The terms that say what the query is about."""
    identifiers: NDArray[np.bool_]
    characters: NDArray[np.bool_]
    periods: tuple[tuple[int, int], ...]
    asks_when: bool
    asks_only_of_time: bool
    vector: Vector | None
    """None if the embedder is down or cannot read the query's script."""
    calibration: Calibration


def read_query(text: str, now: datetime, task_type: str | None, embedding: Embedding) -> Query:
    text = shorten_middle(redact(without_recalled_blocks(text)), _MAX_CHARS)
    repeats = Counter(terms_of(text))
    terms = list(repeats)
    if len(terms) > _MAX_TERMS:
        terms = terms[: _MAX_TERMS // 2] + terms[-_MAX_TERMS // 2 :]
    periods, rest = split_periods(text, now)
    subject = set(terms_of(rest) if periods else terms)
    telling = np.array([term in subject and is_telling(term) for term in terms], bool)
    counts = np.array([repeats[term] for term in terms])
    emphasis = counts * (_REPEAT_SATURATION + 1) / (counts + _REPEAT_SATURATION)
    vector = embedding.query(text)
    calibration = Calibration() if vector is None else embedding.calibration()
    return Query(
        text=text,
        now=now,
        task_type=task_type,
        terms=terms,
        hashes=hash_terms(terms),
        term_weights=np.where(telling, emphasis, emphasis * _VAGUE_TERM_WEIGHT) if telling.any() else emphasis,
        telling=telling if telling.any() else ~telling,
        identifiers=telling & np.array([bool(_IDENTIFIER.match(term)) for term in terms], bool),
        characters=np.array([term in subject and is_lone_character(term) for term in terms], bool),
        periods=tuple((int(start.timestamp()), int(end.timestamp())) for start, end in periods[:_MAX_PERIODS]),
        asks_when=bool(_ASKS_WHEN.search(text)),
        asks_only_of_time=bool(periods) and not terms_of(_RECOUNTING.sub(" ", rest), or_any=False),
        vector=vector if main_script(text) in calibration.scripts else None,
        calibration=calibration,
    )
