import pytest

from tests.support.openai_server import OpenAIServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("hindsight_core.providers.openai_endpoint._FIRST_WAIT_SECONDS", 0.001)
    with OpenAIServer() as running:
        yield running
