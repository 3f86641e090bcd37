"""Format 9 keeps opening. Its fixtures hold what those of format 4 do, and each thing that has come since."""

import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from hindsight_core import Hindsight, import_memories
from hindsight_core.cli import main
from hindsight_langchain import HindsightStore
from tests.release.contents import contents
from tests.release.test_formats import FIXTURES, check_whole

EXPORT = FIXTURES / "format-9.jsonl"
THEN = datetime(2026, 3, 12, tzinfo=UTC)


def texts(records):
    return [record.text for record in records]


def check_experience(memory):
    assert {lesson.tool: (lesson.count, lesson.fix, lesson.shown, lesson.recurred) for lesson in memory.lessons()} == {
        "refund": (3, "with delay=2", 0, 0),
        "bash": (2, "with origin main → origin dev", 1, 1),
    }
    assert "(1) `git tag v«2.1»` (2) `./ship.sh «2.1»`" in memory.recall("Ship version 2.2", now=THEN).to_prompt()
    # The refunds were purged. Their practice, their lesson and what the user said in one outlive them.
    assert not memory.episodes(archived=True)
    assert "refund(order=«3», delay=2)" in memory.episodes(kind="practice")[0].text
    assert texts(memory.profile()) == ["I am allergic to sesame."]
    stock = memory.get("stock")
    assert (stock.answer, stock.lesson) == ("There are 12.", "Count from the top shelf")
    assert [(step.kind, step.result) for step in stock.steps] == [("state", {"number": 4})]


def check_corrections(memory):
    pin, home = memory.profile()
    assert (pin.kind, pin.text, home.sources) == ("pinned", "Answer in British English", ("home",))
    assert texts(memory.history(home.id)) == ["I live in Lisbon.", "I live in Porto."]
    assert texts(memory.history("gate")) == [f"The gate code is on the {c} card" for c in ("blue", "green", "red")]
    assert texts(memory.history("hours")) == ["depot opens at seven", "depot opens at eight"]
    where = {"site": "depot", "floor": {"$gt": 2}}
    assert [episode.id for episode in memory.episodes(where=where)] == ["gate"]
    assert [hit.id for hit in memory.recall("the gate code", where=where, now=THEN).episodes] == ["gate"]
    assert memory.get("lease").expires_at == datetime(2126, 3, 4, 9, tzinfo=UTC)
    assert {episode.id for episode in memory.episodes()} == {"spelling", "home", "gate", "lease"}
    assert {episode.id for episode in memory.episodes(expired=True)} == {"spelling", "home", "gate", "lease", "lift"}
    assert "zeppelin" not in memory.recall("Where is the zeppelin moored?", now=THEN).to_prompt()


def check_turns(memory):
    first, second = memory.traces("heating")
    assert (first.query, first.ids, first.answer) == ("Who serviced the boiler?", ["boiler"], "Okafor did.")
    assert "- 2026-03-01 The boiler was serviced by Okafor" in first.prompt
    assert (second.prompt, [(shown.id, shown.turn_id) for shown in second.memories]) == ("", [("boiler", first.id)])
    assert [turn.role for turn in memory.episodes(kind="turn")] == ["assistant", "user"] * 2
    memory.forget("boiler")
    assert "Okafor" not in repr(memory.traces())


def check_items(hindsight):
    store = HindsightStore(hindsight)
    assert store.list_namespaces() == [("books", "sea"), ("memories", "fay")]
    walrus, unindexed = store.search(("books",), query="a tusked sea mammal")
    assert (walrus.key, walrus.score > 0, unindexed.score) == ("b1", True, None)
    assert unindexed.value == {"title": "Tides", "tags": [None, {"odd": "\x00"}]}
    assert store.get(("memories", "fay"), "pet").value == {"text": "Her beagle is called Rex", "age": 3}
    [note] = hindsight.scope("fay").recall("What is the beagle called?").episodes
    assert "Rex" in note.text and note.episode.expires_at.year >= 2126
    hindsight.forget_user("fay")
    assert store.list_namespaces() == [("books", "sea")]


def check_extractions(memory):
    assert (memory.profile(), memory.facts()) == ([], [])
    assert texts(memory.facts(history=True)) == ["user plays cello"]
    assert [failure.episode_id for failure in memory.extraction_failures()] == ["unread"]


def check_all(location):
    with Hindsight(location) as hindsight:
        check_experience(hindsight.scope("cai", "coder"))
        check_corrections(hindsight.scope("dee", "support"))
        check_turns(hindsight.scope("eli", "support"))
        check_extractions(hindsight.scope("gus", "support"))
        check_items(hindsight)
        check_whole(hindsight)


def records_in(export):
    return sorted(json.dumps(json.loads(line, parse_int=float), sort_keys=True) for line in export.splitlines())


def exported(location):
    result = CliRunner().invoke(main, ["export", "--db", str(location), "-"])
    assert result.exit_code == 0, result.output
    return records_in(result.stdout)


def test_the_store_opens_whole(released):
    location = released("format-9")
    # Only an upgrade leaves rows in these.
    assert {table for table, rows in contents(location).items() if not rows} == {"outdated", "unlabelled"}
    check_all(location)


@pytest.mark.sqlite_only
def test_the_store_gives_its_export(released):
    assert exported(released("format-9")) == records_in(EXPORT.read_text(encoding="utf-8"))


def test_the_export_imports_whole_and_once(location):
    def bring():
        with Hindsight(location) as hindsight:
            assert import_memories(hindsight, EXPORT).problems == []
            hindsight.catch_up()
        return exported(location)

    records = records_in(EXPORT.read_text(encoding="utf-8"))
    assert bring() == records
    assert len(bring()) == len(records)
    check_all(location)
