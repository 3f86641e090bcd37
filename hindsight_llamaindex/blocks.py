"""The long-term tiers as blocks of LlamaIndex's own `Memory`."""

import re
from typing import Any, ClassVar

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import PrivateAttr

from hindsight_core import RecallOptions
from hindsight_core.model.checks import check_keys, check_optional_name
from hindsight_core.result import TIERS, records_of, with_records
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.turns.guard import Guard, MemorySource
from hindsight_core.turns.policy import Policy, as_query, words_in
from hindsight_core.turns.turn import Turn
from hindsight_llamaindex.calls import current_call, watch_calls
from hindsight_llamaindex.messages import to_openai
from hindsight_llamaindex.scoping import OneScope
from hindsight_llamaindex.steps import as_span

# A context engine makes a template of whatever `Memory` returns, and there is no way to escape a brace in one.
_ENGINE_VARIABLE = re.compile(r"\{(context_str|context_msg|query_str|existing_answer)\}")
_IN_ORDER_OF_TIME = ("<recalled_profile>", "<recalled_episodes>")


class _TierBlock(BaseMemoryBlock[str]):
    _scope: OneScope = PrivateAttr()
    _policy: Policy = PrivateAttr()
    _tier: ClassVar[str]

    def __init__(
        self,
        memory: MemorySource,
        *,
        top_k: int | None = None,
        max_tokens: int | None = None,
        task_type: str | None = None,
        strict: bool = False,
        **fields: Any,
    ) -> None:
        super().__init__(**check_keys(type(self).__name__, fields, type(self).model_fields))
        RecallOptions().overridden(max_tokens=max_tokens)
        check_optional_name("task_type", task_type)
        self._scope = OneScope(memory)
        self._policy = Policy(
            guard=Guard(strict), task_type=task_type, top_k=top_k, recall_tokens=max_tokens, as_step=as_span
        )
        watch_calls()

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        messages = messages or []
        asked_at = max((at for at, message in enumerate(messages) if message.role == "user"), default=None)
        if asked_at is None or not (query := as_query(messages[asked_at].content or "")):
            return ""
        earlier = [to_openai(m) for m in messages[:asked_at] if m.role in ("user", "assistant")]
        call, policy = current_call(), self._policy
        tools = (call.tool_names or None) if call else None
        memory, task_type = self._scope.memory, policy.classify(query)
        found = await self._scope.off_loop(policy.recall, memory, query, task_type, tools, None, earlier)
        if found is None:
            return ""
        of_this_tier = with_records(found, {name: records_of(found)[name] for name in TIERS[self._tier]})
        return _ENGINE_VARIABLE.sub(r"{ \1 }", of_this_tier.to_prompt())

    async def atruncate(self, content: str, tokens_to_truncate: int) -> str | None:
        """Drops lines, and never a closing tag alone. Of lines in order of time the oldest go, or else the last."""
        blocks = [block.split("\n") for block in content.split("\n\n")] if content else []
        while blocks and tokens_to_truncate > 0:
            # An opening tag, a heading, one line and a closing tag are the least that a block can be.
            line = 2 if blocks[-1][0] in _IN_ORDER_OF_TIME else -2
            dropped = blocks[-1].pop(line) if len(blocks[-1]) > 4 else "\n".join(blocks.pop())
            tokens_to_truncate -= estimate_tokens(dropped)
        return "\n\n".join("\n".join(lines) for lines in blocks) or None


class EpisodicMemoryBlock(_TierBlock):
    """Recalls past tasks, notes and chat turns, and records the messages that `Memory` flushes to it."""

    name: str = "episodic_memory"
    _tier = "episodic"

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session_id = next((m.additional_kwargs.get("session_id") for m in messages), None)
        exchanges: list[list[dict[str, Any]]] = []
        for message in map(to_openai, messages):
            if message["role"] == "user" or not exchanges:
                exchanges.append([])
            exchanges[-1].append(message)
        for exchange in exchanges:
            await self._scope.off_loop(self._record, exchange, session_id)

    def _record(self, exchange: list[dict[str, Any]], session_id: str | None) -> None:
        turn = Turn(self._scope.memory, self._policy, lambda: words_in(exchange[0]), session_id=session_id)
        turn.finish_whole(exchange)


class SemanticMemoryBlock(_TierBlock):
    """Recalls the profile, facts and lessons. It writes nothing: they are derived from episodes, or added by you."""

    name: str = "semantic_memory"
    accept_short_term_memory: bool = False
    _tier = "semantic"

    async def _aput(self, messages: list[ChatMessage]) -> None:
        return
