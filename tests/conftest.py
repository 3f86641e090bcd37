import pytest
from hypothesis import HealthCheck, settings

from hindsight_core import Hindsight
from tests.support.embedders import WordEmbedder

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def location(tmp_path):
    """An empty store."""
    return tmp_path / "memory.db"


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def hindsight(location, embedder):
    with Hindsight(location, embedder=embedder) as opened:
        yield opened


@pytest.fixture
def memory(hindsight):
    return hindsight.scope(user_id="alice", agent_id="support")


@pytest.fixture
def real_memory(location):
    """With the default embedder."""
    with Hindsight(location) as opened:
        yield opened.scope(user_id="alice", agent_id="support")
