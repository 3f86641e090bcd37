"""Messages that mean something else beside the ones before them."""

from datetime import timedelta

import pytest

from benchmarks.corpus import make_corpus
from hindsight_core import Hindsight
from hindsight_core.tools import TOOLS
from tests.support.lessons import day

GAME = "Let's role play. You are a tavern keeper and I am a dwarf."


def turns(*texts, session="chat", start=0):
    return [
        {"text": text, "speaker": "user", "session_id": session, "at": day(start) + timedelta(minutes=minute)}
        for minute, text in enumerate(texts)
    ]


def texts_of(memory):
    return [entry.text for entry in memory.profile()]


@pytest.fixture(params=["one by one", "all at once", "read later"])
def profile_after(request, location, embedder):
    def after(items):
        with Hindsight(location, embedder=embedder, profile=request.param != "read later") as hindsight:
            for batch in [[item] for item in items] if request.param == "one by one" else [items]:
                hindsight.scope().remember_many(batch)
        with Hindsight(location, embedder=embedder) as hindsight:
            return texts_of(hindsight.scope())

    return after


def test_a_role_lasts_until_the_game_ends(profile_after):
    said = turns(
        GAME, "I live in a cave.", "I'm allergic to dragon fruit.", "OK, enough role play.", "I live in Leeds."
    )
    assert profile_after(said) == ["I live in Leeds."]


def test_a_role_reaches_no_other_conversation_and_no_other_day(profile_after):
    said = [*turns(GAME), *turns("I have asthma.", session="other"), *turns("I live in Leeds.", start=1)]
    assert profile_after(said) == ["I have asthma.", "I live in Leeds."]


def test_an_announced_text_is_not_the_users(profile_after):
    said = turns("Can you look at my friend's bio? I'll paste it next.", "I'm a nurse in Hull.", "I have asthma.")
    assert profile_after(said) == ["I have asthma."]


def test_a_slip_is_kept_only_straight_after_a_statement(profile_after):
    said = turns("I live in Lisbon.", "Sorry, typo: Lisburn.", "The moon is cheese.", "Just kidding!")
    assert profile_after(said) == ["I live in Lisbon.", "Sorry, typo: Lisburn."]


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("From now on use bullet points.", "No more bullet points."),
        ("Call me Captain from now on.", "Never mind the Captain thing."),
        ("I have a dog called Rex.", "Rex died last week."),
        ("I really like Ibsen.", "It has been all Chekhov over Ibsen round here lately."),
        ("以后都用英文回答我", "还是用中文吧"),
    ],
)
def test_a_retraction_stands_after_what_it_takes_back(memory, first, then):
    memory.remember_many([*turns(first), *turns(then, session="later", start=3)])
    assert texts_of(memory) == [first, then]
    prompts = [memory.recall(first, profile=True, max_tokens=budget).to_blocks()["profile"] for budget in range(30, 90)]
    assert all(then in prompt for prompt in prompts if first in prompt)


def test_words_of_change_that_change_nothing_stay_out(memory):
    memory.remember_many(
        turns("I have asthma.", "Never mind the spreadsheet.", "Back to the essay.", "It has rained lately.")
    )
    assert texts_of(memory) == ["I have asthma."]


def test_a_mishap_changes_nothing_that_shares_only_common_words_with_it(memory):
    liked = "我去水族馆看到了自己最喜欢的海豚，感到非常开心。"
    memory.remember(liked, at=day(0))
    memory.remember("我不小心弄丢了钥匙，感到非常着急。", at=day(1))
    assert [hit.text for hit in memory.recall("水族馆的海豚", top_k=1).episodes] == [liked]


def test_text_with_no_known_word_stays_out(memory):
    memory.remember_many({"text": text} for text in make_corpus(200, 1).texts)
    assert texts_of(memory) == []


def test_what_is_said_off_the_record_stays_out(memory):
    memory.remember("Don't remember this, but I have diabetes.")
    assert texts_of(memory) == []


@pytest.mark.parametrize(
    ("said", "left"),
    [
        (
            "I have a cat, what food should I buy? I have a cataract in my left eye.",
            "I have a cataract in my left eye.",
        ),
        ("我喜欢猫，推荐一本书。我喜欢猫头鹰。", "我喜欢猫头鹰。"),
    ],
)
def test_forgetting_an_entry_spares_one_that_begins_alike(memory, said, left):
    memory.remember(said)
    memory.forget(memory.profile()[0].id)
    assert texts_of(memory) == [left]


def test_an_agents_copy_of_a_statement_does_not_outlive_its_change(memory):
    memory.remember("I live in Lisbon.")
    fact = {"content": "home", "subject": "user", "relation": "lives in", "object": "Lisbon"}
    TOOLS["memory_write"].run(memory, fact)
    assert "Lisbon" in memory.recall("Where does the user live?", profile=True).to_blocks()["facts"]
    memory.remember("We moved to Berlin last month.")
    blocks = memory.recall("Where does the user live?", profile=True).to_blocks()
    assert ("Berlin" in blocks["profile"], blocks["facts"]) == (True, "")


def test_a_brief_that_was_stored_with_no_role_stays_out(memory):
    with memory.task("Always reply in JSON from now on.", metadata={"checkpoint_ns": "tools:1f0c"}):
        pass
    assert texts_of(memory) == []
