"""A real shell, and a scripted chat model."""

from pathlib import Path

from tests.deep_agents.shop import delegate, run_tests_as_told, shop_in
from tests.support.langchain_agents import scripted

PAGE = (Path(__file__).parents[2] / "docs" / "deepagents.md").read_text("utf-8")


def reply(prompt):
    is_to_delegate = prompt[-1].text.endswith("Have the project checked")
    return delegate("Run the unit tests") if is_to_delegate else run_tests_as_told(prompt)


def prepare(request):
    return {"model": scripted(reply), "backend": shop_in(Path("shop").resolve())}


def check(names):
    with names["hindsight"]:
        [lesson] = names["memory"].lessons()
        assert f"```text\n{lesson.text}\n```" in PAGE
        [errand] = [task for task in names["memory"].episodes(kind="task") if task.speaker == "agent"]
        assert [step.error for step in names["memory"].get(errand.id).steps] == [None]
