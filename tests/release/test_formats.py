"""Data keeps opening. The fixtures were written by the release of their format, and are never written again."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from hindsight_core import Hindsight
from hindsight_core.cli import main
from tests.release.contents import contents

FIXTURES = Path(__file__).parents[1] / "fixtures"


def check_whole(hindsight):
    memory = hindsight.scope("alice", "support")
    ship = memory.get("ship")
    assert (ship.status, ship.task_type, ship.metadata) == ("failure", "shipping", {"ticket": 7})
    assert ship.at == datetime(2026, 3, 4, 9, tzinfo=UTC)
    assert [(step.name, step.arguments, step.error) for step in ship.steps] == [
        ("ship", {"item": "kettle"}, "Error: no courier")
    ]
    assert memory.get("odd").text == "Odd \x00 text \ud800"
    assert memory.get("puppy").speaker == "Alice"
    assert [episode.id for episode in memory.episodes(where={"ticket": 7})] == ["ship"]
    assert "我对花生过敏" in [entry.text for entry in memory.profile()]

    by_meaning = memory.recall("What is my dog's name?")
    assert (by_meaning.episodes[0].id, by_meaning.degraded) == ("puppy", None)
    assert memory.recall("花生").episodes[0].id == "allergy"
    assert memory.recall("window or aisle seat?").episodes[0].id == "seats"
    assert not memory.recall("I collect stamps").episodes
    assert hindsight.scope("bob", "support").recall("I collect stamps").episodes[0].id == "stamps"

    assert memory.recall("Where do I work?").facts[0].object == "Birch"
    assert memory.recall("Where do I work?", as_of=datetime(2026, 3, 5, tzinfo=UTC)).facts[0].object == "Acme"
    assert "Friday night" in {fact.object for fact in memory.recall("Can I use Visa?").facts}
    assert memory.recall("Is the payment gateway open?").facts[0].object == "Sunday night"

    [practice] = memory.episodes(kind="practice")
    assert {task.id: task.archived_into for task in memory.episodes(archived=True)} == {
        f"refund-{number}": practice.id for number in (1, 2, 3)
    }
    with memory.task("Refund order 9", task_type="refund") as task:
        task.step("refund", {"order": 9}, error="Error: 429 Too Many Requests")
    [lesson] = memory.lessons(tool="refund")
    assert (lesson.count, lesson.helpful, lesson.fix) == (4, 1, "with delay=2")

    session = memory.session("chat-1", max_events=10)
    assert [message["content"] for message in session.messages()] == [
        f"{kind} {number}" for number in range(8) for kind in ("Question", "Answer")
    ]
    assert len(session.condensations()) == 2
    assert session.view()[-1]["content"] == "Answer 7"


def test_a_released_store_opens_whole(released):
    with Hindsight(released("format-4")) as hindsight:
        check_whole(hindsight)


def test_an_upgraded_store_is_laid_out_as_a_new_one(released, location):
    layouts = []
    for each in released("format-4"), location:
        with Hindsight(each) as hindsight:
            hindsight.scope().remember("On Postgres, the first vector makes an index")
        layouts.append(sorted(map(repr, contents(each)["layout"])))
    assert layouts[0] == layouts[1]


@pytest.mark.parametrize("name", ["format-4.jsonl"])
def test_a_released_export_imports_whole(name, location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["import", "--db", str(location), str(FIXTURES / name)])
    assert result.exit_code == 0, result.output
    with Hindsight(location) as hindsight:
        check_whole(hindsight)
