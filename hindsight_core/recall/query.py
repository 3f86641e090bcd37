"""A query, read once for every tier."""

from dataclasses import dataclass
from datetime import datetime

from hindsight_core.episodic.embedding import Embedding
from hindsight_core.model.search import Terms, Vector
from hindsight_core.providers.calibration import Calibration
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.periods import periods_in
from hindsight_core.text.redaction import redact
from hindsight_core.text.scripts import main_script
from hindsight_core.text.sizes import shorten_middle
from hindsight_core.text.terms import hash_terms, terms_of

_MAX_CHARS = 8_000
_MAX_TERMS = 400
_MAX_PERIODS = 4


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    now: datetime
    task_type: str | None
    terms: list[str]
    """Without repeats."""
    hashes: Terms
    periods: tuple[tuple[int, int], ...]
    vector: Vector | None
    """None if the embedder is down or cannot read the query's script."""
    calibration: Calibration


def read_query(text: str, now: datetime, task_type: str | None, embedding: Embedding) -> Query:
    text = shorten_middle(redact(without_recalled_blocks(text)), _MAX_CHARS)
    terms = list(dict.fromkeys(terms_of(text)))
    if len(terms) > _MAX_TERMS:
        terms = terms[: _MAX_TERMS // 2] + terms[-_MAX_TERMS // 2 :]
    vector = embedding.query(text)
    calibration = Calibration() if vector is None else embedding.calibration()
    periods = [(int(start.timestamp()), int(end.timestamp())) for start, end in periods_in(text, now)]
    return Query(
        text=text,
        now=now,
        task_type=task_type,
        terms=terms,
        hashes=hash_terms(terms),
        periods=tuple(periods[:_MAX_PERIODS]),
        vector=vector if main_script(text) in calibration.scripts else None,
        calibration=calibration,
    )
