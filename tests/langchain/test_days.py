"""Each call's user has their own days. The chat model is scripted."""

from zoneinfo import ZoneInfo

from langgraph.types import Command

from hindsight_langchain import memory_tools
from tests.support.days import ZONE, assert_shows_yesterday, live_three_days
from tests.support.langchain_agents import ask, calls, confirm, scripted, thread

QUESTION = "Was habe ich gestern gemacht?"


def test_the_zone_comes_with_the_call(run, agent, hindsight):
    day, model = live_three_days(hindsight.scope("bob")), scripted("Dinner.")
    run.invoke(agent(model, source=hindsight), ask(QUESTION), context={"user_id": "bob", "timezone": ZONE})
    assert_shows_yesterday(model.prompt(), day)


def test_a_resumed_run_and_its_tools_keep_the_zone(run, agent, memory):
    day = live_three_days(memory)
    model = scripted(calls("confirm", order=7), calls("memory_recall", "next", task_context=QUESTION), "Dinner.")
    paused = agent(model, tools=[confirm, *memory_tools(memory)], saved=True)
    run.invoke(paused, ask("Cancel order 7"), thread(timezone=ZoneInfo(ZONE)))
    run.invoke(paused, Command(resume="yes"), thread())
    assert_shows_yesterday(model.prompts[-1][-1].text, day)


def test_an_unknown_zone_is_logged_and_the_scopes_is_used(agent, hindsight, caplog, request):
    memory, model = hindsight.scope(timezone=ZONE), scripted("Dinner.")
    day = live_three_days(memory)
    agent(model, source=memory).invoke(ask(QUESTION), context={"timezone": request.node.name})
    assert_shows_yesterday(model.prompt(), day)
    assert caplog.text.count("no known time zone") == 1
