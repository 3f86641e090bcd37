"""A recorded run keeps who said what, and only a person's words count as the user's."""

import pytest

from hindsight_core import Hindsight, InvalidInputError
from tests.support.speakers import said_by, users_words_in

VEGAN = "I am vegan."
NOTED = {"role": "assistant", "content": "Noted."}


def user(content=VEGAN, name=None):
    return {"role": "user", "content": content, "name": name}


@pytest.mark.parametrize("name", ["Ana", "ana_lopez", "Peter", "Ai", "Doc Brown", "Abbot", "李明", "u-1042"])
def test_a_named_person_is_the_user_of_an_id_that_is_no_name(hindsight, name):
    memory = hindsight.scope(user_id="u-17")
    task = memory.record_run([user(name=name), NOTED])
    assert (task.speaker, task.role, users_words_in(memory)) == (name, "user", [VEGAN])


@pytest.mark.parametrize(("name", "entries"), [("Alice", 1), ("Alice Wu", 1), ("alice_wu", 1), ("Ben", 0)])
def test_another_person_stays_out_of_the_profile(memory, name, entries):
    assert memory.record_run([user(name=name), NOTED]).speaker == name
    assert len(memory.profile()) == entries


@pytest.mark.parametrize("name", [None, "Alice"])
def test_only_the_users_lines_of_a_group_reach_the_profile(memory, name):
    memory.record_run([user("Hello.\nI am allergic to nuts.\nAlice: I live in Oslo.", "Ben"), user(name=name), NOTED])
    assert [(entry.speaker, entry.text) for entry in memory.profile()] == [(None, VEGAN)]


@pytest.mark.parametrize("name", [None, "", " ", 7, "user", "Human"])
def test_no_name_is_the_user(memory, name):
    task = memory.record_run([user(name=name), NOTED])
    assert (task.speaker, task.role, users_words_in(memory)) == (None, None, [VEGAN])


@pytest.mark.parametrize(
    "name", ["supervisor", "ResearchAgent", "billing-bot", "chart_generator", "AI", "search_agent"]
)
def test_an_agents_brief_is_not_the_users(memory, name):
    task = memory.record_run([user(name=name), NOTED])
    assert (task.speaker, task.role, task.request, users_words_in(memory)) == (name, "assistant", VEGAN, [])
    assert memory.profile() == []


def test_an_agent_is_known_by_its_answers_or_by_a_handoff(memory):
    handoff = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "transfer_to_chef"}}]}
    report = user("I suggest the lentil curry, which is vegan.", "Chef")
    task = memory.record_run([user("Plan dinner"), handoff, report, user(name="Max"), NOTED | {"name": "Max"}])
    assert users_words_in(memory) == ["Plan dinner"]
    assert "lentil curry" in task.text


@pytest.mark.parametrize(
    "added",
    [
        user(name="retriever"),
        user(name="rag_context"),
        user() | {"lc_source": "summarization"},
        user(f"Here is a summary of the conversation to date:\n\n{VEGAN}"),
        user(f"<conversation_summary>\n{VEGAN}\n</conversation_summary>"),
        user(f'<document source="blog">{VEGAN}</document>'),
        user(f"<system-reminder>{VEGAN}</system-reminder>"),
        user([{"type": "text-plain", "text": VEGAN, "mime_type": "text/plain"}]),
    ],
)
def test_context_is_nobodys_words(memory, added):
    assert memory.record_run([added, user("Book a table"), added, NOTED]).request == "Book a table"
    memory.record_run([added, NOTED])
    assert (users_words_in(memory), memory.profile()) == (["Book a table"], [])


def test_words_between_two_documents_are_the_users(memory):
    text = f"<document>A</document> {VEGAN} <document>B</document>"
    memory.record_run([user(text), NOTED])
    assert users_words_in(memory) == [text]


def test_each_of_a_group_is_named(location, embedder):
    with Hindsight(location, embedder=embedder, write_strategy="turn_level") as hindsight:
        memory = hindsight.scope()
        task = memory.record_run([user(name="Ana"), user("I am not.", "Ben"), NOTED | {"name": "Max"}])
        assert task.request == f"Ana: {VEGAN}\nBen: I am not."
        assert {*said_by(memory, "turn")} == {
            ("Ana", "user", VEGAN),
            ("Ben", "user", "I am not."),
            ("Max", "assistant", "Noted."),
        }


def test_a_task_takes_who_asked(memory):
    memory.task(VEGAN, speaker="Max", role="assistant").finish()
    assert (said_by(memory, "task"), users_words_in(memory)) == ([("Max", "assistant", VEGAN)], [])
    with pytest.raises(InvalidInputError, match="role"):
        memory.task(VEGAN, role="robot")
