import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "general-tools.md").read_text("utf-8")


def check(names):
    """The output on the page is the real one, but for its date."""
    assert re.sub(r"\d{4}-\d\d-\d\d", "2026-12-30", names["found"].to_prompt()) in PAGE
