import pytest

from hindsight_core import Hindsight, InvalidInputError, is_tool_error
from tests.support.runs import assistant, call, result, run, user


@pytest.mark.parametrize(
    "message",
    [
        result("Error: no such order"),
        result("  ERROR - no such order"),
        result("ValueError: bad id"),
        result("requests.exceptions.HTTPError('503')"),
        result("Traceback (most recent call last):\n  ..."),
        result('{"error": {"message": "quota"}}'),
        result('{"success": false}'),
        result("429 Too Many Requests"),
        result("Failed to connect"),
        result("错误：订单不存在"),
        result([{"type": "text", "text": "Error: no such order"}]),
        result("no such order", is_error=True),
        result("no such order", status="error"),
    ],
)
def test_errors_are_found(message):
    assert is_tool_error(message)


@pytest.mark.parametrize(
    "text",
    ["", "0 errors", "Error handling guide, chapter 2", "Errors: 0", '{"error": null}', "404", "500 units sold", "[1]"],
)
def test_results_are_not_mistaken_for_errors(text):
    assert not is_tool_error(result(text))


def test_the_error_test_can_be_replaced(location, embedder):
    def is_error(message):
        return message["name"] == "pay" and message["content"] == "NOPE"

    with Hindsight(location, embedder=embedder, is_error=is_error) as hindsight:
        episode = hindsight.scope().record_run(run("Pay", ("pay", {}, "NOPE"), ("look", {}, "Error: fine")))
    assert [step.error for step in episode.steps] == ["NOPE", None]


def test_a_reused_call_id_pairs_with_the_nearest_call(memory):
    messages = [
        user("Go"),
        call("never"),
        call("first"),
        result(""),
        call("second"),
        result("Error: no"),
        result("?", "z"),
    ]
    steps = memory.get(memory.record_run(messages).id).steps
    assert [(s.name, s.result, s.error) for s in steps] == [
        ("never", None, None),
        ("first", "", None),
        ("second", None, "Error: no"),
    ]


def test_broken_arguments_are_recorded_as_written(memory):
    message = call("pay")
    message["tool_calls"][0]["function"]["arguments"] = '{"amount": '
    assert memory.record_run([user("Pay"), message]).steps[0].arguments == '{"amount": '


def test_writing_an_id_again_replaces_the_record(memory):
    memory.record_run(run("Pay the rent", ("pay", {}, "Error: declined")), id="r", status="failure")
    memory.record_run(run("Book a table", ("book", {}, "ok")), id="r")
    assert [(episode.id, episode.status) for episode in memory.episodes()] == [("r", "unknown")]
    assert not memory.recall("Pay the rent", tools=["pay"])


def test_a_malformed_message_is_refused_with_its_position(memory):
    with pytest.raises(InvalidInputError, match=r"messages\[1\].*tool_call_id"):
        memory.record_run([user("Go"), {"role": "tool", "content": "x"}])
    assert memory.episodes() == []


def test_turn_level_stores_turns_that_go_with_their_task(location, embedder):
    with Hindsight(location, embedder=embedder, write_strategy="turn_level") as hindsight:
        memory = hindsight.scope()
        memory.record_run([user("My dog is Rex"), assistant("Noted"), user("Bye")], id="r")
        memory.record_run([user("My dog is Rex"), assistant("Noted")], id="r")
        assert sorted((e.speaker, e.text) for e in memory.episodes(kind="turn")) == [
            ("assistant", "Noted"),
            ("user", "My dog is Rex"),
        ]
        memory.forget("r")
        assert memory.episodes() == []


def test_recalled_blocks_are_not_stored_again(memory):
    memory.remember("The gate code changes monthly")
    prompt = memory.recall("gate code").to_prompt()
    episode = memory.record_run([user(f"{prompt}\n\nOpen the door"), call("look"), result(prompt)])
    assert (episode.request, episode.steps[0].result) == ("Open the door", "")


def test_a_summary_quotes_the_report_and_not_the_farewell(memory):
    messages = [
        user("Cancel my order"),
        assistant("Before I can do that, I need you to tell me which of your several open orders you mean."),
        *run("The kettle", ("cancel", {"order": 7}, "ok")),
        assistant("Order 7 is cancelled and refunded."),
        user("Thanks"),
        assistant("You're welcome!"),
    ]
    assert memory.record_run(messages).text.endswith("answered: Order 7 is cancelled and refunded.")
