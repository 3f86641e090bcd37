"""Hindsight for LlamaIndex. Only the names exported here are public."""

from hindsight_core.model.errors import needs_extra

with needs_extra("llamaindex", "hindsight_llamaindex"):
    from hindsight_llamaindex.blocks import EpisodicMemoryBlock, SemanticMemoryBlock
    from hindsight_llamaindex.documents import HindsightPostprocessor
    from hindsight_llamaindex.memory import HindsightMemory
    from hindsight_llamaindex.retrievers import EpisodicRetriever, SemanticRetriever
    from hindsight_llamaindex.tools import history_tool, memory_tools
from hindsight_llamaindex.scoping import memory_options

__all__ = [
    "EpisodicMemoryBlock",
    "EpisodicRetriever",
    "HindsightMemory",
    "HindsightPostprocessor",
    "SemanticMemoryBlock",
    "SemanticRetriever",
    "history_tool",
    "memory_options",
    "memory_tools",
]
