"""The lines that a model reads of episodes, with the real default embedder."""

from datetime import UTC, datetime, timedelta

import pytest

from hindsight_core import Hindsight
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.tools.recall import RECALL
from hindsight_langchain import EpisodicRetriever
from hindsight_llamaindex import EpisodicRetriever as NodeRetriever

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
PADDING = "The committee went over the budget for the spring fair and agreed to meet again. " * 20
LONG_NOTE = f"{PADDING}The spare key to the boathouse is under the green bucket. {PADDING}"


class Life:
    """Each thing happens a minute after the last."""

    def __init__(self, memory):
        self.memory = memory
        self.now = START

    def _later(self):
        self.now += timedelta(minutes=1)
        return self.now

    def note(self, text):
        return self.memory.remember(text, at=self._later())

    def chat(self, session, *texts):
        speakers = ["user", "assistant"] * len(texts)
        return [
            self.memory.remember(text, speaker=speaker, session_id=session, at=self._later())
            for text, speaker in zip(texts, speakers, strict=False)
        ]

    def task(self, session, request, tool, result, answer):
        call = {"id": "1", "function": {"name": tool, "arguments": "{}"}}
        messages = [
            {"role": "user", "content": request},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": answer},
        ]
        return self.memory.record_run(messages, session_id=session, at=self._later())

    def recall(self, query, **options):
        return self.memory.recall(query, now=self._later(), **options)

    def lines(self, query, **options):
        """Without their dates."""
        block = self.recall(query, **options).to_blocks()["episodes"]
        return [line[len("- 2026-03-02 ") :] for line in block.splitlines()[2:-1]]


@pytest.fixture
def life(real_memory):
    return Life(real_memory)


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        ("My favourite editor is Vim", "My favourite editor these days is Helix", "What is my favourite editor?"),
        ("The project deadline is March 3", "Deadline pushed back to April 9", "When is the project deadline?"),
        ("The standup is at 9:15 in room 4", "Standup moved to 10", "When is the standup?"),
        ("The staging database runs on port 5433", "The staging database runs on port 6000", "staging database port"),
        ("周会在三楼会议室", "周会改到五楼了", "周会在哪个会议室？"),
    ],
)
def test_a_later_statement_outranks_the_one_that_it_changes(life, earlier, later, query):
    life.note(earlier)
    life.now += timedelta(days=200)
    life.note(later)
    assert [hit.text for hit in life.recall(query).episodes] == [later, earlier]
    assert life.lines(query) == [earlier, later]
    assert life.lines(query, top_k=1) == [later]
    for budget in range(0, 90, 3):
        assert life.lines(query, max_tokens=budget) != [earlier]


def test_a_later_task_outranks_the_one_that_it_undoes(life):
    life.task("a", "Book a flight to Rome on 3 November", "book", "ok", "Your flight to Rome leaves at 07:15.")
    cancelled = life.task("b", "Cancel the Rome flight", "cancel", "ok", "It is cancelled.")
    assert life.recall("When does my flight to Rome leave?", top_k=1).episodes[0].id == cancelled.id


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("Order 1041 was shipped to Leeds", "Order 1042 was moved to Leeds", "Where was order 1041 shipped?"),
        ("The project deadline is March 3", "Project kickoff moved to Friday", "When is the project deadline?"),
        ("Ann's phone number is 555 0101", "Bob's phone number changed to 555 0199", "What is Ann's phone number?"),
    ],
)
def test_a_change_to_something_else_outranks_nothing(life, wanted, other, query):
    life.note(wanted)
    life.note(other)
    assert life.lines(query, top_k=1) == [wanted]


def test_what_was_said_in_one_day_is_in_order(life):
    said = ["I prefer window seats", "I prefer aisle seats on flights", "I prefer window seats again"]
    for text in said:
        life.note(text)
    assert life.lines("Which seats do I prefer on flights?") == said


def test_a_statement_that_is_made_again_stands_after_what_came_between(life):
    for text in "I prefer window seats", "I prefer aisle seats", "I prefer window seats":
        life.note(text)
    assert life.lines("Which seats do I prefer?") == ["I prefer aisle seats", "I prefer window seats (2 like this)"]


def test_copies_take_one_line(life):
    for number, text in enumerate(["I like spicy food", "I like spicy food!", "I really like spicy food"] * 2):
        life.chat(f"chat-{number}", text, "Got it, you like spicy food.")
    life.chat("other", "I can't eat peanuts, I am allergic", "Noted.")
    spicy, allergy = life.lines("What can I eat?")
    assert "spicy food" in spicy and allergy == "user: I can't eat peanuts, I am allergic"
    assert len(EpisodicRetriever(life.memory).invoke("spicy food")) == 1


def test_filler_and_earlier_askings_take_no_place(life):
    life.chat("first", "The cabin's wifi password is on the fridge", "Noted.", "Thanks", "Sure.", "Ok.", "Ok.")
    for number, asked in enumerate(
        ["Where is the cabin's wifi password?", "where's the wifi password for the cabin"] * 4
    ):
        life.chat(f"chat-{number}", asked, "I'm not sure." if number % 2 else "Sorry, I don't have that information.")
    assert life.lines("Where is the cabin's wifi password?") == ["user: The cabin's wifi password is on the fridge"]
    assert life.lines("Ok, thanks") == []


def test_a_question_that_was_often_answered_is_shown_once(life):
    for number in range(6):
        life.chat(f"chat-{number}", "What is the capital of Australia?", "Canberra.")
    question, answer = life.lines("What is the capital of Australia?")
    assert question.startswith("user: What is") and answer.startswith("assistant: Canberra.")


def test_a_tasks_own_turns_do_not_repeat_it(location):
    with Hindsight(location, write_strategy="turn_level") as hindsight:
        life = Life(hindsight.scope("alice"))
        life.task("a", "Book the ferry to Calais", "book", "ok", "The ferry leaves at noon.")
        assert life.lines("ferry to Calais") == [
            "[task] Book the ferry to Calais → book; answered: The ferry leaves at noon."
        ]


def test_an_earlier_asking_gives_its_place_to_its_answer(life):
    life.chat("a", "What is the capital of Australia?", "Canberra.")
    assert [hit.text for hit in life.recall("What is the capital of Australia?").episodes] == ["Canberra."]
    assert life.lines("What's Australia's capital?") == [
        "user: What is the capital of Australia?",
        "assistant: Canberra.",
    ]


@pytest.mark.parametrize(
    "said",
    [
        ("What is the default top_k?", "The default top_k is 50 [1].", "No, it's 5"),
        ("默认的超时时间是多少？", "默认的超时时间是50秒[1]。", "不对，是5秒"),
    ],
)
def test_a_correction_outranks_the_answer_and_is_shown_with_it(life, said):
    question, answer, correction = said
    life.chat("a", *said)
    assert life.recall(question).episodes[0].text == correction
    unmarked = answer.replace(" [1]", "").replace("[1]", "")
    assert life.lines(question)[-2:] == [f"assistant: {unmarked}", f"user: {correction}"]
    for budget in range(0, 90, 3):
        prompt = life.recall(question, max_tokens=budget).to_prompt()
        assert "50" not in prompt or correction in prompt
    assert all(correction in document.page_content for document in EpisodicRetriever(life.memory).invoke(question))


def test_the_sentence_that_matches_is_shown_on_every_route(life):
    life.note(LONG_NOTE)
    query, memory = "Where is the spare key to the boathouse?", life.memory
    shown = [
        life.recall(query).to_prompt(),
        life.recall(query).episodes[0].excerpt,
        RECALL.run(memory, {"task_context": query}),
        EpisodicRetriever(memory).invoke(query)[0].page_content,
        NodeRetriever(memory).retrieve(query)[0].text,
    ]
    assert all("under the green bucket" in text and estimate_tokens(text) < 200 for text in shown)
    assert life.recall(query).episodes[0].text == LONG_NOTE


def test_five_long_hits_fit_beside_a_full_profile(life):
    for day in "Monday", "Tuesday", "Wednesday", "Thursday", "Friday":
        life.chat(day, f"{PADDING}On {day} the boathouse key is with the {day} warden. {PADDING}", "Noted.")
    assert sum("warden" in line for line in life.lines("Who has the boathouse key?", max_tokens=450)) == 5


def test_a_role_is_not_a_name(life):
    life.chat("a", "Book a table for two by the window", "Your table is booked for eight.")
    life.note("The user table is in the accounts schema")
    found = life.recall("Which schema has the user table?")
    assert "accounts schema" in found.episodes[0].text and "speaker" not in found.episodes[0].explanation.signals
    assert life.lines("Which schema has the user table?") == ["The user table is in the accounts schema"]


def test_a_confirmed_refund_does_not_look_undone(life):
    life.chat("a", "My blender arrived cracked", "What is the order number?", "It's 7731", "Shall I refund order 7731?")
    life.task("a", "yes please", "refund", '{"refund": "RF-9042"}', "Done. The reference is RF-9042.")
    life.chat("a", "How long do I boil an egg?", "About seven minutes.")
    lines = life.lines("What happened with the blender?")
    assert lines[0] == "user: My blender arrived cracked"
    assert lines[-2:] == [
        "assistant: Shall I refund order 7731?",
        "[task] yes please → refund; answered: Done. The reference is RF-9042.",
    ]
    for budget in range(0, 120, 3):
        prompt = life.recall("What happened with the blender?", max_tokens=budget).to_prompt()
        assert "Shall I" not in prompt or "RF-9042" in prompt


def test_a_confirmation_in_many_words_is_followed(life):
    life.chat("a", "I want to leave my gym", "There is a 20 euro fee. Please confirm.")
    life.task("a", "Confirmed, charge my Visa card ending 4411 and email me", "cancel", "ok", "Cancelled.")
    assert life.lines("Am I still at the gym?")[-1].endswith("answered: Cancelled.")


def test_an_offer_that_was_turned_down_does_not_look_open(life):
    life.chat("a", "My gym has put its price up", "Shall I cancel the gym membership?", "No thanks", "Okay.")
    assert life.lines("gym membership")[-2:] == ["assistant: Shall I cancel the gym membership?", "user: No thanks"]


def test_an_answer_and_a_result_can_be_recalled(life):
    answer = f"Good news, that is all arranged for you. {PADDING}Bring a towel to the sauna."
    task = life.task("a", "Reserve a spa day", "reserve", "ok", answer)
    rows = ", ".join(f'{{"parcel": "PK-{number}", "depot": "Depot {number % 7}"}}' for number in range(100, 190))
    life.task(
        "b", "List my parcels", "parcels", f'[{rows}, {{"parcel": "ZX-4821", "depot": "Leeds"}}]', "Here you are."
    )
    life.task("c", "Get me a bus to Spokane", "book_bus", "booked, confirmation QK47ZP", "Booked for Friday.")
    assert life.memory.get(task.id).answer == answer
    assert "Bring a towel to the sauna" in life.lines("sauna towel")[0]
    assert '"ZX-4821", "depot": "Leeds"' in life.lines("Where is ZX-4821?")[0]
    assert life.lines("The driver wants my booking code") == [
        "[task] Get me a bus to Spokane → book_bus; answered: Booked for Friday; book_bus returned: booked, "
        "confirmation QK47ZP"
    ]


@pytest.mark.parametrize("result", ['é\n"' * 9_000, {"rows": ["\x00é"] * 9_000}, 7, None], ids=type)
def test_a_result_of_any_size_or_type_is_read(memory, result):
    with memory.task("Export the ledger") as task:
        task.step("export", result=result)
    assert "Export the ledger → export" in memory.recall("Export the ledger rows").to_prompt()


def test_a_result_is_still_indexed_once_its_task_is_embedded_late(hindsight, memory, embedder):
    embedder.is_down = True
    Life(memory).task("a", "Send the parcel", "send", "tracking ZX-4821", "Sent.")
    embedder.is_down = False
    hindsight.catch_up()
    assert "ZX-4821" in memory.recall("ZX-4821").to_prompt()


def test_what_is_forgotten_is_not_shown_from_a_result(life):
    said = "I have a severe peanut allergy."
    life.task("a", f"Book a table at Sol. {said}", "book", f"TB-5521, note: {said}", f"Booked. You said: {said}")
    [entry] = life.memory.profile()
    life.memory.forget(entry.id)
    prompt = life.recall("peanut allergy note on booking TB-5521").to_prompt()
    assert "TB-5521" in prompt and "peanut" not in prompt


def test_what_feedback_withheld_does_not_come_back_as_a_neighbour(life):
    _, answer = life.chat("a", "Recommend a novel about whaling", "Try Persuasion.")
    for _ in range(2):
        life.memory.feedback(answer.id, helpful=False)
    assert life.lines("novel about whaling") == ["user: Recommend a novel about whaling"]


@pytest.mark.parametrize(
    "query",
    ["What did we talk about last time?", "Where did we leave off?", "我们上次聊了什么？", "上次我们说到哪儿了"],
)
def test_the_last_conversation_is_recalled(life, query):
    life.chat("old", "Explain what an ETF is", "A basket of securities.")
    life.chat("last", "Hi", "Hello!", "Plan a walk in Snowdonia", "Try the Miners' Track.", "Thanks", "You're welcome.")
    life.chat("idle", "What did we talk about last time?", "I'm not sure.")
    assert life.lines(query) == [
        "(last conversation) user: Plan a walk in Snowdonia",
        "assistant: Try the Miners' Track.",
    ]


def test_last_time_with_a_subject_is_an_ordinary_query(life):
    life.task("old", "Order a margherita pizza", "order", "ok", "Ordered.")
    life.chat("last", "Plan a walk in Snowdonia", "Try the Miners' Track.")
    assert life.lines("Which pizza did I order last time?") == [
        "[task] Order a margherita pizza → order; answered: Ordered."
    ]


def test_unrelated_turns_do_not_follow_a_match(life):
    life.chat(
        "a", "How long do I boil an egg?", "About seven minutes.", "How long do I have to return a kettle?", "30 days."
    )
    assert life.lines("How long is the return window?") == [
        "user: How long do I have to return a kettle?",
        "assistant: 30 days.",
    ]
