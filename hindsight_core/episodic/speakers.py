"""Whose words an episode holds."""

from hindsight_core.episodic.records import Episode
from hindsight_core.model.scope import Scope

USER_SPEAKERS = ("user", "human", "customer", "me", "用户")
MODEL_SPEAKERS = ("assistant", "ai", "model", "bot", "agent", "gpt")


def users_words(episode: Episode, scope: Scope) -> str | None:
    """What the user said in it, if anything. A note or a request with no speaker is taken to be the user's."""
    # A task's turns repeat its request, and summaries and practices are not anyone's own words.
    if episode.parent_id or episode.kind not in ("task", "note", "turn"):
        return None
    if episode.role is None:
        is_users = (episode.speaker or "user").casefold() in (*USER_SPEAKERS, scope.user_id.casefold())
    else:
        is_users = episode.role == "user"
    return (episode.request if episode.kind == "task" else episode.text) if is_users else None
