import inspect

import pytest
from click.testing import CliRunner

from hindsight_core.cli import main
from tests.support.environment import clear_settings

# Before 8.2, click's runner must be told to keep the two streams apart.
_APART = {"mix_stderr": False} if "mix_stderr" in inspect.signature(CliRunner).parameters else {}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """No setting of this machine reaches the command."""
    monkeypatch.chdir(tmp_path)
    clear_settings(monkeypatch)


@pytest.fixture
def cli(location):
    """Runs a command on the store at `location`, with the default embedder, and checks its exit code."""

    def run(command, *arguments, code=0, db=location, input=None, env=None):
        line = [command, *(["--db", str(db)] if db else []), *map(str, arguments)]
        result = CliRunner(**_APART).invoke(main, line, input=input, env=env, catch_exceptions=False)
        assert code in (result.exit_code, None), result.output
        return result

    return run
