"""What the summariser with no model leaves out or corrects, so that its lines do not mislead."""

import json

from hindsight_core.working import ExtractiveSummarizingCondenser, Span


def ran(command, output, is_error=False):
    call = {"id": "c", "type": "function", "function": {"name": "sh", "arguments": json.dumps({"command": command})}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "name": "sh", "content": output, "is_error": is_error},
    ]


def summary(messages, previous=None):
    span = Span(messages=messages, previous=previous, task="", max_tokens=1_000)
    return ExtractiveSummarizingCondenser().summarize(span)


def test_a_failure_is_marked_once_the_same_call_has_worked():
    text = summary([*ran("make", "fine"), *ran("make", "no rule", True), *ran("lint", "too long", True)])
    assert "sh(command=make) -> failed: no rule" in text
    for _ in range(2):
        text = summary(ran("make", "fine"), text)
        assert "sh(command=make) -> worked later; first failed: no rule" in text
        assert "sh(command=lint) -> failed: too long" in text


def test_a_file_is_listed_once_and_colour_codes_are_no_names():
    text = summary(
        [*ran("cat theme.ts", "\x1b[38;5;255mBRIGHT\x1b[0m"), *ran("cat src/ui/theme.ts", "see ui/theme.ts")]
    )
    assert text.endswith("\nFILES_AND_LINKS: src/ui/theme.ts")
