import base64
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from html import unescape
from xml.etree import ElementTree

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindsight_core import InvalidInputError
from hindsight_core.corrections.records import LIMITS
from hindsight_core.notebook import to_dataframe
from hindsight_langchain import HindsightMiddleware
from tests.support.langchain_agents import ask, scripted, thread
from tests.support.runs import run, user

MARKUP = "\"'><script>alert(1)</script>\x1b[31m\x0c\ud800 parcel"

OLD, NEW = "The parcel goes to 12 Mill Lane in Leeds", "The parcel goes to 48 Park Road in York"


def words(record):
    return " ".join(unescape(re.sub("<[^>]*>", " ", record._repr_html_())).split())


def ids(record):
    """Those that one click selects."""
    return [unescape(id) for id in re.findall('user-select:all">([^<]*)<', record._repr_html_())]


def chat(memory, *replies, **options):
    middleware = HindsightMiddleware(memory, strict=True, **options)
    agent = create_agent(scripted(*replies), middleware=[middleware], checkpointer=InMemorySaver())
    return lambda text, id="chat": agent.invoke(ask(text), thread(id))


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


def test_markup_in_lists_traces_and_reports_stays_text(hindsight):
    memory = hindsight.scope(user_id=MARKUP, agent_id=MARKUP)
    memory.record_run(run(MARKUP, (MARKUP, {}, f"Error: {MARKUP}")))
    note = memory.remember(MARKUP, id=MARKUP, speaker=MARKUP, session_id=MARKUP, metadata={MARKUP: MARKUP}, pinned=True)
    memory.add_fact("parcel", MARKUP, MARKUP)
    memory.session(MARKUP).append(user(MARKUP))
    chat(memory, MARKUP)(MARKUP, MARKUP)
    lists = [memory.episodes(), memory.facts(), memory.lessons(), memory.profile(), memory.sessions(), memory.traces()]
    reports = [memory.explain(MARKUP, note.id), memory.update(note.id, f"{MARKUP} again", dry_run=True)]
    others = [hindsight.scopes(), memory.history(note.id), memory.traces()[0], memory.recall(MARKUP, profile=True)]
    for record in (*lists, *reports, *others, memory.forget(note.id)):
        html = record._repr_html_()
        assert "&lt;script&gt;" in html and "<script" not in html and "\x1b" not in html.encode().decode()


def test_every_id_can_be_copied_whole(hindsight, memory):
    note = memory.remember("I am allergic to parcel tape", id="a long  <id>" * 12, pinned=True)
    memory.record_run(run("Ship the parcel", ("ship", {}, "Error: no label")))
    memory.add_fact("parcel", "needs", "label")
    memory.session("chat").append(user("Hello"))
    found = memory.recall("Ship the parcel", tools=["ship"], profile=True)
    for listed in (found.episodes, found.facts, found.lessons, found.profile):
        assert listed and {each.id for each in listed} <= set(ids(found))
    for listed in (memory.episodes(), memory.facts(), memory.lessons(), memory.profile(), memory.sessions()):
        assert listed and {each.id for each in listed} <= set(ids(listed))
    for record in (note, memory.history(note.id), memory.explain("tape", note.id), memory.forget(note.id)):
        assert ids(record)[0] == note.id
    assert ids(hindsight.scopes()) == ["alice", "support"]


def test_an_id_that_a_page_cannot_show_is_a_literal(memory):
    assert ids(memory.remember("Hello", id="a\u202eb")) == [r"'a\u202eb'"]


def test_episodes_show_their_metadata_and_expiry(memory):
    memory.remember("New offer", metadata={"team": "sales"}, expires_at=datetime(2200, 1, 2, tzinfo=UTC))
    memory.remember("Old offer", at=datetime(2020, 1, 1, tzinfo=UTC), expires_at=datetime(2020, 2, 3, tzinfo=UTC))
    said = words(memory.episodes(expired=True))
    assert said.startswith("2 episodes") and '{"team": "sales"}' in said
    assert "expires 2200-01-02" in said and "expired 2020-02-03" in said


def test_facts_that_have_ended_and_shared_scopes_are_marked(hindsight, memory):
    memory.add_facts([("Bob", "lives in", "Leeds"), ("Bob", "lives in", "York")])
    hindsight.shared_by_agents("alice").remember("Hello")
    assert re.findall(r"ended Bob lives in (\w+)", words(memory.facts(history=True))) == ["Leeds"]
    assert "shared user alice · every agent" in words(hindsight.scopes(shared=True))


def test_a_long_list_shows_its_newest_and_counts_the_rest(memory):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    memory.remember_many({"id": f"n{n}", "text": f"Note {n}", "at": start + timedelta(days=n)} for n in range(53))
    assert ids(memory.episodes()) == [f"n{n}" for n in range(52, 2, -1)]
    assert words(memory.episodes()).endswith("3 more not shown")
    versions = memory.history("n0")
    versions += [replace(versions[0], text=f"Edit {n}") for n in range(51)]
    assert "2 earlier not shown" in words(versions) and "Edit 50" in words(versions) and "Note" not in words(versions)


def test_a_list_shows_whatever_is_added_to_it(memory):
    class Broken:
        def __repr__(self):
            raise RuntimeError

    memory.remember("Hello", id="note")
    listed = memory.episodes()
    listed += [memory.add_fact("parcel", "needs", "label", id="fact"), None, "<b>", Broken(), listed]
    assert words(listed).startswith("6 items") and "'<b>'" in words(listed) and ids(listed) == ["note", "fact"]


def test_a_trace_tells_what_was_shown_still_in_view_and_withdrawn(memory):
    memory.remember(OLD, id="address", speaker="clerk", role="assistant")
    say = chat(memory, "To Leeds.", "To York.")
    say("The parcel goes where?")
    memory.update("address", NEW)
    say("And now?")
    first, second = traces = memory.traces()
    assert "Asked The parcel goes where? Answered To Leeds." in words(first)
    assert f"SHOWN IN THIS TURN episodes {first.memories[0].score:.2f}" in words(first)
    assert ids(first) == [first.id, "chat", "address"]
    assert unescape(re.search("<details.*<div[^>]*>(.*)</div></details>", first._repr_html_(), re.S)[1]) == first.prompt
    assert re.search(f"{NEW}.* STILL IN VIEW .*withdrawn .*{OLD}.* WITHDRAWN .*{OLD}", words(second))
    assert re.search(
        f"^2 turns .* Answered To Leeds. Shown .*{OLD} address .* 1 still in view · 1 withdrawn", words(traces)
    )


def test_a_trace_tells_what_was_cut_or_that_nothing_was_added(memory):
    say = chat(memory, "Sorry.", recall_tokens=70)
    say("Hello", "first")
    for fate in ("lost by the courier", "held at customs", "damaged in the depot", "left with a neighbour"):
        memory.remember(f"The late parcel was {fate}", speaker="clerk", role="assistant", session_id=fate)
    say("The late parcel")
    empty, full = memory.traces()
    assert "added nothing" in words(empty) and "<details" not in empty._repr_html_()
    assert full.cut and all(each.id in words(full).partition("CUT FOR ROOM")[2] for each in full.cut)


def test_a_diagnosis_gives_the_reason_and_the_cure(hindsight, memory):
    memory.remember(OLD, id="address", metadata={"team": "sales"})
    assert "Diagnosis recalled score" in words(memory.explain("The parcel goes where?", "address"))
    filtered = memory.explain("The parcel goes where?", "address", where={"team": "legal"})
    assert all(part in words(filtered) for part in ("not recalled filter", OLD, filtered.detail, filtered.cure))
    assert "Mill Lane" not in words(hindsight.scope(user_id="bob").explain("parcel", "address"))


def test_a_correction_tells_what_goes_and_what_was_not_searched(memory):
    memory.remember(OLD, id="address")
    chat(memory, f"{OLD}.")("The parcel goes where?")
    planned = memory.update("address", NEW, dry_run=True)
    assert re.match(f"Would update dry run .*{OLD} address Would say {NEW} .*WOULD ALSO GO repeated it", words(planned))
    assert planned.removed[0].id in ids(planned) and words(planned).endswith(LIMITS)
    assert LIMITS not in words(memory.update("address", pinned=True))
    forgotten = words(memory.forget("address"))
    assert forgotten.startswith(f"Forgot Said {OLD}") and "Traces 1 erased" in forgotten and LIMITS in forgotten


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
    assert words(memory.episodes()) == words(memory.traces()) == words(memory.profile()) == "Nothing to list"
    assert "No messages" in memory.session("chat")._repr_html_()
    assert list(memory.recall("anything").to_dataframe().columns[:3]) == ["tier", "id", "score"]


def test_results_convert_to_a_dataframe(memory):
    memory.record_run(run("Ship the parcel", ("ship", {}, "Error: no label")), id="run")
    memory.add_fact("parcel", "needs", "label")
    frame = memory.recall("Ship the parcel", tools=["ship"]).to_dataframe()
    assert list(frame.tier) == ["episode", "fact", "lesson"] and frame.text[1] == "parcel needs label"
    assert list(to_dataframe(memory.episodes()).id) == ["run"]


def test_traces_versions_and_reports_convert_to_a_dataframe(hindsight, memory):
    memory.remember(OLD, id="address")
    chat(memory, f"{OLD}.")("The parcel goes where?")
    [trace] = memory.traces()
    assert list(to_dataframe(memory.traces()).answer) == [f"{OLD}."]
    assert OLD in to_dataframe(trace.memories).text[0]
    assert list(to_dataframe([memory.explain(trace.query, "address")]).reason) == ["recalled"]
    correction = memory.update("address", NEW)
    assert to_dataframe([correction])[["before", "text", "removed"]].values.tolist() == [[OLD, NEW, 1]]
    assert list(to_dataframe(correction.removed).reason) == ["repeated it"]
    assert list(to_dataframe(memory.history("address")).text) == [OLD, NEW]
    assert to_dataframe(hindsight.scopes()).to_dict("records") == [{"user_id": "alice", "agent_id": "support"}]
    with pytest.raises(InvalidInputError, match="Each record"):
        to_dataframe(["text"])
