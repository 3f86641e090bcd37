"""A memory for `langchain-classic` chains. LangChain 2 will remove its base class, so nothing else imports this."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, get_buffer_string
from pydantic import PrivateAttr

from hindsight_core import InvalidInputError, Memory
from hindsight_core.model.checks import check_flag, check_name, check_optional_name
from hindsight_core.model.errors import needs_extra
from hindsight_core.result import TIERS
from hindsight_core.turns.guard import MemorySource, Scopes
from hindsight_core.turns.policy import Policy
from hindsight_core.working.options import Working
from hindsight_langchain.callers import policy_of
from hindsight_langchain.chats import Chat
from hindsight_langchain.messages import to_core
from hindsight_langchain.runnables import read_input

with needs_extra("langchain-classic", "HindsightMemory"):
    from langchain_classic.base_memory import BaseMemory


class HindsightMemory(BaseMemory):
    """Gives a chain three variables: `history`, `episodic_memory`, and `semantic_memory` with lessons and facts."""

    memory_key: str = "history"
    episodic_key: str = "episodic_memory"
    semantic_key: str = "semantic_memory"
    input_key: str | None = None
    output_key: str | None = None
    return_messages: bool = False
    task_type: str | None = None
    _memory: Memory = PrivateAttr()
    _policy: Policy = PrivateAttr()
    _chat: Chat = PrivateAttr()

    def __init__(
        self,
        memory: MemorySource,
        session_id: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        memory_key: str = "history",
        episodic_key: str = "episodic_memory",
        semantic_key: str = "semantic_memory",
        input_key: str | None = None,
        output_key: str | None = None,
        return_messages: bool = False,
        task_type: str | None = None,
        record: bool = True,
        working: Working | None = None,
        recall_tokens: int | None = None,
        strict: bool = False,
    ) -> None:
        fields: dict[str, Any] = {
            "memory_key": check_name("memory_key", memory_key),
            "episodic_key": check_name("episodic_key", episodic_key),
            "semantic_key": check_name("semantic_key", semantic_key),
            "input_key": check_optional_name("input_key", input_key),
            "output_key": check_optional_name("output_key", output_key),
            "return_messages": check_flag("return_messages", return_messages),
            "task_type": check_optional_name("task_type", task_type),
        }
        super().__init__(**fields)
        self._memory = Scopes(memory, agent_id).memory(user_id)
        self._policy = policy_of(strict, task_type, records=record, recall_tokens=recall_tokens)
        self._chat = Chat(self._memory, session_id, self._policy, working)

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key, self.episodic_key, self.semantic_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        query = read_input(self._own(inputs), self.input_key)[1] if inputs else ""
        history, session_id = self._chat.view(), self._chat.session.id
        found = self._policy.recall(self._memory, query, self.task_type, None, session_id, list(map(to_core, history)))
        grounding = self._policy.lay_out(found)
        blocks = grounding.blocks | {"episodes": self._policy.blocks_apart(found, grounding)["episodes"]}
        tiers = {tier: "\n\n".join(filter(None, map(blocks.get, names))) for tier, names in TIERS.items()}
        return {
            self.memory_key: history if self.return_messages else get_buffer_string(history),
            self.episodic_key: tiers["episodic"],
            self.semantic_key: tiers["semantic"],
        }

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        key = self.output_key or (next(iter(outputs)) if len(outputs) == 1 else "output")
        if key not in outputs:
            raise InvalidInputError(
                f"The chain's output has no {key!r}. Set output_key to the answer's key, one of: {', '.join(outputs)}."
            )
        asked = read_input(self._own(inputs), self.input_key)[1]
        self._chat.add([HumanMessage(asked), AIMessage(str(outputs[key]))])

    def clear(self) -> None:
        """Empty this conversation. Long-term memory stays."""
        self._chat.session.clear()

    def _own(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """A chain hands the memory's variables back among its inputs."""
        return {key: value for key, value in inputs.items() if key not in (*self.memory_variables, "stop")}
