"""What is left of an old request, and of an old attachment."""

import pytest

WIPE, DONE = "Wipe the staging database", "Done: staging is empty."
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "wipe", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "ok"}
SYSTEM = {"role": "system", "content": "Be brief."}
URL = "https://files.example.com/7f3a/receipt.png"


def user(content):
    return {"role": "user", "content": content}


def said(content):
    return {"role": "assistant", "content": content}


def view_after(session, opening, requests=150):
    session.extend(opening)
    for number in range(requests):
        session.append(user(f"What is {number} squared?"))
        session.view()
        session.append(said(f"It is {number**2}."))
    return "\n".join(str(message.get("content")) for message in session.view())


@pytest.mark.parametrize("options", [{}, {"max_tokens": 400}, {"condensers": ["conversation_window"]}])
@pytest.mark.parametrize(
    "opening",
    [
        [user(WIPE), CALL, RESULT, said(DONE)],
        [SYSTEM, said("Hello."), user(WIPE), said(DONE)],
        [user(WIPE), *[CALL, RESULT] * 60, said(DONE)],
        [user(WIPE), said("Are you sure?"), user("Yes"), CALL, RESULT, said(DONE)],
    ],
    ids=["tool", "greeting", "long", "confirmed"],
)
def test_a_done_request_is_shown_as_done(memory, opening, options):
    view = view_after(memory.session("chat", **options), opening)
    assert WIPE in view
    assert (f'was answered: "{DONE}"' if "condensers" not in options else DONE) in view


def test_a_request_under_way_or_broken_off_is_not_marked(memory):
    assert "was answered" not in view_after(memory.session("a"), [user(WIPE), *[CALL, RESULT] * 60], requests=0)
    assert "was answered" not in view_after(memory.session("b"), [user(WIPE), CALL, RESULT, CALL])


def test_an_older_record_gives_no_other_answer_to_the_first_request(memory):
    session = memory.session("chat")
    view_after(session, [SYSTEM, user(WIPE), said(DONE)], requests=50)
    exported = session.export()
    for record in exported["condensations"]:
        del record["first_answer"]
    older = memory.session("older")
    older.restore(exported)
    assert "was answered" not in view_after(older, [], requests=50)


@pytest.mark.parametrize(
    ("part", "address"),
    [
        ({"type": "image_url", "image_url": {"url": URL}}, URL),
        ({"type": "input_image", "image_url": URL}, URL),
        ({"type": "image", "source": {"type": "url", "url": URL}}, URL),
        ({"type": "image", "url": f"{URL}?v={'a1' * 500}"}, f"{URL}?v={'a1' * 500}"),
        ({"type": "file", "file": {"file_id": "file-9Xk2", "filename": "receipt.pdf"}}, "file-9Xk2, receipt.pdf"),
        ({"type": "media", "file_uri": "gs://bucket/receipt.mp4"}, "gs://bucket/receipt.mp4"),
        ({"type": "text", "text": f"{URL}?v={'a1' * 500}"}, f"{URL}?v={'a1' * 500}"),
    ],
    ids=["openai", "responses", "anthropic", "long", "file", "gemini", "text"],
)
def test_an_address_can_be_looked_up(memory, part, address):
    session = memory.session("chat")
    sent = user([{"type": "text", "text": "From the garage"}, part])
    view_after(session, [user("Hello"), said("Hello."), sent, said("Seen.")], requests=50)
    assert [query for query in ("garage", "receipt", "#2") if address not in session.look_up(query)] == []


def test_the_summary_has_an_address_and_no_inline_data(memory):
    session = memory.session("chat")
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in (URL, "data:image/png;base64,AAAA")]
    view = view_after(session, [user("Hello"), said("Hello."), user(parts), said("Seen.")])
    assert URL in view
    assert "base64" not in view + session.look_up("#2")
