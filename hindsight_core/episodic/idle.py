"""The episodes that match a query and would tell the model nothing."""

from collections.abc import Sequence

from hindsight_core.episodic.exchanges import Exchanges, is_reply, says_nothing, words_of
from hindsight_core.episodic.records import Episode, EpisodeHit, Key, key_of
from hindsight_core.episodic.speakers import users_words
from hindsight_core.kind import Search
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.utterances import asks, is_filler, subject_terms

_LONGEST_ASKING = 200


def is_in_view(episode: Episode, search: Search) -> bool:
    """A chain is given messages and no session, so there the words alone must tell."""
    is_here = episode.session_id == search.session_id if search.session_id else episode.kind == "turn"
    return is_here and (episode.request or episode.text) in search.in_view


def idle_among(hits: Sequence[EpisodeHit], search: Search, exchanges: Exchanges) -> set[Key]:
    """Filler, a reply that only echoes or does not know, a question that got no answer, and what is in view."""
    idle = {key_of(hit) for hit in hits if is_in_view(hit.episode, search) or is_empty(hit.episode)}
    doubtful = [
        hit
        for hit in hits
        if key_of(hit) not in idle
        and len(hit.text) <= _LONGEST_ASKING
        and (is_reply(hit.episode) or asks_again(hit, search))
    ]
    for hit, exchange in zip(doubtful, exchanges.of(doubtful), strict=True):
        if is_reply(hit.episode):
            is_idle = exchange.is_echo
        else:
            answer = exchange.reply.text if exchange.reply else None
            is_idle = says_nothing(answer) and not exchange.outcome() and (bool(answer) or _is_the_query(hit, search))
        if is_idle:
            idle.add(key_of(hit))
    return idle


def is_empty(episode: Episode) -> bool:
    return episode.kind == "turn" and (says_nothing if is_reply(episode) else is_filler)(episode.text)


def asks_again(hit: EpisodeHit, search: Search) -> bool:
    """A user's turn that only asks what the query does. Its worth is in its answer, if anywhere."""
    text = words_of(hit.episode)
    if hit.kind != "turn" or len(text) > _LONGEST_ASKING or not asks(text):
        return False
    if not (hit.episode.parent_id or users_words(hit.episode, hit.scope)) or is_reply(hit.episode):
        return False
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    adds = subject_terms(text).difference(search.query.terms)
    return len(adds) <= 1 and all(asks(sentence) or is_filler(sentence) for sentence in sentences)


def _is_the_query(hit: EpisodeHit, search: Search) -> bool:
    return subject_terms(hit.text) == subject_terms(search.query.text)
