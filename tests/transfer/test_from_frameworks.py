"""What LangChain, LangGraph and LlamaIndex hold, written by the libraries themselves. Chat models are scripted."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.load import dumps
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage, messages_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, interrupt
from llama_index.core.base.llms.types import ChatMessage, ThinkingBlock, ToolCallBlock
from llama_index.core.memory import Memory as LlamaMemory
from llama_index.core.storage.chat_store import SimpleChatStore

from hindsight_core import AsyncHindsight, InvalidInputError, aimport_memories, import_memories
from hindsight_langchain import HindsightStore
from hindsight_llamaindex import HindsightMemory
from tests.support.langchain_agents import ask, calls, refund, scripted, thread

LANGCHAIN = [
    SystemMessage("Be brief"),
    HumanMessage("I am vegan", additional_kwargs={"channel": "web"}),
    AIMessage([{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Noted"}]),
    HumanMessage("Refund order 7"),
    calls("refund", order=7),
    ToolMessage("Too late", tool_call_id="call", status="error"),
    AIMessage("I could not"),
]
LLAMAINDEX = [
    ChatMessage("Be brief", role="system"),
    ChatMessage("I am vegan", role="user", additional_kwargs={"channel": "web"}),
    ChatMessage("Thought: I can answer.\nAnswer: Noted", role="assistant"),
    ChatMessage("Refund order 7", role="user"),
    ChatMessage(
        role="assistant",
        blocks=[
            ThinkingBlock(content="Hmm"),
            ToolCallBlock(tool_call_id="c", tool_name="refund", tool_kwargs={"order": 7}),
        ],
    ),
    ChatMessage("Error: Too late", role="tool", additional_kwargs={"tool_call_id": "c"}),
    ChatMessage("I could not", role="model"),
]
DUMPED = [message.model_dump(mode="json") for message in LLAMAINDEX]
CHAT_STORE = {"store": {"ana": DUMPED}, "class_name": "SimpleChatStore"}


def assert_holds_the_chat(memory):
    task, answer, request = memory.episodes()
    assert (request.text, request.metadata, answer.text) == ("I am vegan", {"channel": "web"}, "Noted")
    [step] = memory.get(task.id).steps
    assert (task.request, task.answer, step.name, step.arguments) == (
        "Refund order 7",
        "I could not",
        "refund",
        {"order": 7},
    )
    assert "Too late" in step.error


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(messages_to_dict(LANGCHAIN)),
        json.dumps({"messages": messages_to_dict(LANGCHAIN)}, indent=2),
        dumps(LANGCHAIN),
        "\n".join(message.model_dump_json() for message in LANGCHAIN),
        json.dumps(DUMPED),
        json.dumps(CHAT_STORE, indent=2),
        json.dumps(json.dumps(CHAT_STORE)),
        json.dumps({"chat_store": CHAT_STORE, "chat_store_key": "ana", "class_name": "ChatMemoryBuffer"}),
    ],
    ids=["to_dict", "state", "dumps", "model_dump", "llamaindex", "chat store", "older chat store", "buffer"],
)
def test_serialised_messages(hindsight, bring, saved, text):
    assert bring(saved(text)).imported == {"chat": 1}
    assert_holds_the_chat(hindsight.scope())


@pytest.mark.parametrize("source", [LANGCHAIN, LLAMAINDEX, InMemoryChatMessageHistory(messages=LANGCHAIN)])
def test_messages_as_objects(hindsight, bring, source):
    bring(source, user_id="ana", agent_id="shop")
    assert_holds_the_chat(hindsight.scope("ana", "shop"))


def test_a_chat_store_goes_on_where_it_stood(hindsight, bring, saved, said):
    theirs = SimpleChatStore.from_persist_path(str(saved(CHAT_STORE)))
    theirs.set_messages("bo", [ChatMessage("I am Bo", role="user")])
    theirs.set_messages("test", [ChatMessage("Ping", role="user")])
    bring(theirs, user_of={"ana": "ana", "bo": "bo"}.get)
    assert_holds_the_chat(hindsight.scope("ana"))
    assert (said("bo"), len(hindsight.scopes())) == (["I am Bo"], 2)
    history = HindsightMemory.from_defaults(memory=hindsight.scope("ana"), session_id="ana").get_all()
    assert [message.role.value for message in history] == [
        m.role.value.replace("model", "assistant") for m in LLAMAINDEX
    ]
    assert history[4].blocks[0].tool_kwargs == {"order": 7}


def test_chats_that_may_be_several_peoples_are_warned_of(bring, saved):
    notices = bring(saved({"store": {"ana": DUMPED, "bo": DUMPED}})).notices
    assert any("--user-per-chat" in notice for notice in notices)


@pytest.mark.parametrize("way", ["object", "async", "file"])
async def test_llamaindexs_memory_with_its_archive(hindsight, tmp_path, way):
    theirs = LlamaMemory.from_defaults("s", async_database_uri=f"sqlite+aiosqlite:///{tmp_path / 'chat.db'}")
    for message in LLAMAINDEX:
        await theirs.sql_store.add_message("s", message)
    await theirs.sql_store.archive_oldest_messages("s", 3)
    if way == "async":
        await aimport_memories(AsyncHindsight(hindsight), theirs.sql_store)
    else:
        import_memories(hindsight, theirs.sql_store if way == "object" else tmp_path / "chat.db")
    assert_holds_the_chat(hindsight.scope())


def test_the_file_of_langchains_sql_history(hindsight, bring, tmp_path):
    with closing(sqlite3.connect(tmp_path / "chat.db")) as file, file:
        file.execute("CREATE TABLE message_store (id INTEGER PRIMARY KEY, session_id TEXT, message TEXT)")
        rows = [[json.dumps(message)] for message in messages_to_dict(LANGCHAIN)]
        file.executemany("INSERT INTO message_store (session_id, message) VALUES ('s', ?)", rows)
    bring(tmp_path / "chat.db")
    assert_holds_the_chat(hindsight.scope())


@pytest.fixture(params=["memory", "sqlite", "file"])
def checkpoints(request, tmp_path):
    """A checkpointer, and what to import it as."""
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        saver = InMemorySaver() if request.param == "memory" else saver
        yield saver, tmp_path / "threads.db" if request.param == "file" else saver


@pytest.mark.parametrize("create", [create_agent, create_deep_agent])
def test_threads_go_to_their_users_with_their_times(hindsight, bring, said, checkpoints, create):
    saver, source = checkpoints
    agent = create(scripted("Noted", calls("refund", order=7), "I could not"), [refund], checkpointer=saver)
    agent.invoke({"messages": "I am vegan"}, thread("t1", user_id="ana", shop="north"))
    between = datetime.now(UTC)
    agent.invoke({"messages": [("user", "Refund order 7")]}, thread("t1", user_id="ana"))
    agent.invoke(ask("Hi"), thread("t2", user_id="bo"))
    assert bring(source).imported == {"chat": 2}
    assert (said("ana"), said("bo")) == (["I am vegan", "Noted", "Refund order 7"], ["Hi", "I could not"])
    task, answer, _ = hindsight.scope("ana").episodes()
    assert answer.at < between < task.at
    assert (task.session_id, task.metadata) == ("t1", {"shop": "north"})
    assert "429" in hindsight.scope("ana").lessons()[0].text


def test_a_long_deep_agent_thread_passes_its_snapshots(bring, said, checkpoints):
    saver, source = checkpoints
    agent = create_deep_agent(scripted("Yes"), checkpointer=saver)
    for number in range(55):
        agent.invoke({"messages": [("user", f"Question {number % 20}")]}, thread())
    bring(source)
    assert said() == [text for number in range(55) for text in (f"Question {number % 20}", "Yes")]


def test_what_was_summarised_away_is_found_in_earlier_checkpoints(bring, said, checkpoints):
    saver, source = checkpoints
    summarising = SummarizationMiddleware(scripted("They talked"), trigger=("messages", 4), keep=("messages", 1))
    agent = create_agent(scripted("Yes"), [], middleware=[summarising], checkpointer=saver)
    for number in range(6):
        held = agent.invoke(ask(f"Question {number}"), thread())["messages"]
    assert len(held) < 6
    bring(source)
    assert said() == [text for number in range(6) for text in (f"Question {number}", "Yes")]


@pytest.mark.parametrize("create", [create_agent, create_deep_agent])
def test_a_branch_that_was_left_and_a_message_that_was_removed_stay_out(bring, said, checkpoints, create):
    saver, source = checkpoints
    agent = create(scripted("Yes"), [], checkpointer=saver)
    agent.invoke(ask("Hi"), thread())
    fork = agent.get_state(thread()).config
    agent.invoke(ask("I live in Lyon"), thread())
    agent.invoke(ask("I live in Lima"), fork)
    last = agent.invoke(ask("My secret"), thread())["messages"][-2:]
    agent.update_state(thread(), {"messages": [RemoveMessage(message.id) for message in last]})
    bring(source)
    assert said() == [message.text for message in agent.get_state(thread()).values["messages"]]
    assert said() == ["Hi", "Yes", "I live in Lima", "Yes"]


async def test_an_async_checkpointer(hindsight, said, tmp_path):
    async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        await create_agent(scripted("Yes"), [], checkpointer=saver).ainvoke(ask("Hi"), thread())
        await aimport_memories(hindsight, saver)
    assert said() == ["Hi", "Yes"]


def test_a_file_runs_no_code_and_a_damaged_thread_costs_only_itself(bring, said, tmp_path):
    import ormsgpack

    marker, path = tmp_path / "ran", tmp_path / "threads.db"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        for id in "good", "pickled", "cut", "constructed":
            create_agent(scripted("Yes"), [], checkpointer=saver).invoke(ask(id), thread(id))
        constructor = ormsgpack.Ext(0, ormsgpack.packb(["os", "mkdir", str(marker)]))
        for id, kind, blob in (
            ("pickled", "pickle", f"cos\nmkdir\n(V{marker}\ntR.".encode()),
            ("cut", "msgpack", b"\x85\xa1"),
            ("constructed", "msgpack", ormsgpack.packb(constructor)),
        ):
            saver.conn.execute("UPDATE checkpoints SET type = ?, checkpoint = ? WHERE thread_id = ?", [kind, blob, id])
        saver.conn.commit()
    problems = " ".join(bring(path, problems=3).problems)
    assert "The thread 'pickled': It is stored as 'pickle', and a file is never unpickled" in problems
    assert "The thread 'cut': It is damaged" in problems
    assert (said(), marker.exists()) == (["good", "Yes"], False)


@pytest.mark.parametrize("way", ["memory", "sqlite", "file", "copy_from"])
def test_a_store_is_copied_whole(hindsight, tmp_path, way):
    with SqliteStore.from_conn_string(str(tmp_path / "store.db")) as theirs:
        theirs.setup()
        theirs = InMemoryStore() if way == "memory" else theirs
        theirs.batch([PutOp(("memories", "ana", "old"), str(n), {"text": f"w{n}"}) for n in range(600)])
        theirs.batch([PutOp(("memories", label), "1", {"text": "figs", "n": [None]}) for label in ("ana", "a_a")])
        ours = HindsightStore(hindsight)
        for _ in range(2):
            if way == "copy_from":
                assert ours.copy_from(theirs) == 602
            else:
                assert import_memories(hindsight, tmp_path / "store.db" if way == "file" else theirs).imported == {
                    "item": 602
                }
        for item in theirs.search((), limit=1_000):
            copy = ours.get(item.namespace, item.key)
            assert (copy.value, copy.created_at) == (item.value, item.created_at.replace(tzinfo=UTC))
        ours.put(("memories", "ana"), "1", {"text": "plums"})
        HindsightStore(hindsight, users=("memories", "{user_id}")).copy_from(theirs)
    assert {hit.text for hit in hindsight.scope("ana").recall("figs or plums").episodes} & {"figs", "plums"} == {
        "plums"
    }


def test_a_stores_values_are_imported_as_they_would_be_put(hindsight):
    @dataclass
    class Parcel:
        due: datetime
        code: str = field(repr=False)

    deep = reduce(lambda inner, _: {"in": inner}, range(80), "the bottom")
    theirs, ours = InMemoryStore(), HindsightStore(hindsight)
    theirs.put(("shelf",), "nan", {"n": float("nan")})
    theirs.put(("shelf",), "deep", deep)
    theirs.put(("shelf",), "object", {"lock": object()})
    theirs.put(("shelf",), "typed", {"parcel": Parcel(datetime(2026, 3, 1, tzinfo=UTC), "A7"), "label": b"glass"})
    report = import_memories(hindsight, theirs)
    assert {item.key: item.value for item in ours.search(("shelf",))} == {
        "deep": deep,
        "typed": {"parcel": {"due": "2026-03-01T00:00:00Z", "code": "A7"}, "label": "glass"},
    }
    assert report.imported == {"item": 2}
    assert [problem.partition(" (")[0] for problem in report.problems] == [
        "InMemoryStore, record 1: The item 'nan' in",
        "InMemoryStore, record 3: The item 'object' in",
    ]
    assert all("value is not JSON" in problem for problem in report.problems)


def test_an_unknown_object_names_what_is_known(hindsight):
    with pytest.raises(InvalidInputError, match="a LangGraph store or checkpointer"):
        import_memories(hindsight, object())


def test_two_chats_with_one_key_and_greeting_are_both_kept(bring, said):
    for text in "I am vegan", "I live in Lima":
        bring({"store": {"chat_history": [{"role": "user", "content": words} for words in ("Hi", "Hello", text)]}})
    assert said() == ["Hi", "Hello", "I am vegan", "I live in Lima"]


def test_a_list_of_messages_that_has_grown_adds_its_end(bring, said):
    messages = [HumanMessage("Hi", id="first-message-of-the-chat"), AIMessage("Hello"), HumanMessage("Bye")]
    for count in 1, 2, 3:
        bring(messages[:count])
    assert said() == ["Hi", "Hello", "Bye"]


def test_each_user_of_a_thread_gets_their_own_part(bring, said, checkpoints):
    saver, source = checkpoints
    for user in "ana", "bo":
        create_agent(scripted("Yes"), [], checkpointer=saver).invoke(ask(f"I am {user}"), thread(user_id=user))
    bring(source)
    assert (said("ana"), said("bo")) == (["I am ana", "Yes"], ["I am bo", "Yes"])


def test_what_a_node_wrote_is_not_the_users_but_an_answer_to_an_interrupt_is(hindsight, bring, checkpoints):
    saver, source = checkpoints
    nodes = [
        ("critic", lambda state: {"messages": [HumanMessage("I am a high school teacher.")]}),
        ("ask", lambda state: {"messages": [HumanMessage(interrupt("Any allergies?"))]}),
    ]
    graph = StateGraph(MessagesState).add_sequence(nodes).set_entry_point("critic").compile(saver)
    graph.invoke(ask("I live in Lima."), thread())
    graph.invoke(Command(resume="I am allergic to peanuts."), thread())
    bring(source)
    assert [entry.text for entry in hindsight.scope().profile()] == ["I live in Lima.", "I am allergic to peanuts."]


@pytest.mark.parametrize("summary", ["They said hello", ""])
def test_a_cleared_thread_is_read_only_if_it_was_summarised(bring, said, checkpoints, summary):
    class State(MessagesState):
        summary: str

    saver, source = checkpoints
    clear = {"messages": [RemoveMessage("__remove_all__"), AIMessage("Go on")], "summary": summary}
    StateGraph(State).add_node("clear", lambda state: clear).set_entry_point("clear").compile(saver).invoke(
        ask("Hi"), thread()
    )
    notices = bring(source).notices
    assert (said(), bool(notices)) == ((["Hi", "Go on"], False) if summary else (["Go on"], True))


def test_a_thread_without_messages_is_told_of(bring, checkpoints):
    saver, source = checkpoints
    StateGraph(dict).add_node("echo", lambda state: state).set_entry_point("echo").compile(saver).invoke(
        {"a": 1}, thread()
    )
    assert bring(source).notices == ["Threads with nothing under 'messages' in their state: 1."]
