"""Puts recalled memory beside retrieved documents, in any engine that takes node postprocessors."""

from typing import Any, ClassVar

from llama_index.core.chat_engine import CondenseQuestionChatEngine
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import ImageNode, MetadataMode, NodeWithScore, QueryBundle, TextNode
from pydantic import PrivateAttr

from hindsight_core.model.checks import check_count
from hindsight_core.model.handles import Handle
from hindsight_core.turns.documents import DEFAULT_MAX_TOKENS, Grounding, Layout, Passage, check_layout, ground
from hindsight_core.turns.guard import MemorySource
from hindsight_core.working.condensing import Beside
from hindsight_llamaindex.calls import current_call
from hindsight_llamaindex.conversation import Conversation
from hindsight_llamaindex.memory import HindsightMemory

# With no node at all, an engine answers "Empty Response" and never shows the model the conversation.
_NOTHING_FOUND = "No documents or memories were found."


class _CitedNode(TextNode):
    """A document that the model reads in the block of documents, and so must not be shown a second time."""

    def get_content(self, metadata_mode: MetadataMode = MetadataMode.NONE) -> str:
        return "" if metadata_mode == MetadataMode.LLM else super().get_content(metadata_mode)


class HindsightPostprocessor(BaseNodePostprocessor, Handle):
    """Lays out the documents, numbered for citation, and what memory recalls, as blocks under one budget.

    Put it last, after any reranker. Citation [n] is then `response.source_nodes[n - 1]`, and the last source node
    holds the blocks.

    Args:
        memory: The engine's `HindsightMemory`, or for a query engine, a scope.
        max_tokens: For documents and memory together.
        layout: A template with {documents}, {lessons}, {facts} and {episodes}, or a function of those blocks.
    """

    _recalls_memory: ClassVar[bool] = True
    _conversation: Conversation = PrivateAttr()
    _has_chat: bool = PrivateAttr()
    _max_tokens: int = PrivateAttr()
    _layout: Layout | None = PrivateAttr()

    def __init__(
        self,
        memory: HindsightMemory | MemorySource,
        *,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        layout: Layout | None = None,
    ) -> None:
        super().__init__()
        chat = memory if isinstance(memory, HindsightMemory) else HindsightMemory.from_defaults(memory=memory)
        self._conversation = chat._conversation()
        self._has_chat = chat is memory
        self._max_tokens = check_count("max_tokens", max_tokens)
        self._layout = check_layout(layout)

    @classmethod
    def class_name(cls) -> str:
        return "HindsightPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        sees_history = False
        if (call := current_call()) and call.engine:
            call.has_recalled, call.blocks = True, ""
            sees_history = not isinstance(call.engine, CondenseQuestionChatEngine)
        history = self._conversation.history.fit(Beside()).messages if sees_history else []
        query = query_bundle.query_str if query_bundle else ""
        images = [node for node in nodes if isinstance(node.node, ImageNode)]
        texts = [node for node in nodes if not isinstance(node.node, ImageNode)]
        # A node's own text for the model starts with the metadata that its owner chose to show.
        passages = [Passage(node.node.get_content(MetadataMode.LLM), {}) for node in texts]

        def lay_out() -> Grounding:
            return ground(passages, self._conversation.recall(query, history), self._max_tokens, self._layout)

        is_turn = call and call.engine and call.owner in (None, self._conversation) and self._has_chat
        # An engine that rewrites the question has begun the turn already, with the user's own words.
        grounding = self._conversation.ground(call, query, lay_out) if call and is_turn else lay_out()
        blocks = NodeWithScore(node=TextNode(text=grounding.text or _NOTHING_FOUND))
        return [*map(_cited, texts[: grounding.cited]), *images, blocks]

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await self._conversation.scope.off_loop(self._postprocess_nodes, nodes, query_bundle)


def _cited(scored: NodeWithScore) -> NodeWithScore:
    fields: dict[str, Any] = {name: value for name, value in scored.node if name in TextNode.model_fields}
    fields["text"] = scored.node.get_content()
    return NodeWithScore(node=_CitedNode(**fields), score=scored.score)
