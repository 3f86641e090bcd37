import pytest

from tests.support.lessons import day
from tests.support.tools import NO_BRANCH, PUSHED, record, sh

RULE = "always use poetry add."


def add_with_pip(memory, answer="Added.", **fields):
    fields = {"session_id": "s", "id": "pip"} | fields
    return record(memory, "Add flask as a dependency", sh("pip install flask", "ok"), answer=answer, **fields)


def say(memory, words, **fields):
    return memory.remember(words, speaker="user", session_id="s", at=day(0, 1), **fields)


def test_a_correction_is_a_lesson_for_like_requests_and_lowers_its_task(real_memory):
    add_with_pip(real_memory)
    [before] = real_memory.recall("Add flask as a dependency").episodes
    say(real_memory, f"No, {RULE}")
    prompt = real_memory.recall("Add numpy as a dependency", tools=["bash"]).to_prompt()
    assert f'- After "Add flask as a dependency", the user corrected: "{RULE}"' in prompt
    assert "steps that worked" not in prompt
    after = next(hit for hit in real_memory.recall("Add flask as a dependency").episodes if hit.id == "pip")
    assert after.is_corrected
    assert after.score < before.score
    assert real_memory.recall("What is the capital of Peru?", tools=["bash"]).to_prompt() == ""


@pytest.mark.parametrize(
    ("answer", "words", "rule"),
    [
        ("Added. Anything else?", f"No, {RULE}", RULE),
        ("Added.", "Don't use pip here.", "Don't use pip here."),
        ("Added.", "Next time use poetry", "Next time use poetry"),
        ("好了。", "不对，以后要用 poetry", "以后要用 poetry"),
        ("Added.", "Actually we use poetry here", "Actually we use poetry here"),
        ("Added.", "No, that's wrong.", None),
        ("Added.", "That didn't work", None),
        ("Added.", "From now on use metric units", None),
        ("Added.", "No, use version 3.1", None),
        ("Added. Shall I commit?", "No, thanks", None),
        ("Added.", "Always answer in French", None),
        ("Added.", "Now use it in the app", None),
    ],
)
def test_only_a_rule_about_the_task_is_a_lesson(memory, answer, words, rule):
    add_with_pip(memory, answer)
    say(memory, words)
    assert [lesson.fix for lesson in memory.lessons()] == [rule] * bool(rule)


def test_the_latest_correction_is_read_first(memory):
    for number, tool in enumerate(["poetry", "pdm"]):
        add_with_pip(memory, id=tool, session_id=tool, at=day(number))
        memory.remember(f"No, always use {tool}", speaker="user", session_id=tool, at=day(number, 1))
    found = memory.recall("Add flask as a dependency with poetry", tools=["other"])
    assert [lesson.fix for lesson in found.lessons] == ["always use pdm", "always use poetry"]
    assert "the latest correction is first" in found.to_prompt()


@pytest.mark.parametrize(
    "errand", ["Install our dependencies", "Sign the release archive, and then clear out the build folder"]
)
def test_an_errand_is_no_standing_request(memory, errand):
    record(memory, errand, sh("npm ci"))
    assert memory.profile() == []
    assert memory.recall(errand, profile=True).profile == []


def test_nobody_but_the_user_corrects(memory):
    add_with_pip(memory)
    memory.remember(f"No, {RULE}", speaker="planner", role="assistant", session_id="s", at=day(0, 1))
    assert memory.lessons() == []


@pytest.mark.parametrize("forgotten", ["pip", "correction"])
def test_it_goes_with_the_task_or_the_words(memory, forgotten):
    add_with_pip(memory)
    say(memory, f"No, {RULE}", id="correction")
    memory.forget(forgotten)
    assert memory.lessons() == []
    assert not any(hit.is_corrected for hit in memory.recall("Add flask as a dependency").episodes)


def test_a_correction_within_a_recorded_run_counts(memory):
    record(memory, f"Add flask\nNo, {RULE}", sh("pip install flask"), sh("poetry add flask"))
    assert [(lesson.is_correction, lesson.error, lesson.fix) for lesson in memory.lessons()] == [
        (True, "Add flask", RULE)
    ]


def test_a_corrected_way_ends_for_earlier_runs_and_for_practices(memory):
    for number in (-2, -1):
        add_with_pip(memory, id=f"earlier{number}", at=day(number), session_id=None, task_type="add")
    add_with_pip(memory, task_type="add")
    say(memory, f"No, {RULE}")
    assert memory.consolidate(now=day(90)).merges == []
    assert "steps that worked" not in memory.recall("Add flask as a dependency").to_prompt()


def test_a_practice_is_withdrawn_once_its_steps_are_corrected(memory):
    for number in (-3, -2, -1):
        add_with_pip(memory, id=f"earlier{number}", at=day(number), session_id=None, task_type="add")
    memory.consolidate(now=day(90))
    assert "best practice" in memory.recall("Add flask as a dependency").to_prompt()
    add_with_pip(memory, task_type="add")
    say(memory, "That's wrong.")
    for _ in range(2):
        prompt = memory.recall("Add flask as a dependency").to_prompt()
        assert "done wrongly" in prompt
        assert "steps that worked" not in prompt
        memory.consolidate(now=day(90))


@pytest.mark.parametrize("forgotten", ["practice", "retry"])
def test_a_late_fix_outlives_a_purge_and_an_export_and_is_still_forgotten(engine, memory, forgotten):
    record(memory, "Push", PUSHED, task_type="push", status="success", at=day(-1))
    record(memory, "Push", NO_BRANCH, session_id="s", task_type="push")
    record(memory, "It is dev", PUSHED, session_id="s", at=day(0, 1), id="retry")
    [merge] = memory.consolidate(min_tasks=2, purge=True, now=day(90)).merges
    exported = list(engine.lessons.sections["experience"].export(memory._scope))
    assert "origin dev" in repr(exported)
    assert memory.lessons()[0].fix == "with origin main → origin dev"
    memory.forget(merge.practice.id if forgotten == "practice" else "retry")
    assert not any(lesson.fix for lesson in memory.lessons())
    assert "→" not in repr(list(engine.lessons.sections["experience"].export(memory._scope)))
