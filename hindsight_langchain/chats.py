"""A stored conversation in LangChain's messages, for the chat history and the classic memory."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from hindsight_core import Memory
from hindsight_core.turns.policy import Policy
from hindsight_core.turns.turn import Turn
from hindsight_core.working.alternation import alternating
from hindsight_core.working.condensing import Beside
from hindsight_core.working.options import Working, working_overrides
from hindsight_core.working.session import show_session
from hindsight_langchain.messages import from_core, last_request, latest_turn, request_text, to_stored


class Chat:
    def __init__(self, memory: Memory, session_id: str, policy: Policy, working: Working | None) -> None:
        self.session = memory.session(session_id, **working_overrides(working))
        self._memory = memory
        self._policy = policy

    def view(self) -> list[BaseMessage]:
        shown = self._policy.guard.attempt("read the conversation", show_session, self.session, Beside())
        return [from_core(message) for message in (alternating(shown.messages, shown.seams) if shown else [])]

    def log(self) -> list[BaseMessage]:
        return [from_core(message) for message in self.session.messages()]

    def add(self, messages: Sequence[BaseMessage]) -> None:
        self._policy.guard.attempt("store the conversation", self._add, messages)

    def _add(self, messages: Sequence[BaseMessage]) -> None:
        self.session.extend([to_stored(message) for message in messages])
        is_answered = bool(messages) and isinstance(messages[-1], AIMessage) and not messages[-1].tool_calls
        if self._policy.records and is_answered:
            said = self.log() if last_request(messages) is None else messages
            turn = Turn(self._memory, self._policy, lambda: request_text(said), session_id=self.session.id)
            turn.finish_whole(latest_turn(said, is_nested=True))
