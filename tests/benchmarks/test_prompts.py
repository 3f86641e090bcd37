"""The benchmarks of what reaches a prompt, on made-up data in which some checks must fail."""

import json
from datetime import UTC, datetime

import pytest

from benchmarks import long_chats, played_lives, replayed_runs
from benchmarks.peer_memory import CHAT_PARTS, PEERS, Said, open_peer
from benchmarks.prompt_checks import is_conveyed, is_quoted, verdicts_on
from benchmarks.records import chosen, data_parser
from hindsight_core import LocalEmbedder
from hindsight_core.text.sizes import estimate_tokens

ALLERGY = "I am allergic to peanuts and to every kind of shellfish."
DAY = datetime(2025, 3, 1, tzinfo=UTC)
everyone = pytest.mark.parametrize("name", ["Hindsight", *PEERS])


@pytest.fixture(autouse=True)
def offline_mem0(monkeypatch, tmp_path):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    # It would download a keyword model.
    monkeypatch.setattr("mem0.vector_stores.qdrant.Qdrant._get_bm25_encoder", lambda self: None)


@pytest.fixture
def figures(tmp_path, capsys):
    def run(benchmark, records, *options):
        data = tmp_path / "data.jsonl"
        data.write_text("\n".join(map(json.dumps, records)))
        benchmark.main([str(data), *options])
        return dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines() if line.startswith(" "))

    return run


def sql_run(id, expect=()):
    messages = [{"role": "user", "content": "How many owls are there?"}]
    for table, result in [("owls", "Error executing query: Table 'zoo.owls' doesn't exist"), ("bird", "[[4]]")]:
        function = {"name": "sql", "arguments": json.dumps({"query": f"SELECT count(*) FROM {table}"})}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [{"id": table, "function": function}]},
            {"role": "tool", "tool_call_id": table, "content": result},
        ]
    run = {"id": id, "place": "zoo", "status": "success", "messages": messages}
    return run | {"failed": [True, False], "expect": expect}


@pytest.mark.parametrize(
    ("text", "prompt", "shown"),
    [
        (ALLERGY, "user: i am allergic to peanuts and to…", True),
        (ALLERGY, "user: I am allergic to cats and to every dog", False),
        ("Thriller", "likes thrillers", True),
        ("art", "a party", False),
        ("花生", "我对花生过敏", True),
    ],
)
def test_an_excerpt_counts_but_part_of_a_word_does_not(text, prompt, shown):
    assert is_conveyed(text, prompt) is shown


@pytest.mark.parametrize(
    ("prompt", "held"),
    [("", [False, True, True]), ("Oslo, a pirate", [False, False, False]), ("Oslo, then Bern", [True, True, True])],
)
def test_each_check_can_fail(prompt, held):
    request = {"needs": ["Bern"], "replaced": [["Oslo", "Bern"]], "never": ["pirate"]}
    assert [verdict.holds for verdict in verdicts_on(request, prompt, is_quoted)] == held


@everyone
def test_only_what_memory_brings_to_a_life_counts(figures, name):
    request = {"ask": "Suggest a snack for the train", "after": [["I'm off to Bern", "Enjoy it."]]}
    events = [{"say": ALLERGY, "reply": "Noted."}, request | {"needs": ["peanuts", "train", "Bern", "gluten"]}]
    found = figures(played_lives, [{"events": events}], "--only", name, "--peers-store", "all-turns")
    assert found["needed"] == "0.250 of 4"


@pytest.mark.parametrize("framework", ["langchain", "llamaindex"])
def test_a_request_comes_to_an_agent_that_has_the_lifes_tools(figures, framework):
    calls = [
        ["sql", {"query": "SELECT name FROM users ORDER BY created"}, "Error: no such column: created"],
        ["sql", {"query": "SELECT name FROM users ORDER BY joined_ts"}, "Ada"],
    ]
    events = [
        {"say": "List the users by age of account", "reply": "Ada.", "calls": calls},
        {"ask": "Who signed up last?", "needs": ["joined_ts"]},
    ]
    found = figures(played_lives, [{"events": events}], "--only", "Hindsight", "--framework", framework)
    assert found["needed"] == "1.000 of 1"


@everyone
def test_a_long_chat_scores_its_probes_and_its_evidence(figures, name):
    ferry = "The ferry to the island leaves at nine on most mornings."
    turns = [
        {"id": "allergy", "speaker": "user", "text": ALLERGY, "at": DAY.isoformat()},
        {"id": "ferry", "speaker": "assistant", "text": ferry, "at": "2025-01-01T00:00:00+00:00"},
    ]
    chat = {
        "turns": turns,
        "probes": [{"ask": "Which foods am I allergic to?", "needs": [ALLERGY, "gluten"], "never": ["peanuts"]}],
        "questions": [{"query": "Which foods am I allergic to?", "evidence": ["allergy", "ferry"]}],
    }
    found = figures(long_chats, [{}, chat], "--records", "2", "--only", name, "--peers-store", "user-turns")
    assert (found["needed"], found["not misleading"]) == ("0.500 of 2", "0.000 of 1")
    assert found["evidence, by question"] == "0.500 of 1"


@everyone
def test_a_run_is_warned_only_of_what_came_before_it(figures, name):
    fix = [["fix", ["owls", "bird"]]]
    runs = [sql_run("first", fix), sql_run("second", fix)]
    options = ["--only", name, "--peers-store", "errors-and-solution"]
    assert figures(replayed_runs, runs, *options)["fix"] == "0.500 of 2"
    assert figures(replayed_runs, runs, *options, "--records", "2")["fix"] == "1.000 of 1"


def test_failures_are_judged_by_the_environments_verdict(figures):
    runs = [sql_run("right"), sql_run("reversed") | {"failed": [False, True]}, sql_run("?") | {"failed": [None, None]}]
    assert figures(replayed_runs, runs, "--only", "Hindsight") == {
        "failures noticed": "0.500 of 2",
        "other calls taken for failures": "0.500 of 2",
    }


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_fills_its_budget_with_the_best_hits_that_fit(name):
    texts = [ALLERGY * 20, ALLERGY, ALLERGY, *(f"I ate soup on day {day}." for day in range(20))]
    with open_peer(name, LocalEmbedder(), 100) as peer:
        peer.store(Said("user", text, DAY) for text in texts)
        prompt = peer.prompt("What am I allergic to?")
    assert prompt.startswith(f"2025-03-01 user: {ALLERGY}\n2025-03-01 user: I ate")
    assert 90 <= estimate_tokens(prompt) <= 100


def test_a_peer_can_keep_just_the_users_sentences():
    turns = [Said("user", "It cost 3.50. Why?\n我搬家了。好", DAY), Said("assistant", "No idea.", DAY)]
    assert [turn.text for turn in CHAT_PARTS["user-sentences"](turns)] == ["It cost 3.50.", "Why?", "我搬家了。", "好"]


def test_records_are_chosen_by_line():
    def choose(*lines):
        return "".join(chosen("abcdefg", data_parser("").parse_args(["data", "--records", *lines]).records))

    assert choose("7", "1-2", "2") == "abg"
    assert choose("3-7/3") == "cf"
    for wrong in ["0", "8", "3-2", "1-4/0", "x"]:
        with pytest.raises(SystemExit):
            choose(wrong)
