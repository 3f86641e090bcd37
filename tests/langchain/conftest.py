import logging

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindsight_langchain import HindsightMiddleware, origins, watcher
from tests.support.langchain_agents import TOOLS, Async, Sync


@pytest.fixture(params=[Sync, Async], ids=["sync", "async"])
def run(request):
    return request.param()


@pytest.fixture
def agent(memory):
    """Builds a real agent. It is strict, so that no failure of memory can hide in a log."""

    def build(model, *, before=(), after=(), tools=TOOLS, source=memory, saved=False, agent_options=None, **options):
        middleware = HindsightMiddleware(source, **{"strict": True} | options)
        return create_agent(
            model,
            tools,
            middleware=[*before, middleware, *after],
            checkpointer=InMemorySaver() if saved else None,
            **agent_options or {},
        )

    return build


@pytest.fixture
def tasks(memory):
    """The scope's tasks with their steps, oldest first."""
    return lambda: [memory.get(task.id) for task in reversed(memory.episodes(kind="task"))]


@pytest.fixture(autouse=True)
def nothing_is_left_behind(caplog):
    yield
    left = [runs.pop(id) for runs in (watcher._nodes, watcher._graphs, watcher._ended) for id in list(runs)]
    left += [held.pop(id) for held in (origins._inputs, origins._namespaces, origins._nodes) for id in list(held)]
    assert not left
    assert not [
        r for r in caplog.get_records("call") if r.name.startswith("langchain") and r.levelno >= logging.WARNING
    ]
