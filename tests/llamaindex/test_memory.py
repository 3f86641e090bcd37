"""HindsightMemory's history, limits, outages and arguments. The model is scripted."""

import asyncio

import pytest
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.memory import BaseMemoryBlock, Memory, StaticMemoryBlock
from openai.types.chat import ChatCompletionMessageToolCall

from hindsight_core import AsyncMemory, Hindsight, InvalidInputError, StoreError
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.working import Session
from hindsight_llamaindex import HindsightMemory
from tests.support.llamaindex_models import Use
from tests.support.runs import run


def engine(llm, memory, **options):
    return SimpleChatEngine.from_defaults(llm=llm, memory=HindsightMemory.from_defaults(memory, **options))


def tool_message(text, id):
    return ChatMessage(text, role="tool", additional_kwargs={"tool_call_id": id})


def test_one_turn_is_recalled_in_another_conversation_and_the_first_goes_on(llm, location, embedder):
    with Hindsight(location, embedder=embedder) as hindsight:
        engine(llm, hindsight.scope("alice"), session_id="monday").chat("I am allergic to peanuts")
    with Hindsight(location, embedder=embedder) as hindsight:
        engine(llm, hindsight.scope("alice")).chat("Am I allergic to peanuts?")
        assert "I am allergic to peanuts" in llm.last_prompt
        engine(llm, hindsight.scope("bob"), session_id="monday").chat("Am I allergic to peanuts?")
        assert llm.last_prompt == "Am I allergic to peanuts?"
        engine(llm, hindsight.scope("alice"), session_id="monday").chat("Thanks")
        assert [message.content for message in llm.prompts[-1]] == ["I am allergic to peanuts", "Noted.", "Thanks"]


def test_what_the_history_shows_takes_no_place_in_recall(llm, memory):
    memory.remember("An old blue parcel was lost at sea in a storm")
    chatting = engine(llm, memory, top_k=2)
    for number in range(4):
        chatting.chat(f"blue parcel {number}")
    assert "lost at sea" in llm.last_prompt
    assert llm.last_prompt.count("blue parcel 2") == 1


def test_a_long_chat_stays_within_its_limit_and_whole_in_the_log(llm, memory):
    chat = HindsightMemory.from_defaults(memory, token_limit=1_500, strict=True)
    chatting = SimpleChatEngine.from_defaults(llm=llm, memory=chat, system_prompt="Be kind. " * 100)
    chatting.chat("Plan my trip to Lima")
    for number in range(30):
        chatting.chat(f"Day {number}: " + "walk along the coast and " * 10)
        assert estimate_tokens(llm.last_prompt) <= 1_500
        assert [message.role for message in llm.prompts[-1][:2]] == ["system", "user"]
    assert "Plan my trip to Lima" in llm.last_prompt
    assert len(llm.prompts[-1]) < len(chat.get_all()) == 62


async def test_an_agents_system_prompt_and_tools_count_toward_the_limit(llm, memory):
    def walk() -> str:
        return "done"

    walk.__doc__ = "Walks. " * 120
    chat = HindsightMemory.from_defaults(memory, token_limit=1_500, recall_tokens=0, strict=True)
    agent = FunctionAgent(llm=llm, tools=[walk], system_prompt="Be kind. " * 200)
    for number in range(8):
        await agent.run(f"Day {number}: " + "walk along the coast and " * 25, memory=chat)
        assert estimate_tokens(llm.last_prompt + str(llm.tools_seen)) <= 1_500


def test_history_that_is_handed_in_replaces_the_log_and_is_not_recorded(llm, chat, memory):
    chatting = SimpleChatEngine.from_defaults(llm=llm, memory=chat)
    chatting.chat("First")
    chatting.chat("Second", chat_history=[ChatMessage("Given"), ChatMessage("Fine", role="assistant")])
    assert [message.content for message in chat.get_all()] == ["Given", "Fine", "Second", "Noted."]
    chatting.reset()
    assert chat.get_all() == []
    assert {episode.text for episode in memory.episodes()} == {"First", "Second", "Noted."}


def test_messages_come_back_as_they_went_in(chat):
    messages = [
        ChatMessage(blocks=[TextBlock(text="Look"), ImageBlock(url="https://example.org/a.png")]),
        ChatMessage(
            role="assistant",
            blocks=[
                ThinkingBlock(content="Hmm", additional_information={"signature": "abc"}),
                ToolCallBlock(tool_call_id="a", tool_name="zoom", tool_kwargs={"by": 2}),
            ],
            additional_kwargs={"cache": {"on": True}},
        ),
        tool_message("zoomed", "a"),
        ChatMessage("A cat.", role="model"),
    ]
    chat.set(messages)
    chat.get()[1].additional_kwargs["cache"]["on"] = False
    assert chat.get() == chat.get_all() == messages


def test_calls_that_a_provider_keeps_in_additional_kwargs_keep_their_results(chat, memory):
    call = ChatCompletionMessageToolCall(id="a", type="function", function={"name": "zoom", "arguments": '{"by": 2}'})
    asking = ChatMessage(role="assistant", additional_kwargs={"tool_calls": [call]})
    chat.put_messages(
        [ChatMessage("Look"), asking, tool_message("zoomed", "a"), ChatMessage("A cat", role="assistant")]
    )
    _, asked, result, _ = chat.get()
    assert (asked.additional_kwargs["tool_calls"], asked.blocks) == ([call.model_dump()], [])
    assert result == tool_message("zoomed", "a")
    [task] = memory.episodes()
    assert [(step.name, step.arguments) for step in memory.get(task.id).steps] == [("zoom", {"by": 2})]


def test_a_log_written_through_the_core_can_be_read(chat, memory):
    memory.session("chat-1").extend(run("Refund 7", ("refund", {"order": 7}, "done")))
    assert chat.get()[1].blocks == [ToolCallBlock(tool_call_id="call", tool_name="refund", tool_kwargs={"order": 7})]


def test_used_by_hand_it_recalls_for_the_input(chat, memory):
    memory.remember("My parcel is blue")
    assert "My parcel is blue" in chat.get(input="Is my parcel blue?")[-1].content
    chat.put(ChatMessage("Is my parcel blue?"))
    [message] = chat.get(input="Is my parcel blue?")
    assert message.content.count("My parcel is blue") == 1


async def test_a_request_without_words(llm, chat, memory):
    picture = ChatMessage(blocks=[ImageBlock(url="https://example.org/a.png")])
    await FunctionAgent(llm=llm).run(picture, memory=chat)
    assert llm.prompts == [[picture]]
    assert len(memory.episodes()) == 1


async def test_sync_calls_work_inside_a_running_loop(llm, memory):
    assert engine(llm, AsyncMemory(memory), strict=True).chat("Hello").response == "Noted."


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("streams", [False, True])
def test_the_users_words_outlive_a_failure_of_the_model(llm, memory, streams):
    llm.replies = [ConnectionError()]
    chatting = engine(llm, memory)
    with pytest.raises(ConnectionError):
        list(chatting.stream_chat("I moved to Lima").response_gen) if streams else chatting.chat("I moved to Lima")
    assert [episode.text for episode in memory.episodes()] == ["I moved to Lima"]


def test_secrets_stay_out_of_long_term_memory(llm, memory):
    engine(llm, memory).chat("My password=hunter2hunter2 fails")
    assert "hunter2" in llm.last_prompt
    assert "hunter2" not in str(memory.episodes())


async def test_with_the_store_down_the_model_still_answers(llm, memory, hindsight, caplog):
    def ping() -> str:
        """Ping."""
        return "pong"

    chatting, strict = engine(llm, memory), engine(llm, memory, strict=True)
    chat = HindsightMemory.from_defaults(memory)
    chatting.chat("First")
    hindsight.close()
    chatting.chat("Second")
    assert [message.content for message in llm.prompts[-1]] == ["First", "Noted.", "Second"]
    assert "Hindsight could not" in caplog.text
    llm.replies = [Use("ping"), "Done."]
    assert str(await FunctionAgent(llm=llm, tools=[ping]).run("Ping", memory=chat)) == "Done."
    with pytest.raises(StoreError):
        strict.chat("Third")


def test_messages_from_an_outage_are_saved_when_it_ends(llm, memory, monkeypatch):
    def fail(*_):
        raise StoreError("down")

    chatting = engine(llm, memory, session_id="chat")
    with monkeypatch.context() as outage:
        outage.setattr(Session, "extend", fail)
        chatting.chat("First")
    chatting.chat("Second")
    assert [m["content"] for m in memory.session("chat").messages()] == ["First", "Noted.", "Second", "Noted."]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"memory": None}, "Hindsight.scope"),
        ({"memory": "memory.db"}, "Hindsight.scope"),
        ({"session_id": 7}, "session_id must be a string"),
        ({"sesion_id": "a"}, "Did you mean 'session_id'"),
        ({"user_id": "bob"}, "belongs to 'alice'"),
        ({"token_limit": 0}, "token_limit must be at least"),
        ({"recall_tokens": -1}, "recall_tokens must be at least"),
        ({"top_k": "5"}, "top_k must be a whole number"),
        ({"llm": "gpt"}, "a LlamaIndex LLM"),
        ({"judge": "yes"}, "function"),
        ({"strict": 1}, "True or False"),
        ({"chat_history": [{"role": "user"}]}, r"chat_history\[0\] must be a LlamaIndex ChatMessage"),
    ],
)
def test_a_wrong_argument_names_what_was_expected(memory, arguments, advice):
    with pytest.raises(InvalidInputError, match=advice):
        HindsightMemory.from_defaults(**{"memory": memory} | arguments)


def test_other_mistakes(hindsight, memory, chat):
    with pytest.raises(InvalidInputError, match="user_id"):
        HindsightMemory.from_defaults(hindsight)
    with pytest.raises(InvalidInputError, match="from_defaults"):
        HindsightMemory(memory=memory)
    with pytest.raises(InvalidInputError, match="ChatMessage"):
        chat.put("Hello")


def test_the_question_may_be_a_message(chat, memory):
    memory.remember("My parcel is blue")
    as_text = chat.get(input="Is my parcel blue?")
    assert "My parcel is blue" in as_text[-1].content
    assert chat.get(input=ChatMessage("Is my parcel blue?")) == as_text
    assert asyncio.run(chat.aget(input=ChatMessage("Is my parcel blue?"))) == as_text


def test_a_static_block_reads_as_in_the_stock_memory(memory):
    blocks = [StaticMemoryBlock(name="rules", static_content="Always sign off as Sam")]
    stock, ours = (
        Memory.from_defaults(memory_blocks=blocks),
        HindsightMemory.from_defaults(memory, memory_blocks=blocks),
    )
    for each in stock, ours:
        each.put(ChatMessage("Hello"))
    assert ours.get() == asyncio.run(ours.aget()) == stock.get()
    assert ours.get_all() == [ChatMessage("Hello")]
    with pytest.raises(InvalidInputError, match=r"memory_blocks\[0\]"):
        HindsightMemory.from_defaults(memory, memory_blocks=["Always sign off as Sam"])


@pytest.mark.parametrize("consumer", ["simple", "context", "agent"])
def test_a_static_block_reaches_the_model_once(memory, llm, index, consumer):
    chat = HindsightMemory.from_defaults(memory, memory_blocks=[StaticMemoryBlock(static_content="Sign as {Sam}")])
    given = {"llm": llm, "system_prompt": "Be brief."}

    async def run(text):
        await FunctionAgent(**given).run(text, memory=chat)

    for text in "Hello", "Goodbye":
        if consumer == "agent":
            asyncio.run(run(text))
        elif consumer == "simple":
            SimpleChatEngine.from_defaults(memory=chat, **given).chat(text)
        else:
            index.as_chat_engine("context", memory=chat, **given).chat(text)
        assert llm.last_prompt.count("Sign as {Sam}") == 1
    assert [message.role for message in llm.prompts[-1]] == ["system", "user", "assistant", "user"]


def test_a_block_is_given_what_leaves_the_view(memory, llm):
    class Collector(BaseMemoryBlock[str]):
        given: list = []  # noqa: RUF012 (pydantic copies it)

        async def _aget(self, messages=None, **_):
            return ""

        async def _aput(self, messages):
            self.given += [message.content for message in messages]

    block = Collector(name="collector")
    chat = HindsightMemory.from_defaults(memory, token_limit=600, memory_blocks=[block])
    said = [f"Point {number}: " + "the van was late " * 20 for number in range(12)]
    for text in said:
        SimpleChatEngine.from_defaults(llm=llm, memory=chat).chat(text)
    shown = [message.content for message in llm.prompts[-1]]
    assert said[1] in block.given
    assert [text for text in block.given if text in said] == [t for t in said if not any(s.endswith(t) for s in shown)]


def test_a_history_that_is_handed_in_on_every_turn_is_condensed_once_until_it_is_edited(llm, chat, memory):
    chatting, session = SimpleChatEngine.from_defaults(llm=llm, memory=chat), memory.session("chat-1")
    history = [ChatMessage(f"Line {n}", role="assistant" if n % 2 else "user") for n in range(200)]
    times = []
    for number in range(3):
        chatting.chat(f"Next {number}", chat_history=history)
        times += [condensation.at for condensation in session.condensations()]
        # A client may send back more, or less, than the words.
        answer = ChatMessage("Noted.", role="assistant", additional_kwargs={"seen": True} if number else {})
        history = [*history, ChatMessage(f"Next {number}"), answer]
    assert times == times[:1] * 3
    history[10] = ChatMessage("Never phone the depot")
    chatting.chat("Last", chat_history=history)
    [condensation] = session.condensations()
    assert "Never phone the depot" in condensation.summary
    assert chat.get_all()[:-2] == history
