"""The chat model of the LangChain examples: yours if LLM_API_KEY is set, or else a script that reads its prompt."""

import os
import re
import sys
from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

SCRIPTED_NOTICE = "The model is scripted, and acts only on what is in its prompt. Set LLM_API_KEY to use your own."


class ScriptedModel(BaseChatModel):
    script: Callable

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self.script(messages))])


def chat_model(script):
    if not os.environ.get("LLM_API_KEY"):
        return ScriptedModel(script=script)
    try:
        from langchain_openai import ChatOpenAI
    except ModuleNotFoundError:
        sys.exit("Your own model needs langchain-openai. Run: pip install langchain-openai")
    return ChatOpenAI(
        model=os.environ.get("LLM_MODEL") or "gpt-4o-mini",
        api_key=os.environ["LLM_API_KEY"],
        base_url=os.environ.get("LLM_API_BASE") or None,
    )


def stock_clerk(messages):
    """Takes any advice in its prompt about a delay. Without that, it slows down only once it has been refused."""
    last = messages[-1]
    if last.type == "tool" and "429" not in last.text:
        return AIMessage(f"In stock: {last.text}.")
    advice = re.search(r"worked with delay=(\d+(?:\.\d+)?)", messages[0].text)
    arguments = {"items": messages[0].text.rpartition(": ")[2].split(", ")}
    if advice or last.type == "tool":
        arguments["delay"] = float(advice[1]) if advice else 0.25
    return AIMessage("", tool_calls=[{"name": "check_stock", "args": arguments, "id": f"call-{len(messages)}"}])


def home_assistant(messages):
    """Asks for the forecast in the last home that its prompt names. With none, it has to ask the user."""
    last = messages[-1]
    if last.type == "tool":
        return AIMessage(last.text)
    if "umbrella" not in last.text.rpartition("\n\n")[2]:
        return AIMessage("Here is an idea: a good book.")
    profile = last.text.partition("</recalled_profile>")[0]
    if not (homes := re.findall(r"(?:live in|moved to) (\w+)", profile)):
        return AIMessage("Where are you?")
    return AIMessage("", tool_calls=[{"name": "forecast", "args": {"city": homes[-1]}, "id": "call-1"}])


def support_agent(messages):
    """Quotes the first document and the first episode in its prompt, and admits to what is missing."""
    prompt = "\n".join(message.text for message in messages)
    policy = re.search(r"^\[1\].*\n +(.+)", prompt, re.MULTILINE)
    earlier = re.search(r"<recalled_episodes>\n.*\n- (\S+) .*?\] ([^;]+)", prompt)
    parts = [
        f'I am sorry. On {earlier[1]} you told us: "{earlier[2]}"' if earlier else "I have no earlier contact on file.",
        f'Our policy says: "{policy[1]}" [1]' if policy else "I found no policy on this.",
    ]
    return AIMessage("\n".join(parts))
