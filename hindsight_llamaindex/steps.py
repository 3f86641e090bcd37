"""Shows each recall to LlamaIndex's instrumentation, as a span with a retrieval's events."""

from collections.abc import Callable

from llama_index.core.instrumentation.events.retrieval import RetrievalEndEvent, RetrievalStartEvent
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index_instrumentation import get_dispatcher

from hindsight_core.result import Recall, results_of
from hindsight_core.text.redaction import redact

_dispatcher = get_dispatcher(__name__)


def as_span(query: str, recall: Callable[[], Recall]) -> Recall:
    found: list[Recall] = []

    # Handlers are given the span's arguments and result, so those are a retriever's, and do not lead to the store.
    def hindsight_recall(str_or_query_bundle: str) -> list[NodeWithScore]:
        _dispatcher.event(RetrievalStartEvent(str_or_query_bundle=str_or_query_bundle))
        found.append(recall())
        nodes = [
            NodeWithScore(node=TextNode(id_=id, text=text, metadata={"kind": kind}), score=score)
            for kind, id, text, score in results_of(found[0])
        ]
        _dispatcher.event(RetrievalEndEvent(str_or_query_bundle=str_or_query_bundle, nodes=nodes))
        return nodes

    hindsight_recall.__qualname__ = hindsight_recall.__name__
    _dispatcher.span(hindsight_recall)(redact(query))
    return found[0]
