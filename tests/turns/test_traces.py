"""What an operator can see of a turn, and the filter and metadata of a call. The chat models are scripted."""

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.core.chat_engine import SimpleChatEngine

import hindsight_langchain
import hindsight_llamaindex
from hindsight_core import Hindsight, InvalidInputError, NotFoundError
from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory, memory_options
from tests.support.langchain_agents import ask, calls, confirm, scripted, thread, track
from tests.support.llamaindex_models import ScriptedLLM, Use
from tests.turns.frameworks import LangChain, LlamaIndex

both = pytest.mark.parametrize("framework", [LangChain, LlamaIndex])


@both
def test_a_trace_has_scores_the_answer_and_what_was_still_in_view(memory, framework):
    memory.remember("The loom deadline is Friday", id="due")
    agent = framework(memory, [], [])
    agent.say("When is the loom deadline?", "On Friday.")
    agent.say("Tell me a joke about owls", "Hoot.")
    agent.say("Tell me a joke about crabs", "Snap.", chat="other")
    first, second, third = memory.traces()
    [shown] = first.memories
    assert (shown.id, shown.kind, shown.turn_id, first.answer) == ("due", "episodes", first.id, "On Friday.")
    assert shown.score == pytest.approx(0.9, abs=0.1) and shown.text in first.prompt
    assert (second.prompt, [(each.id, each.turn_id) for each in second.memories]) == ("", [("due", first.id)])
    assert memory.traces(memory_id="due") == [first, second]
    assert memory.traces(memory_id="due", limit=1) == memory.traces(limit=1, offset=1) == [second]
    assert memory.traces("other", memory_id="due") == [] and "due" not in third.ids
    with pytest.raises(NotFoundError, match="'nothing'"):
        memory.traces(memory_id="nothing")


@both
def test_what_was_cut_for_room_is_listed_until_it_is_forgotten(memory, framework):
    notes = memory.remember_many({"text": f"The loom deadline {word} " + "is very close now " * 8} for word in "abcde")
    framework(memory, [], [], recall_tokens=120).say("loom deadline", "Soon.")
    [trace] = memory.traces()
    assert trace.cut and all(each.score and each.text.startswith("The loom") for each in trace.cut)
    assert sorted([*trace.ids, *(each.id for each in trace.cut)]) == sorted(note.id for note in notes)
    memory.forget(trace.cut[0].id)
    assert memory.traces()[0].cut == trace.cut[1:]


@both
def test_traces_can_be_turned_off(location, embedder, framework):
    with Hindsight(location, embedder=embedder, traces=False) as hindsight:
        memory = hindsight.scope()
        memory.remember("The loom deadline is Friday")
        agent = framework(memory, [], [])
        for _ in range(2):
            assert "deadline is Friday" in str(agent.say("When is the loom deadline?", "Soon."))
        assert (memory.traces(), len(memory.episodes())) == ([], 5)


@pytest.fixture
def projects(memory):
    for project, day in ("loom", "Friday"), ("atlas", "Monday"):
        memory.remember(f"The deadline is {day}", metadata={"project": project})


def labelled(memory, **metadata):
    return sorted(episode.kind for episode in memory.episodes(where=metadata))


@both
def test_an_adapter_filters_and_labels_all_that_it_does(memory, projects, framework):
    agent = framework(memory, [], [track.func], where={"project": "loom"}, metadata={"app": "web"})
    prompts = agent.say("When is the deadline?", "Soon.") + agent.say("Track 7", Use("track", {"order": 7}), "Leeds.")
    assert "Friday" in str(prompts) and "Monday" not in str(prompts)
    assert labelled(memory, app="web") == ["task", "turn", "turn"]


@pytest.mark.parametrize("through", ["context", "config"])
def test_a_langchain_call_sets_them_for_tools_too_and_they_outlast_a_pause(hindsight, memory, projects, through):
    uses = calls("memory_recall", task_context="deadline"), calls("memory_write", "w", content="Likes the deadline")
    model = scripted(calls("confirm", "c"), *uses, "Done.")
    tools = [confirm, *hindsight_langchain.memory_tools(hindsight, agent_id="support")]
    middleware = HindsightMiddleware(hindsight, agent_id="support", metadata={"app": "web"}, strict=True)
    agent = create_agent(model, tools, middleware=[middleware], checkpointer=InMemorySaver())
    given = {"user_id": "alice", "memory_where": {"project": "atlas"}, "memory_metadata": {"ticket": 7}}
    config, context = (thread(**given), None) if through == "config" else (thread(), given)
    agent.invoke(ask("When is the deadline?"), config, context=context)
    agent.invoke(Command(resume="yes"), thread())
    assert model.prompt().count("Monday") == 2 and "Friday" not in model.prompt()
    assert labelled(memory, ticket=7, app="web") == ["note", "task"]
    with pytest.raises(InvalidInputError, match=r"memory_where.*'\$near'"):
        agent.invoke(ask("Hi"), thread("other", user_id="alice", memory_where={"a": {"$near": 1}}))


@pytest.mark.parametrize("streams", [False, True])
def test_a_llamaindex_call_sets_them(memory, projects, streams):
    llm = ScriptedLLM(replies=["Soon.", "Later."])
    engine = SimpleChatEngine.from_defaults(llm=llm, memory=HindsightMemory.from_defaults(memory, strict=True))
    with memory_options(where={"project": "atlas"}, metadata={"ticket": 7}):
        answer = (engine.stream_chat if streams else engine.chat)("When is the deadline?")
    if streams:
        list(answer.response_gen)
    engine.chat("Is the deadline on a Friday?")
    assert "Monday" in str(llm.prompts[0]) and "Friday" not in str(llm.prompts[0])
    assert "deadline is Friday" in str(llm.prompts[1])
    assert labelled(memory, ticket=7) == ["turn", "turn"]


def test_retrievers_and_runnables_take_a_filter(memory, projects):
    loom, expected = {"project": "loom"}, ["The deadline is Friday"]
    for documents in (
        hindsight_langchain.EpisodicRetriever(memory, where=loom).invoke("deadline"),
        hindsight_langchain.EpisodicRetriever(memory).invoke("deadline", where=loom),
    ):
        assert [document.page_content for document in documents] == expected
    assert [n.text for n in hindsight_llamaindex.EpisodicRetriever(memory, where=loom).retrieve("deadline")] == expected
    assert (
        "Monday"
        not in hindsight_langchain.recall_runnable(memory).invoke("deadline", thread(memory_where=loom))["memory"]
    )
