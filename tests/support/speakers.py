"""Who a scope's episodes say spoke, oldest first."""

from hindsight_core.episodic.speakers import users_words
from hindsight_core.model.scope import Scope


def said_by(memory, kind):
    return [(e.speaker, e.role, e.request or e.text) for e in reversed(memory.episodes(kind=kind))]


def users_words_in(memory):
    scope = Scope(memory.user_id, memory.agent_id)
    return [words for episode in reversed(memory.episodes()) if (words := users_words(episode, scope))]
