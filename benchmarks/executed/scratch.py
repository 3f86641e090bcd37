"""A task's scratch project, and the real tools that work on it."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.executed.api import Api
from benchmarks.executed.task import Call, Task

_GIT_CONFIG = "[user]\nname = Sam\nemail = sam@example.com\n"
# Commands are pieced together from recalled text. No task names a path outside its project, so none may.
_OUTSIDE = re.compile(r"""(?:\A|[\s=<>'"])[/~]|\.\.|[$`]""")


class Result(NamedTuple):
    call: Call
    output: str
    failed: bool


class Scratch:
    """Making one resets the folder."""

    def __init__(self, folder: Path, task: Task, api: Api) -> None:
        self._task, self._api = task, api
        self._home, self._project = folder / "home", folder / "project"
        self.results: list[Result] = []
        if folder.exists():
            shutil.rmtree(folder)
        self._home.mkdir(parents=True)
        self._project.mkdir()
        (self._home / ".gitconfig").write_text(_GIT_CONFIG)
        # It keeps npm from looking for a package in the folders above.
        (folder / "node_modules").mkdir()
        for name, text in task.files.items():
            (self._project / name).parent.mkdir(parents=True, exist_ok=True)
            (self._project / name).write_text(text)
        api.accepted.clear()
        if task.database:
            with closing(sqlite3.connect(self._project / "app.db")) as database:
                database.executescript(task.database)
        if task.setup:
            self._shell(task.setup).check_returncode()

    def run(self, call: Call) -> Result:
        output, failed = {"bash": self._bash, "sql": self._sql, "http": self._http}[call.tool](**call.arguments)
        self.results.append(Result(call, output, failed))
        return self.results[-1]

    def passes_check(self) -> bool:
        (self._home / "last-result").write_text(self.results[-1].output if self.results else "")
        (self._home / "accepted-requests").write_text("\n".join(self._api.accepted))
        return self._shell(self._task.check).returncode == 0

    def _bash(self, command: str) -> tuple[str, bool]:
        if _OUTSIDE.search(command):
            return "Error: the command may reach outside the project, and was not run", True
        done = self._shell(command)
        verdict = "failed" if done.returncode else "succeeded"
        return f"{done.stdout}\n[Command {verdict} with exit code {done.returncode}]", bool(done.returncode)

    def _sql(self, query: str) -> tuple[str, bool]:
        with closing(sqlite3.connect(self._project / "app.db", isolation_level=None)) as database:
            try:
                return str(database.execute(query).fetchall()), False
            except sqlite3.Error as error:
                return f"Error: (sqlite3.{type(error).__name__}) {error}", True

    def _http(self, method: str, url: str, body: Any = None, headers: Any = None) -> tuple[str, bool]:
        path = url.removeprefix(self._api.url)
        if not re.fullmatch(r"/[!-~]*", path):
            return f"Error: the URL must be a path under {self._api.url}", True
        with closing(HTTPConnection("127.0.0.1", self._api.server_port, timeout=30)) as connection:
            connection.request(method, path, body and json.dumps(body), headers or {})
            response = connection.getresponse()
            return json.dumps({"status": response.status, "body": response.read().decode()}), response.status >= 400

    def _shell(self, command: str) -> subprocess.CompletedProcess[str]:
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self._home),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self._project.parent),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }
        return subprocess.run(
            ["bash", "-c", command],
            cwd=self._project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
        )
