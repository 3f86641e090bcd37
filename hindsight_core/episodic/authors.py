"""Who wrote each message of a run. Frameworks give the user's role to other agents, and to text that nobody said."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from hindsight_core.episodic.records import Role
from hindsight_core.episodic.speakers import AND, MODEL_SPEAKERS, USER_SPEAKERS, is_someone_else
from hindsight_core.model.checks import MAX_NAME_CHARS
from hindsight_core.model.messages import Message, content_text
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import one_line

IS_BRIEF = "hindsight_is_brief"
"""The key with which an adapter marks a message that it knows to come from a model."""
SOURCE = "lc_source"
"""The key with which LangChain's middleware marks a message that it has added."""

# "Ai" is also a given name.
_AGENT_WORDS = {*MODEL_SPEAKERS} - {"ai"} | set(
    """subagent chatbot llm supervisor orchestrator coordinator router dispatcher planner replanner executor worker
    researcher coder critic reviewer grader evaluator validator verifier reflector reflection generator summarizer
    summariser scraper writer""".split()  # noqa: SIM905
)
_CONTEXT_WORDS = set(
    """context summary summarization retriever retrieval retrieved rag document documents docs knowledge memory memories
    system search results observation reminder tool tools example""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HANDOFF = re.compile("(?:transfer|handoff|delegate)_(?:back_)?to_")
_TAG = (
    r"(?:[a-z]{1,20}[_-])?(?:summary|context|documents?|docs|memory|memories|reminder|instructions|results?|response)"
)
_ALL_IN_A_TAG = re.compile(rf"<({_TAG})(?: [^<>]{{0,200}})?>(?:(?!</\1>).)*+</\1>", re.DOTALL)
_SUMMARY = re.compile(
    r"(?:(?:here is|here's|this is|below is) (?:a|the) )?summary of (?:the |our )?(?:earlier |previous )?conversation"
    r"(?: to date| so far| earlier)?:|(?:previous )?conversation summary:"
    r"|(?:retrieved|relevant) (?:context|documents):",
    re.IGNORECASE,
)


class Author(NamedTuple):
    name: str | None
    role: Role
    """Only a person has the role "user"."""
    is_context: bool = False
    """A summary or a document, put there for the model to read."""

    @property
    def speaker(self) -> str:
        return self.name or self.role

    def role_for(self, user_id: str) -> Role | None:
        """The role to store. People who are not this user have none."""
        is_other = self.role == "user" and (AND in self.speaker or is_someone_else(self.speaker, user_id))
        return None if is_other else self.role

    def of_task(self, user_id: str) -> tuple[str | None, Role | None]:
        """A task's `speaker` and `role`. It needs neither if it is simply the user's."""
        return (None, None) if self == THE_USER else (self.speaker, self.role_for(user_id))

    def asking(self, text: str) -> Message:
        return {"role": "user", "content": text, "name": self.name, IS_BRIEF: self.role != "user"}


THE_USER, THE_ASSISTANT = Author(None, "user"), Author(None, "assistant")


def author_of(message: Message, agents: Set[str] = frozenset()) -> Author:
    """`agents` are the names that `agents_in` found in its conversation."""
    name = _name_of(message)
    if message["role"] != "user":
        return Author(name, "assistant")
    if name and name.casefold() in USER_SPEAKERS:
        return THE_USER
    words = {word.lower() for word in _WORD.findall(name or "")}
    if name and (name.casefold() in agents or name == "AI" or words & _AGENT_WORDS):
        return Author(name, "assistant")
    if message.get(SOURCE) or words & _CONTEXT_WORDS or _reads_as_context(message):
        return Author(name or "context", "assistant", is_context=True)
    return Author(name or "agent", "assistant") if message.get(IS_BRIEF) else Author(name, "user")


def agents_in(messages: Sequence[Message]) -> set[str]:
    """Those who answer, and those who are called or handed to."""
    answers = [message for message in messages if message["role"] == "assistant"]
    called = (call["function"]["name"] for answer in answers for call in answer.get("tool_calls") or ())
    return {_HANDOFF.sub("", name.casefold()) for name in (*called, *map(_name_of, answers)) if name}


def spoken(messages: Sequence[Message]) -> list[tuple[Author, Message]]:
    """The messages that somebody said. Context counts only if nothing else was asked."""
    agents = agents_in(messages)
    said = [(author_of(message, agents), message) for message in messages if message["role"] in ("user", "assistant")]
    is_asked = any(message["role"] == "user" and not author.is_context for author, message in said)
    return [(author, message) for author, message in said if not (is_asked and author.is_context)]


def request_in(turns: Sequence[tuple[Author, str]]) -> tuple[Author, str]:
    """What these messages ask together. People's words are never joined to a model's."""
    turns = [turn for turn in turns if turn[0].role == "user"] or turns
    authors = dict.fromkeys(author for author, _ in turns)
    if len(authors) > 1:
        names = AND.join(author.speaker[: MAX_NAME_CHARS // 2] for author in authors)[:MAX_NAME_CHARS].strip()
        return Author(names, turns[0][0].role), "\n".join(f"{by.speaker}: {one_line(text)}" for by, text in turns)
    return next(iter(authors), THE_USER), "\n".join(text for _, text in turns)


def _name_of(message: Message) -> str | None:
    name = message.get("name")
    return redact(one_line(visible(name)))[:MAX_NAME_CHARS].strip() or None if isinstance(name, str) else None


def _reads_as_context(message: Message) -> bool:
    text = content_text(message.get("content")).strip()
    return bool(_SUMMARY.match(text) or _ALL_IN_A_TAG.fullmatch(text))
