"""Requests only grow, and traces say what went into them. The agents are real, and the chat models scripted."""

import asyncio
import json
import uuid
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise

import pytest
from click.testing import CliRunner

from hindsight_core import AsyncMemory, Hindsight, InvalidInputError, NotFoundError, StoreError
from hindsight_core.cli import main
from hindsight_core.engine import Engine
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.traces.table import TraceTable
from tests.support.lessons import day, fail, lines_of, recover
from tests.support.llamaindex_models import Use
from tests.turns.frameworks import LangChain, LlamaIndex

NOTE, QUESTION = "Parcels for Leeds go by zebrafish", "How do parcels for Leeds go?"


def refund(order: int, delay: int = 0) -> str:
    """Refund an order."""
    return "done" if delay else "Error: 429 Too Many Requests"


@pytest.fixture
def prompts():
    return []


@pytest.fixture(params=[LangChain, LlamaIndex])
def new_agent(request, memory, prompts):
    return partial(request.param, memory, prompts, [refund])


@pytest.fixture
def agent(new_agent):
    return new_agent()


def text_of(prompt):
    return "\n".join(text for _, text in prompt)


def only_grew(prompts):
    return all(after[: len(before)] == before for before, after in pairwise(prompts))


def test_a_turn_adds_only_what_is_not_in_view(agent, memory, prompts):
    memory.remember(NOTE, id="note")
    agent.say(QUESTION, "Slowly.")
    [second] = agent.say("Again: " + QUESTION, "As I said.")
    memory.remember("Parcels for Leeds go on Mondays", id="days")
    [third] = agent.say("Once more: " + QUESTION, "On Mondays.")
    assert only_grew(prompts)
    assert second[-1] == ("user", "Again: " + QUESTION)
    assert [line[13:] for line in lines_of(third[-1][1])] == ["Parcels for Leeds go on Mondays"]
    traces = memory.traces(session_id="chat")
    assert [trace.ids for trace in traces] == [["note"], [], ["days"]]
    assert [trace.query for trace in traces] == [QUESTION, "Again: " + QUESTION, "Once more: " + QUESTION]
    assert [f"{trace.prompt}\n\n{trace.query}".strip() for trace in traces] == [prompt[-1][1] for prompt in prompts]
    assert memory.traces(limit=1) == asyncio.run(AsyncMemory(memory).traces("chat"))[-1:] == traces[-1:]
    assert memory.traces(session_id="another") == []
    assert memory.get(traces[0].id).text == QUESTION


def test_what_an_error_brings_up_follows_the_error(agent, memory, prompts):
    memory.remember("Too Many Requests (429) from refund: wait a moment", id="wait")
    first, second, _ = agent.say(
        "Money back", Use("refund", {"order": 7}), Use("refund", {"order": 7, "delay": 2}), "Ok"
    )
    agent.say("Thanks", "You are welcome.")
    assert only_grew(prompts)
    assert first == [("user", "Money back")]
    assert second[-1] == ("tool", f"Error: 429 Too Many Requests\n\n{memory.traces()[0].prompt}")
    assert memory.traces()[0].ids == ["wait"]
    assert "wait a moment" not in str(memory.get(memory.traces()[0].id).steps)


def test_a_fact_in_view_that_ends_is_taken_back_once(agent, memory, prompts):
    memory.add_fact("I", "lives in", "Berlin", at=day(0))
    assert "Berlin" in text_of(agent.say("Where do I live?", "You know where.")[0])
    memory.add_fact("I", "lives in", "Lisbon", at=day(9))
    [second] = agent.say("Two plus two?", "Four.")
    assert [line.partition(" (")[0] for line in lines_of(second[-1][1])] == [
        "- No longer so: 2026-01-01 the user lives in Berlin",
        "- 2026-01-10 the user lives in Lisbon",
    ]
    assert agent.say("Where do I live now?", "There.")[0][-1] == ("user", "Where do I live now?")
    assert only_grew(prompts)


def test_of_a_chain_only_the_link_that_ended_is_taken_back(agent, memory):
    memory.add_facts([("Ana", "works at", "Acme"), ("Acme", "is based in", "Graz")])
    assert "Acme → Acme" in text_of(agent.say("Where is the company that Ana works at based?", "There.")[0])
    memory.add_fact("Ana", "works at", "Birch")
    assert lines_of(agent.say("Two plus two?", "Four.")[0][-1][1])[0] == "- No longer so: Ana works at Acme"


def test_a_lesson_is_shown_again_for_a_new_fix_and_not_for_a_new_count(agent, memory, prompts):
    fail(memory, day(0))
    for number, learn in enumerate([fail, fail, recover, recover], 1):
        learn(memory, day(number))
        agent.say(f"Joke {number}?", "Ha.")
    assert ["worked with delay=2" in line for line in lines_of(text_of(prompts[-1])) if "refund:" in line] == [
        False,
        True,
    ]


def test_a_note_in_view_that_is_written_again_is_corrected_each_time(agent, memory, prompts):
    for number, way in enumerate(["zebrafish", "bicycle", "zebrafish"]):
        memory.remember(f"Parcels for Leeds go by {way}", id="note", at=day(0))
        agent.say(f"{QUESTION} {number}", "So.")
    assert only_grew(prompts)
    assert lines_of(text_of(prompts[-1])) == [
        "- 2026-01-01 Parcels for Leeds go by zebrafish",
        "- Replaced by a newer version: 2026-01-01 Parcels for Leeds go by zebrafish",
        "- 2026-01-01 Parcels for Leeds go by bicycle",
        "- Replaced by a newer version: 2026-01-01 Parcels for Leeds go by bicycle",
        "- 2026-01-01 Parcels for Leeds go by zebrafish",
    ]


def test_old_blocks_count_toward_the_budget_and_go_before_any_message(new_agent, memory, prompts):
    topics = ["kettle", "toaster", "blender", "freezer", "heater", "lantern", "printer", "scanner"]
    agent = new_agent(max_tokens=1_200)
    for topic in topics:
        memory.remember(f"{topic} " * 100)
        [prompt] = agent.say(f"{topic} {topic}?", "Yes.")
        assert f"{topic} " * 99 in prompt[-1][1]
        assert estimate_tokens(text_of(prompt)) <= 1_200
    assert not only_grew(prompts)
    assert [text.rpartition("\n")[2] for role, text in prompts[-1] if role == "user"] == [f"{t} {t}?" for t in topics]
    assert sum(after[: len(before)] != before for before, after in pairwise(prompts)) <= 2


ERASURES = {
    "the note": lambda hindsight, memory: memory.forget("note"),
    "a filter": lambda hindsight, memory: memory.forget_where(kind="note"),
    "by age": lambda hindsight, memory: memory.forget_where(older_than_days=30),
    "everything": lambda hindsight, memory: memory.forget_where(everything=True),
    "the user": lambda hindsight, memory: hindsight.forget_user("alice"),
}


@pytest.mark.parametrize("way", ERASURES)
def test_erasure_reaches_the_traces(agent, hindsight, memory, location, back_end, way):
    memory.remember(NOTE, id="note", at=day(0))
    assert NOTE in text_of(agent.say(QUESTION, "Slowly.")[0])
    ERASURES[way](hindsight, memory)
    assert memory.traces() == []
    if back_end == "sqlite":
        assert not any(b"zebrafish" in file.read_bytes() for file in location.parent.glob("memory.db*"))
    assert "zebrafish" not in text_of(agent.say("Thanks", "You are welcome.")[0])


@pytest.mark.parametrize(
    "erase",
    [
        lambda memory: memory.forget(memory.traces()[0].id),
        lambda memory: memory.forget(memory.traces()[0].id + "+1"),
        lambda memory: memory.forget("chat"),
        lambda memory: memory.forget_session("chat"),
        lambda memory: memory.forget_where(session_id="chat"),
        lambda memory: memory.session("chat").clear(),
    ],
)
def test_a_trace_goes_with_its_turn_or_its_conversation(agent, memory, erase):
    agent.say("Draw a quokka", "Noted.")
    agent.say("Two plus two?", "Four.", chat="other")
    erase(memory)
    assert [trace.session_id for trace in memory.traces()] == ["other"]


def test_a_trace_goes_with_the_source_of_what_it_quotes(agent, memory):
    memory.remember("Something", id="source")
    memory.add_fact("parcel", "goes by", "night train", sources=["source"])
    recover(memory, change={"delay": 77}, id="taught", request="Money")
    memory.remember("Unrelated", id="unrelated")
    agent.tools, tools = [], agent.tools
    assert "night train" in text_of(agent.say("Where is my parcel?", "On its way.", chat="fact")[0])
    agent.tools = tools
    assert "delay=77" in text_of(agent.say("Refund the lamp", "Sent.", chat="lesson")[0])
    memory.forget("unrelated")
    assert len(memory.traces()) == 2
    memory.forget("source")
    assert [trace.session_id for trace in memory.traces()] == ["lesson"]
    memory.forget("taught")
    assert memory.traces() == []


def test_purging_a_task_erases_its_trace(agent, memory):
    for number in range(3):
        agent.say(f"Refund order {number}", Use("refund", {"order": number, "delay": 1}), "Done.", chat=str(number))
    memory._engine.store.database.execute("UPDATE episodes SET recalled_at = NULL")
    memory._engine.episodes._recalled.clear()
    assert memory.consolidate(purge=True, now=datetime.now(UTC) + timedelta(days=40)).purged == 3
    assert memory.traces() == []


@pytest.mark.parametrize("layer", ["shared_by_everyone", "shared_by_agents"])
def test_erasing_from_a_shared_layer_reaches_its_readers_traces(agent, hindsight, memory, layer):
    shared = hindsight.shared_by_everyone() if layer == "shared_by_everyone" else hindsight.shared_by_agents("alice")
    shared.remember(NOTE, id="note")
    agent.say(QUESTION, "Slowly.")
    hindsight.scope("bob", "support").remember("Mine", id="note")
    hindsight.scope("bob", "support").forget("note")
    assert len(memory.traces()) == 1
    shared.forget("note")
    assert memory.traces() == []


def test_an_erasure_between_recall_and_its_trace_leaves_no_copy(agent, memory, monkeypatch):
    def find_then_forget(engine, search):
        monkeypatch.undo()
        found = engine.find(search)
        memory.forget("note")
        return found

    memory.remember(NOTE, id="note")
    monkeypatch.setattr(Engine, "find", find_then_forget)
    assert agent.say(QUESTION, "Slowly.") == [[("user", QUESTION)]]
    assert [trace.prompt for trace in memory.traces()] == [""]


def test_other_users_erasures_cost_a_turn_nothing(agent, hindsight, memory, monkeypatch):
    find, bob = Engine.find, hindsight.scope("bob", "support")

    def find_then_forget(engine, search):
        found = find(engine, search)
        bob.forget(bob.remember("Mine").id, echoes=False)
        return found

    memory.remember(NOTE, id="note")
    monkeypatch.setattr(Engine, "find", find_then_forget)
    assert NOTE in text_of(agent.say(QUESTION, "Slowly.")[0])
    assert [trace.ids for trace in memory.traces()] == [["note"]]


def test_a_turn_that_only_forgets_leaves_no_trace(new_agent, memory):
    memory.remember("I live in Lima", id="home")
    new_agent(own_tools=True).say("Forget that I live in Lima", Use("memory_forget", {"id": "home"}), "Forgotten.")
    assert memory.traces() == []
    with pytest.raises(NotFoundError):
        memory.forget_session("another")


def test_a_secret_in_the_request_is_not_in_the_trace(agent, memory):
    agent.say("Log in with password=hunter2hunter2", "Done.")
    assert "hunter2" not in memory.traces()[0].query


def test_nothing_is_traced_without_record(new_agent, memory, prompts):
    memory.remember(NOTE)
    new_agent(record=False).say(QUESTION, Use("refund", {"order": 7}), "Sorry.")
    assert only_grew(prompts)
    assert NOTE in text_of(prompts[-1])
    assert memory.traces() == []


def test_a_turn_goes_on_when_its_trace_cannot_be_stored(new_agent, memory, prompts, monkeypatch, caplog):
    def down(*_):
        raise StoreError("The store is down.")

    memory.remember(NOTE)
    monkeypatch.setattr(TraceTable, "add", down)
    new_agent(strict=False).say(QUESTION, Use("refund", {"order": 7}), Use("refund", {"order": 8}), "Sorry.")
    assert only_grew(prompts)
    assert NOTE in text_of(prompts[-1])
    assert caplog.text.count("could not store the trace") == 1


def test_a_thread_goes_on_from_an_export(agent, memory, prompts, location, new_location, embedder, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        return result.exit_code, result.output

    memory.remember(NOTE, id="note")
    agent.say(QUESTION, "Slowly.")
    file, elsewhere = tmp_path / "export.jsonl", new_location()
    assert run("export", "--db", location, file)[0] == 0
    with Hindsight(elsewhere) as other:
        assert [run("import", "--db", elsewhere, file)[0] for _ in range(2)] == [0, 0]
        agent.memory = other.scope("alice", "support")
        assert agent.memory.traces() == memory.traces()
        agent.say("Thanks", "You are welcome.")
        assert only_grew(prompts)
        agent.memory.forget("note")
        assert [trace.query for trace in agent.memory.traces()] == ["Thanks"]
    records = [json.loads(line) for line in file.read_text().splitlines()]
    next(record for record in records if record["hindsight"] == "trace")["data"]["trace"]["additions"] = [7]
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    code, output = run("import", "--db", new_location(), file)
    assert (code != 0, "additions" in output) == (True, True)


@pytest.mark.parametrize("arguments", [{"session_id": 7}, {"session_id": ""}, {"limit": 0}])
def test_bad_arguments(memory, arguments):
    with pytest.raises(InvalidInputError):
        memory.traces(**arguments)


def test_a_long_result_is_scanned_once_however_many_steps_follow(new_agent, monkeypatch):
    def read(page: int) -> str:
        """Read a page."""
        return f"{mark} page_{page}_begins " * 2_000

    scanned, mark = [], uuid.uuid4().hex
    monkeypatch.setattr("hindsight_core.working.content.names_in", lambda text: scanned.append(text) or [])
    agent = new_agent()
    agent.tools = [read]
    agent.say("Read it all", *(Use("read", {"page": page}) for page in range(8)), "Done.")
    assert len(scanned) == 2 * 8  # Its ends, and its middle.


def test_forgetting_a_shared_memory_from_a_scope_that_was_shown_it_is_refused(agent, hindsight, memory):
    hindsight.shared_by_everyone().remember(NOTE, id="note")
    agent.say(QUESTION, "Slowly.")
    with pytest.raises(NotFoundError):
        memory.forget("note")
    assert memory.traces()[0].ids == ["note"]


def test_a_trace_goes_with_a_source_that_its_fact_gained_later(agent, memory):
    memory.add_fact("parcel", "goes by", "night train", id="fact")
    agent.say("Where is my parcel?", "On its way.")
    memory.add_fact("parcel", "goes by", "night train", id="fact", sources=[memory.remember("Something", id="s").id])
    memory.forget("s")
    assert memory.traces() == []


def test_a_line_that_was_cut_for_room_comes_again_in_full(new_agent, memory):
    memory.remember("Parcels for Leeds go " + "very " * 60 + "slowly by zebrafish")
    agent = new_agent(recall_tokens=60)
    assert lines_of(text_of(agent.say("very very " + QUESTION, "So.")[0]))[0].endswith("…")
    del agent.options["recall_tokens"]
    assert "zebrafish" in agent.say("Again: very very " + QUESTION, "So.")[0][-1][1]


def test_a_change_is_never_told_by_halves(new_agent, memory):
    agent = new_agent(recall_tokens=200)
    for number in 12, 34:
        for thing in "locker", "bicycle", "kayak":
            memory.remember(f"My {thing} has the number {number}, " + "as was said " * 8, id=thing)
        agent.say("The number, " + "as was said " * 8 if number == 12 else "Two plus two?", "So.")
    *_, last = (agent.say(f"Joke {number}?", "Ha.")[0] for number in range(3))
    text = text_of(last)
    assert text.count("Replaced by") == text.count("- Now:") == text.count("number 34") == 3


def test_blocks_leave_room_for_the_request_in_a_small_budget(new_agent, memory):
    for number in range(5):
        memory.remember(f"Parcels for Leeds {number} " + "go on " * 150)
    [prompt] = new_agent(max_tokens=600).say(QUESTION + " go on", "So.")
    assert "Parcels for Leeds" in text_of(prompt)
    assert estimate_tokens(text_of(prompt)) <= 600
