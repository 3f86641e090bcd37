"""A long thread's first request and attachment, in a real agent. The chat model is scripted."""

from langchain_core.messages import HumanMessage

from tests.support.langchain_agents import ask, calls, scripted, thread

URL = "https://files.example.com/7f3a/scan.png"


def test_the_request_is_marked_done_and_the_image_can_be_looked_up(run, agent):
    model = scripted(
        calls("track", order=7), "Cancelled it.", *["Fine."] * 13, calls("look_up_history", query="garage")
    )
    model.replies.append("Found.")
    chat = agent(model, saved=True, working={"max_events": 12})
    run.invoke(chat, ask("Cancel order 7"), thread())
    sent = HumanMessage([{"type": "text", "text": "From the garage"}, {"type": "image", "url": URL}])
    run.invoke(chat, {"messages": [sent]}, thread())
    for number in range(13):
        run.invoke(chat, ask(f"Question {number}"), thread())
    assert 'was answered: "Cancelled it."' in model.prompt()
    assert f"[image: {URL}]" in model.prompts[-1][-1].text
