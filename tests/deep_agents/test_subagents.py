"""Real subagents of a real deep agent. The chat models are scripted."""

import pytest
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.types import Command

from hindsight_langchain import HindsightMiddleware
from tests.deep_agents.shop import BARE_TESTS, SHOP, TESTS, delegate, execute, run_tests_as_told, use
from tests.support.langchain_agents import ask, refund, scripted, thread, together
from tests.support.speakers import said_by, users_words_in

FIX = "worked with PYTHONPATH=src"
BRIEF = "Run the unit tests"


@pytest.fixture
def subagent(middleware):
    return lambda model, **more: {**GENERAL_PURPOSE_SUBAGENT, "model": model, "middleware": [middleware], **more}


def test_the_built_in_subagent_has_no_memory(agent, memory, tasks):
    model = scripted(delegate(BRIEF), execute(BARE_TESTS), execute(TESTS), "They pass.", "All is well.")
    agent(model).invoke(ask("Check the project"), thread())
    assert [[step.name for step in task.steps] for task in tasks()] == [["task"]]
    assert not memory.lessons()


@pytest.mark.parametrize("name", ["general-purpose", "tester"])
def test_a_subagents_lesson_reaches_the_next_and_the_main_agent(run, agent, subagent, tasks, name):
    twice = scripted(delegate(BRIEF, name), delegate(f"{BRIEF} again", name), "All is well.")
    run.invoke(agent(twice, subagent(scripted(run_tests_as_told), name=name)), ask("Check the project"), thread("1"))
    main = scripted(run_tests_as_told)
    run.invoke(agent(main), ask(BRIEF), thread("2"))
    failed = [[step.error is not None for step in task.steps] for task in tasks()]
    assert failed == [[False, False], [True, False], [False], [False]]
    assert FIX in main.prompt(0)


@pytest.mark.filterwarnings("ignore:The feature `forked subagents` is in beta")
def test_a_fork_inherits_memory_and_its_task_is_its_brief(run, agent, memory):
    fork = {"name": "twin", "description": "Goes on.", "mode": "fork", "model": scripted(run_tests_as_told)}
    run.invoke(agent(scripted(delegate(BRIEF, "twin"), "All is well."), fork), ask("Check the project"), thread())
    assert said_by(memory, "task") == [(None, None, "Check the project"), ("agent", "assistant", BRIEF)]
    assert FIX in memory.lessons()[0].text


def test_delegating_is_no_fix_and_no_procedure(agent, subagent, project, memory, tasks):
    (project / "src/shop.py").unlink()
    writer = scripted(use("write_file", file_path="/src/shop.py", content=SHOP), "Written.")
    main = scripted(execute(TESTS), delegate("Write the shop"), execute(TESTS), "They pass.")
    agent(main, subagent(writer)).invoke(ask("Get the tests passing"), thread())
    assert [step.error is not None for step in tasks()[0].steps] == [True, False, False]
    assert "worked" not in memory.recall("Get the tests passing").to_prompt()


def test_delegating_gets_no_credit_for_a_typed_tools_fix(agent, subagent, tasks):
    main = scripted(use("refund", order=7), delegate("Ask why"), use("refund", order=7, delay=2), "Refunded.")
    agent(main, subagent(scripted("It is busy.")), tools=[refund]).invoke(ask("Refund order 7"), thread())
    assert tasks()[0].lesson == "refund worked with delay=2"


def test_a_report_of_an_error_is_no_failure(agent, subagent, memory, tasks):
    reader = subagent(scripted("Error: disk full, in line 1 of app.log."))
    agent(scripted(delegate("Quote the log"), "The disk is full."), reader).invoke(ask("Why the crash?"), thread())
    assert tasks()[0].steps[0].error is None
    assert not memory.lessons()


def test_a_brief_is_neither_the_users_words_nor_a_correction(run, agent, subagent, memory):
    main = scripted(delegate(BRIEF), delegate("No, always use pytest for the tests. I am vegan."), "All is well.")
    run.invoke(agent(main, subagent(scripted(execute(TESTS), "They pass."))), ask("Check the project"), thread())
    assert users_words_in(memory) == ["Check the project"]
    assert not memory.profile()
    assert not memory.lessons()
    assert "done wrongly" not in memory.recall(BRIEF).to_prompt()


@pytest.mark.parametrize("words", ["No, always use pytest for the tests", "Don't use unittest here, use pytest"])
def test_a_correction_reaches_the_delegated_task(run, agent, subagent, words):
    def work(request, session):
        main, helper = scripted(delegate(f"{BRIEF} in the project"), "Done."), scripted(execute(TESTS), "They pass.")
        run.invoke(agent(main, subagent(helper)), ask(request), thread(session))
        return main.prompt(0), helper.prompt(0)

    work(BRIEF, "1")
    run.invoke(agent(scripted("Noted.")), ask(words), thread("1"))
    main, helper = work(BRIEF, "2")
    assert f'After "{BRIEF}", the user corrected: "{words.removeprefix("No, ")}"' in main
    assert "steps that worked" not in main + helper


def test_a_correction_after_many_errands_lowers_only_those_that_it_is_about(agent, subagent, memory):
    def work(prompt):
        if prompt[-1].type == "tool":
            return "Done."
        return execute(TESTS if prompt[-1].text.endswith(BRIEF) else "mkdir -p out")

    errands = together(delegate(BRIEF), *(delegate(f"Make folder {number}") for number in range(9)))
    agent(scripted(errands, "Done."), subagent(scripted(work))).invoke(ask("Prepare the release"), thread())
    agent(scripted("Noted.")).invoke(ask("No, always use pytest for the tests"), thread())
    assert "always use pytest" in memory.lessons()[0].text
    assert f"`{TESTS}`" not in memory.recall(BRIEF).to_prompt()
    assert "`mkdir -p out`" in memory.recall("Make folder 3").to_prompt()


def test_parallel_subagents_keep_their_own_steps(run, agent, subagent, memory, tasks):
    lister = subagent(scripted(execute("ls"), execute("ls src"), "Three files."), name="lister")
    main = scripted(together(delegate(BRIEF), delegate("List the files", "lister")), "All is well.")
    run.invoke(agent(main, subagent(scripted(run_tests_as_told)), lister), ask("Check the project"), thread())
    assert {task.request: [step.arguments.get("command") for step in task.steps] for task in tasks()} == {
        "Check the project": [None, None],
        BRIEF: [BARE_TESTS, TESTS],
        "List the files": ["ls", "ls src"],
    }
    assert users_words_in(memory) == ["Check the project"]


def test_parallel_subagents_may_have_a_retriever(run, agent, subagent, memory):
    ours = HindsightMiddleware(memory, strict=True, retriever=RunnableLambda(lambda query: [Document(f"On {query}")]))
    main, helper = scripted(together(delegate("tea"), delegate("milk")), "Both."), scripted("Found.")
    state = run.invoke(agent(main, subagent(helper, middleware=[ours]), ours=ours), ask("drinks"), thread())
    assert [source.page_content for source in state["hindsight_sources"]] == ["On drinks"]


def test_a_subagent_keeps_its_user_through_an_approval(run, agent, subagent, hindsight, memory):
    ours = HindsightMiddleware(hindsight, agent_id="support", strict=True)
    helper = subagent(scripted(run_tests_as_told), middleware=[ours])
    graph = agent(scripted(delegate(BRIEF), "All is well."), helper, ours=ours, interrupt_on={"execute": True})
    state = run.invoke(graph, ask("Check the project"), thread(), context={"user_id": "bob"})
    for _ in range(2):
        assert "__interrupt__" in state
        state = run.invoke(graph, Command(resume={"decisions": [{"type": "approve"}]}), thread())
    bob = hindsight.scope("bob", "support")
    assert said_by(bob, "task") == [(None, None, "Check the project"), ("agent", "assistant", BRIEF)]
    assert FIX in bob.lessons()[0].text
    assert not memory.episodes()
