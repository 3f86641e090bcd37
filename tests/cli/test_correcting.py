"""The operator's commands. The chat models are scripted."""

import json
import re

import pytest

from hindsight_core import Hindsight
from tests.support.corrections import talk
from tests.support.langchain_agents import track
from tests.support.lessons import day
from tests.support.llamaindex_models import Use
from tests.turns.frameworks import LangChain, LlamaIndex

ALICE = "--user", "alice"
SUPPORT = *ALICE, "--agent", "support"


@pytest.fixture
def hindsight(location):
    with Hindsight(location) as opened:
        yield opened


def data(result):
    return json.loads(result.stdout)


@pytest.mark.parametrize("framework", [LangChain, LlamaIndex])
def test_a_complaint_is_resolved_in_three_commands(cli, memory, framework):
    agent = framework(memory, [], [])
    agent.say("I live in Berlin. I am allergic to peanuts.", "Noted.", chat="monday")
    agent.say("Hello again", "Hello!", chat="friday")
    agent.say("Any idea for the weekend?", "Since you live in Berlin, try Potsdam.", chat="friday")

    traced = cli("trace", *ALICE, "--search", "potsdam").stdout
    [id] = re.findall(r"(profile-\w+) .*still in view.*\n.*I live in Berlin", traced)
    assert "try Potsdam" in cli("update", id, "I live in Lisbon", *ALICE).stdout
    assert "I live in Lisbon" in cli("profile", *ALICE).stdout

    [[(_, prompt)]] = agent.say("Where should I go this weekend?", "Sintra.", chat="saturday")
    assert "I live in Lisbon" in prompt and "peanuts" in prompt and "Berlin" not in prompt
    assert [version["text"] for version in data(cli("show", id, "--json", *ALICE))["history"]] == ["I live in Berlin."]
    assert len(data(cli("trace", "--memory", id, "-n", 0, "--json", *ALICE))) == 3
    assert memory.traces()[-1].prompt in cli("trace", memory.traces()[-1].id, "--prompt", *ALICE).stdout


def test_explain_feedback_and_a_dry_run(cli, memory):
    memory.remember("The loom deadline is 3 March", id="due", metadata={"project": "loom"})
    talk(memory, "When is it?", "The loom deadline is 3 March.")
    assert "filter" in cli("explain", "loom deadline", "due", "--where", "project=atlas", *ALICE).stdout
    assert data(cli("explain", "loom deadline", "due", "--json", *ALICE))["is_recalled"]
    assert "repeated it" in cli("forget", "due", "--dry-run", *ALICE).stdout
    assert data(cli("update", "due", "The loom deadline is 9 May", "--dry-run", "--json", *ALICE))["removed"]
    assert len(memory.episodes()) == 3
    cli("feedback", "due", *ALICE, code=2)
    for _ in range(2):
        cli("feedback", "due", "--harmful", *ALICE)
    assert memory.explain("loom deadline", "due").reason == "feedback"
    for line in ("explain", "x", "none"), ("update", "none", "x"), ("feedback", "none", "--helpful"), ("trace", "none"):
        assert "'none'" in cli(*line, *ALICE, code=1).stderr


def test_filters_metadata_expiry_and_paging(cli, memory):
    memory.remember_many({"text": f"Deadline {n}", "id": f"n{n}", "at": day(n), "metadata": {"n": n}} for n in range(5))

    def listed(*options):
        return "".join(row["id"] for row in data(cli("list", "--json", *options, *ALICE)))

    assert listed("--where", "n>=1", "--where", "n<3") == listed("--where", '{"n": {"$in": [1, 2]}}') == "n2n1"
    assert listed("--limit", 2, "--offset", 2) == "n2n1"
    cli("update", "n0", "--metadata", "project=loom", "--metadata", "n=null", *ALICE)
    assert [
        hit["id"] for hit in data(cli("recall", "deadline", "--where", "project=loom", "--json", *ALICE))["episodes"]
    ] == ["n0"]
    cli("update", "n4", "--expires", "2020-01-01", *ALICE)
    assert "'$near'" in cli("forget", "--where", '{"n": {"$near": 1}}', "-y", *SUPPORT, code=1).stderr
    cli("forget", "--where", "n~1", "-y", *ALICE, code=2)
    cli("forget", "--where", "n=1", "-y", *SUPPORT)
    assert (listed(), listed("--history")) == ("n3n2n0", "n4n3n2n0")


def test_an_empty_scope_names_those_that_exist(cli, hindsight):
    for user in "alice", "bob", "cy", "di":
        hindsight.scope(user, "support").remember(f"A note of {user}'s", at=day(0))
    refusal = cli("forget", "--older-than", 0, "--yes", code=1).stderr
    assert "--user di --agent support" in refusal and "prune" in refusal
    assert "--agent support" in cli("forget", "--all", "--yes", *ALICE, code=1).stderr
    assert "A note of alice's" in cli("list", *ALICE).stdout
    hindsight.scope("alice", "sales").remember("Another", at=day(0))
    assert "--user alice --agent sales; --user alice --agent support" in cli("list", *ALICE).stderr
    assert len(data(cli("list", "scopes", "--json"))) == 5

    cli("prune", "--older-than", 0, code=1)
    assert data(cli("prune", "--older-than", 0, "--yes", "--json"))["old"] == 5
    assert hindsight.scopes() == []


def test_stored_text_cannot_command_the_terminal(cli, memory):
    memory.remember("The \x1b[2Jloom [bold]deadline", id="due")
    LangChain(memory, [], []).say("loom \x1b[2J deadline?", "It is \x1b[2J soon.")
    for line in ("trace",), ("explain", "loom", "due"), ("update", "due", "New \x1b[2J"), ("show", "due"):
        assert "\x1b" not in cli(*line, *ALICE).output


@pytest.mark.parametrize("framework", [LangChain, LlamaIndex])
def test_what_was_said_in_a_task_is_updated_by_the_id_that_its_trace_and_the_refusal_name(cli, memory, framework):
    agent = framework(memory, [], [track.func])
    said = "Where is order 7 for my cat Mia? She is allergic to penicillin, the vet said."
    agent.say(said, Use("track", {"order": 7}), "It is on its way.", chat="monday")
    [task] = memory.episodes(kind="task")
    [id] = re.findall(
        r"(profile-\w+) \('She is allergic", " ".join(cli("update", task.id, "x", *ALICE, code=1).stderr.split())
    )
    assert id in cli("trace", "--search", "penicillin", *ALICE).stdout
    cli("update", id, "Mia is allergic to chicken.", *ALICE)
    [[*_, (_, prompt)]] = agent.say("What is my cat Mia allergic to?", "Chicken.", chat="friday")
    assert "chicken" in prompt and "penicillin" not in prompt


def test_an_import_for_the_default_agent_names_those_that_the_user_has(cli, memory, tmp_path):
    memory.remember("I live in Berlin")
    (notes := tmp_path / "notes.jsonl").write_text('{"text": "I like tea"}')
    assert "--agent support" not in cli("import", notes, *SUPPORT).stderr
    assert "--agent support" in " ".join(cli("import", notes, *ALICE).stderr.split())


@pytest.mark.parametrize("framework", [LangChain, LlamaIndex])
def test_a_trace_leads_to_the_note_that_the_agent_wrote(cli, memory, framework):
    agent = framework(memory, [], [], own_tools=True)
    agent.say("A cookbook for my sister, please", Use("memory_write", {"content": "Has coeliac disease"}), "Try this.")
    [note] = memory.episodes(kind="note")
    written = memory.traces()[0].stored[0]
    assert (written.id, written.kind, written.text) == (note.id, "episodes", note.text)
    assert note.id in cli("trace", "--search", "coeliac", *ALICE).stdout
