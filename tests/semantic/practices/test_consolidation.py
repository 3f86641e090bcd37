import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hindsight_core import Hindsight, InvalidInputError
from hindsight_core.semantic.practices import consolidator
from tests.support.lessons import RATE_LIMIT, day, fail, in_one_commit, recover, succeed
from tests.support.runs import run

NOW = day(100)


def history(memory, successes=6):
    with in_one_commit(memory):
        for number in range(successes):
            succeed(memory, day(number % 60), f"Refund order {number}", id=f"ok-{number}")
        recover(memory, day(1, 1), id="recovered")
        fail(memory, day(2, 1), "gateway exploded", id="outage")


def snapshot(memory):
    return memory.episodes(archived=None), memory.lessons()


def test_old_tasks_become_one_practice_and_leave_recall(memory):
    history(memory)
    lessons = memory.lessons()
    report = memory.consolidate(now=NOW)
    assert str(report) == "Archived 8 tasks into 1 best practice."
    [practice] = memory.episodes()
    assert practice == report.merges[0].practice
    assert practice.text == (
        '[refund] For requests like "Refund order 5", steps that worked (from the latest 7 that succeeded; '
        "«» marks what varies): (1) find_order() (2) refund(order=«1042»). "
        f'Watch for: refund: "{RATE_LIMIT}", which worked with delay=2'
    )
    assert memory.get("ok-0").archived_into == practice.id
    found = memory.recall("Refund order 3", now=NOW)
    assert [hit.id for hit in found.episodes] == [practice.id]
    assert "(best practice)" in found.to_prompt()
    assert memory.lessons() == lessons
    assert len(found.lessons) == 2
    assert memory.consolidate(now=NOW).merges == []


def test_notes_turns_and_recent_recalled_or_running_tasks_are_spared(memory):
    history(memory)
    memory.remember("Allergic to nuts", id="note", at=day(0), task_type="refund")
    memory.remember("Hello", id="turn", speaker="alice", at=day(0), task_type="refund")
    succeed(memory, day(71), id="recent")
    succeed(memory, day(0), "Return the blue kettle", id="recalled")
    memory.task("Refund slowly", "refund", id="running", at=day(0))
    succeed(memory, day(0), id="rare", task_type="exchange")
    assert [hit.id for hit in memory.recall("blue kettle").episodes] == ["recalled"]
    [merge] = memory.consolidate(now=NOW).merges
    spared = {"note", "turn", "recent", "recalled", "running", "rare", merge.practice.id}
    assert {episode.id for episode in memory.episodes()} == spared


def test_untyped_tasks_merge_only_when_near_identical_and_unknown_is_not_success(memory):
    for number in range(3):
        succeed(memory, day(number), f"Refund order {number}", task_type=None, status=None)
        succeed(memory, day(number), f"Something else, {'abc'[number]}", task_type=None)
    [merge] = memory.consolidate(now=NOW).merges
    assert merge.archived == 3
    assert "outcome unknown" in merge.practice.text


def test_failures_alone_make_no_practice(memory):
    for number in range(4):
        fail(memory, day(number))
    assert memory.consolidate(now=NOW).merges == []


def test_a_stated_lesson_reaches_the_practice(memory):
    with memory.task("Refund order 1", "refund", at=day(-1)) as task:
        task.finish("success", lesson="Ask before refunding a gift")
    history(memory, 15)
    assert "Ask before refunding a gift" in memory.consolidate(now=NOW).merges[0].practice.text


def test_later_tasks_join_the_same_practice(memory):
    history(memory)
    [first] = memory.consolidate(now=NOW).merges
    succeed(memory, day(50), "Refund the lamp")
    [second] = memory.consolidate(now=NOW).merges
    assert (second.practice.id, second.archived) == (first.practice.id, 1)
    assert "lamp" in second.practice.text
    assert "delay=2" in second.practice.text


def test_a_dry_run_reports_the_same_and_changes_nothing(memory):
    history(memory)
    before = snapshot(memory)
    dry = memory.consolidate(dry_run=True, purge=True, now=NOW)
    assert snapshot(memory) == before
    assert str(dry) == "Would archive 8 tasks into 1 best practice, and purge 8."
    real = memory.consolidate(purge=True, now=NOW)
    assert (real.merges, real.purged) == (dry.merges, dry.purged)


def test_a_purge_keeps_what_was_learnt_and_the_turns(location, embedder):
    with Hindsight(location, embedder=embedder, write_strategy="turn_level") as hindsight:
        memory = hindsight.scope()
        history(memory)
        for hours in 0, 1, 2:
            recover(memory, day(9, hours))
        memory.add_fact("me", "shops at", "Birch", sources=["ok-1"])
        memory.consolidate(now=NOW)
        kept = memory.lessons(), memory.facts(), memory.episodes()
        assert hindsight.purge_archive(dry_run=True) == hindsight.purge_archive() == 11
        assert memory.episodes(archived=True) == []
        assert (memory.lessons(), memory.facts(), memory.episodes()) == kept
        memory.forget(memory.episodes(kind="practice")[0].id)
        assert memory.lessons() == []


def test_forgetting_an_original_rewrites_the_practice(memory):
    history(memory)
    succeed(memory, day(20), "Refund the wedding ring", id="private")
    [merge] = memory.consolidate(now=NOW).merges
    assert "wedding" in merge.practice.text
    memory.forget("private")
    assert "wedding" not in repr(memory.get(merge.practice.id))
    assert memory.recall("wedding ring").to_prompt() == ""
    memory.forget_where(kind="task", status="success")
    assert [episode.id for episode in memory.episodes()] == ["outage"]


def test_forgetting_a_purged_original_still_reaches_the_practice(memory):
    history(memory)
    memory.consolidate(purge=True, now=NOW)
    memory.forget("ok-5")
    assert snapshot(memory) == ([], [])


def test_forgetting_a_practice_brings_its_tasks_back(hindsight, memory):
    history(memory)
    before = snapshot(memory)
    memory.forget(memory.consolidate(now=NOW).merges[0].practice.id)
    assert snapshot(memory) == before
    hindsight.catch_up()
    found = memory.recall("Refund order 3")
    assert (found.episodes[0].id, found.degraded) == ("ok-3", None)


def scripted(location, embedder, answer):
    """A Hindsight whose scripted model summarises no task, and answers for a practice with `answer()`."""

    def llm(messages):
        return answer() if "best practice" in messages[0]["content"] else "[]"

    return Hindsight(location, embedder=embedder, llm=llm)


def test_a_language_model_writes_the_practice_and_its_failure_is_reported(location, embedder, memory):
    history(memory)
    answers = ["```\nFind the order first. password=hunter2secret\n```", "", "..."]
    with scripted(location, embedder, answers.pop) as hindsight:
        assert hindsight.consolidate(dry_run=True, now=NOW).archived == 8
        for _ in range(2):
            report = hindsight.consolidate(now=NOW)
            assert "(1) find_order() (2) refund(" in report.merges[0].practice.text
            assert "language model" in report.problems[0]
            succeed(memory, day(30))
        [merge] = hindsight.consolidate(now=NOW).merges
    assert merge.practice.text.startswith("[refund] Find the order first.")
    assert "hunter2secret" not in merge.practice.text


def test_a_task_forgotten_while_the_model_writes_stays_forgotten(location, embedder, memory):
    history(memory)
    with scripted(location, embedder, lambda: memory.forget("ok-5") or "All about order 5") as hindsight:
        assert hindsight.consolidate(now=NOW).merges == []
    assert memory.episodes(kind="practice") == memory.episodes(archived=True) == []


DYING = """
import os, sys
from hindsight_core.engine import Engine
from hindsight_core.semantic.practices.records import Plan
from hindsight_core.semantic.practices import consolidator
from tests.support.lessons import day
from tests.support.embedders import WordEmbedder

consolidator._BATCH = 10
engine = Engine(sys.argv[1], embedder=WordEmbedder())
index, batches = engine.store.index, iter(range(9))
remove = index.remove
index.remove = lambda *arguments: remove(*arguments) if next(batches) < 2 else os._exit(9)
engine.consolidate_all(Plan(now=day(100)))
"""


def test_a_run_that_dies_is_finished_by_the_next(location, memory):
    history(memory, 20)
    [expected] = memory.consolidate(dry_run=True, now=NOW).merges
    died = subprocess.run([sys.executable, "-c", DYING, str(location)], cwd=Path(__file__).parents[3])
    assert died.returncode == 9
    assert len(memory.episodes(archived=True)) == 20
    assert memory.consolidate(now=NOW).archived == 2
    assert memory.episodes() == [expected.practice]
    assert [hit.id for hit in memory.recall("Refund order 0").episodes] == [expected.practice.id]


def test_runs_at_once_archive_and_purge_each_task_once(location, embedder, memory, monkeypatch):
    monkeypatch.setattr(consolidator, "_BATCH", 5)
    history(memory, 60)
    lessons = memory.lessons()

    def consolidate(_):
        with Hindsight(location, embedder=embedder) as hindsight:
            return hindsight.consolidate(purge=True, now=NOW)

    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(consolidate, range(3)))
    assert sum(report.archived for report in reports) == sum(report.purged for report in reports) == 62
    assert [episode.kind for episode in memory.episodes(archived=None)] == ["practice"]
    assert memory.lessons() == lessons


def test_every_scope_is_consolidated_weekly(hindsight):
    for name in "ann", "bob":
        history(hindsight.scope(name))
    hindsight.scope("ann").record_run(run("Hello"), task_type="chat", status="success", at=day(0))
    assert hindsight.consolidate("chat", min_tasks=1, dry_run=True, now=NOW).archived == 1
    assert [merge.user_id for merge in hindsight.consolidate(every_days=7, now=NOW).merges] == ["ann", "bob"]
    succeed(hindsight.scope("bob"), day(0))
    assert hindsight.consolidate(every_days=7, now=day(106)).archived == 0
    assert hindsight.consolidate(every_days=7, now=day(107)).archived == 1


@pytest.mark.parametrize(
    "arguments", [{"older_than_days": -1}, {"min_tasks": 0}, {"dry_run": "no"}, {"purge": 1}, {"every_days": "7d"}]
)
def test_bad_arguments_are_refused(hindsight, arguments):
    with pytest.raises(InvalidInputError, match=next(iter(arguments))):
        hindsight.consolidate(**arguments)
