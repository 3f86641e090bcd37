import pytest

from hindsight_core import Hindsight, ModelError
from hindsight_core.providers import OpenAIChat
from tests.support.openai_server import Reply, refusal, said

HELLO = [{"role": "user", "content": "hello"}]


def test_options_reach_the_server(server):
    OpenAIChat("small", base_url=server.url, temperature=0.2, max_output_tokens=99)(HELLO)
    assert server.seen[0].body == {"model": "small", "messages": HELLO, "temperature": 0.2, "max_tokens": 99}


def test_a_lone_surrogate_is_sent_as_a_question_mark(server):
    OpenAIChat(base_url=server.url)([{"role": "user", "content": "half \ud83d an emoji"}])
    assert server.seen[0].body["messages"][0]["content"] == "half ? an emoji"


def test_a_reasoning_model_gets_the_options_it_takes(server):
    def rule(body):
        if "max_tokens" in body:
            return refusal(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        return refusal(400, "'temperature' does not support 0 with this model.") if "temperature" in body else None

    server.rule = rule
    chat = OpenAIChat("thinker", base_url=server.url)
    assert [chat(HELLO), chat(HELLO)] == ["Fine.", "Fine."]
    assert len(server.seen) == 4
    assert server.seen[-1].body == {"model": "thinker", "messages": HELLO, "max_completion_tokens": 2_048}


def test_content_in_parts_is_read(server):
    server.replies = [said([{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Yes"}, 7])]
    assert OpenAIChat(base_url=server.url)(HELLO) == "Yes"


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (said("", "length"), "Raise max_output_tokens"),
        (said(None, "content_filter"), "declined"),
        (said("  "), "no text"),
        (Reply(body={"choices": []}), "no text"),
        (Reply(body={"choices": "many"}), "no text"),
    ],
)
def test_an_answer_without_text_is_an_error(server, reply, advice):
    server.replies = [reply]
    with pytest.raises(ModelError, match=advice):
        OpenAIChat(base_url=server.url)(HELLO)


def test_it_summarises_tasks_and_an_outage_loses_none(server, tmp_path, embedder):
    server.answer = "[refund] Refunded order 1042; succeeded"
    with Hindsight(tmp_path / "memory.db", embedder=embedder, llm=OpenAIChat(base_url=server.url)) as hindsight:
        memory = hindsight.scope()
        for order in (1042, 2077):
            with memory.task(f"Refund order {order}", task_type="refund") as task:
                task.step("refund", {"order": order}, result="done")
                task.finish("success")
            hindsight.catch_up()
            server.rule = lambda body: refusal(500, "on fire")
        assert memory.recall("order 1042").episodes[0].text == server.answer
        assert "Refund order 2077" in memory.recall("order 2077").episodes[0].text
