"""A second opinion on the best candidates, from a model that reads the query and each text together."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from hindsight_core.model.search import Floats
from hindsight_core.providers.embedders import model_error
from hindsight_core.text.scripts import main_script

_log = logging.getLogger("hindsight")

Reranker = Callable[[str, list[str]], Sequence[float]]
"""Scores each text for the query, higher for better. With a `scripts` attribute, it is asked only in those."""

RERANKED = 30
SHARE = 0.1


def rerank(reranker: Reranker, query: str, texts: list[str]) -> Floats | None:
    """Scores from 0 to 1. None if the reranker cannot read the query, or fails."""
    if main_script(query) not in getattr(reranker, "scripts", [main_script(query)]):
        return None
    try:
        scores = np.asarray_chkfinite(reranker(query, texts), float).reshape(len(texts))
    except Exception as error:
        _log.warning("%s Recall goes on without it.", model_error("The reranker", error))
        return None
    scaled: Floats = (scores - scores.min()) / max(float(np.ptp(scores)), 1e-9)
    return scaled
