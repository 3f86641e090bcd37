"""In a language that the embedder does not know, its cosine still ranks, but a hit must share a word with the query.

The index has only English stems, so this reads the hits' text: "Zahnarzt" is in "Zahnarzttermin".
"""

from collections.abc import Set

from hindsight_core.episodic.records import Episode, EpisodeHit
from hindsight_core.recall.query import Query
from hindsight_core.text.languages import foreign_language, has_english, small_terms
from hindsight_core.text.terms import terms_of

HITS_TO_READ = 24
_SHORTEST_ROOT = 4
_LONGEST_ENDING = 2
_SHORTEST_IN_A_COMPOUND = 5


def sharing_a_word(hits: list[EpisodeHit], query: Query) -> list[EpisodeHit]:
    """Without the hits that only their language brought near. A reply may lean on its question."""
    if query.asks_only_of_time or query.calibration.is_multilingual:
        return hits
    language = foreign_language(query.text)
    if language is None and has_english(query.text):
        return hits
    kept = {hit.id for hit in hits if _is_of_a_day_gone(hit, query) or _shares_a_word(hit.episode, query, language)}
    asking = {hit.episode.session_id for hit in hits if hit.id in kept and "?" in hit.text} - {None}
    replies = [hit for hit in hits if hit.episode.session_id in asking and hit.explanation.signals.get("reply")]
    best_reply = max(replies, key=lambda hit: hit.explanation.signals["reply"], default=None)
    return [hit for hit in hits if hit.id in kept or hit is best_reply]


def _is_of_a_day_gone(hit: EpisodeHit, query: Query) -> bool:
    return any(start <= hit.at.timestamp() < end <= query.now.timestamp() for start, end in query.periods)


def _shares_a_word(episode: Episode, query: Query, language: str | None) -> bool:
    if not (language := language or foreign_language(episode.request or episode.text)):
        return True
    text = "\n".join(filter(None, (episode.speaker, episode.request, episode.text, episode.answer)))
    held, wanted = (_singular({*terms} - small_terms(language)) for terms in (terms_of(text), query.terms))
    if not held.isdisjoint(wanted) or _is_in_a_compound(wanted, held) or _is_in_a_compound(held, wanted):
        return True
    roots = {term[:_SHORTEST_ROOT] for term in wanted}
    return any(_differ_in_ending(one, other) for one in held if one[:_SHORTEST_ROOT] in roots for other in wanted)


def _singular(terms: Set[str]) -> set[str]:
    return {term.removesuffix("s") if len(term) >= _SHORTEST_ROOT else term for term in terms}


def _is_in_a_compound(parts: Set[str], words: Set[str]) -> bool:
    joined = " ".join(words)
    return any(len(part) >= _SHORTEST_IN_A_COMPOUND and part in joined for part in parts)


def _differ_in_ending(one: str, other: str) -> bool:
    root = max(_SHORTEST_ROOT, min(len(one), len(other)) - _LONGEST_ENDING)
    return one[:root] == other[:root]
