import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.environment import clear_settings

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / ".services" / "compose" / "bin" / "docker-compose"


@pytest.fixture
def render(tmp_path, monkeypatch):
    """The services as Compose reads them, once these variables are added to a copy of .env.example."""
    if not COMPOSE.exists():
        pytest.skip("Compose is not installed: run .ci/check-compose")
    clear_settings(monkeypatch)
    shutil.copy(ROOT / "compose.yaml", tmp_path)

    def services(**variables):
        lines = "".join(f"{name}='{value}'\n" for name, value in variables.items())
        (tmp_path / ".env").write_text((ROOT / ".env.example").read_text() + lines)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("COMPOSE_")}
        command = [COMPOSE, "config", "--format", "json"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout)["services"]

    return services
