"""One request and many tool rounds, which LlamaIndex's agents would keep to themselves. The model is scripted."""

import pytest

from hindsight_core.text.sizes import estimate_tokens
from hindsight_llamaindex import HindsightMemory
from tests.llamaindex.test_agents import MAKERS, only_task
from tests.support.llamaindex_models import Use, text_of

REQUEST = "Read the whole ledger. Never write to it."
ROUNDS = 14


def read(page: int) -> str:
    """Read a page of the ledger."""
    if page == 1:
        raise PermissionError("sealed")
    return f"Page {page} begins. " + "Sundry entries follow. " * 80


@pytest.mark.parametrize("kind", MAKERS)
async def test_a_run_is_condensed_as_it_goes(kind, llm, memory):
    memory.remember("Read the ledger by candlelight")
    chat = HindsightMemory.from_defaults(memory, token_limit=3_500, recall_tokens=200, strict=True)
    llm.replies = [*(Use("read", {"page": page}) for page in range(ROUNDS)), "All read."]

    assert str(await MAKERS[kind](llm=llm, tools=[read]).run(REQUEST, memory=chat)) == "All read."

    for page, prompt in enumerate(llm.prompts):
        assert estimate_tokens(text_of(prompt)) <= 3_500
        [request] = [message for message in prompt if REQUEST in (message.content or "")]
        assert text_of(prompt).count("candlelight") == request.content.count("candlelight") == 1
        if page > 2:
            assert text_of(prompt).count(f"Page {page - 1} begins") == 1
    assert "read(page=1) -> failed: " in llm.last_prompt
    roles = [message.role.value for message in chat.get_all()]
    assert roles == ["user", *["assistant", "user" if kind == "react" else "tool"] * ROUNDS, "assistant"]
    assert [step.arguments["page"] for step in only_task(memory).steps] == list(range(ROUNDS))


async def test_a_react_agents_rounds_come_back_as_plain_text(llm, chat):
    llm.replies = [Use("read", {"page": 1}), "It is sealed."]
    await MAKERS["react"](llm=llm, tools=[read]).run(REQUEST, memory=chat)
    action, observation = llm.prompts[-1][-2:]
    assert "Action: read" in action.content
    assert (observation.role, observation.content) == ("user", "Observation: sealed")
    for message in (action, observation):
        assert ([block.block_type for block in message.blocks], message.additional_kwargs) == (["text"], {})


async def test_the_turn_after_a_crash_sees_what_was_done(llm, chat):
    llm.replies = [Use("read", {"page": 0}), TimeoutError()]
    agent = MAKERS["function"](llm=llm, tools=[read])
    with pytest.raises(TimeoutError):
        await agent.run(REQUEST, memory=chat)
    await agent.run("Carry on", memory=chat)
    assert [message.role.value for message in llm.prompts[-1]] == ["user", "assistant", "tool", "assistant", "user"]
