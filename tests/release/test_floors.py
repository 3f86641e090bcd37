import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
NOT_FOR_USERS = ("dev", "benchmarks")
INDIRECT = ("langchain-core", "langgraph", "llama-index-instrumentation")


def versions(lines, operator):
    """None for a requirement with no such bound."""
    return {
        requirement.name: next((Version(s.version) for s in requirement.specifier if s.operator == operator), None)
        for requirement in map(Requirement, lines)
    }


def test_ci_installs_the_declared_floor_of_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name not in NOT_FOR_USERS]
    declared = versions([line for lines in (project["dependencies"], *extras) for line in lines], ">=")
    del declared[project["name"]]

    lines = (ROOT / ".ci" / "floors.txt").read_text("utf-8").splitlines()
    pinned = versions([line for line in lines if line and not line.startswith("#")], "==")
    assert declared == {name: version for name, version in pinned.items() if name not in INDIRECT}
