"""Replays agent histories through Hindsight, trim_messages and SummarizationMiddleware, and checks every view.

No real language model runs. Where one is needed it is scripted: it copies the user's lines and the latest names out of
its prompt, by the very rule that the views are checked with. So those rows show what an ideal summariser is given and
what is kept around it, not how well a model writes.
"""

import argparse
import html
import json
import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from hindsight_core import Hindsight

LEGEND = """\
valid: calls and results pair up, and the view is within the budget (+25%, as token estimates differ)
requests: the first and the latest request are visible      recent: so are the last three messages
names: of the paths, ids and long names that the next call reuses, those visible
stable: the view only adds to the one before, as prompt caches need
(scripted): the summarising model is a script"""
COLUMNS = ("valid", "requests", "recent", "names", "stable")
PIECE = re.compile(r"[\w./@-]{6,}")
IS_NAME = re.compile(r"/.*\.\w+$|[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z][a-z]+[A-Z]")
# A user's words in Hindsight's prompt, in the middleware's, and in the script's own earlier summary.
USER_WORDS = re.compile(r'^(?:user|Asked): (.+)|<message type="human">(?!Here is a summary)((?s:.*?))</message>', re.M)


def one_line(text):
    return " ".join(text.split())


def names_in(text):
    return [name for piece in PIECE.findall(text) if IS_NAME.search(name := piece.strip("."))]


class CopyingModel(SimpleChatModel):
    max_chars: int

    @property
    def _llm_type(self):
        return "scripted"

    def _call(self, messages, *_, **__):
        prompt = "\n".join(message.text for message in messages)
        said = (one_line(html.unescape("".join(found)))[:300] for found in USER_WORDS.findall(prompt))
        lines = [f"Asked: {words}" for words in dict.fromkeys(said)]
        while len("".join(lines[2:])) > self.max_chars // 3:
            del lines[1]
        asked = "\n".join(lines)
        names = " ".join(dict.fromkeys(reversed(names_in(prompt))))[: self.max_chars - len(asked)]
        return f"USER_CONTEXT:\n{asked}\nTASK_TRACKING: under way\nCURRENT_STATE: {' '.join(names.split()[::-1])}"


class Trimming:
    def __init__(self, max_tokens, **settings):
        self.settings = {"max_tokens": max_tokens, "token_counter": count_tokens_approximately, **settings}
        self.messages = []

    def append(self, message):
        self.messages += convert_to_messages([message])

    def view(self):
        return trim_messages(self.messages, strategy="last", include_system=True, **self.settings)


class Summarizing:
    """As under `create_agent`: the system prompt stands outside the state, which the middleware overwrites."""

    def __init__(self, max_tokens, model, **settings):
        self.middleware = SummarizationMiddleware(
            model, trigger=("tokens", max_tokens), keep=("tokens", max_tokens * 35 // 100), **settings
        )
        self.system, self.messages = [], []

    def append(self, message):
        (self.system if message["role"] == "system" else self.messages).extend(convert_to_messages([message]))

    def view(self):
        if update := self.middleware.before_model({"messages": self.messages}, None):
            self.messages = update["messages"][1:]
        return self.system + self.messages


def arguments_text(message):
    texts = []
    for call in message.get("tool_calls") or []:
        texts += map(str, json.loads(call["function"]["arguments"] or "{}").values())
    return "\n".join(texts)


def full_text(message):
    return f"{message.get('content') or ''}\n{arguments_text(message)}"


def pairs_up(view):
    expected = []
    for message in view:
        if message["role"] != "tool":
            if expected:
                return False
            expected = [call["id"] for call in message.get("tool_calls") or []]
        elif message["tool_call_id"] in expected:
            expected.remove(message["tool_call_id"])
        else:
            return False
    return not expected


def replay(contender, messages, max_tokens, scores):
    known, requests, last_view = set(), [], []
    for position, message in enumerate(messages):
        if message["role"] == "assistant":
            start = time.perf_counter()
            view = contender.view()
            scores["ms"].append(1000 * (time.perf_counter() - start))
            view = view if view and isinstance(view[0], dict) else convert_to_openai_messages(view)
            texts = list(map(full_text, view))
            shown = "\n".join(texts)
            recent = messages[max(position - 3, 0) : position]
            scores["valid"].append(pairs_up(view) and len(shown) <= 5 * max_tokens)
            words = one_line(shown)
            scores["requests"].append(all(one_line(text)[:200] in words for text in requests[:1] + requests[-1:]))
            scores["recent"].append(all((earlier["content"] or "")[:100] in shown for earlier in recent))
            scores["names"] += [name in shown for name in known.intersection(names_in(arguments_text(message)))]
            scores["stable"].append(texts[: len(last_view)] == last_view)
            last_view = texts
        elif message["role"] == "user":
            requests.append(message["content"])
        known.update(names_in(full_text(message)))
        contender.append(message)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help='JSON Lines, each line with "messages" in OpenAI\'s chat format')
    parser.add_argument("--max-tokens", type=int, default=8_000)
    given = parser.parse_args()
    histories = [json.loads(line)["messages"] for line in given.data.read_text("utf-8").split("\n") if line.strip()]
    budget = given.max_tokens
    model = CopyingModel(max_chars=4 * budget * 30 // 100)
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db") as hindsight:
        memory = hindsight.scope()
        contenders = {
            "Hindsight, no model": lambda id: memory.session(f"plain {id}", max_tokens=budget),
            "Hindsight (scripted)": lambda id: memory.session(f"model {id}", max_tokens=budget, llm=model),
            "trim_messages": lambda id: Trimming(budget, start_on=("human", "ai")),
            "  start_on='human'": lambda id: Trimming(budget, start_on="human"),
            "SummarizationMiddleware (scripted)": lambda id: Summarizing(budget, model),
            "  trim_tokens_to_summarize=None": lambda id: Summarizing(budget, model, trim_tokens_to_summarize=None),
        }
        print(f"{'':<36}{''.join(f'{column:>10}' for column in COLUMNS)}{'ms a view':>11}")
        for name, start in contenders.items():
            scores = defaultdict(list)
            for id, messages in enumerate(histories):
                replay(start(id), messages, budget, scores)
            figures = "".join(
                f"{mean(scores[column]):>10.3f}" if scores[column] else f"{'-':>10}" for column in COLUMNS
            )
            print(f"{name:<36}{figures}{mean(scores['ms']):>11.1f}")
    print(f"\n{LEGEND}")


if __name__ == "__main__":
    main()
