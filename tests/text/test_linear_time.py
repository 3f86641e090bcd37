"""At these sizes, work that grows with the square of the input would take many minutes."""

import unicodedata

import pytest

from hindsight_core.model.checks import MAX_TEXT_CHARS
from hindsight_core.text.reasoning import without_reasoning
from hindsight_core.text.redaction import REDACTED, Redactor, redact
from hindsight_core.text.unicode import normalized


def test_many_secrets_and_their_echoes():
    tokens = [f"tok{number:07}abc" for number in range(60_000)]
    redactor = Redactor()
    assert redactor.redact([{"token": token} for token in tokens]) == [{"token": REDACTED}] * len(tokens)
    assert redactor.redact(" ".join(tokens)).split() == [REDACTED] * len(tokens)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73\u0f71", "\uff9e\u0334"])
def test_a_long_run_of_combining_marks(memory, marks):
    note = memory.remember("kettle e" + marks * (MAX_TEXT_CHARS // 2 - 10))
    assert [hit.id for hit in memory.recall("kettle").episodes] == [note.id]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_real_text_normalises_as_ever(form):
    text = "Vie\u0323\u0302t ｶﾞ ﬁn 한국어 हिन्दी " + "…—" * 40
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize(
    "opening",
    ["token=", 'password: "\\', "mysql ", "://a:", "<password>", "cookie: ", "eyJaaaaaaaa-", "secret,a\n", "value:"],
)
def test_openings_that_never_close(opening):
    assert redact(opening * (200_000 // len(opening)) + "\n\n\napi_key=Zq7xK2mP").endswith(REDACTED)


@pytest.mark.parametrize("piece", ["<think>", "a </think> b ", "`", "\n```"])
def test_many_tags_in_reasoning(piece):
    assert without_reasoning(f"<think>{piece * 200_000}\nHmm.\n</think>Paris") == "Paris"
