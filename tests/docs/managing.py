from tests.support.langchain_agents import scripted
from tests.support.llamaindex_models import ScriptedLLM


def prepare(request):
    return {"model": scripted("On Friday."), "llm": ScriptedLLM(replies=["On Friday."])}


def check(names):
    with names["hindsight"]:
        assert len(names["memory"].episodes(kind="turn", where={"project": "loom"})) == 4
        assert len(names["memory"].episodes(where={"app": "web"})) == 2
