"""How well each candidate answers the query: a sum of named signals, of which a reranker's opinion may be one."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.episodic.ranking.gate import Overlap
from hindsight_core.model.search import ASKS, FIRST_PERSON, POSITION_BITS, Floats
from hindsight_core.providers.embedders import model_error
from hindsight_core.recall.options import Reranker
from hindsight_core.recall.query import Query
from hindsight_core.text.scripts import main_script

# docs/recall.md says what each signal is, and docs/benchmarks.md how the weights were fitted.
WEIGHTS = {
    "meaning": 2.5,
    "keywords": 1.3,
    "neighbours": 0.7,
    "reply": 1.7,
    "passage": 2.0,
    "conversation": 3.3,
    "substance": 2.5,
    "speaker": 2.3,
    "time": 4.2,
    "dated": 1.4,
}
_CONTEXT = ("neighbours", "reply", "passage", "conversation")
_NEIGHBOUR_STEPS = np.array([[-2], [-1], [1], [2]])
_OPENING_TURNS = 2

_log = logging.getLogger("hindsight")

RERANKED = 30
SHARE = 0.1


def signals_of(overlap: Overlap, query: Query) -> dict[str, Floats]:
    """Each between 0 and 1. Those that the query gives no cause for are left out."""
    near = overlap.closeness
    meaning = np.where(np.isnan(overlap.cosines), overlap.keywords, near / max(near.max(), 1e-9))
    own = (meaning + overlap.keywords) / 2
    signals = {"meaning": meaning, "keywords": overlap.keywords}
    is_turn = overlap.traits["place"] != 0
    if is_turn.any():
        # A note or a task is whole in itself, so it is its own context.
        signals |= {name: np.where(is_turn, value, own) for name, value in _context(overlap, query, own).items()}
        signals["substance"] = np.where(is_turn, _substance(overlap), 0.5)
    if overlap.names.any():
        spoke = (overlap.traits["speaker"][:, None] == query.hashes[overlap.names]).any(axis=1)
        mentions = overlap.holds[:, overlap.names].any(axis=1)
        signals["speaker"] = np.where(overlap.traits["speaker"] != 0, spoke, mentions).astype(float)
    if query.periods:
        signals["time"] = 0.57 * overlap.in_period + 0.43 * overlap.soon_after_period
    if query.asks_when:
        signals["dated"] = (overlap.traits["about_to"] != 0).astype(float)
    return signals


def shares_of(signals: dict[str, Floats]) -> dict[str, Floats]:
    """The signals, weighted so that they add up to at most 1."""
    weights = {name: WEIGHTS[name] for name in signals}
    if "conversation" not in signals:
        context = sum(WEIGHTS[name] for name in _CONTEXT)
        weights["meaning"] += context / 2
        weights["keywords"] += context / 2
    total = sum(weights.values())
    return {name: signal * (weights[name] / total) for name, signal in signals.items()}


def _context(overlap: Overlap, query: Query, own: Floats) -> dict[str, Floats]:
    """A turn often makes sense only with those around it: "Yes, last May" answers the question before it."""
    places = overlap.traits["place"]
    order = places.argsort()
    wanted = places + _NEIGHBOUR_STEPS
    around = order[places.searchsorted(wanted, sorter=order).clip(max=len(places) - 1)]
    exists = places[around] == wanted
    neighbours = own[around] * exists
    _, conversations = np.unique(places >> POSITION_BITS, return_inverse=True)
    best = np.zeros(len(places))
    np.maximum.at(best, conversations, own)
    held = overlap.holds | (overlap.holds[around[:3]] & exists[:3, :, None]).any(axis=0)
    passage = held @ (overlap.rarities * query.term_weights * ~overlap.names)
    return {
        "neighbours": neighbours.max(axis=0),
        "reply": neighbours[1] * _flagged(overlap, ASKS)[around[1]],
        "passage": passage / max(passage.max(), 1e-9),
        "conversation": best[conversations],
    }


def _substance(overlap: Overlap) -> Floats:
    """Turns that tell something: long ones, about the speaker, not questions, and those that open a conversation."""
    length = (np.log(np.maximum(overlap.relative_length, 1e-9)).clip(-1.5, 1) + 1.5) / 2.5
    opens = overlap.traits["place"] & ((1 << POSITION_BITS) - 1) < _OPENING_TURNS
    tells = ~_flagged(overlap, ASKS)
    substance: Floats = 0.36 * length + 0.3 * opens + 0.17 * _flagged(overlap, FIRST_PERSON) + 0.17 * tells
    return substance


def _flagged(overlap: Overlap, flag: int) -> NDArray[Any]:
    flagged: NDArray[np.bool_] = overlap.traits["flags"] & flag != 0
    return flagged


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
