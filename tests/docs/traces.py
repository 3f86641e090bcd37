from tests.support.langchain_agents import scripted


def prepare(request):
    return {"model": scripted("Peanuts.")}


def check(names):
    with names["hindsight"]:
        assert names["model"].prompt() == f"{names['trace'].prompt}\n\nWhat am I allergic to?"
