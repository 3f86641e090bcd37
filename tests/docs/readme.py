import re
from pathlib import Path

from tests.docs.tutorial import steady
from tests.support.langchain_agents import calls, refund, scripted
from tests.support.llamaindex_models import ScriptedLLM


def prepare(request):
    refunding = calls("refund", "first", order=1042), calls("refund", "second", order=1042, delay=5), "Refunded."
    model = scripted("OK.", *refunding, "On its way.")
    return {"model": model, "tools": [refund], "llm": ScriptedLLM(replies=["Yes."])}


def check(names):
    [shown] = re.findall(r"(?ms)^```text\n(.*?)\n```", (Path(__file__).parents[2] / "README.md").read_text("utf-8"))
    assert steady(names["model"].prompt()) == steady(shown)
    assert "Refund order 1042" in names["llm"].last_prompt
