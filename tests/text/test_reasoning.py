"""The chat models here are scripted."""

import json

import pytest

from hindsight_core import FactOptions, Hindsight, InvalidInputError
from hindsight_core.text.reasoning import without_reasoning
from tests.support.runs import assistant, call, result, user

FORMS = ["<think>{}</think>{}", "{}</think>{}", "{}\n</think>\n\n{}", "\n<think>\n{}\n</think>\n{}"]


@pytest.mark.parametrize(
    "form",
    [
        *FORMS,
        "{}. </think> {}",
        "{} </think>{}",
        "<think> {} </think> {}",
        "<thinking>{}</thinking>{}",
        "<THINK>{}</THINK>{}",
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
        "<think></think><think>{}</think>{}",
        "<think>They ask what `</think>` is. {}</think>{}",
        "<think>One stray ``` and {}</think>{}",
    ],
)
@pytest.mark.parametrize("text", ["Paris.", "巴黎", '[{"a": 1}]', "Split at `</think>`:\n```\n<think>a</think>\n```"])
def test_only_the_text_is_left(form, text):
    assert without_reasoning(form.format("Perhaps Lyon", text)) == text


def test_reasoning_between_texts_goes_too():
    assert without_reasoning("<think>a</think>One.<think>b</think>Two.") == "One.\nTwo."


@pytest.mark.parametrize("answer", ["<think>Perhaps Lyon, or", "<think>Lyon</think>", "Perhaps Lyon.\n</think>\n"])
def test_reasoning_alone_leaves_nothing(answer):
    assert without_reasoning(answer) == ""


@pytest.mark.parametrize(
    "answer",
    [
        "Split at `</think>` and keep the rest.",
        'Use text.split("</think>")[-1] for that.',
        "The output is:\n```\n<think>\nhmm\n</think>\nParis\n```\nSo strip it.",
        "The model ends its reasoning with </think> and then answers.",
        "It stops at </think>.",
        "Write it as <think>your reasoning</think>, then answer.",
        "Strip it with re.sub(r'<think>.*?</think>', '', text)",
        "<think> tags hold the reasoning.",
        "<think> and </think> mark the reasoning.",
        "模型用</think>标签结束推理。",
        '[{"subject": "reasoning", "relation": "ends with", "object": "</think>"}]',
    ],
)
def test_talk_about_the_tags_stays(answer):
    assert without_reasoning(answer) == answer


@pytest.mark.parametrize("form", FORMS)
def test_no_way_into_long_term_memory_keeps_an_agents_reasoning(location, embedder, form):
    answer = form.format("Perhaps Lyon", "Paris")
    with Hindsight(location, embedder=embedder, write_strategy="turn_level") as hindsight:
        memory = hindsight.scope()
        memory.task("Which city?").finish(answer=answer)
        thinks_and_calls = call("find") | {"content": form.format("Perhaps Lyon", "")}
        memory.record_run([user("Which city?"), thinks_and_calls, result("found"), assistant(answer)])
        memory.remember(answer, speaker="Assistant")
        session = memory.session("chat")
        session.append(user("Which city?"))
        session.append(assistant(answer))
        assert "Paris" in session.remember().text
        assert session.messages()[-1]["content"] == answer
        assert sum("Paris" in episode.text for episode in memory.episodes()) == 6
        assert "Lyon" not in repr([memory.episodes(), embedder.seen])
        assert memory.remember(answer, speaker="user").text == memory.remember(answer).text == answer


def test_a_turn_of_reasoning_alone_is_refused(memory):
    with pytest.raises(InvalidInputError, match="only the model's reasoning"):
        memory.remember("<think>Perhaps Lyon</think>", speaker="assistant")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_extractor", [False, True])
def test_no_fact_is_taken_from_reasoning(location, embedder, form, is_extractor):
    def model(_):
        return form.format(*(json.dumps([["user", "visited", city]]) for city in ("Lyon", "Paris")))

    given = {"facts": FactOptions(extractor=model)} if is_extractor else {"llm": model}
    with Hindsight(location, embedder=embedder, **given) as hindsight:
        memory = hindsight.scope()
        memory.remember("I went to the capital")
        hindsight.catch_up()
        assert [fact.object for fact in memory.facts()] == ["Paris"]


@pytest.mark.parametrize("form", FORMS)
def test_a_models_summary_has_no_reasoning(location, embedder, form):
    with Hindsight(location, embedder=embedder, llm=lambda _: form.format("Lyon?", "[trip] Booked")) as hindsight:
        assert hindsight.scope().task("Book a trip").finish().text == "[trip] Booked"
