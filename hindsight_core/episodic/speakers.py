"""Whose words an episode holds."""

from hindsight_core.episodic.records import Episode
from hindsight_core.model.scope import Scope

USER_SPEAKERS = ("user", "human", "customer", "me", "用户")
MODEL_SPEAKERS = ("assistant", "ai", "model", "bot", "agent", "gpt")
AND = " & "
"""Joins the speakers of a task that several people asked for. Each line of its request starts with one."""

_NOT_NAMES = (*USER_SPEAKERS, "default", "demo", "test", "guest", "anonymous", "local", "main", "admin")
_SHORTEST_NAME = 3


def is_someone_else(name: str, user_id: str) -> bool:
    """Only an id that is itself a name, such as "ana", can show that a person is not the user."""
    name, user_id = name.casefold(), user_id.casefold()
    is_a_name = user_id.isalpha() and len(user_id) >= _SHORTEST_NAME and user_id not in _NOT_NAMES
    is_comparable = is_a_name and user_id.isascii() and name.isascii() and name not in USER_SPEAKERS
    return is_comparable and not any(word in user_id or user_id in word for word in name.split())


def is_by_model(episode: Episode) -> bool:
    return episode.role == "assistant" or (not episode.role and (episode.speaker or "").casefold() in MODEL_SPEAKERS)


def named_speaker(episode: Episode) -> str | None:
    """None for the user, where they go by no name."""
    return None if (episode.speaker or "user").casefold() in USER_SPEAKERS else episode.speaker


def is_of_a_group(episode: Episode) -> bool:
    return episode.kind == "task" and episode.role is None and AND in (episode.speaker or "")


def users_words(episode: Episode, scope: Scope) -> str | None:
    """What the user said in it, if anything. A note or a request with no speaker is taken to be the user's."""
    # A task's turns repeat its request, and summaries and practices are not anyone's own words.
    if episode.parent_id or episode.kind not in ("task", "note", "turn"):
        return None
    # Format 4 kept no role. A subagent's brief shows only by where in the graph it was given.
    if episode.role is None and "tools:" in str(episode.metadata.get("checkpoint_ns", "")):
        return None
    names = (*USER_SPEAKERS, scope.user_id.casefold())
    if is_of_a_group(episode):
        lines = (line.partition(": ") for line in (episode.request or "").splitlines())
        return "\n".join(words for name, _, words in lines if name.casefold() in names) or None
    is_users = (episode.speaker or "user").casefold() in names if episode.role is None else episode.role == "user"
    return (episode.request if episode.kind == "task" else episode.text) if is_users else None
