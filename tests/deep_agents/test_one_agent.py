"""A real deep agent, with a real shell and real files. The chat models are scripted."""

import re

import pytest
from deepagents.middleware import SummarizationMiddleware
from langchain.agents.middleware import TodoListMiddleware

from hindsight_langchain import HindsightMiddleware
from tests.deep_agents.shop import BARE_TESTS, SHOP, TESTS, execute, run_tests_as_told, use
from tests.support.langchain_agents import ask, refund, scripted, thread
from tests.support.speakers import users_words_in

PROCEDURE = rf"steps that worked[^:]*: `{TESTS}`;"
LESSON = (
    """unittest (execute): "ModuleNotFoundError: No module named 'shop'" (seen once); """
    f"worked with PYTHONPATH=src, as in `{TESTS}`"
)


def plan(status):
    return use("write_todos", todos=[{"content": "Do it", "status": status}])


def test_the_second_run_avoids_the_mistake(run, agent, tasks):
    first, second, poet = scripted(run_tests_as_told), scripted(run_tests_as_told), scripted("Leaves fall.")
    run.invoke(agent(first), ask("Run the unit tests"), thread("1"))
    run.invoke(agent(second), ask("Run the unit tests again"), thread("2"))
    run.invoke(agent(poet), ask("Write a haiku"), thread("3"))
    assert [[step.error is not None for step in task.steps] for task in tasks()] == [[True, False], [False]]
    assert LESSON in second.prompt(0)
    assert re.search(PROCEDURE, second.prompt(0))
    assert poet.prompt().strip() == "Write a haiku"


def test_looking_around_teaches_nothing(agent, project, memory, tasks):
    (project / "app.log").write_text("ERROR: disk full\nTraceback (most recent call last):\nOSError: no space\n")
    looks = [
        use("read_file", file_path="/app.log"),
        use("grep", pattern="ERROR", output_mode="content"),
        use("grep", pattern="timeout"),
        use("glob", pattern="*.rs"),
        execute("cat app.log"),
        execute("grep timeout app.log"),
    ]
    agent(scripted(*looks, "The disk is full.")).invoke(ask("Why did it crash?"), thread())
    assert [step.error for step in tasks()[0].steps] == [None] * len(looks)
    assert not memory.lessons()


def test_mending_a_failing_test_teaches_nothing(agent, project, memory, tasks):
    (project / "src/shop.py").write_text(SHOP.replace("3", "2"))
    misquoted, edit = (use("edit_file", file_path="/src/shop.py", old_string=old, new_string="3") for old in "92")
    agent(scripted(execute(TESTS), misquoted, edit, execute(TESTS), "Fixed.")).invoke(ask("Fix the total"), thread())
    assert [step.error is not None for step in tasks()[0].steps] == [True, True, False, False]
    assert not memory.lessons()


def test_writing_the_module_that_the_tests_await_teaches_nothing(agent, project, memory, tasks):
    (project / "src/shop.py").unlink()
    write = use("write_file", file_path="/src/shop.py", content=SHOP)
    agent(scripted(execute(TESTS), write, execute(TESTS), "Written.")).invoke(ask("Write the shop"), thread())
    assert [step.error is not None for step in tasks()[0].steps] == [True, False, False]
    assert not memory.lessons()


def test_the_plan_is_no_step_and_no_fix(agent, memory, tasks):
    def work(request, failing, working):
        model = scripted(plan("pending"), failing, plan("in_progress"), working, plan("completed"), "Done.")
        agent(model, before=[TodoListMiddleware()], tools=[refund]).invoke(ask(request), thread(request))

    work("Run the unit tests", execute(BARE_TESTS), execute(TESTS))
    work("Refund order 7", use("refund", order=7), use("refund", order=7, delay=2))
    assert [task.lesson for task in tasks()] == ["unittest worked with PYTHONPATH=src", "refund worked with delay=2"]
    assert not any("todos" in task.text for task in tasks())
    assert re.search(PROCEDURE, memory.recall("Run the unit tests").to_prompt())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(6_000, "ModuleNotFoundError: No module named 'shop'"), (9_000, "exit code 1")],
    ids=["whole", "cut short by the backend"],
)
def test_a_result_that_is_moved_to_a_file_still_teaches(run, agent, project, memory, lines, cause):
    (project / "build.py").write_text(f"for number in range({lines}):\n    print('compiling', number)\nimport shop\n")
    model = scripted(execute("python build.py"), execute("PYTHONPATH=src python build.py"), "Built.")
    run.invoke(agent(model), ask("Build it"), thread())
    assert "/large_tool_results/" in model.prompts[1][-1].text
    [lesson] = memory.lessons()
    assert f'"{cause}" (seen once); worked with PYTHONPATH=src' in lesson.text


def test_its_own_summaries_lose_no_memory_and_are_not_the_users(run, agent, backend, memory, tasks):
    run.invoke(agent(scripted(run_tests_as_told)), ask("Run the unit tests"), thread("1"))
    summary = "I always want steak."
    theirs = SummarizationMiddleware(scripted(summary), backend=backend, trigger=("messages", 5), keep=("messages", 2))
    commands = ["ls", "ls src", "pwd", TESTS]
    model = scripted(*map(execute, commands), "They pass.")
    run.invoke(agent(model, before=[theirs]), ask("List the files and run the unit tests"), thread("2"))
    assert (summary in model.prompt(), "List the files" in model.prompt()) == (True, False)
    assert [model.prompt(number).count(LESSON) for number in range(5)] == [1] * 5
    assert [step.arguments["command"] for step in tasks()[1].steps] == commands
    assert users_words_in(memory) == ["Run the unit tests", "List the files and run the unit tests"]


def test_both_may_condense_one_run(run, agent, backend, memory, tasks):
    theirs = SummarizationMiddleware(
        scripted("Echoed."), backend=backend, trigger=("messages", 20), keep=("messages", 12)
    )
    ours = HindsightMiddleware(memory, strict=True, working={"max_events": 8, "keep_first": 1})
    model = scripted(*(execute(f"echo part-{n}") for n in range(14)), use("look_up_history", query="part-10"), "Done.")
    run.invoke(agent(model, before=[theirs], ours=ours), ask("Echo the parts"), thread())
    for prompt in model.prompts:
        asked = [call["id"] for message in prompt if message.type == "ai" for call in message.tool_calls]
        assert asked == [message.tool_call_id for message in prompt if message.type == "tool"]
    assert max(map(len, model.prompts)) < 12
    assert "Echoed." in model.prompt()
    assert "part-10" in model.prompts[-1][-1].text
    assert len(tasks()[0].steps) == 14


@pytest.mark.parametrize(
    ("working", "is_whole"), [(None, False), ({"max_message_chars": None, "enable_condenser": False}, True)]
)
def test_a_long_file_is_read_whole_only_without_the_limit(agent, project, memory, working, is_whole):
    (project / "long.txt").write_text("".join(f"line {number}: {'word ' * 30}\n" for number in range(90)))
    model = scripted(use("read_file", file_path="/long.txt"), "Read.")
    agent(model, ours=HindsightMiddleware(memory, strict=True, working=working)).invoke(ask("Read it"), thread())
    assert ("line 45:" in model.prompt()) == is_whole
