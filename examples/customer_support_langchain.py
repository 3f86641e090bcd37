"""Memory beside RAG: one answer draws on the shipping policy and on this customer's earlier complaint.

Set LLM_API_KEY (and LLM_MODEL and LLM_API_BASE, if need be) to use your own model in place of the scripted one.
"""

import os
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from demo_models import SCRIPTED_NOTICE, chat_model, support_agent
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore

from hindsight_core import Hindsight, LocalEmbedder
from hindsight_langchain import HindsightMiddleware

POLICIES = {
    "shipping.md": "Orders arrive within 5 working days. If an order has not arrived after 10, we send it again free.",
    "returns.md": "Unused items can be returned within 30 days for a full refund.",
    "passwords.md": "To reset a password, follow the link on the sign-in page.",
}
QUESTION = "Why hasn't my order arrived?"


@wrap_model_call
def show_prompt(request, handler):
    print(*request.messages[-1].text.splitlines(), sep="\n| ", end="\n\n")
    return handler(request)


def main():
    if not os.environ.get("LLM_API_KEY"):
        print(SCRIPTED_NOTICE)
    embedder = LocalEmbedder()
    policies = InMemoryVectorStore(embedder)
    policies.add_documents([Document(text, metadata={"source": name}) for name, text in POLICIES.items()])

    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db", embedder=embedder) as hindsight:
        customer = hindsight.scope(user_id="customer-17", agent_id="support")
        complaint = [
            {"role": "user", "content": "My order 1042 has not arrived, and tracking has not moved for a week."},
            {"role": "assistant", "content": "It is held at the depot. I have asked the carrier to release it."},
        ]
        customer.record_run(complaint, task_type="complaint", status="partial", at=datetime.now(UTC) - timedelta(4))
        customer.add_fact("order 1042", "is held at", "the carrier's depot")

        memory = HindsightMiddleware(
            hindsight, agent_id="support", retriever=policies.as_retriever(search_kwargs={"k": 1})
        )
        agent = create_agent(chat_model(support_agent), middleware=[memory, show_prompt])
        for user_id in ("customer-17", "customer-18"):
            print(f"\nThe prompt for {user_id}:", end="\n| ")
            result = agent.invoke({"messages": [{"role": "user", "content": QUESTION}]}, context={"user_id": user_id})
            print(result["messages"][-1].text)
            for number, source in enumerate(result["hindsight_sources"], 1):
                print(f"[{number}] {source.metadata['source']}")


if __name__ == "__main__":
    main()
