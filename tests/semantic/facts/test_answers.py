import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import Episode
from hindsight_core.semantic.facts.extractors import extract
from tests.support.facts import CHAIN, answer, month

NOTE = Episode(id="note", kind="note", text="anything", at=month(1))
TWO = answer(*CHAIN[:2])
FIRST = json.dumps(json.loads(TWO)[0])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["subject", "relation", "object", "facts", "confidence", "valid_to"]), inner)
    ),
)


def read(text):
    claims, _, problem = extract(lambda _: text, NOTE)
    return [claim[:3] for claim in claims], problem


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        f"```json\n{TWO}\n```",
        f"Sure [1]! Here {{they}} are: {TWO} I hope that helps :]",
        f'{{"facts": {TWO}}}',
        f'{{"triples": {TWO}}}',
        json.dumps(CHAIN[:2]),
        TWO[:-1] + ",\n]",
        TWO[1:-1].replace("}, {", "}\n{"),
        TWO.replace('"subject"', '"Subject"').replace('"relation"', '"predicate"'),
    ],
)
def test_an_answer_is_read_in_any_wrapping(text):
    assert read(text) == (CHAIN[:2], None)


@pytest.mark.parametrize("text", ["[]", "There are none: []", '{"facts": []}'])
def test_no_facts_is_no_problem(text):
    assert read(text) == ([], None)


@pytest.mark.parametrize(
    ("text", "kept", "reason"),
    [
        (TWO[:-9], 1, "cut short"),
        (f'{{"facts": {TWO[:-9]}', 1, "cut short"),
        ("I cannot help with that.", 0, "no JSON list"),
        (f'[{FIRST}, {{"subject": "x"}}]', 1, "Fact 2: relation must be a string"),
        (f'[{FIRST}, "tea"]', 1, "Fact 2: A fact must be"),
        (f'[{FIRST[:-1]}, "valid_from": "soon"}}]', 0, "valid_from is not a date"),
        ("[" * 100_000, 0, "broken"),
        (" " * 200_001, 0, "the limit is"),
        (answer(*[CHAIN[0]] * 201), 200, "first 200"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_wrong_is_reported_and_the_rest_is_kept(text, kept, reason):
    facts, problem = read(text)
    assert facts == [CHAIN[0]] * kept
    assert reason in problem


def test_a_model_cannot_choose_ids_or_sources():
    fact = {"subject": "Bob", "relation": "is aged", "object": 41, "id": "x", "sources": ["y"], "valid_from": 2024}
    [claim], *_ = extract(lambda _: json.dumps([fact]), NOTE)
    assert (claim.id, claim.object) == (None, "41")
    assert [(s.source, s.valid_from.year) for s in claim.statements] == [("note", 2024)]


@settings(max_examples=300)
@given(st.text('[]{}",: \\subjectrlaion1') | st.text() | JSON.map(json.dumps))
def test_no_answer_raises(text):
    facts, _ = read(text)
    assert all(isinstance(part, str) and part.strip() for fact in facts for part in fact)


@given(st.lists(st.tuples(*[st.text('ab"[]{},\\杭', min_size=1)] * 3), min_size=1, max_size=4), st.data())
def test_an_answer_cut_anywhere_is_reported_and_invents_nothing(written, data):
    text = answer(*written)
    assert read(text) == (written, None)
    facts, problem = read(text[: data.draw(st.integers(0, len(text) - 1))])
    assert problem
    assert facts == written[: len(facts)]
