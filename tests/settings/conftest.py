import pytest

from tests.support.environment import clear_settings
from tests.support.openai_server import OpenAIServer


@pytest.fixture(autouse=True)
def env(monkeypatch, tmp_path):
    """Starts from an empty folder and no settings. Call it to set variables."""
    clear_settings(monkeypatch)
    monkeypatch.chdir(tmp_path)

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_variables


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def server():
    with OpenAIServer() as running:
        yield running
