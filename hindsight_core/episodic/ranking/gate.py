"""What each candidate has in common with the query, and whether that makes it relevant at all.

Only those that pass are ranked, so recency can never bring in another topic.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.episodic.index_entries import speaker_hash
from hindsight_core.episodic.speakers import MODEL_SPEAKERS, USER_SPEAKERS
from hindsight_core.model.search import (
    ASKS,
    FIRST_PERSON,
    HAS_REFERENCE,
    IS_TASK,
    SCRIPT_FLAGS,
    Candidates,
    Floats,
    idf,
    saturation,
)
from hindsight_core.recall.foreign import is_beyond_embedder
from hindsight_core.recall.query import Query

Mask = NDArray[np.bool_]

_MODEL_ROLES = np.array([speaker_hash(role) for role in MODEL_SPEAKERS])
_ROLES = np.array([speaker_hash(role) for role in (*USER_SPEAKERS, *MODEL_SPEAKERS, "system", "tool", "context")])

# In a tiny scope every word looks common; coverage is judged as if it had this many more entries.
_PRIOR_ENTRIES = 20
_WEEK_SECONDS = 7 * 86_400
_MONTH_SECONDS = 32 * 86_400

# Shares of the way from an embedder's floor to its threshold.
_RELATED = 0.72
_FEW_ENTRIES, _MANY_ENTRIES = 10, 300
_SHARE_OF_BEST = 0.55
_RECOLLECTED = 0.5
_WORDLESS_TURN, _WORDLESS_REPLY = 0.95, 1.15
_FEW_HOLDERS, _RARE_SHARE = 5, 0.02
_MOST_WORDS = 0.6
_SOME_WORDS = 0.1
_SHARE_OF_MOST_WORDS = 0.35
_HALF_THE_CHARACTERS = 0.5
_WEAKEST_KEYWORDS = 0.2
_WEAKEST_CONVERSATION = 0.5
_LONGEST_NARROW_PERIOD = 32 * 86_400


@dataclass(frozen=True, slots=True)
class Overlap:
    """A row for each candidate, and in tables a column for each of the query's terms."""

    traits: NDArray[np.void]
    entries: int
    """The size of the scopes searched."""
    cosines: Floats
    """NaN where there is no vector, or the embedder cannot read the text."""
    closeness: Floats
    """A cosine on a scale that all embedders share: 0 is unrelated, and 1 surely on topic."""
    is_task: Mask
    keywords: Floats
    """BM25, where 1 is the best candidate's, or one rare word's if that is more."""
    holds: Mask
    term_entries: NDArray[Any]
    rarities: Floats
    names: Mask
    """The terms that name a speaker. A role, such as "user", is not a name."""
    speakers: Mask
    """Those, and the roles. Each is in the vectors of its turns."""
    by_model: Mask
    by_role: Mask
    """The turns of a chat between a user and a model."""
    relative_length: Floats
    in_period: Mask
    """Written in, or speaking of, a period that the query names."""
    soon_after_period: Mask
    """Written in such a period or the week after, when people tell of it."""


def measure_overlap(found: list[Candidates], query: Query) -> Overlap:
    traits = _joined([layer.traits for layer in found])
    counts = _joined([layer.term_counts for layer in found])
    # The layers count as one collection, so that their scores can be compared.
    scopes = {layer.scope: layer for layer in found}.values()
    entries = sum(layer.entries for layer in scopes)
    mean_length = sum(layer.mean_length * layer.entries for layer in scopes) / entries
    term_entries = reduce(np.add, (layer.term_entries for layer in scopes))
    # Candidates run down the columns: numpy is slow to reduce many short rows.
    speaker = traits["speaker"].copy()
    spoke = query.hashes[:, None] == speaker
    speakers = names = spoke.any(axis=1)
    if speakers.any() and (roles := speakers & (query.hashes[:, None] == _ROLES).any(axis=1)).any():
        # A turn is indexed with its speaker, which is not something that it says.
        counts = np.maximum(counts - 1.0 * (spoke.T & roles), 0)
        term_entries = np.where(roles, (counts > 0).sum(axis=0), term_entries)
        names = speakers & ~roles
    weights = idf(term_entries, entries) * query.term_weights
    matched = saturation(counts, traits["length"][:, None], mean_length)
    bm25 = matched @ weights
    if names.any():
        # In a chat, a speaker's name mostly marks the turns that address them.
        bm25 = np.where(speaker != 0, matched @ (weights * ~names), bm25)
    readable = traits["flags"] & sum(SCRIPT_FLAGS[script] for script in query.calibration.scripts) != 0
    in_period, soon_after = _in_periods(traits, query)
    cosines = np.where(readable, _joined([layer.cosines for layer in found]), np.nan)
    floor, threshold = query.calibration.floor, query.calibration.threshold
    return Overlap(
        traits=traits,
        entries=entries,
        cosines=cosines,
        closeness=np.fmax((cosines - floor) / (threshold - floor), 0),
        is_task=traits["flags"] & IS_TASK != 0,
        keywords=bm25 / max(bm25.max(), math.log1p((entries - 0.5) / 1.5)),
        holds=counts > 0,
        term_entries=term_entries,
        rarities=idf(term_entries, entries + _PRIOR_ENTRIES),
        names=names,
        speakers=speakers,
        by_role=(_ROLES[:, None] == speaker).any(axis=0),
        by_model=(_MODEL_ROLES[:, None] == speaker).any(axis=0),
        relative_length=traits["length"] / mean_length,
        in_period=in_period,
        soon_after_period=soon_after,
    )


def focus_of(overlap: Overlap, query: Query) -> dict[str, float]:
    """How much each of the query's terms counts in choosing what to show of a hit."""
    weights = overlap.rarities * query.term_weights * ~overlap.names
    return {term: weight for term, weight in zip(query.terms, weights.tolist(), strict=True) if weight > 0}


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _in_periods(traits: NDArray[np.void], query: Query) -> tuple[Mask, Mask]:
    inside, soon_after = np.zeros((2, len(traits)), bool)
    for start, end in query.periods:
        at, about_from, about_to = traits["at"], traits["about_from"], traits["about_to"]
        # "Last year" is too vague to place a memory on one of that year's days.
        is_precise = about_to - about_from <= max(end - start, _MONTH_SECONDS)
        inside |= ((at >= start) & (at < end)) | ((about_to > start) & (about_from < end) & is_precise)
        soon_after |= (at >= start) & (at < end + _WEEK_SECONDS)
    return inside, soon_after


def on_topic(overlap: Overlap, query: Query, threshold: float | None) -> Mask:
    """The candidates worth recalling on their own evidence. A caller's `threshold` is applied as it is."""
    has_cosine = ~np.isnan(overlap.cosines)
    coverage = _coverage(overlap, query.telling)
    by_words = coverage >= _MOST_WORDS
    if query.identifiers.any():
        by_words |= overlap.holds[:, query.identifiers].any(axis=1)
    if query.asks_only_of_time:
        by_words |= overlap.in_period
    if not has_cosine.all():
        by_words |= ~has_cosine & _shares_words(overlap, query, coverage)
    if is_beyond_embedder(query):
        by_words |= _shares_words(overlap, query, coverage)
    if threshold is not None:
        return np.where(has_cosine, overlap.cosines >= threshold, by_words)
    # The more memories there are, the closer the nearest one comes by chance.
    crowding = math.log(max(overlap.entries, _FEW_ENTRIES) / _FEW_ENTRIES, _MANY_ENTRIES / _FEW_ENTRIES)
    needed = np.where(overlap.is_task, 1, _RELATED + (1 - _RELATED) * min(crowding, 1))
    if query.periods and all(end - start <= _LONGEST_NARROW_PERIOD for start, end in query.periods):
        needed[(overlap.in_period & ~overlap.is_task) | _is_of_the_past(overlap, query)] *= (1 + _RELATED) / 2
    close = overlap.closeness
    passes = by_words | (close >= needed)
    if (query.looks_back or query.asks_for_reference) and not passes[overlap.is_task].any():
        # What is asked about is known to have happened, so a task that has a rare word of it is likely the one.
        is_likely = close >= _RECOLLECTED
        if query.asks_for_reference:
            is_likely |= overlap.traits["flags"] & HAS_REFERENCE != 0
        rare = query.subject & (overlap.term_entries <= max(_FEW_HOLDERS, _RARE_SHARE * overlap.entries))
        passes |= overlap.is_task & is_likely & overlap.holds[:, rare].any(axis=1)
    return passes if query.asks_only_of_time else passes & ~_is_chance(overlap, query)


def in_support(overlap: Overlap, query: Query, threshold: float | None, conversation: Floats) -> Mask:
    """Once the topic is known to be in memory: notes and turns that are near it.

    A task must stand on its own, unless the query looks back.
    """
    has_cosine = ~np.isnan(overlap.cosines)
    close = overlap.closeness
    near = np.where(
        has_cosine, close >= max(_RELATED, _SHARE_OF_BEST * close.max()), overlap.keywords >= _WEAKEST_KEYWORDS
    )
    is_around = (overlap.traits["place"] != 0) & ((conversation >= _WEAKEST_CONVERSATION) | overlap.soon_after_period)
    # A thread with a model holds many subjects, and the turns that belong to a hit are shown with it anyway.
    near |= is_around & (~overlap.by_role | (close >= _RECOLLECTED) | _is_of_the_past(overlap, query))
    supports: Mask = near & ~overlap.is_task & ~_is_chance(overlap, query)
    if query.looks_back:
        supports |= near & has_cosine & overlap.is_task
    return supports if threshold is None else supports & ~has_cosine


def _is_chance(overlap: Overlap, query: Query) -> Mask:
    """Short turns of chat are near to most requests. With few of the subject's words, they must be nearer."""
    if not overlap.by_role.any():
        return overlap.by_role
    close = overlap.closeness
    is_far = close < np.where(overlap.by_model, _WORDLESS_REPLY, _WORDLESS_TURN)
    if query.asks_of_self:  # "What car do I have?" has no word of "I drive a Volvo".
        tells_of_self = overlap.traits["flags"] & (FIRST_PERSON | ASKS) == FIRST_PERSON
        is_far &= ~(tells_of_self & ~overlap.by_model & (close == close.max()))
    coverage = _coverage(overlap, query.subject | query.characters)
    # Without a cosine, words are all that there is, and `_shares_words` has weighed them.
    is_wordless = coverage <= _SHARE_OF_MOST_WORDS * coverage.max() * ~np.isnan(overlap.cosines)
    is_chance: Mask = overlap.by_role & is_far & is_wordless & ~_is_of_the_past(overlap, query)
    return is_chance


def _is_of_the_past(overlap: Overlap, query: Query) -> Mask:
    """In a period that the query asks about. "Book dinner tonight" asks nothing about what was said today."""
    is_over = any(end <= query.now.timestamp() for _, end in query.periods)
    return overlap.in_period & (is_over or query.looks_back)


def _coverage(overlap: Overlap, terms: Mask) -> Floats:
    """The share of these terms that each candidate holds, weighted by rarity."""
    weights = overlap.rarities * terms
    coverage: Floats = (weights / max(weights.sum(), 1e-9)) @ overlap.holds.T
    return coverage


def _shares_words(overlap: Overlap, query: Query, coverage: Floats) -> Mask:
    """Where meaning cannot be compared, less overlap has to do."""
    shared = overlap.holds[:, query.telling].sum(axis=1)
    enough: Mask = (shared >= 2) | ((shared == 1) & ((coverage >= _SOME_WORDS) | (overlap.entries < _MANY_ENTRIES)))
    if query.characters.any():
        enough |= overlap.holds[:, query.characters].mean(axis=1) >= _HALF_THE_CHARACTERS
    return enough
