from datetime import UTC, datetime, timedelta

import pytest

from hindsight_core import Hindsight, HindsightError, InvalidInputError, Weights
from hindsight_core.notebook import evaluate
from tests.support.runs import run

PERMIT = {"query": "parking permit", "evidence": ["short", "long"]}


@pytest.fixture
def permits(memory):
    memory.remember("parking permit", id="short")
    memory.remember("A parking permit costs 50 pounds", id="long")
    return memory


def figures(evaluation, option, figure):
    return [(trial.options[option], getattr(trial, figure)) for trial in evaluation.trials]


def test_evaluate_finds_the_settings_that_suit_the_questions(memory):
    memory.remember("parking permit", id="old", at=datetime.now(UTC) - timedelta(days=300))
    memory.remember("parking permit rules have changed", id="new")
    questions = [{"query": "parking permit", "evidence": ["new"]}, {"query": "soup", "evidence": []}]
    evaluation = evaluate(memory, questions, weights=["default", Weights(0.3, 0.7, 0)], half_lives=[30], top_k=1)
    assert [(trial.recall, trial.silence) for trial in evaluation.trials] == [(1, 1), (0, 1)]
    assert evaluation.best.weights == Weights(0.3, 0.7, 0)
    with pytest.raises(HindsightError, match=r"questions\[0\].*'nwe'"):
        evaluate(memory, [{"query": "parking", "evidence": ["nwe"]}])


def test_varying_top_k_leaves_the_other_options_alone(permits):
    evaluation = evaluate(permits, [PERMIT], vary={"top_k": [1, 2]})
    assert figures(evaluation, "top_k", "recall") == [(2, 1), (1, 0.5)]
    assert (evaluation.best.top_k, evaluation.best.weights, evaluation.best.half_life_days) == (2, "default", 30)


def test_varying_the_threshold_trades_recall_for_silence(real_memory):
    real_memory.remember("We deploy the website on Thursdays", id="deploy")
    questions = [{"query": "Which day is a release?", "evidence": ["deploy"]}, {"query": "My homepage", "evidence": []}]
    evaluation = evaluate(real_memory, questions, vary={"threshold": [0.99, 0.01]})
    assert [(trial.recall, trial.silence) for trial in evaluation.trials] == [(1, 0), (0, 1)]
    assert evaluation.best.threshold == 0.01


def test_varying_max_tokens_tells_what_was_found_from_what_was_shown(permits):
    evaluation = evaluate(permits, [PERMIT], vary={"max_tokens": [0, 500]})
    assert figures(evaluation, "max_tokens", "shown") == [(500, 1), (0, 0)]
    assert [(trial.recall, trial.tokens > 0) for trial in evaluation.trials] == [(1, True), (1, False)]


def test_varying_the_profile(memory):
    memory.remember("I am allergic to peanuts", id="allergy")
    question = {"query": "Suggest dinner", "expect": ["peanuts"], "evidence": ["allergy"]}
    evaluation = evaluate(memory, [question], vary={"profile": [False, True]})
    assert figures(evaluation, "profile", "expected") == figures(evaluation, "profile", "shown") == [(1, 1), (0, 0)]


def test_words_match_whole_in_any_case_and_only_in_memories(permits):
    question = {"query": "parking permit", "expect": ["50 POUNDS", "5"], "avoid": ["costs", "pound", "notes", "euros"]}
    [trial] = evaluate(permits, [question], vary={"top_k": [5]}).trials
    assert (trial.expected, trial.avoided, trial.shown, trial.silence) == (0.5, 0.75, None, None)


def test_words_to_avoid_and_then_fewer_tokens_decide(permits):
    for labels in ({"avoid": ["pounds"]}, {"expect": ["permit"]}):
        assert evaluate(permits, [{"query": "parking permit", **labels}], vary={"top_k": [2, 1]}).best.top_k == 1


def test_the_table_and_the_dataframe_name_what_was_varied(permits):
    question = {"query": "parking permit", "expect": ["pounds"]}
    evaluation = evaluate(permits, [question], vary={"top_k": [1, 2]}, half_lives=[3, 9])
    html = evaluation._repr_html_()
    assert "top_k=2, 3 days" in html and "expected" in html and "default" not in html and "recall" not in html
    assert evaluation.to_dataframe()[["top_k", "half_life_days"]].values.tolist() == [[2, 3], [2, 9], [1, 3], [1, 9]]
    assert "2 more not shown" in evaluate(permits, [question], vary={"top_k": range(1, 53)})._repr_html_()


@pytest.mark.parametrize(
    ("question", "vary", "message"),
    [
        (PERMIT, {"topk": [1]}, "unknown key 'topk'.*top_k"),
        (PERMIT, {"timezone": ["UTC"]}, "unknown key 'timezone'"),
        (PERMIT, {"top_k": 3}, r"vary\['top_k'\].*list"),
        (PERMIT, {"top_k": [0]}, "top_k"),
        (PERMIT, {"profile": ["yes"]}, "profile"),
        (PERMIT, {"top_k": []}, "nothing to compare"),
        (PERMIT, {"top_k": range(1, 40), "max_tokens": range(40)}, "over 1,000 trials"),
        ({"query": "parking"}, None, "evidence, expect or avoid"),
        ({"query": "parking", "expect": "permit"}, None, r"questions\[0\]'s expect.*list"),
        ({"query": "parking", "expects": ["permit"]}, None, "unknown key 'expects'"),
    ],
)
def test_a_mistake_is_named(permits, question, vary, message):
    with pytest.raises(InvalidInputError, match=message):
        evaluate(permits, [question], vary=vary)


def test_nothing_counts_as_recalled(location, embedder):
    # Closing saves what was recalled.
    with Hindsight(location, embedder=embedder) as hindsight:
        tried, recalled = hindsight.scope(user_id="tried"), hindsight.scope(user_id="recalled")
        for memory in tried, recalled:
            memory.record_run(run("Ship the parcel", ("ship", {}, "shipped")), id="task")
        question = {"query": "Ship the parcel", "evidence": ["task"]}
        assert evaluate(tried, [question], vary={"profile": [False, True]}).trials[0].recall == 1
        recalled.recall("Ship the parcel")
    with Hindsight(location, embedder=embedder) as hindsight:
        assert hindsight.scope(user_id="tried").get("task").recalled_at is None
        assert hindsight.scope(user_id="recalled").get("task").recalled_at
