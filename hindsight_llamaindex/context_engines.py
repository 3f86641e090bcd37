"""Gets the blocks into the context of an engine that has no `HindsightPostprocessor`.

Such an engine asks its memory for nothing but the history. So a node is lent to it while it writes its answer, and
taken back before the caller sees the sources.
"""

from llama_index.core.response_synthesizers import Refine, SimpleSummarize, TreeSummarize
from llama_index.core.schema import NodeWithScore, TextNode


class _LentNode(TextNode):
    pass


def has_postprocessor(engine: object) -> bool:
    owners = engine, getattr(engine, "_query_engine", None)
    listed = (each for owner in owners for each in getattr(owner, "_node_postprocessors", None) or ())
    return any(getattr(each, "_recalls_memory", False) for each in listed)


def is_synthesis(span_id: str, instance: object) -> bool:
    """Of the sorts that give one answer from all the nodes."""
    return "synthesize-" in span_id and isinstance(instance, Refine | SimpleSummarize | TreeSummarize)


def lend(nodes: object, *blocks: str) -> bool:
    """False if there was nothing to lend, or nowhere to put it."""
    if not (isinstance(nodes, list) and any(blocks)):
        return False
    nodes.append(NodeWithScore(node=_LentNode(text="\n\n".join(filter(None, blocks)))))
    return True


def take_back(*lists: object) -> None:
    for nodes in lists:
        if isinstance(nodes, list) and any(isinstance(scored.node, _LentNode) for scored in nodes):
            nodes[:] = [scored for scored in nodes if not isinstance(scored.node, _LentNode)]
