from pathlib import Path


def check(names):
    assert f"```text\n{names['prompt']}\n```" in (Path(__file__).parents[2] / "docs/profile.md").read_text("utf-8")
    assert [entry.text for entry in names["memory"].profile()][1:] == [
        "We moved to Berlin last week.",
        "Answer in French",
    ]
    names["hindsight"].close()
    names["without"].close()
