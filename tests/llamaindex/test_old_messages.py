"""A long chat's first request and attachments, in a real agent. The chat model is scripted."""

import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ChatMessage, DocumentBlock, ImageBlock, TextBlock

from hindsight_llamaindex import HindsightMemory
from tests.support.llamaindex_models import ScriptedLLM, Use

IMAGE, FILE = "https://files.example.com/7f3a/scan.png", "https://files.example.com/7f3a/bill.pdf"


def wipe() -> str:
    """Wipe staging."""
    return "ok"


def test_the_request_is_marked_done_and_attachments_can_be_looked_up(memory):
    chat, llm = HindsightMemory.from_defaults(memory, "chat", strict=True), ScriptedLLM(replies=[Use("wipe"), "Wiped."])
    agent = FunctionAgent(llm=llm, tools=[wipe])

    async def talk():
        await agent.run("Wipe the staging database", memory=chat)
        blocks = [TextBlock(text="From the garage"), ImageBlock(url=IMAGE), DocumentBlock(url=FILE)]
        later = [ChatMessage(role=role, content=f"Line {n}") for n in range(50) for role in ("assistant", "user")]
        await chat.aput_messages([ChatMessage(blocks=blocks), *later[:-1]])
        await agent.run("What now?", memory=chat)

    asyncio.run(talk())
    assert 'was answered: "Wiped."' in llm.last_prompt
    assert f"[image: {IMAGE}]\n[file: {FILE}]" in memory.session("chat").look_up("garage")
