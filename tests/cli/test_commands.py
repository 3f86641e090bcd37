import csv
import io
import json
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hindsight_core import Hindsight
from hindsight_core.cli import main
from tests.support.runs import run, user

ALICE = ("--user", "alice", "--agent", "support")
LONG_AGO = datetime(2024, 1, 1, tzinfo=UTC)
HOSTILE = "=1+1 [red]tea[/red] [/x] :smile: <b> \x1b]0;title\x07 \x1b[2J \x9b31m \rover \u202e"


@pytest.fixture
def embedder():
    return None


@pytest.fixture
def filled(hindsight, memory):
    for day in range(4):
        steps = [("refund", {"order": day}, "Error: 429 Too Many"), ("refund", {"order": day, "delay": 2}, "done")]
        at = LONG_AGO + timedelta(days=day)
        memory.record_run(run(f"Refund order {day}", *steps), f"task-{day}", "refund", "success", at)
    memory.remember("I moved to Hangzhou", id="move")
    memory.add_fact("alice", "lives in", "Hangzhou", id="home")
    memory.session("talk").append(user("Good morning"))
    hindsight.scope("bob").remember("Bob's own")
    return memory


def data(result):
    return json.loads(result.stdout)


def test_the_profile_is_listed_recalled_shown_and_forgotten(cli, memory):
    memory.remember("I am allergic to shellfish.")
    [entry] = data(cli("list", "profile", "--json", *ALICE))
    assert (entry["text"], entry["kind"]) == ("I am allergic to shellfish.", "health")
    assert "shellfish" not in cli("recall", "tax forms", *ALICE).stdout
    assert "shellfish" in cli("recall", "tax forms", "--profile", *ALICE).stdout
    assert "shellfish" in cli("show", entry["id"], *ALICE).stdout
    cli("forget", entry["id"], "--yes", *ALICE)
    assert memory.profile() == []


def test_recall_explains_its_scores(cli, filled):
    [hit] = data(cli("recall", "who moved to Hangzhou?", "--json", *ALICE))["episodes"]
    assert (hit["id"], hit["score"]) == (
        "move",
        pytest.approx(filled.recall("who moved to Hangzhou?").episodes[0].score),
    )
    table = cli("recall", "who", "moved", "to", "Hangzhou?", *ALICE).stdout
    assert f"relevance {hit['explanation']['relevance']:.2f}" in table
    assert "alice lives in Hangzhou" in table
    assert "delay=2" in cli("recall", "refund", "--tool", "refund", "--prompt", *ALICE).stdout
    assert cli("recall", "Hangzhou", "--user", "bob").stdout == ""


def test_list_and_show(cli, filled):
    def ids(*arguments):
        return [record["id"] for record in data(cli("list", *arguments, "--json", *ALICE))]

    assert ids("--type", "refund", "--since", "2024-01-02", "-n", "2") == ["task-3", "task-2"]
    assert (ids("facts", "--about", "hangzhou"), ids("conversations")) == (["home"], ["talk"])
    assert "--limit 0" in cli("list", "-n", "1", *ALICE).stderr
    expected = {"task-0": "failed: Error: 429", "home": "lives in", "talk": "Good morning", ids("lessons")[0]: "delay"}
    for id, words in expected.items():
        assert words in cli("show", id, *ALICE).stdout
        assert data(cli("show", id, "--json", *ALICE))["id"] == id
    assert "user 'bob'" in cli("show", "move", "--user", "bob", code=1).stderr


def test_stats(cli, filled):
    stats = data(cli("stats", "--json"))
    counts = {name: stats["total"][name] for name in ("tasks", "notes", "lessons", "conversations")}
    assert counts == {"tasks": 4, "notes": 2, "lessons": 1, "conversations": 1}
    assert (stats["outcomes"], stats["embedder"]["dimension"]) == ({"success": 4}, 384)
    assert "alice" not in cli("stats", "--user", "bob").stdout


def test_forgetting_in_bulk_asks_first(cli, filled, hindsight):
    assert "--yes" in cli("forget", "--type", "refund", *ALICE, code=1).stderr
    assert "4 memories" in cli("forget", "--type", "refund", *ALICE, input="n\n", code=1).stderr
    assert "Would erase 4" in cli("forget", "--type", "refund", "--dry-run", *ALICE).stdout
    cli("forget", *ALICE, code=2)
    assert len(filled.episodes()) == 5
    cli("forget", "--before", "2024-01-03", *ALICE, input="y\n")
    assert data(cli("forget", "move", "none", "--json", *ALICE, code=1)) == {"erased": 1, "not_found": ["none"]}
    assert [episode.id for episode in filled.episodes()] == ["task-3", "task-2"]
    cli("forget", "--whole-user", "--user", "alice", "--yes")
    assert [scope["user_id"] for scope in data(cli("stats", "--json"))["scopes"]] == ["bob"]


def test_consolidate(cli, filled):
    assert data(cli("consolidate", "--dry-run", "--json", *ALICE))["archived"] == 4
    cli("consolidate", "--all", "--purge", code=1)
    assert not filled.episodes(archived=True)
    assert "Archived 4 tasks" in cli("consolidate", "--all").stdout
    assert len(filled.episodes(archived=True)) == 4


def test_consolidating_on_a_schedule_stops_cleanly(filled, location):
    line = [sys.executable, "-m", "hindsight_core.cli", "consolidate", "--all", "--every", "7d", "--db", location]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        assert any("Archived 4 tasks" in line for line in process.stdout)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


def test_doctor_finds_the_wrong_embedder_and_reembed_cures_it(cli, location):
    with Hindsight(location, embedder=lambda texts: [[1, 0]] * len(texts)) as other:
        other.scope().remember("I moved to Hangzhou")
    [fault] = [finding for finding in data(cli("doctor", "--json", code=1)) if finding["status"] != "ok"]
    assert all(words in fault["detail"] for words in ("(2 dimensions)", "(384 dimensions)", "reembed"))
    assert "Embedded 1 memory" in cli("reembed").stdout
    assert "failed" not in cli("doctor").stdout
    assert "Hangzhou" in cli("recall", "which city did I relocate to").stdout


def test_doctor_finds_pending_work(cli, location):
    with Hindsight(location, embedder=lambda texts: 1 / 0) as down:
        down.scope().remember("Written in an outage")
    assert "found by keyword only: 1 memory" in cli("doctor").stdout


def test_doctor_finds_the_name_clash(cli, memory, tmp_path, monkeypatch):
    (other := tmp_path / "site" / "hindsight_llamaindex-1.0.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: hindsight-llamaindex\nVersion: 1.0\n")
    (other / "RECORD").write_text("hindsight_llamaindex/__init__.py,,\n")
    (other / "top_level.txt").write_text("hindsight_llamaindex\n")
    monkeypatch.syspath_prepend(other.parent)
    assert "pip uninstall hindsight-llamaindex" in data(cli("doctor", "--json", code=1))[0]["detail"]


def test_doctor_warns_of_a_threshold_that_hides_matches(cli, memory):
    assert "hide most" in cli("doctor", "--json", env={"MEMORY_SIMILARITY_THRESHOLD": "0.75"}).stdout
    assert "hide most" not in cli("doctor", "--json", env={"MEMORY_SIMILARITY_THRESHOLD": "0.45"}).stdout


def test_doctor_checks_the_models_when_there_is_no_store(cli):
    findings = data(cli("doctor", "--json", db="new.db", code=1, env={"EMBEDDING_FOLDER": "nowhere"}))
    assert [finding["check"] for finding in findings if finding["status"] == "failed"] == ["Store", "Embedder"]


def test_a_misspelt_user_variable_opens_no_other_scope(cli, memory):
    assert "Did you mean HINDSIGHT_USER?" in cli("list", env={"HINDSIGHT_USR": "alice"}, code=1).stderr
    assert "user 'alice'" in cli("doctor", "--json", env={"HINDSIGHT_USER": "alice", "HINDSIGHT_API_PORT": "1"}).stdout


def test_a_misspelt_token_variable_starts_no_server(cli):
    Path(".env").write_text("HINDSIGHT_MCP_TOKN=0123456789abcdef")
    assert "Did you mean HINDSIGHT_MCP_TOKEN?" in cli("mcp", "--transport", "http", code=1).stderr


def test_kubernetes_own_port_variable_is_passed_over(cli, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MCP_PORT", "tcp://127.0.0.1:80")
    assert main.commands["mcp"].make_context("mcp", []).params["port"] == 8080


def test_doctor_names_a_bad_setting(cli):
    Path("bad.toml").write_text("[memory]\nmax_evnts = 3")
    assert "max_evnts" in cli("doctor", "--config", "bad.toml", code=1).stdout


@pytest.mark.parametrize("line", ["list", "stats", "export", "recall x", "show x", "forget x", "reembed", "doctor"])
def test_a_mistyped_path_makes_no_store(cli, line):
    assert "typo.db" in cli(*line.split(), db="typo.db", code=1, env={"COLUMNS": "400"}).output
    assert not Path("typo.db").exists()


def test_the_store_and_the_scope_can_come_from_a_file(cli, filled, location):
    Path(".env").write_text(f"HINDSIGHT_DB='{location}'\nHINDSIGHT_USER=alice\nHINDSIGHT_AGENT=support")
    assert "Hangzhou" in cli("show", "move", db=None).stdout
    assert "Bob's own" in cli("export", db=None).stdout


def test_hostile_text_stays_text_in_every_output(cli, hindsight):
    memory = hindsight.scope(HOSTILE, HOSTILE)
    for day in range(3):
        steps = [(HOSTILE, HOSTILE, f"Error: {HOSTILE}"), (HOSTILE, {"a": 1}, HOSTILE)]
        memory.record_run(run(HOSTILE, *steps), f"task-{day}", HOSTILE, "success", LONG_AGO + timedelta(days=day))
    memory.remember(HOSTILE, id=HOSTILE, speaker=HOSTILE)
    memory.add_fact(HOSTILE, "likes", HOSTILE, id="fact")
    memory.session("talk").append(user(HOSTILE))
    lines = [["show", id] for id in (HOSTILE, "task-0", "fact", "talk")] + [["stats"], ["consolidate", "--dry-run"]]
    lines += [["list", what] for what in ("episodes", "facts", "lessons")] + [["recall", "red tea"], ["export"]]
    scope = ["--user", HOSTILE, "--agent", HOSTILE]
    for line in [
        *([*line, *form] for line in lines for form in ([], ["--json"])),
        ["list", "--csv"],
        ["show", f"{HOSTILE}?"],
    ]:
        output = cli(*line, *scope, code=None, env={"COLUMNS": "2000"}).output_bytes.decode()
        assert "[red]tea[/red] [/x] :smile:" in output, line
        assert not set(output) & set("\x1b\x07\x9b\r\u202e"), line
    assert data(cli("show", HOSTILE, "--json", *scope))["text"] == HOSTILE
    for what in ("episodes", "facts", "lessons"):
        cells = [cell for row in csv.reader(io.StringIO(cli("list", what, "--csv", *scope).stdout)) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_help_loads_no_model_and_no_server():
    code = (
        "import sys; from hindsight_core.cli import main; main(['mcp', '--help'], standalone_mode=False);"
        "print('loaded:', *{'onnxruntime', 'mcp', 'uvicorn', 'psycopg', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("loaded:\n")
