"""Runs the attempts in a process of their own, with a given version of Hindsight."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]

_PACKAGES = ("hindsight_core", "hindsight_langchain")


def measure(version: str | None, names: Sequence[str], *, flags_errors: bool = False) -> list[dict[str, Any]]:
    """`version` is a checkout's path, a git revision of this repository, or None for no memory."""
    command = [sys.executable, "-m", "benchmarks.executed.attempts", *names, *["--flag-errors"] * flags_errors]
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder).resolve()
        if version is not None:
            _copy(version, code)
            command += ["--code", str(code)]
        environment = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{REPOSITORY}"}
        return json.loads(subprocess.check_output(command, cwd=code, env=environment))


def _copy(version: str, folder: Path) -> None:
    if Path(version, _PACKAGES[0]).is_dir():
        for name in _PACKAGES:
            shutil.copytree(Path(version, name), folder / name)
    else:
        archive = subprocess.check_output(["git", "archive", "--end-of-options", version, *_PACKAGES], cwd=REPOSITORY)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
