from tests.support.langchain_agents import calls, refund, scripted


def reply(prompt):
    if prompt[-1].type == "tool":
        return "Refunded." if prompt[-1].text == "refunded" else calls("refund", order=1, delay=2)
    return calls("refund", order=1) if prompt[-1].text.splitlines()[-1].startswith("Refund order") else "Yes."


def prepare(request):
    return {"model": scripted(reply), "tools": [refund]}


def check(names):
    with names["hindsight"] as hindsight:
        [bob], [carol] = (hindsight.scope(user, "support").episodes() for user in ("bob", "carol"))
        assert (bob.status, bob.task_type) == ("success", "refund")
        assert "delay=2" in carol.lesson
        assert "Refund order 1042" in names["episodes"][0].page_content
        assert "Refund order 1042" in names["model"].prompt()
