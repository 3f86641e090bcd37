"""Answers "What did we talk about last time?", which shares no word with its answer."""

from dataclasses import replace

from hindsight_core.episodic.exchanges import is_reply, words_of
from hindsight_core.episodic.idle import is_empty, is_in_view
from hindsight_core.episodic.records import Episode, EpisodeHit, Explanation
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import MemoryFilter, Search
from hindsight_core.recall.query import asks_of_last_time
from hindsight_core.text.utterances import subject_terms

_MOST_READ = 200
_SAME_SITTING_SECONDS = 6 * 3600
_DAY_SECONDS = 86_400


def last_conversation(table: EpisodeTable, search: Search) -> list[EpisodeHit]:
    """What the user brought up in the latest other session, latest first. With no other, earlier in this one."""
    scope, options = search.scope, search.options
    matching = MemoryFilter(archived=False, where=search.where, unexpired_at=search.query.now)
    others = table.newest_apart_from(scope, search.session_id, matching, _MOST_READ)
    topics = [episode for episode in others if _is_topic(episode, search)]
    if not topics and search.session_id:
        own = table.newest(scope, replace(matching, session_id=search.session_id), _MOST_READ)
        topics = [episode for episode in own if _is_topic(episode, search)]
    # Notes are seldom talk, so they count only where there is nothing else.
    topics = [episode for episode in topics if episode.kind != "note"] or topics
    if not topics:
        return []
    last = topics[0]
    topics = [
        episode
        for episode in topics
        if episode.session_id == last.session_id
        and (last.session_id or (last.at - episode.at).total_seconds() < _SAME_SITTING_SECONDS)
    ]
    if len(topics) > options.top_k:
        topics = [episode for episode in topics if len(subject_terms(words_of(episode))) > 1] or topics
    count = min(options.top_k, len(topics))
    spread = [topics[number * (len(topics) - 1) // max(count - 1, 1)] for number in range(count)]
    return [_hit(episode, search) for episode in spread]


def _is_topic(episode: Episode, search: Search) -> bool:
    if episode.parent_id or episode.kind == "practice" or episode.status == "running" or episode.at > search.query.now:
        return False
    if is_reply(episode) or is_empty(episode) or is_in_view(episode, search):
        return False
    is_other_type = search.query.task_type and episode.task_type not in (None, search.query.task_type)
    return not (is_other_type and search.options.strict_type) and not asks_of_last_time(words_of(episode))


def _hit(episode: Episode, search: Search) -> EpisodeHit:
    age_days = (search.query.now - episode.at).total_seconds() / _DAY_SECONDS
    explanation = Explanation(
        relevance=1,
        recency=0.5 ** (age_days / search.options.half_life_days),
        type_match=0,
        confidence=1,
        weights=search.options.resolved_weights,
        cosine=None,
        signals={"time": 1},
    )
    return EpisodeHit(
        id=episode.id,
        text=episode.text,
        score=explanation.score,
        explanation=explanation,
        episode=episode,
        scope=search.scope,
        likeness=0,
    )
