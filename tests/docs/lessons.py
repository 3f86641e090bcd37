from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text("utf-8")


def check(names):
    """The outputs on the page are the real ones."""
    names["hindsight"].close()
    assert f"```text\n{names['found'].to_prompt()}\n```" in PAGE
    assert f"```text\n{names['report'].merges[0].practice.text}\n```" in PAGE
