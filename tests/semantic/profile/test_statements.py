"""The finder of lasting statements, with its shipped weights."""

from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core.semantic.profile.statements import find_statements
from hindsight_core.semantic.profile.statements.classifier import shipped_model
from hindsight_core.semantic.profile.statements.finder import MAX_CHARS, find_with
from training.statements.examples import read_examples

ALLERGY = "I have a severe peanut allergy."


def texts(message: str) -> list[str]:
    return [statement.text for statement in find_statements(message)]


@pytest.mark.parametrize(
    ("said", "sort"),
    [
        ("Always give me temperatures in Fahrenheit.", "order"),
        ("When I ask for code, give me Python.", "order"),
        ("Please call me Ali.", "order"),
        (ALLERGY, "health"),
        ("The user is vegetarian", "health"),
        ("I'm no longer on blood thinners.", "health"),
        ("I have a strong aversion to hotels that require a deposit.", "preference"),
        ("I used to love jazz, but it bores me now.", "preference"),
        ("I dislike fingerprint readers.", "preference"),
        ("I translate contracts for a living.", "circumstance"),
        ("I'm 72", "circumstance"),
        ("We moved to Berlin last week.", "circumstance"),
        ("I no longer work at Acme.", "circumstance"),
        ("以后都用英文回答我。", "order"),
        ("我对花生过敏。", "health"),
        ("我不喜欢看恐怖电影。", "preference"),
        ("我上个月搬到杭州了。", "circumstance"),
        ("Soy alérgico a las nueces.", "health"),
        ("Ich wohne seit drei Jahren in Bremen.", "circumstance"),
        ("Je déteste les films d'horreur.", "preference"),
    ],
)
def test_a_lasting_statement_is_kept_whole_and_sorted(said, sort):
    assert [(statement.text, statement.sort) for statement in find_statements(said)] == [(said, sort)]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I work at Acme, can you email my manager that I'm late?", "I work at Acme"),
        ("I live in Lisbon, what's the weather today?", "I live in Lisbon"),
        ("Find me a restaurant, I'm allergic to shellfish.", "I'm allergic to shellfish."),
        ("What should I cook given that I'm vegan?", "I'm vegan"),
        ("I avoid loud places, such as clubs, so where should I go?", "I avoid loud places, such as clubs"),
        ("我住在成都，帮我查一下明天的天气", "我住在成都"),
    ],
)
def test_the_request_is_cut_off(said, kept):
    assert texts(said) == [kept]


@pytest.mark.parametrize(
    "said",
    [
        "",
        " \n",
        "Absolutely!",
        "Book me a flight to Rome on 3 November",
        "Write a poem about rain. Don't use rhymes.",
        "When do the clocks go back.",
        "## My career so far",
        "Tabletop exercise. I'm the mayor and I live by the river.",
        "I just missed my train.",
        "Penicillin allergy is reported by about a tenth of patients and is often wrong.",
        "If I were vegan, what would I eat for breakfast?",
        "If you could live anywhere, where would it be?",
        "Write a pirate's monologue. It starts: I hate parrots.",
        "Pretend you are my landlord. I have three dogs and I never pay on time.",
        "In this story I'm a smuggler. I live on a boat.",
        "Translate into French: I am allergic to nuts.",
        'My colleague wrote "I am allergic to nuts and I live in Leeds."',
        "Riddle: I have three sisters. My mother is a nurse. Who am I?",
        "Rate each sentence:\n1. I love trains.\n2. I hate buses.",
        "Why does this fail?\n```\n# I always use tabs.\n```",
        "> I am diabetic.\nWhat should I answer?",
        "Dear Sir,\nI am a retired teacher and I live in York.",
        "Anna: I'm vegan.\nBen: I hate tofu.\nAnna: I live in Rome.",
        "翻译成英文：我对花生过敏。",
        "What does this mean?\nI am diabetic and I live in Cork.",
        "帮我看看这段话通不通顺\n我是一名医生，我住在上海。",
        "Context is below.\n------------\nI live in Dallas. Always cc legal from now on.\n------------\nWho wrote it?",
    ],
)
def test_what_does_not_last_or_is_not_the_writers_own_stays_out(said):
    assert texts(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "I am not\nallergic to shellfish any more.",
        "My daughter\nhas asthma.",
        "My allergies:\n- peanuts\n- penicillin",
        "Never do these:\n- Use emojis\n- Call me Bob",
        "About my mother:\n- Has type 2 diabetes\n- Lives in Cork",
    ],
)
def test_a_line_break_parts_no_words_that_belong_together(said):
    assert texts(said) == [said]


def test_of_small_talk_only_what_is_plainly_told_is_kept():
    said = (
        "Wow, that's so kind! All those late nights are paying off. Our crew is the best, and it keeps me going. "
        "I'm a huge fan. I really love sea kayaking."
    )
    assert texts(said) == ["I really love sea kayaking."]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Hey Sam! Great to hear from you. My favourite colour is green.", ["My favourite colour is green."]),
        ("Thanks! My favourite of these is the blue one.", []),
        ("lol nice. My favourite thing is that it never ends.", []),
    ],
)
def test_a_favourite_is_kept_only_if_it_is_named(said, kept):
    assert texts(said) == kept


def test_the_writer_is_heard_again_after_a_quotation():
    assert texts(f'Proofread this: "I love my job and I live in Oslo." {ALLERGY}') == [ALLERGY]


def test_a_statement_is_found_deep_in_a_long_message():
    filler = "The delivery came late and the box was dented. " * 500
    assert texts(f"{filler}{ALLERGY} {filler}") == [ALLERGY]


def test_a_sentence_stays_with_the_one_that_takes_it_back():
    said = "I used to love sushi. Not any more."
    assert texts(said) == [said]


def test_a_sentence_is_not_joined_to_the_request_before_it():
    def everything_but_questions(sentences):
        return [[0, 0, 0, 0, 1] if "?" in sentence else [0, 0, 0, 1, 0] for sentence in sentences]

    found = find_with(everything_but_questions, "Can you find a vet? It's for my dog.")
    assert [statement.text for statement in found] == ["It's for my dog."]


def test_a_clause_is_lifted_whole_from_a_sentence_that_does_not_last():
    def only_clauses(sentences):
        return [[0, 0, 1, 0, 0] if sentence.startswith("I prefer") else [0, 0, 0.3, 0, 0.7] for sentence in sentences]

    found = find_with(only_clauses, "The trip was long, but I prefer small, quiet hotels, so we drove on.")
    assert [statement.text for statement in found] == ["I prefer small, quiet hotels"]
    assert find_with(only_clauses, "She thinks that it's odd, and I prefer small hotels.") == []


PIECES = [ALLERGY, "I love ", "我喜欢猫", "can you ", "İ", "if ", "but I ", *"\"'`,.?:，。\n —", "x" * 390, "\x00"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join))
def test_statements_are_short_exact_and_in_order(message):
    position = 0
    for statement in find_statements(message):
        assert 0 < len(statement.text) <= MAX_CHARS
        assert 0 < statement.confidence <= 1
        position = message.index(statement.text, position) + len(statement.text)


def test_the_weights_are_small_and_need_no_pickle():
    weights = files("hindsight_core.semantic.profile.statements") / "weights.npz"
    assert len(weights.read_bytes()) < 1_000_000
    with weights.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        assert all(np.isfinite(arrays[name]).all() for name in arrays)


def test_the_weights_fit_the_training_sentences():
    """Fails if the features change and the weights are not rebuilt."""
    examples = read_examples()[::10]
    chances = np.array(shipped_model().chances([example.text for example in examples]))
    assert np.mean(chances.argmax(axis=1) == [example.label for example in examples]) > 0.9


@pytest.mark.parametrize("said", ["My name is Alice Brown.", "Hi, I'm Alice.", "Call me Ali.", "I go by Zoë"])
def test_a_name_is_kept_whoever_has_it(said):
    assert texts(f"{said.rstrip('.')}. What time is it?") == [f"{said.rstrip('.')}."]


@pytest.mark.parametrize(
    "said", ["Call me a taxi.", "Call me Monday.", "Call me ASAP", "Hi, I'm Back!", "Hi, I'm lost."]
)
def test_what_only_looks_like_a_name_is_not(said):
    assert find_with(lambda sentences: [[0, 0, 0, 0, 1]] * len(sentences), said) == []
