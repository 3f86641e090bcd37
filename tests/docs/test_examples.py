"""Runs each page's Python blocks in order, in an empty folder.

`tests/docs/<page>.py` may define `prepare(request)`, which returns the names that the page takes for granted, such
as a scripted chat model, and `check(names)`, which looks at what the page left behind.
"""

import ast
import asyncio
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = page.stem.lower().replace("-", "_")
    helper = importlib.import_module(f"tests.docs.{name}") if Path(__file__).with_name(f"{name}.py").exists() else None
    names = {"__name__": "__main__", **(helper.prepare(request) if hasattr(helper, "prepare") else {})}
    for block in BLOCK.findall(page.read_text("utf-8")):
        if awaiting := eval(compile(block, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            asyncio.run(awaiting)
    if hasattr(helper, "check"):
        helper.check(names)
