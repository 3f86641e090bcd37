"""Apart from tests/langchain, which also runs on versions of LangChain that deepagents does not accept."""

import pytest
from deepagents import create_deep_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindsight_langchain import HindsightMiddleware
from tests.deep_agents.shop import shop_in
from tests.langchain.conftest import nothing_is_left_behind, run, tasks  # noqa: F401


@pytest.fixture
def project(tmp_path):
    return tmp_path / "shop"


@pytest.fixture
def backend(project):
    return shop_in(project)


@pytest.fixture
def middleware(memory):
    return HindsightMiddleware(memory, strict=True)


@pytest.fixture
def agent(backend, middleware):
    """The agents of one test share their threads."""
    saver = InMemorySaver()

    def build(model, *subagents, before=(), ours=middleware, **options):
        return create_deep_agent(
            model, backend=backend, middleware=[*before, ours], subagents=subagents, checkpointer=saver, **options
        )

    return build
