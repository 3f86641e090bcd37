"""The browser example, with the real Playwright MCP server and Chromium. Only the chat model is scripted."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from shutil import which
from types import SimpleNamespace

import pytest

from tests.browser.calls import BLOCK

ROOT = Path(__file__).parents[2]
INSTALLED = ROOT / ".services" / "browser"
TRAPS = ["intercepts pointer events", "HTTP status: 404", "must be DD.MM.YYYY"]

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """What it printed, and the prompts of each visit."""
    if not ((INSTALLED / "version").exists() and (which("chromium") or which("chromium-browser"))):
        pytest.skip("The Playwright MCP server or Chromium is not installed. Run .ci/install-browser.")
    log = tmp_path_factory.mktemp("browser") / "prompts.jsonl"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LLM_")} | {
        "PATH": os.pathsep.join([str(INSTALLED / "node_modules" / ".bin"), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "examples", INSTALLED / "python"])),
    }
    command = [sys.executable, Path(__file__).with_name("logged_example.py"), log]
    done = subprocess.run(command, env=environment, cwd=log.parent, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    visits = []
    for prompt in map(json.loads, log.read_text("utf-8").splitlines()):
        if len(prompt) == 1:
            visits.append([])
        visits[-1].append("\n".join(prompt))
    first, second, elsewhere = visits
    return SimpleNamespace(printed=done.stdout, first=first, second=second, elsewhere=elsewhere)


def traps_met(prompts):
    return [trap for trap in TRAPS if any(trap in BLOCK.sub("", prompt) for prompt in prompts)]


def recalled(prompts):
    return "\n".join(dict.fromkeys(block[0] for prompt in prompts for block in BLOCK.finditer(prompt)))


def test_the_first_visit_meets_every_trap_and_the_second_none(run):
    assert (traps_met(run.first), traps_met(run.second)) == (TRAPS, [])
    assert "### Error" not in run.second[-1]
    assert "Acme booked: 2031-03-05, 2031-04-17\n" in run.printed


def test_the_second_visit_starts_with_the_fixes_and_the_straight_way(run):
    shown = recalled(run.second[:1])
    assert 'intercepts pointer events" (seen once); worked after click "Accept cookies"' in shown
    assert "(seen once); worked with /account/orders → /orders" in shown
    assert '(seen once); worked with 2031-03-05 → 05.03.2031 in "Delivery date"' in shown
    steps = '(2) click "Accept cookies" (3) click "My orders" (4) enter «05.03.2031» in "Delivery date"'
    assert re.search(rf'\(1\) open http://\S+ {re.escape(steps)} \(5\) click "Reschedule";', shown)
    assert all(f"   | {line}\n" in run.printed for line in shown.splitlines())


def test_no_ref_is_recalled(run):
    assert re.findall(r"\b(?:f\d+)?e\d+\b", recalled(run.first + run.second + run.elsewhere)) == []


def test_another_site_gets_nothing_of_it(run):
    first_site = re.search(r"127\.0\.0\.1:\d+", run.first[0])[0]
    assert recalled(run.elsewhere) == ""
    assert not any(sign in prompt for prompt in run.elsewhere for sign in (first_site, "Acme", "05.03.2031"))
    assert traps_met(run.elsewhere) == TRAPS
