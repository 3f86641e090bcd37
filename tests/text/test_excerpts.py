import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core.text.citations import without_citations
from hindsight_core.text.excerpts import Excerpts, best_sentence
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.text.terms import terms_of
from hindsight_core.text.utterances import corrects, is_filler, is_non_answer


def focus(query):
    return dict.fromkeys(terms_of(query), 1.0)


@pytest.mark.parametrize(
    ("padding", "wanted", "query"),
    [
        ("Nothing of note happened. ", "The audit is on Monday. It has since moved to Friday", "audit"),
        ("and so on and so forth ", "the audit is on Monday", "When is the audit?"),
        ("今天天气很好，大家都很开心。", "备用钥匙放在绿色水桶下面", "备用钥匙在哪里"),
    ],
)
@pytest.mark.parametrize("repeats", [30, 10_000])
def test_the_part_that_matches_is_kept(padding, wanted, query, repeats):
    excerpt = Excerpts(f"{padding * repeats}{wanted}. {padding * repeats}", focus(query)).within(60)
    assert wanted in excerpt and excerpt[0] == excerpt[-1] == "…"


def test_with_no_match_the_opening_is_kept_without_its_courtesies():
    assert (
        Excerpts("Sure! Boil it for seven minutes. " + "Then rest. " * 50, {}).within(9)
        == "…Boil it for seven minutes…"
    )


@given(st.text("ab 1.,\n。字İ", max_size=600), st.integers(1, 80), st.sampled_from([1, 20]))
def test_an_excerpt_is_one_line_within_its_room(text, tokens, repeats):
    excerpt = Excerpts(text * repeats, focus("ab 字")).within(tokens)
    assert estimate_tokens(excerpt) <= tokens and "\n" not in excerpt
    assert best_sentence(text, focus("ab 字")) in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("top_k is 50 [1].", "top_k is 50."),
        (
            "It ships on Monday.[2][3] Returns are free [1, 4], and quick [^2].",
            "It ships on Monday. Returns are free, and quick.",
        ),
        ("默认是50[1]。", "默认是50。"),
        *((text, text) for text in ["Use argv[1]", "x = [1, 2]", "Run `echo [1]`", "See [1](https://a.example)"]),
    ],
)
def test_citation_marks_go_and_code_stays(text, expected):
    assert without_citations(text) == expected


def test_filler_is_only_courtesy():
    assert all(
        map(is_filler, ["Sure.", "Ok, thanks!", "You're welcome.", "Anything else?", "好的，记住了。", "De acuerdo."])
    )
    assert not any(map(is_filler, ["Sure, Friday.", "No nuts", "5", "I am here", "好的，周五。"]))


def test_a_reply_that_answers_anyway_is_an_answer():
    assert is_non_answer("I'm not sure.") and not is_non_answer("I'm not sure, but try the fridge.")


def test_a_no_to_a_question_corrects_nothing():
    assert corrects("No, it's 5", "It is 50.") and corrects("That's wrong", "Is 50 enough?")
    assert not corrects("No, the blue one", "The red one?") and not corrects("No, I'm good, thanks", "Here it is.")
