"""The chat models here are scripted."""

import pytest
from langchain_core.language_models import FakeListChatModel

from hindsight_core import Hindsight
from tests.support.runs import run

RUN = run("Refund order 7", ("refund", {"api_key": "hunter2-abc"}, "Error: hunter2-abc is rate limited"))


def record(location, embedder, **arguments):
    with Hindsight(location, embedder=embedder, **arguments) as hindsight:
        memory = hindsight.scope()
        return memory.get(memory.record_run(RUN, task_type="refund").id).text


def test_a_function_writes_the_summary_from_a_redacted_run(location, embedder):
    asked = []

    def llm(messages):
        asked.append(messages)
        return "```\nTried a refund; failed\n```"

    assert record(location, embedder, llm=llm, summary_prompt="Be brief.") == "[refund] Tried a refund; failed"
    assert asked[0][0]["content"] == "Be brief."
    assert "rate limited" in asked[0][1]["content"]
    assert "hunter2" not in str([asked, embedder.seen])


def test_a_langchain_model_writes_the_summary(location, embedder):
    assert record(location, embedder, llm=FakeListChatModel(responses=["[refund] Done"])) == "[refund] Done"


def test_a_long_answer_is_cut_to_size(location, embedder):
    assert len(record(location, embedder, llm=lambda messages: "word " * 500).split()) <= 60


def copy_the_example(messages):
    return messages[0]["content"].splitlines()[-2]


@pytest.mark.parametrize("llm", [lambda messages: 1 / 0, lambda messages: "", lambda messages: None, copy_the_example])
def test_a_failing_model_leaves_the_derived_summary(location, embedder, llm):
    assert record(location, embedder, llm=llm).startswith("[refund] Refund order 7 → refund; refund: ")
