"""LlamaIndex's own memory blocks, given to a `HindsightMemory`. What they say leads the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, TextBlock
from llama_index.core.memory import BaseMemoryBlock
from llama_index.core.memory.memory import DEFAULT_MEMORY_BLOCKS_TEMPLATE

from hindsight_core.model.checks import check_list, wrong_type
from hindsight_core.model.messages import Message
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.turns.history import History
from hindsight_core.working.alternation import joined
from hindsight_core.working.condensing import Beside
from hindsight_core.working.content import message_tokens
from hindsight_core.working.view import Shown
from hindsight_llamaindex.messages import from_openai, to_openai


class MemoryBlocks:
    def __init__(self, blocks: Sequence[BaseMemoryBlock[Any]] | None, session_id: str) -> None:
        self.blocks = check_list("memory_blocks", () if blocks is None else blocks, "memory blocks")
        self._session_id = session_id
        for position, block in enumerate(self.blocks):
            if not isinstance(block, BaseMemoryBlock):
                raise wrong_type(f"memory_blocks[{position}]", "a BaseMemoryBlock", block)

    async def read(self, history: Sequence[Message]) -> Message | None:
        """A system message in the stock `Memory`'s own template. None if no block has anything to say."""
        said = []
        for block in self.blocks:
            content = await block.aget(list(map(from_openai, history)), session_id=self._session_id)
            items = [TextBlock(text=content)] if content and isinstance(content, str) else content or []
            if parts := [part for item in items for part in (item.blocks if isinstance(item, ChatMessage) else [item])]:
                said.append((block.name, parts))
        if not said:
            return None
        [formatted, *_] = DEFAULT_MEMORY_BLOCKS_TEMPLATE.format_messages(memory_blocks=said)
        return to_openai(ChatMessage(role="system", blocks=formatted.blocks))

    async def flush(self, forgotten: Sequence[Message]) -> None:
        """As in the stock `Memory`, a block is given the messages that leave the view."""
        for block in self.blocks if forgotten else ():
            messages = list(map(from_openai, forgotten))
            await block.aput(messages, from_short_term_memory=True, session_id=self._session_id)


@dataclass(frozen=True, slots=True)
class Prefaced:
    """A history that `preface` leads. An agent or an engine has a system message of its own, and gets no second."""

    history: History
    preface: Message | None
    is_apart: bool

    def fit(self, beside: Beside, *, is_crowded: bool = False) -> Shown:
        if self.preface is None:
            return self.history.fit(beside, is_crowded=is_crowded)
        reserving = beside.reserving(message_tokens(self.preface, estimate_tokens))
        shown = self.history.fit(reserving, is_crowded=is_crowded)
        roles = [message["role"] for message in shown.messages]
        at = next((at for at, role in enumerate(roles) if role in ("system", "user")), None)
        if at is None or (self.is_apart and roles[at] == "user"):
            return shown.inserting(0, self.preface)
        messages = list(shown.messages)
        messages[at] = messages[at] | {"content": joined(self.preface["content"], messages[at]["content"], True)}
        summary = messages[at] if shown.messages[at] is shown.summary else shown.summary
        return shown._replace(messages=messages, given=shown.originals, summary=summary)
