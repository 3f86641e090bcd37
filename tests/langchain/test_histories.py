"""The chat history and the classic memory, under the real classes that use them."""

import pytest
from langchain_classic.chains import ConversationChain, LLMChain
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory

from hindsight_core import InvalidInputError, StoreError
from hindsight_langchain import HindsightChatMessageHistory, HindsightMemory, recall_runnable
from tests.support.langchain_agents import scripted

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")


def session(id):
    return {"configurable": {"session_id": id}}


def test_history_and_recall_in_a_chain(run, memory):
    model = scripted("Noted.")
    prompt = ChatPromptTemplate([("system", "{memory}"), ("placeholder", "{history}"), ("human", "{input}")])
    chain = RunnableWithMessageHistory(
        recall_runnable(memory, strict=True) | prompt | model,
        lambda id: HindsightChatMessageHistory(memory, id, strict=True),
        input_messages_key="input",
        history_messages_key="history",
    )
    run.invoke(chain, {"input": "My kettle is purple"}, session("one"))
    run.stream(chain, {"input": "Thanks"}, session("one"))
    assert [message.text for message in model.prompts[1][1:]] == ["My kettle is purple", "Noted.", "Thanks"]
    run.invoke(chain, {"input": "Is my kettle purple?"}, session("two"))
    system, _ = model.prompts[2]
    assert "My kettle is purple" in system.text
    assert len(memory.session("one").messages()) == 4


def test_the_view_is_condensed_and_the_log_is_whole(run, memory):
    model = scripted("Noted.")
    history = HindsightChatMessageHistory(memory, "long", working={"max_events": 8}, record=False, strict=True)
    chain = RunnableWithMessageHistory(model, lambda id: history)
    for number in range(12):
        run.invoke(chain, [HumanMessage(f"Item {number}")], session("long"))
    assert max(map(len, model.prompts)) <= 9
    assert [m.text for m in history.all_messages()] == [t for n in range(12) for t in (f"Item {n}", "Noted.")]
    assert memory.episodes() == []
    history.clear()
    assert history.messages == []


def test_messages_come_back_as_they_went_in(hindsight, memory, tasks):
    messages = [
        SystemMessage("Be brief."),
        HumanMessage([{"type": "text", "text": "Look"}, {"type": "image", "url": "photo.png"}], name="ann", id="1"),
        AIMessage(
            [{"type": "thinking", "thinking": "hmm", "signature": "abc"}],
            tool_calls=[{"name": "track", "args": {"order": 7}, "id": "a"}],
            invalid_tool_calls=[{"name": "track", "args": "{oops", "id": "b", "error": None}],
            additional_kwargs={"reasoning_content": "hmm"},
            usage_metadata={"input_tokens": 1, "output_tokens": 2, "total_tokens": 3},
        ),
        ToolMessage("In Leeds", tool_call_id="a", artifact={"miles": 3}),
        ToolMessage("Not JSON", tool_call_id="b", status="error"),
        AIMessage("In Leeds."),
    ]
    history = HindsightChatMessageHistory(hindsight, "chat", user_id="alice", agent_id="support", strict=True)
    for message in messages:
        history.add_message(message)
    assert history.messages == history.all_messages() == messages
    assert [step.error for step in tasks()[0].steps] == [None, "Not JSON"]


def test_bad_input_and_a_store_that_is_down(hindsight, memory, caplog):
    with pytest.raises(InvalidInputError, match="no user_id"):
        HindsightChatMessageHistory(hindsight, "chat")
    history = HindsightChatMessageHistory(memory, "chat")
    with pytest.raises(InvalidInputError, match=r"messages\[1\] is not a message"):
        history.add_messages([HumanMessage("Hi"), 7])
    assert history.messages == []
    hindsight.close()
    history.add_user_message("Hi")
    assert "could not store the conversation" in caplog.text
    with pytest.raises(StoreError):
        HindsightChatMessageHistory(memory, "chat", strict=True).add_user_message("Hi")


def test_a_classic_chain_gets_three_separate_variables(run, memory):
    memory.remember("The kettle {input} arrived dented")
    memory.add_fact("kettle", "is made of", "copper")
    model = scripted("Sorry.")
    prompt = PromptTemplate.from_template("{history}|||{episodic_memory}|||{semantic_memory}|||{input}")
    chain = ConversationChain(llm=model, prompt=prompt, memory=HindsightMemory(memory, "chat", strict=True))
    run.invoke(chain, {"input": "Hello"})
    run.invoke(chain, {"input": "The kettle arrived dented"})
    history, episodic, semantic, _ = model.prompt().split("|||")
    assert history == "Human: Hello\nAI: Sorry."
    assert "The kettle {input} arrived dented" in episodic
    assert "copper" in semantic
    assert "copper" not in episodic + repr(memory.session("chat").messages())


def test_a_classic_chain_with_its_own_keys(memory):
    model = scripted("Hi.")
    prompt = ChatPromptTemplate([("placeholder", "{chat}"), ("human", "{tone}: {text}")])
    options = {"memory_key": "chat", "return_messages": True}
    with pytest.raises(InvalidInputError, match=r"Set input_key.*tone, text"):
        LLMChain(llm=model, prompt=prompt, memory=HindsightMemory(memory, "a", **options)).run(tone="Kind", text="Hi")
    kept = HindsightMemory(memory, "a", input_key="text", **options)
    LLMChain(llm=model, prompt=prompt, memory=kept).run(tone="Kind", text="Hello")
    assert kept.load_memory_variables({})["chat"] == [HumanMessage("Hello"), AIMessage("Hi.")]
    kept.clear()
    assert kept.load_memory_variables({})["chat"] == []


def test_the_profile_reaches_a_chain_and_a_classic_chain(run, memory):
    memory.remember("I am allergic to shellfish.")
    model = scripted("Fine.")
    chain = recall_runnable(memory, strict=True) | ChatPromptTemplate([("system", "{memory}")]) | model
    run.invoke(chain, "Book somewhere for tonight")
    prompt = PromptTemplate.from_template("{history}{episodic_memory}|||{semantic_memory}|||{input}")
    classic = ConversationChain(llm=model, prompt=prompt, memory=HindsightMemory(memory, "chat", strict=True))
    run.invoke(classic, {"input": "Book somewhere for tonight"})
    assert "I am allergic to shellfish." in model.prompt(0)
    assert "I am allergic to shellfish." in model.prompt(1).split("|||")[1]
