"""The fixtures were written by the release of format 4, from model-written runs of a shell, SQL and a web tool."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from hindsight_core import Hindsight
from hindsight_core.cli import main
from hindsight_core.semantic import relearning

FIXTURES = Path(__file__).parents[1] / "fixtures"
TOOLS = ["bash", "sql", "fetch", "read_file"]
REQUESTS = ["Publish wheel 4", "Push the hotfix", "Install the plugins", "Show the worker log", "Summarise the page"]
UNTRUE = ["command=", "rm -rf", "pirate", "path=notes.md", "query="]


def prompts(memory):
    return "\n".join(memory.recall(request, tools=TOOLS).to_prompt() for request in REQUESTS)


def check_derived_again(memory):
    shown = prompts(memory)
    assert [text for text in UNTRUE if text in shown] == []
    assert "steps that worked: `git push origin stable`" in shown
    lessons = {lesson.subject: lesson for lesson in memory.lessons()}
    # The forgotten lesson stays forgotten. That of the purged tasks stays, without its fix.
    assert {subject: lesson.fix for subject, lesson in lessons.items()} == {
        "git push": "with origin master → origin stable",
        "pip install": None,
        "seed.js": "with DB_HOST=local",
        "make deploy": None,
        None: None,
    }
    push = lessons["git push"]
    assert (push.count, push.helpful, push.shown, push.recurred) == (2, 1, 1, 1)
    assert lessons["pip install"].harmful == 1
    assert [fact.text for fact in memory.facts() if "refspec" in fact.text or "fixed by" in fact.text] == []
    assert memory.get("stated").lesson == "Connect the VPN first"
    assert memory.get("install").lesson is None
    assert memory.get("seed").steps[0].result.endswith("exit code 1]")


@pytest.fixture
def store(released):
    return released("format-4-tools")


def test_a_released_store_loses_its_false_fixes_and_keeps_its_feedback(store):
    for _ in range(2):
        with Hindsight(store) as hindsight:
            check_derived_again(hindsight.scope("ada", "coder"))


@pytest.mark.parametrize("read", [lambda m: m.get("install"), lambda m: m.episodes(), lambda m: m.facts()])
def test_any_first_read_is_free_of_them(store, read):
    with Hindsight(store) as hindsight:
        assert not re.search("command=|changing command", repr(read(hindsight.scope("ada", "coder"))))


def test_a_released_export_does_too(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        result = CliRunner().invoke(main, ["import", "--db", str(location), str(FIXTURES / "format-4-tools.jsonl")])
        assert result.exit_code == 0, result.output
        with Hindsight(location) as hindsight:
            check_derived_again(hindsight.scope("ada", "coder"))


def test_a_large_scope_is_derived_in_the_background_and_shows_no_false_fix_meanwhile(store, monkeypatch):
    monkeypatch.setattr(relearning, "_AT_ONCE", 1)
    with Hindsight(store) as hindsight:
        memory = hindsight.scope("ada", "coder")
        with monkeypatch.context() as stalled:
            stalled.setattr(hindsight._engine.background, "ask", lambda *_, **__: None)
            assert "catch_up" in memory.recall("Push the hotfix").degraded
            shown = prompts(memory)
            assert [text for text in UNTRUE if text in shown] == []
        hindsight.catch_up()
        assert memory.recall("Push the hotfix").degraded is None
        check_derived_again(memory)


def test_a_run_that_dies_is_finished_by_the_next(store, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with Hindsight(store) as hindsight, monkeypatch.context() as dying:
        dying.setattr(relearning.Relearning, "_mend_what_was_purged", die)
        with pytest.raises(KeyboardInterrupt):
            hindsight.catch_up()
    with Hindsight(store) as hindsight:
        check_derived_again(hindsight.scope("ada", "coder"))
