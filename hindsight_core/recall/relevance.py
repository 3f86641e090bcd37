"""How well each candidate answers the query, and whether it does at all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import (
    POSITION_BITS,
    SCRIPT_FLAGS,
    Candidates,
    Floats,
    idf,
    saturation,
)
from hindsight_core.recall.query import Query
from hindsight_core.text.terms import is_lone_character

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Relevance:
    """A row for each candidate."""

    passes: Mask
    cosines: Floats
    parts: dict[str, Floats]
    """They add up to the relevance, which is between 0 and 1."""


def judge(found: list[Candidates], traits: NDArray[np.void], query: Query, threshold: float | None) -> Relevance:
    calibration = query.calibration
    readable = traits["flags"] & sum(SCRIPT_FLAGS[script] for script in calibration.scripts) != 0
    cosines = np.where(readable, np.concatenate([layer.cosines for layer in found]), np.nan)
    has_cosine = ~np.isnan(cosines)
    threshold = calibration.threshold if threshold is None else threshold
    floor = min(calibration.floor, threshold - 0.05)
    closeness = np.fmax((cosines - floor) / (threshold - floor), 0)
    telling = np.array([not is_lone_character(term) for term in query.terms], bool)
    bm25, coverage = (
        np.concatenate(part) for part in zip(*(_keywords(layer, telling) for layer in found), strict=True)
    )
    on_topic = (closeness >= 1) | (coverage >= 0.6) | (~has_cosine & (coverage > 0))
    keywords = bm25 / max(bm25.max(), 1e-9)
    meaning = np.where(has_cosine, closeness / max(closeness.max(), 1e-9), keywords)
    own = (meaning + keywords) / 2
    place = traits["place"]
    gap = place[None, :] - place[:, None]
    near = (np.abs(gap) <= 2) & (gap != 0) & (place != 0)
    same = (place[None, :] >> POSITION_BITS == place[:, None] >> POSITION_BITS) & (place != 0)
    parts = {
        "meaning": 0.22 * meaning,
        "keywords": 0.22 * keywords,
        "neighbours": 0.2 * np.where(place != 0, (near * own).max(axis=1), own),
        "conversation": 0.16 * np.where(place != 0, (same * own).max(axis=1), own),
        "speaker": 0.1 * np.isin(traits["speaker"], query.hashes),
        "time": 0.1 * _in_periods(traits, query),
    }
    return Relevance(on_topic | (on_topic.any() & (place != 0)), cosines, parts)


def _keywords(layer: Candidates, telling: Mask) -> tuple[Floats, Floats]:
    """BM25, and the share of the query's telling terms that each candidate holds, weighted by rarity."""
    rarity = idf(layer.term_entries, layer.entries)
    bm25 = saturation(layer.term_counts, layer.traits["length"][:, None], layer.mean_length) @ rarity
    weights = rarity * telling if telling.any() else rarity
    return bm25, (layer.term_counts > 0) @ weights / max(weights.sum(), 1e-9)


def _in_periods(traits: NDArray[Any], query: Query) -> Mask:
    inside = np.zeros(len(traits), bool)
    for start, end in query.periods:
        inside |= (traits["at"] >= start) & (traits["at"] < end)
        inside |= (traits["about_to"] > start) & (traits["about_from"] < end)
    return inside
