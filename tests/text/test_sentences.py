import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core.text.sentences import sentence_spans


@pytest.mark.parametrize(
    "marked",
    [
        "One.| Two!| Three?| Four",
        "i moved.| it was fine",
        "Dr. Lee saw J. K. Rowling at 3 p.m. on Jan. 5.| She left.",
        "I like J.R.R. Tolkien.| I moved to the U.S.| Taxes are odd.| I work in L.A.| It is hot.",
        "I take vitamin D.| My doctor said no.| fine",
        "It costs 3.50, e.g. Tea.| See https://a.example/b.html?q=1.| Then run a.py now.",
        "Steps:|\n1. Mix it.|\n2. Bake it|\n- eat|\r\n\r\nDone",
        '"Why?" she asked.| He said "Go."| Well... maybe.',
        "我住在北京。|你呢？|他说：“好。”|真的!|太好了",
        "東京に住んでいます。|よろしく！",
        "Я живу в г. Казань.| А ты?",
        "This line is long enough to have been wrapped by the program that\nwrote it.| Next.",
    ],
)
def test_sentences_end_at_the_marks(marked: str) -> None:
    text = marked.replace("|", "")
    assert [text[start:end] for start, end in sentence_spans(text)] == [part.strip() for part in marked.split("|")]


@given(st.text(alphabet='aB1 .?\n\r"。我…)'))
def test_every_visible_character_is_in_one_sentence(text: str) -> None:
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())
