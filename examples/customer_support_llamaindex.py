"""A support chat that answers from the shipping policy and from this customer's earlier complaint.

Run it with `python examples/customer_support_llamaindex.py`. It needs no key: the chat model is scripted, and quotes
only what is in its prompt. Put any LlamaIndex LLM in its place.
"""

import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata

from hindsight_core import Hindsight, LocalEmbedder
from hindsight_llamaindex import HindsightMemory, HindsightPostprocessor

QUESTION = "Why hasn't my order arrived?"
POLICIES = {
    "Shipping policy": "Orders arrive within 5 working days. If an order has not arrived after 10, we send it again.",
    "Returns policy": "Unused goods can be returned within 30 days for a full refund.",
    "Warranty": "Electrical goods are repaired free of charge for two years.",
}
EMBEDDER = LocalEmbedder()


def main() -> None:
    documents = [Document(text=text, metadata={"title": title}) for title, text in POLICIES.items()]
    index = VectorStoreIndex(documents, embed_model=LocalEmbedding())

    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "memory.db"), embedder=EMBEDDER) as hindsight:
        # Last week this customer complained, and was only partly helped.
        regular = hindsight.scope(user_id="customer-17", agent_id="support")
        last_week = datetime.now(UTC) - timedelta(days=7)
        with regular.task("My order 1042 has not arrived", task_type="complaint", at=last_week) as task:
            task.step("track_parcel", {"order": 1042}, result="held at the depot")
            task.finish("partial", answer="It is held at the depot, as the address has no flat number.")
        regular.add_fact("the user", "is waiting for", "order 1042")

        for customer in ("customer-17", "customer-18"):
            memory = HindsightMemory.from_defaults(hindsight.scope(user_id=customer, agent_id="support"))
            engine = index.as_chat_engine(
                llm=ScriptedModel(),
                memory=memory,
                node_postprocessors=[HindsightPostprocessor(memory)],
                similarity_top_k=1,
            )
            response = engine.chat(QUESTION)
            print(f"=== {customer}: {QUESTION}\n\n{response.source_nodes[-1].text}\n\nScripted model: {response}\n")


class LocalEmbedding(BaseEmbedding):
    """Lends Hindsight's local model to the index, so that there is nothing more to install."""

    def _get_query_embedding(self, query):
        return list(map(float, EMBEDDER.embed_query(query)))

    def _get_text_embedding(self, text):
        return self._get_query_embedding(text)

    async def _aget_query_embedding(self, query):
        return self._get_query_embedding(query)


class ScriptedModel(CustomLLM):
    @property
    def metadata(self):
        return LLMMetadata(context_window=16_000)

    def complete(self, prompt, formatted=False, **kwargs):
        policy = re.search(r"^\[1\]\n.*\n +(.*)", prompt, re.MULTILINE)
        earlier = re.search(r"^- (\S+) \(partial.*answered: ([^;\n]*)", prompt, re.MULTILINE)
        answer = f"{policy[1]} [1]" if policy else "I found no policy on that."
        return CompletionResponse(text=f"On {earlier[1]} we told you: {earlier[2]} {answer}" if earlier else answer)

    def stream_complete(self, prompt, formatted=False, **kwargs):
        text = self.complete(prompt).text
        yield CompletionResponse(text=text, delta=text)


if __name__ == "__main__":
    main()
