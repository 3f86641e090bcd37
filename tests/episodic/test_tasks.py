import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from hindsight_core import Hindsight, HindsightError, InvalidInputError, NotFoundError
from hindsight_core.episodic.summary import count_words


def test_a_task_keeps_its_ordered_chain(memory):
    with memory.task("Refund order 1042", task_type="refund", metadata={"channel": "mail"}) as task:
        task.step("refund", {"order": 1042}, error="429 Too Many Requests")
        task.state("queue", "backing off")
        task.step("refund", {"order": 1042, "delay": 2}, result="done")
        task.finish("success")

    episode = memory.get(task.id)
    assert [(step.kind, step.name) for step in episode.steps] == [
        ("call", "refund"),
        ("state", "queue"),
        ("call", "refund"),
    ]
    assert (episode.status, episode.metadata) == ("success", {"channel": "mail"})
    assert episode.at <= episode.ended_at
    assert episode.text == (
        "[refund] Refund order 1042 → refund×2; succeeded; refund: 429 Too Many Requests; "
        "lesson: refund worked with delay=2"
    )


def test_steps_are_stored_as_they_happen(memory, location, embedder):
    task = memory.task("Ship the parcel")
    task.step("label", {"size": "L"}, result="ok")
    with Hindsight(location, embedder=embedder) as other:
        seen = other.scope("alice", "support").get(task.id)
    assert (seen.status, len(seen.steps)) == ("running", 1)
    assert not memory.recall("Ship the parcel").episodes


def test_ending_is_not_succeeding(memory):
    with memory.task("Ship the parcel") as task:
        pass
    assert memory.get(task.id).status == "unknown"


@pytest.mark.parametrize("finished_first", [False, True])
def test_an_exception_is_a_failure_and_is_raised_again(memory, finished_first):
    with pytest.raises(ValueError, match="no address"), memory.task("Ship the parcel") as task:
        if finished_first:
            task.finish("success")
        raise ValueError("no address")
    episode = memory.get(task.id)
    assert (episode.status, episode.steps[-1].kind) == ("failure", "exception")
    assert "ValueError: no address" in episode.text


def test_an_interrupt_is_no_failure(memory):
    with pytest.raises(KeyboardInterrupt), memory.task("Ship the parcel") as task:
        raise KeyboardInterrupt
    assert memory.get(task.id).status == "abandoned"


def test_a_task_whose_process_died_is_abandoned(memory, location):
    script = (
        "import os, sys; from hindsight_core import Hindsight;"
        "task = Hindsight(sys.argv[1]).scope('alice', 'support').task('Ship the parcel', id='t');"
        "task.step('label', {}, result='ok'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, str(location)], check=False)
    episode = memory.get("t")
    assert (episode.status, len(episode.steps)) == ("abandoned", 1)
    assert [hit.id for hit in memory.recall("ship a parcel").episodes] == ["t"]


def test_a_paused_task_can_be_resumed_even_after_it_was_given_up(memory):
    with memory.task("Ship the parcel", at=datetime.now(UTC) - timedelta(days=2)) as task:
        task.pause()
    assert memory.get(task.id).status == "abandoned"
    with memory.resume_task(task.id) as resumed:
        resumed.step("label", result="ok")
        resumed.finish("success")
    assert memory.get(task.id).status == "success"


def test_a_finished_task_takes_no_more(memory):
    with memory.task("Ship the parcel") as task:
        task.finish("success")
    for late in (lambda: task.step("label"), lambda: task.finish("failure")):
        with pytest.raises(InvalidInputError, match="already finished"):
            late()


def test_a_forgotten_task_is_not_brought_back(memory):
    with memory.task("Ship the parcel") as task:
        memory.forget(task.id)
        with pytest.raises(NotFoundError):
            task.step("label")
    assert memory.episodes() == []


def test_a_bad_status_leaves_the_task_open(memory):
    task = memory.task("Ship the parcel")
    with pytest.raises(HindsightError, match="success, failure, partial"):
        task.finish("done")
    assert task.finish("partial").status == "partial"


def test_values_that_are_not_json_are_recorded(memory):
    class Broken:
        def __str__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    arguments = {"when": datetime(2026, 1, 2), (1, 2): {3}, "nan": float("nan"), "raw": b"\xff", "loop": loop}
    with memory.task("Odd values") as task:
        task.step("tool", arguments, result=Broken())
        task.step("tool", error=TimeoutError("slow"))
        task.step("tool", result="x" * 500_000)
    first, second, third = memory.get(task.id).steps
    assert first.arguments == {
        "when": "2026-01-02T00:00:00",
        "(1, 2)": [3],
        "nan": "nan",
        "raw": "b'\\xff'",
        "loop": ["[nested too deeply]"],
    }
    assert (first.result, second.error) == ("[unprintable Broken]", "TimeoutError: slow")
    assert len(third.result) <= 100_000


@pytest.mark.parametrize(
    ("between", "retry", "lesson"),
    [
        ([], {"id": 1, "card": {"kind": "visa"}}, "pay worked with card.kind=visa (was gift)"),
        ([], {"id": 1}, "pay worked with no card"),
        (["log_in"], {"id": 1, "card": {"kind": "gift"}}, "pay worked after calling log_in"),
        ([], {"id": 1, "card": {"kind": "gift"}}, "pay worked after waiting 30s"),
    ],
)
def test_the_lesson_says_what_changed(memory, between, retry, lesson):
    start = datetime(2026, 1, 1)
    with memory.task("Pay the bill") as task:
        task.step("pay", {"id": 1, "card": {"kind": "gift"}}, error="declined", at=start)
        for tool in between:
            task.step(tool, result="ok", at=start)
        task.step("pay", retry, result="ok", at=start + timedelta(seconds=30))
    assert memory.get(task.id).lesson == lesson


def test_a_chinese_task_gets_a_chinese_summary(memory):
    with memory.task("给订单1042退款", task_type="退款") as task:
        task.step("refund", {"order": 1042}, error="请求过于频繁")
        task.step("refund", {"order": 1042, "delay": 2}, result="完成")
        task.finish("success")
    assert (
        memory.get(task.id).text
        == "[退款] 给订单1042退款 → refund×2；成功；refund: 请求过于频繁；教训：refund改用delay=2后成功"
    )


@pytest.mark.parametrize("words", ["please do this long thing ", "请处理这件很长的事情，", "x" * 50])
def test_a_summary_is_short_and_keeps_its_lesson(memory, words):
    with memory.task(words * 200, task_type="long") as task:
        for number in range(30):
            task.step(f"tool_{number}", result="ok")
        task.step("pay", {}, error=words * 100)
        task.step("pay", {"delay": 2}, result="ok")
    summary = memory.get(task.id).text
    assert count_words(summary) <= 60 and len(summary) <= 520
    assert "delay=2" in summary
