"""The page brings its own scripted model. Its outputs must be the real ones, but for what varies by run."""

import re
from pathlib import Path

from langchain_core.language_models import GenericFakeChatModel

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")


def steady(text):
    """Without dates, random ids, and the cosines in `explain`, whose last digit depends on the embedder's build."""
    return re.sub(r"\d{4}-\d\d-\d\d|\b[0-9a-f]{32}\b|\b0\.\d\d\b", "…", text)


def prepare(request):
    """Listens at the model itself, so that the page's own callback is checked too."""
    received, generate = [], GenericFakeChatModel._generate

    def listen(self, messages, *args, **options):
        result = generate(self, messages, *args, **options)
        received.append((messages, result.generations[0].message))
        return result

    request.getfixturevalue("monkeypatch").setattr(GenericFakeChatModel, "_generate", listen)
    return {"received": received, "read_output": request.getfixturevalue("capsys").readouterr}


def as_shown(messages):
    def words(message):
        return message.text or ", ".join(f"{call['name']}({call['args']})" for call in message.tool_calls)

    return "".join(f"[{message.type}] {words(message)}\n" for message in messages)


def check(names):
    outputs = [steady(text) for text in re.findall(r"(?ms)^```text\n(.*?)^```", PAGE)]
    assert steady(names["read_output"]().out) == "".join(outputs)

    last_prompts = [steady(as_shown(prompt)) for prompt, reply in names["received"] if not reply.tool_calls]
    assert last_prompts == [text for text in outputs if text.startswith("[human]")]

    before_the_second_booking, _ = names["received"][-3]
    assert [message.type for message in before_the_second_booking] == ["human"]
    assert "<recalled_lessons>" in before_the_second_booking[0].text
