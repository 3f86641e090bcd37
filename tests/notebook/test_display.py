import base64
import re
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from hindsight_core import HindsightError, Weights
from hindsight_core.notebook import evaluate, to_dataframe
from tests.support.runs import run, user

MARKUP = "\"'><script>alert(1)</script>\x1b[31m\x0c\ud800 parcel"


def pictures(html):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,([^"]+)', html)]


def test_markup_in_a_memory_stays_text(memory):
    task = memory.record_run(run(MARKUP, (MARKUP, {MARKUP: MARKUP}, f"Error: {MARKUP}")), id=MARKUP, task_type=MARKUP)
    memory.add_facts([("parcel", MARKUP, MARKUP), (MARKUP, "loops to", "parcel")])
    session = memory.session(MARKUP)
    session.append(user(MARKUP))
    for record in (task, memory.recall(MARKUP), memory.graph("parcel"), session):
        html = record._repr_html_()
        assert "&lt;script&gt;" in html and "<script" not in html and "\x1b" not in html.encode().decode()
        assert not [element for svg in pictures(html) for element in svg.iter() if "script" in element.tag]


def test_the_graph_draws_each_entity_once(memory):
    memory.add_facts([("Alice", "prefers", "card"), ("card", "fails on", "Friday"), ("Bob", "knows", "alice")])
    [svg] = pictures(memory.graph("ALICE")._repr_html_())
    texts = sorted(element.text.lower() for element in svg.iter() if element.text)
    assert texts == ["alice", "bob", "card", "fails on", "friday", "knows", "prefers"]


def test_the_chart_marks_each_condensation(memory):
    session = memory.session("chat", max_events=10)
    for number in range(40):
        session.append(user(f"message {number}"))
        session.view()
    [svg] = pictures(session._repr_html_())
    assert sum(element.tag.endswith("circle") for element in svg.iter()) == len(session.condensations()) > 1


def test_empty_things_say_so(memory):
    assert "Nothing relevant" in memory.recall("anything")._repr_html_()
    assert "There are none" in memory.graph("nobody")._repr_html_()
    assert "No messages" in memory.session("chat")._repr_html_()
    assert list(memory.recall("anything").to_dataframe().columns[:3]) == ["tier", "id", "score"]


def test_results_convert_to_a_dataframe(memory):
    memory.record_run(run("Ship the parcel", ("ship", {}, "Error: no label")), id="run")
    memory.add_fact("parcel", "needs", "label")
    frame = memory.recall("Ship the parcel", tools=["ship"]).to_dataframe()
    assert list(frame.tier) == ["episode", "fact", "lesson"] and frame.text[1] == "parcel needs label"
    assert list(to_dataframe(memory.episodes()).id) == ["run"]


def test_evaluate_finds_the_settings_that_suit_the_questions(memory):
    memory.remember("parking permit", id="old", at=datetime.now(UTC) - timedelta(days=300))
    memory.remember("parking permit rules have changed", id="new")
    questions = [{"query": "parking permit", "evidence": ["new"]}, {"query": "soup", "evidence": []}]
    evaluation = evaluate(memory, questions, weights=["default", Weights(0.3, 0.7, 0)], half_lives=[30], top_k=1)
    assert [(trial.recall, trial.silence) for trial in evaluation.trials] == [(1, 1), (0, 1)]
    assert evaluation.best.weights == Weights(0.3, 0.7, 0)
    with pytest.raises(HindsightError, match=r"questions\[0\].*'nwe'"):
        evaluate(memory, [{"query": "parking", "evidence": ["nwe"]}])
