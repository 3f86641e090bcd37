"""Forgetting takes the request to store a memory, and the answers that repeated it. The chat models are scripted."""

import json

import pytest
from llama_index.core.llms import ChatMessage

from hindsight_core import EmbedderMismatchError, Hindsight, NotFoundError, StoreError
from hindsight_core.working.conversations import Conversations
from hindsight_llamaindex import HindsightMemory
from tests.support.chats import user
from tests.support.corrections import all_stored, talk, texts
from tests.support.embedders import WordEmbedder
from tests.support.langchain_agents import track
from tests.support.llamaindex_models import Use
from tests.turns.frameworks import LangChain, LlamaIndex


@pytest.fixture(params=[LangChain, LlamaIndex])
def agent(request, memory):
    return request.param(memory, [], [track.func], own_tools=True)


def next_day(agent, request):
    [prompt] = agent.say(request, "I don't know.", chat="next day")
    return str(prompt)


@pytest.mark.parametrize("by", ["turn", "profile entry"])
def test_the_bots_copy_is_not_recalled_next_day(agent, memory, engine, location, by):
    agent.say("I live in Berlin", "Got it, you live in Berlin.", chat="monday")
    agent.say("Where do I live?", "You live in Berlin. Anything else today?", chat="tuesday")
    [entry] = memory.profile()
    memory.forget(entry.sources[0] if by == "turn" else entry.id)
    assert "Berlin" not in next_day(agent, "Where do I live?")
    assert "berlin" not in all_stored(engine, location)
    assert "Anything else today?" in texts(memory)


@pytest.mark.parametrize(
    "written",
    [
        {"content": "The user's locker code is 4471"},
        {"content": "Locker: 4471", "subject": "the user", "relation": "has locker code", "object": "4471"},
    ],
)
@pytest.mark.parametrize("also", [[], [Use("track", {"order": 7})]])
def test_the_turn_that_asked_to_store_it_goes_too(agent, memory, engine, location, written, also):
    agent.say("My locker code is 4471. Where is order 7?", *also, Use("memory_write", written), "Saved 4471.", chat="a")
    [stored] = [*memory.episodes(kind="note"), *memory.facts()]
    recall, forget = Use("memory_recall", {"task_context": "locker code"}), Use("memory_forget", {"id": stored.id})
    prompts = agent.say("Forget that my locker code is 4471", recall, forget, "Done.", chat="b")
    assert "4471" not in prompts[-1][-1][1]
    assert "4471" not in next_day(agent, "What is my locker code?")
    assert "code is 4471" not in all_stored(engine, location)
    assert any("order 7" in text for text in texts(memory))


def test_a_request_that_the_agent_put_in_other_words_goes(agent, memory):
    agent.say("Bread makes me ill", Use("memory_write", {"content": "The user has coeliac disease"}), "Noted.")
    report = memory.forget(memory.episodes(kind="note")[0].id)
    assert [(echo.reason, echo.text) for echo in report.removed] == [("asked to store it", "Bread makes me ill")]


def test_forgetting_the_users_words_takes_the_note_that_the_agent_made_of_them(agent, memory):
    agent.say("I am allergic to peanuts", Use("memory_write", {"content": "Has a peanut allergy"}), "Noted.")
    memory.forget(memory.profile()[0].id)
    assert texts(memory) == ["Noted."]


@pytest.mark.parametrize(
    ("said", "request_", "answer", "left"),
    [
        ("I live in Berlin", "Where do I live?", "Berlin.", None),
        ("I live in Berlin", "A weekend trip?", "Since you're in Berlin, try Potsdam. Take a coat.", "Take a coat."),
        ("I live in Berlin", "What do you know?", "- You live in Berlin\n- You have a cat", "- You have a cat"),
        ("I live in Berlin", "Who am I?", "You live in Berlin and you have a cat.", "you have a cat."),
        ("I live in Berlin", "A shop near me?", "Since you're in Berlin, try Kaufhof. It opens at 9. Enjoy!", "Enjoy!"),
        ("I'm allergic to peanuts", "A snack?", "Given your peanut allergy, have an apple.", None),
        ("The loom deadline is 3 March", "When is loom due?", "The loom deadline is March 3rd.", None),
        ("我住在柏林", "我住在哪里？", "你住在柏林。", None),
        ("Ich wohne in München", "Wo wohne ich?", "Du wohnst in München.", None),
    ],
)
def test_only_the_sentence_that_repeats_it_is_cut(memory, said, request_, answer, left):
    note = memory.remember(said)
    talk(memory, request_, answer)
    memory.forget(note.id)
    assert texts(memory) == [request_, *filter(None, [left])]


@pytest.mark.parametrize(
    ("said", "request_", "answer"),
    [
        ("I live in Berlin", "What is the capital of Germany?", "Berlin is the capital of Germany."),
        ("I live in Berlin", "How many people live in Berlin?", "About 3.7 million people live in Berlin."),
        ("I live in Berlin", "My sister lives in Paris", "Good to know that your sister lives in Paris."),
        ("I like tea", "Something to drink?", "Would you like some tea?"),
        ("The loom deadline is 3 March", "When is Atlas due?", "The Atlas deadline is 3 March."),
        ("Order 1041 was refunded", "And order 1042?", "Order 1042 was refunded."),
    ],
)
def test_an_answer_that_only_shares_words_stays(memory, said, request_, answer):
    note = memory.remember(said)
    talk(memory, request_, answer)
    assert [echo for echo in memory.forget(note.id).removed if echo.kind == "turn"] == []
    assert texts(memory) == [request_, answer]


def test_what_stands_on_its_own_is_left_and_reported(memory):
    note = memory.remember("I live in Berlin")
    talk(memory, "I live in Berlin, near the zoo", "Nice.")
    fact = memory.add_fact("Acme", "is based in", "Berlin")
    report = memory.forget(note.id)
    [entry] = memory.profile()
    assert [echo.id for echo in report.left] == [entry.id, fact.id]
    assert all(part in str(report) for part in (entry.id, fact.id, "cannot find", "checkpoints"))


def test_a_dry_run_says_the_same_and_changes_nothing(agent, memory, engine, location):
    agent.say("I live in Berlin", "You live in Berlin, noted.", chat="monday")
    id, before = memory.profile()[0].sources[0], all_stored(engine, location="://")
    planned = memory.forget(id, dry_run=True)
    assert all_stored(engine, location="://") == before
    done = memory.forget(id)
    assert (planned.removed, planned.traces, planned.conversations) == (done.removed, done.traces, done.conversations)
    assert [echo.reason for echo in done.removed] == ["repeated it", "derived from it"]
    assert str(planned).startswith("Would forget")
    with pytest.raises(NotFoundError, match=id):
        memory.forget(id, dry_run=True)


def test_echoes_can_be_kept(memory):
    said, _ = talk(memory, "I live in Berlin", "You live in Berlin.")
    memory.forget(said.id, echoes=False)
    assert texts(memory) == ["You live in Berlin."]


def test_a_tasks_answer_loses_the_echo_and_keeps_its_steps(memory):
    note = memory.remember("I live in Berlin")
    with memory.task("Where is my parcel?", id="parcel") as task:
        task.step("track", {"order": 7}, result="on its way")
        task.finish("success", answer="You live in Berlin, so it is quick. The parcel comes on Friday.")
    memory.forget(note.id)
    task = memory.get("parcel")
    assert (task.answer, len(task.steps), "Berlin" in task.text) == ("The parcel comes on Friday.", 1, False)


def test_echoes_of_a_shared_memory_go_from_every_agent_of_that_user_alone(hindsight):
    note = hindsight.shared_by_agents("alice").remember("I live in Berlin")
    scopes = [hindsight.scope("alice", "sales"), hindsight.scope("alice", "support"), hindsight.scope("bob", "sales")]
    for memory in scopes:
        talk(memory, "Where do I live?", "You live in Berlin.")
    with pytest.raises(NotFoundError, match=r"shared_by_agents\('alice'\)"):
        scopes[0].forget(note.id)
    hindsight.shared_by_agents("alice").forget(note.id)
    assert [len(texts(memory)) for memory in scopes] == [1, 1, 2]


def test_a_fact_that_says_no_more_than_a_forgotten_entry_does_not_take_its_place(memory):
    memory.remember("I am vegan")
    memory.add_fact("I", "am", "vegan")
    [entry] = memory.profile()
    memory.forget(entry.id)
    assert memory.profile() == memory.facts() == []


def test_the_wrong_embedder_does_not_stop_an_erasure(memory, location):
    note = memory.remember("I live in Berlin")
    talk(memory, "Where do I live?", "You live in Berlin. The trams are yellow.")
    with Hindsight(location, embedder=lambda batch: [[1.0, 2.0]] * len(batch)) as other:
        with pytest.raises(EmbedderMismatchError):
            other.scope("alice", "support").remember("Anything")
        other.scope("alice", "support").forget(note.id)
    with Hindsight(location, embedder=WordEmbedder()) as again:
        again.catch_up()
        found = again.scope("alice", "support").recall("yellow trams")
    assert (found.episodes[0].text, found.degraded) == ("The trams are yellow.", None)


@pytest.mark.parametrize(
    ("said", "written", "left"),
    [
        ("I am allergic to peanuts. I don't eat meat.", "The user is vegetarian", None),
        ("I am allergic to peanuts and live in Berlin.", "The user lives in Berlin", "I am allergic to peanuts."),
        (
            "I moved to Berlin. My son goes to school in Berlin.",
            "The user lives in Berlin",
            "My son goes to school in Berlin.",
        ),
    ],
)
def test_the_rest_of_what_the_user_said_stays(agent, memory, said, written, left):
    agent.say(said, Use("memory_write", {"content": written}), "Noted.")
    report = memory.forget(memory.episodes(kind="note")[0].id)
    assert texts(memory) == [left or said, "Noted."]
    assert bool(report.left) == (left != "I am allergic to peanuts.")


def test_a_stored_conversation_keeps_its_form(memory):
    said = memory.remember("I prefer text messages", speaker="user", session_id="chat")
    thinking = {"type": "thinking", "thinking": "So you prefer text messages.", "signature": "text"}
    arguments = json.dumps({"note": "Hi\nI prefer text messages", "to": 7})
    call = {"id": "1", "type": "function", "function": {"name": "send", "arguments": arguments}}
    answer = {"role": "assistant", "content": [thinking, {"type": "text", "text": "Understood."}], "tool_calls": [call]}
    memory.session("chat").extend([user(said.text), answer, {"role": "tool", "tool_call_id": "1", "content": "sent"}])
    memory.forget(said.id)
    _, answer, result = memory.session("chat").messages()
    assert (answer["content"], result["content"]) == ([{"type": "text", "text": "Understood."}], "sent")
    assert json.loads(answer["tool_calls"][0]["function"]["arguments"]) == {"note": "Hi\n[forgotten]", "to": 7}


def test_a_note_is_cut_from_any_conversation_that_has_it_to_the_letter(memory):
    memory.session("chat").append(user("Hello. My door is the green one on Mill Lane"))
    memory.forget(memory.remember("My door is the green one on Mill Lane").id)
    assert memory.session("chat").messages() == [user("Hello. [forgotten]")]


def test_conversations_that_cannot_be_reached_are_reported_and_the_memory_goes(memory, monkeypatch):
    def refuse(*_, **__):
        raise StoreError("Redis is down.")

    monkeypatch.setattr(Conversations, "reword", refuse)
    assert "forget_session. Redis is down." in str(memory.forget(memory.remember("I live in Berlin").id))
    assert memory.episodes() == []


def test_one_projects_erasure_leaves_anothers_answers_and_conversations(memory):
    for project in "loom", "atlas":
        memory.remember("The deadline is Friday", metadata={"project": project})
        talk(memory, "When is it?", "The deadline is Friday.", metadata={"project": project})
    memory.session("atlas").append(user("The deadline is Friday"))
    assert memory.forget_where(where={"project": "loom"}) == 3
    assert texts(memory) == ["The deadline is Friday", "When is it?", "The deadline is Friday."]
    assert memory.session("atlas").messages() == [user("The deadline is Friday")]


@pytest.mark.parametrize(
    ("said", "written", "new", "left"),
    [
        (
            "Remember that my cat Luna eats Whiskas and that she is diabetic.",
            "The user's cat Luna eats Whiskas",
            "The user's cat Luna eats Felix",
            "Remember that my cat Luna eats … and that she is diabetic.",
        ),
        (
            "I am allergic to peanuts and shellfish.",
            "The user is allergic to peanuts",
            None,
            "I am allergic to … and shellfish.",
        ),
        (
            "I am allergic to peanuts and live in Berlin.",
            "The user is allergic to peanuts",
            None,
            "I am … and live in Berlin.",
        ),
    ],
)
def test_a_clause_that_leans_on_what_goes_keeps_its_sense(agent, memory, said, written, new, left):
    agent.say(said, Use("memory_write", {"content": written}), "Noted.")
    [note] = memory.episodes(kind="note")
    memory.update(note.id, new) if new else memory.forget(note.id)
    assert left in [entry.text for entry in memory.profile()]


@pytest.mark.parametrize(
    ("answer", "is_echo"),
    [
        ("Otto weighs 30 kg, so take the large tablet.", True),
        ("The large tablet is for dogs of over 30 kg.", False),
        ("Otto should walk for 30 minutes.", False),
    ],
)
def test_a_small_number_is_an_echo_with_its_unit_and_its_owner(memory, answer, is_echo):
    said = "My dog Otto, a rescued beagle mix from the shelter in Leeds, weighs {} kg"
    note = memory.remember(said.format(30))
    talk(memory, "Which flea tablet is the right one for Otto?", answer)
    memory.update(note.id, said.format(13))
    assert (answer not in texts(memory)) == is_echo


def book(memory, id, request, address="14 Alder Road, Leeds"):
    with memory.task(request, id=id) as task:
        task.step("book", {"address": address}, result=f"Booked visit V-77 at {address}")
        task.finish("success", answer="It is booked.")


def test_a_forgotten_address_goes_from_the_calls_that_were_made_with_it(memory, engine, location):
    book(memory, "first", "I live at 14 Alder Road, Leeds. Please send a technician on Monday.")
    book(memory, "second", "Book another technician for Friday", "14 Alder Road")
    book(memory, "elsewhere", "Send a technician to the shop", "114 Alder Road, Leeds")
    report = memory.forget(memory.profile()[0].id)
    assert {echo.id for echo in report.removed} == {"first", "second"}
    assert memory.get("second").steps[0].result == "Booked visit V-77 at …"
    assert memory.get("elsewhere").steps[0].arguments == {"address": "114 Alder Road, Leeds"}
    memory.forget("elsewhere")
    assert "alder" not in all_stored(engine, location)


def test_calls_with_an_updated_detail_or_one_that_was_given_again_are_reported(memory):
    book(memory, "older", "Book a plumber")
    note = memory.remember("I live at 14 Alder Road, Leeds")
    book(memory, "from memory", "Book a technician for Friday")
    book(memory, "asked", "Send flowers to 14 Alder Road, Leeds")
    assert [echo.id for echo in memory.forget(note.id, dry_run=True).left] == ["older", "asked"]
    left = {echo.id: echo.text for echo in memory.update(note.id, "I live at 41 Alder Road, Leeds").left}
    assert left["from memory"] == "book: Booked visit V-77 at 14 Alder Road, Leeds"
    assert "14 Alder" in memory.get("from memory").steps[0].result


def test_a_request_that_the_agent_misread_stays(agent, memory):
    said = "I'm looking for a gluten-free cookbook for my sister."
    agent.say(said, Use("memory_write", {"content": "Customer has coeliac disease and eats gluten-free"}), "OK")
    assert [echo.text for echo in memory.forget(memory.episodes(kind="note")[0].id).left] == [said]
    assert said in texts(memory)


WRITTEN = {"content": "User takes sertraline every morning"}


@pytest.mark.parametrize(
    "call",
    [
        {"id": "1", "type": "function", "function": {"name": "memory_write", "arguments": json.dumps(WRITTEN)}},
        {"id": "1", "type": "tool_use", "name": "memory_write", "input": WRITTEN},
        {"function": {"name": "memory_write", "arguments": WRITTEN}},
        {"id": "1", "name": "memory_recall", "args": {"task_context": "medication sertraline"}},
    ],
)
def test_a_providers_own_copy_of_a_call_is_cut_too(memory, engine, location, call):
    chat = HindsightMemory.from_defaults(memory, "chat")
    answer = ChatMessage(role="assistant", additional_kwargs={"tool_calls": [call]})
    result = ChatMessage(
        role="tool", content="Done", additional_kwargs={"tool_call_id": call.get("id", "memory_write")}
    )
    chat.set([ChatMessage(role="user", content="Hi"), answer, result])
    memory.forget(memory.remember(WRITTEN["content"]).id)
    assert "sertraline" not in all_stored(engine, location)
    assert len(HindsightMemory.from_defaults(memory, "chat").get_all()) == 3


def test_a_short_number_in_a_call_is_only_reported(memory):
    note = memory.remember("I earn 5000 euros")
    with memory.task("Ping the server", id="ping") as task:
        task.step("bash", {"command": "ping --timeout 5000"}, result="pong")
    assert [echo.text for echo in memory.forget(note.id).left] == ["bash: ping --timeout 5000"]
    assert memory.get("ping").steps[0].arguments == {"command": "ping --timeout 5000"}
