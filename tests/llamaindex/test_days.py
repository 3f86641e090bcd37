"""An agent's user has their own days. The chat model is scripted."""

import asyncio

import pytest
from llama_index.core.agent.workflow import FunctionAgent

from hindsight_llamaindex import HindsightMemory
from tests.support.days import ZONE, assert_shows_yesterday, live_three_days
from tests.support.llamaindex_models import ScriptedLLM


@pytest.mark.parametrize("by_scope", [True, False])
def test_yesterday_is_the_users(hindsight, by_scope):
    day, llm = live_three_days(hindsight.scope("bob")), ScriptedLLM()
    given = {"memory": hindsight.scope("bob", timezone=ZONE)} if by_scope else {"memory": hindsight, "timezone": ZONE}

    async def talk():
        chat = HindsightMemory.from_defaults(user_id="bob", strict=True, **given)
        await FunctionAgent(llm=llm).run("¿Qué hice ayer?", memory=chat)

    asyncio.run(talk())
    assert_shows_yesterday(llm.last_prompt, day)
