"""Real deep agents with a real shell, in a small project whose tests need `PYTHONPATH=src`. The models are scripted."""

import os
import sys
from pathlib import Path
from uuid import uuid4

from deepagents.backends import LocalShellBackend

from tests.support.langchain_agents import calls

BARE_TESTS, TESTS = "python -m unittest", "PYTHONPATH=src python -m unittest"
SHOP = "def total():\n    return 3\n"
_TEST = """\
import unittest

import shop


class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.total(), 3)
"""


def shop_in(folder):
    (folder / "src").mkdir(parents=True)
    (folder / "src/shop.py").write_text(SHOP)
    (folder / "test_shop.py").write_text(_TEST)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    return LocalShellBackend(root_dir=folder, virtual_mode=True, env={"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"})


def use(tool, **arguments):
    return calls(tool, uuid4().hex, **arguments)


def execute(command):
    return use("execute", command=command)


def delegate(brief, to="general-purpose"):
    return use("task", description=brief, subagent_type=to)


def run_tests_as_told(prompt):
    """Sets the path only once it has read that it must: in a memory, or in an error."""
    if prompt[-1].type != "tool":
        return execute(TESTS if "PYTHONPATH=src" in prompt[-1].text else BARE_TESTS)
    return execute(TESTS) if "No module named" in prompt[-1].text else "The tests pass."
