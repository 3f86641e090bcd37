"""A summary as long-term memory needs it: what the conversation was about, without the lists that would drown that."""

import re

from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import clip
from hindsight_core.working.summaries.sections import NAME_SECTIONS, OUTCOME, parse, write

_MAX_TOKENS = 400
_TOPIC_CHARS = 300
_MOST_CALLS = 4
_MOST_NAMES = 4
_HEADING = re.compile(r"^[A-Z_]+:", re.MULTILINE)


def gist(task: str, summary: str) -> str:
    topic = inert_line(clip(task, _TOPIC_CHARS))
    sections = {
        name: lines[-_MOST_NAMES:] if name in NAME_SECTIONS else [line for line in lines if line[2:] not in topic]
        for name, lines in parse(summary).items()
        if name != "NAMES_SEEN"
    }
    steps = sections.get("TASK_TRACKING", [])
    # A few calls tell what was done. The last few of many do not, and pull the text's meaning away from its topic.
    if sum(OUTCOME in line for line in steps) > _MOST_CALLS:
        sections["TASK_TRACKING"] = [line for line in steps if OUTCOME not in line]
    text = _HEADING.sub(lambda heading: heading[0].replace("_", " ").capitalize(), write(sections, _MAX_TOKENS))
    return f"{topic}\n{text}".strip()
