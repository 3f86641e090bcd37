"""A second `Hindsight` stands in for another process: it knows nothing that is not stored. The models are scripted."""

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent

from hindsight_core import Hindsight
from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory
from tests.support.langchain_agents import ask, calls, scripted, thread
from tests.support.llamaindex_models import ScriptedLLM, Use
from tests.support.runs import run

PASSWORD = "Zq7xK2mP"


def log_in(password: str) -> str:
    """Log in."""
    return "ok"


def audit() -> str:
    """Read the audit log."""
    return f"{PASSWORD} was used"


def test_langchain_reads_the_secrets_again_from_the_checkpoint(location, embedder, memory):
    saver, model = InMemorySaver(), scripted(calls("log_in", password=PASSWORD), calls("audit"), f"I used {PASSWORD}.")

    def agent(memory, **options):
        middleware = [HindsightMiddleware(memory, strict=True)]
        return create_agent(model, [log_in, audit], middleware=middleware, checkpointer=saver, **options)

    agent(memory, interrupt_after=["tools"]).invoke(ask("Log in"), thread())
    with Hindsight(location, embedder=embedder) as other:
        agent(other.scope("alice", "support")).invoke(None, thread())
    [task] = memory.episodes()
    assert [step.result for step in memory.get(task.id).steps] == ["ok", "[REDACTED] was used"]
    assert task.text.endswith("I used [REDACTED].")


async def test_llamaindex_reads_the_secrets_again_from_the_log(memory):
    for message in run("Log in", ("log_in", {"password": PASSWORD}, "ok")):
        memory.session("chat").append(message)
    chat = HindsightMemory.from_defaults(memory, "chat", strict=True)
    agent = FunctionAgent(llm=ScriptedLLM(replies=[Use("audit"), f"I used {PASSWORD}."]), tools=[log_in, audit])
    await agent.run(chat_history=chat.get_all(), memory=chat)
    [task] = memory.episodes()
    assert memory.get(task.id).steps[-1].result == "[REDACTED] was used"
    assert task.text.endswith("I used [REDACTED].")
