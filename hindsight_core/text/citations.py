"""Takes the citation marks out of an old answer, where they would pass for those of today's documents."""

import re

_CODE_OR_MARKS = re.compile(
    r"`[^`\n]{1,300}`"
    # An index follows its name directly, and a list follows "=" or a bracket, or is what the sentence is about.
    r"|(?P<marks>(?:(?<![=(\[,:\s])(?<!\bis)(?<!\breturns) |(?<=[\d.!?%。！？\u3040-\u9fff]))"
    r"(?:\[\^?[1-9]\d?(?:[,–-] ?[1-9]\d?){0,3}\](?:,? ?(?=\[\d))?)++(?!\()| ?【\d[^】\n]{0,40}】)"
)


def without_citations(text: str) -> str:
    if "[" not in text and "【" not in text:
        return text
    return _CODE_OR_MARKS.sub(lambda found: "" if found["marks"] else found[0], text)
