"""The view is a list that a provider accepts."""

import pytest

from tests.support.chats import assistant, calling, result, rough_tokens, rounds, system, unanswered_at_end, user

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 50_000}}


@pytest.fixture
def view_of(memory):
    def view(messages, **options):
        session = memory.session("chat", **options)
        session.replace(messages)
        shown = session.view()
        assert session.messages() == messages
        assert session.view() == shown
        return shown

    return view


def test_a_sound_history_is_shown_as_it_is(view_of):
    messages = [system(), user("hi"), calling("a", "b"), result("b"), result("a", ""), assistant("done")]
    assert view_of(messages) == messages


def test_ten_parallel_calls_stay_or_go_whole(view_of):
    ids = [f"c{n}" for n in range(10)]
    group = [calling(*ids), *map(result, ids)]
    assert view_of([system(), user("go"), *group], max_events=6)[-11:] == group
    later = view_of([system(), user("go"), *group, assistant("done"), user("next")], max_events=6)
    assert len(later) <= 6
    assert not any(message["role"] == "tool" or message.get("tool_calls") for message in later)


def test_orphaned_and_repeated_results_are_left_out(view_of):
    messages = [user("go"), result("y"), calling("a"), result("a", "first"), result("z"), result("a", "second")]
    assert view_of(messages) == [user("go"), calling("a"), result("a", "first")]


def test_calls_at_the_tail_are_running_and_never_cut(view_of):
    running = [calling("a", "b", text="x" * 9_000), result("a")]
    view = view_of([user("go"), *rounds(20), *running], max_tokens=500)
    assert view[-2:] == running
    assert unanswered_at_end(view) == ["b"]


@pytest.mark.parametrize("later", [user("stop"), assistant("never mind"), system("be brief")])
def test_a_call_left_behind_is_interrupted(view_of, later):
    view = view_of([user("go"), calling("a", "b"), result("a"), later])
    assert [message.get("tool_call_id") for message in view] == [None, None, "a", "b", None]
    assert "interrupted" in view[3]["content"]


def test_an_aborted_answer_interrupts_for_good(view_of):
    view = view_of([user("go"), *rounds(20), calling("a"), assistant("")], max_events=12)
    assert "interrupted" in view[-1]["content"]


def test_a_late_result_moves_up_to_its_call(view_of):
    view = view_of([user("go"), calling("a"), user("hurry"), result("a", "late")])
    assert view == [user("go"), calling("a"), result("a", "late"), user("hurry")]


def test_a_reused_id_pairs_with_the_nearest_call(view_of):
    view = view_of([user("go"), calling("a", n=1), calling("a", n=2), result("a", "two")])
    assert "interrupted" in view[2]["content"]
    assert view[3:] == [calling("a", n=2), result("a", "two")]


def test_calls_of_one_message_that_share_an_id_are_told_apart(view_of):
    view = view_of([user("go"), calling("a", "a"), result("a", "one"), result("a", "two")])
    assert unanswered_at_end(view) == []
    assert [message["content"] for message in view[2:]] == ["one", "two"]


def test_what_providers_refuse_is_mended(view_of):
    messages = [user("go"), assistant(""), assistant("a") | {"tool_calls": []}, calling("a"), result("a", None)]
    assert view_of(messages) == [user("go"), assistant("a"), calling("a"), result("a", "")]


def test_a_result_larger_than_the_budget_is_shortened_and_the_question_kept(view_of):
    question = user("What does the log say? " * 20)
    view = view_of([question, calling("a"), result("a", f"START {'x ' * 50_000} END")], max_tokens=500)
    assert view[0] == question
    assert view[2]["content"].startswith("START")
    assert view[2]["content"].endswith("END")
    assert 400 < rough_tokens(view) <= 500


@pytest.mark.parametrize("max_tokens", [10, 40, 100, 300])
def test_under_a_tiny_budget_the_system_prompt_comes_first_and_then_a_user(view_of, max_tokens):
    turns = [message for n in range(50) for message in (user(f"question {n}"), assistant(f"answer {n}"))]
    view = view_of([system(), *turns], max_tokens=max_tokens)
    assert view[:2] == [system(), user("question 0")]
    assert view[-2:] == turns[-2:]


def test_after_a_cut_a_greeting_does_not_open_the_view(view_of):
    view = view_of([system(), assistant("Hello!"), user("go"), *rounds(20)], max_events=12)
    assert [message["role"] for message in view[:2]] == ["system", "user"]


def test_long_text_is_shortened_from_the_middle_but_never_the_system_prompt(view_of):
    text = f"START {'word ' * 2_000} src/hidden/file.py {'word ' * 2_000} END"
    prompt, request = view_of([system(text), user(text)])
    assert prompt == system(text)
    assert 7_900 < len(request["content"]) <= 8_000
    assert request["content"].startswith("START")
    assert request["content"].endswith("END")
    assert "src/hidden/file.py" in request["content"]


def test_images_are_kept_or_noted(view_of):
    message = user([{"type": "text", "text": "look"}, IMAGE])
    assert view_of([message], max_tokens=2_000) == [message]
    [blind] = view_of([message], vision=False)
    assert [part["type"] for part in blind["content"]] == ["text", "text"]
    assert "image" in blind["content"][1]["text"]


def test_thinking_signatures_and_unknown_fields_are_untouched(view_of):
    thinking = {"type": "thinking", "thinking": "hm " * 500, "signature": "s" * 900}
    message = calling("a") | {"content": [thinking, {"type": "text", "text": "t" * 500, "cache": 1}], "x": {"y": [1]}}
    message["tool_calls"][0]["extra_content"] = {"thought_signature": "g" * 900}
    shown = view_of([user("go"), message, result("a")], max_message_chars=100)[1]
    assert shown["content"][0] == thinking
    assert len(shown["content"][1]["text"]) <= 100
    assert shown["content"][1]["cache"] == 1
    assert shown | {"content": None} == message | {"content": None}


def test_filters_hide_and_rewrite_without_breaking_pairs(view_of):
    def hide_debugging(message):
        return None if "debug" in str(message.get("tool_calls")) else message

    def shout(message):
        message["content"] = message["content"].upper()
        return message

    messages = [user("go"), calling("a", tool="debug"), result("a"), assistant("done")]
    assert view_of(messages, filters=[hide_debugging, shout]) == [user("GO"), assistant("DONE")]
