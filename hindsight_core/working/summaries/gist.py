"""A summary as long-term memory needs it: what the conversation was about, without the lists that would drown that."""

from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import clip
from hindsight_core.working.summaries.sections import NAME_SECTIONS, OUTCOME, parse, write

_MAX_TOKENS = 400
_TOPIC_CHARS = 300
_MOST_CALLS = 2
_MOST_NAMES = 4


def gist(task: str, summary: str) -> str:
    topic = inert_line(clip(task, _TOPIC_CHARS))
    sections = {
        name: lines[-_MOST_NAMES:] if name in NAME_SECTIONS else [line for line in lines if line != f"- {topic}"]
        for name, lines in parse(summary).items()
        if name != "NAMES_SEEN"
    }
    steps = sections.get("TASK_TRACKING", [])
    old_calls = set([line for line in steps if OUTCOME in line][:-_MOST_CALLS])
    sections["TASK_TRACKING"] = [line for line in steps if line not in old_calls]
    return f"{topic}\n{write(sections, _MAX_TOKENS)}".strip()
