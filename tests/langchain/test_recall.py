"""What the model of a real agent is shown, and whose memory that is."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from uuid import UUID

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, dynamic_prompt
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from hindsight_core import AsyncHindsight, AsyncMemory, InvalidInputError, Memory, StoreError
from hindsight_langchain import HindsightMiddleware
from tests.support.langchain_agents import ask, calls, scripted, text_of, thread, together

NOTE = "Parcels for Leeds go by bicycle"
QUESTION = "How do parcels for Leeds go?"


def learn(run, agent):
    run.invoke(agent(scripted(calls("refund", order=7), calls("refund", order=7, delay=2), "Done.")), ask("Refund 7"))


def test_only_the_request_changes(run, agent, memory):
    memory.remember(NOTE)
    model = scripted(calls("track", order=1), "By bicycle.")
    built = agent(model, saved=True, agent_options={"system_prompt": "Be brief."})
    output = run.invoke(built, ask(QUESTION), thread())
    for system, request, *_ in model.prompts:
        assert system.text == "Be brief."
        assert request.text.count(NOTE) == 1
        assert request.text.endswith(f"\n\n{QUESTION}")
    assert list(output) == ["messages"]
    assert NOTE not in repr(list(built.get_state_history(thread())))


def test_nothing_relevant_leaves_the_request_as_it_was(run, agent, memory):
    memory.remember(NOTE)
    model = scripted("Four.")
    run.invoke(agent(model, tools=[]), ask("What is two plus two?"))
    assert (model.prompt(), model.offered) == ("What is two plus two?", [[]])


def test_a_later_dynamic_prompt_erases_nothing(run, agent, memory):
    memory.remember(NOTE)
    model = scripted("By bicycle.")
    run.invoke(agent(model, after=[dynamic_prompt(lambda request: "Be brief.")]), ask(QUESTION))
    assert model.prompts[0][0].text == "Be brief."
    assert NOTE in model.prompt()


@pytest.mark.parametrize("record", [True, False])
def test_recall_is_once_a_turn_and_again_after_an_error(run, agent, memory, queries, record):
    memory.remember("Too Many Requests (429) from refund: wait a moment")
    model = scripted(calls("track", order=7), calls("refund", order=7), calls("track", order=7), "Sorry.")
    run.invoke(agent(model, record=record), ask("Money back"))
    assert queries == ["Money back", "refund: 429 Too Many Requests\nMoney back"]
    assert ["wait a moment" in text_of(prompt) for prompt in model.prompts] == [False, False, True, True]


def test_the_last_turns_blocks_stay_where_they_were(run, agent, memory):
    memory.remember(NOTE)
    model = scripted("Fine.")
    built = agent(model, saved=True)
    run.invoke(built, ask(QUESTION), thread())
    run.invoke(built, ask("Two plus two?"), thread())
    assert [message.text for message in model.prompts[1]] == [model.prompt(0), "Fine.", "Two plus two?"]
    assert NOTE in model.prompt(0)


def test_what_the_model_can_still_read_is_not_recalled(run, agent):
    model = scripted("Noted.")
    built = agent(model, saved=True)
    for id in ("one", "one", "two"):
        run.invoke(built, ask("My kettle is purple"), thread(id))
    assert ["recalled_episodes" in text_of(prompt) for prompt in model.prompts] == [False, False, True]


def test_lessons_come_with_their_tools_and_are_counted_as_shown(run, agent, memory):
    learn(run, agent)
    model = scripted(calls("refund", order=9, delay=2), "Done.")
    run.invoke(agent(model), ask("I want a refund"))
    assert "<recalled_lessons>" in model.prompt(0)
    assert "delay=2" in model.prompt(0)
    without = scripted("I cannot.")
    run.invoke(agent(without, tools=[]), ask("Sing a song"))
    assert "recalled_" not in without.prompt()
    run.invoke(agent(scripted("Hello."), layout="{episodes}"), ask("Sing another"))
    [lesson] = memory.lessons()
    assert (lesson.shown, lesson.recurred) == (1, 0)


def test_recalled_text_is_never_stored_again(run, agent, memory, tasks):
    memory.remember(NOTE)
    run.invoke(agent(scripted(lambda prompt: text_of(prompt))), ask(QUESTION))
    assert "bicycle" not in repr(tasks())


def test_record_false_only_recalls(run, agent, memory, tasks):
    memory.remember(NOTE)
    model = scripted(calls("track", order=1), "By bicycle.")
    run.invoke(agent(model, record=False), ask(QUESTION))
    assert NOTE in model.prompt()
    assert tasks() == []


def test_requests_with_images_or_no_text(run, agent, memory, tasks):
    memory.remember(NOTE)
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    model = scripted("A bicycle.")
    run.invoke(agent(model), {"messages": [HumanMessage([{"type": "text", "text": QUESTION}, image])]})
    assert NOTE in model.prompt()
    assert model.prompts[0][0].content[-1] == image
    run.invoke(agent(model), {"messages": [HumanMessage([image])]})
    run.invoke(agent(model), {"messages": []})
    assert [task.request for task in tasks()] == ["(a request without text)"] * 2
    assert {turn.text for turn in memory.episodes(kind="turn")} == {QUESTION, "A bicycle."}


def test_parallel_calls_are_all_recorded(run, agent, tasks):
    many = together(*(calls("track", str(order), order=order) for order in range(10)))
    run.invoke(agent(scripted(many, "All in Leeds.")), ask("Track them"))
    assert sorted(step.arguments["order"] for step in tasks()[0].steps) == list(range(10))


@dataclass
class Customer:
    user_id: object


@pytest.mark.parametrize(
    ("given", "user"),
    [
        ({"context": {"user_id": "ann"}}, "ann"),
        ({"context": Customer("ann")}, "ann"),
        ({"config": {"configurable": {"user_id": "ann"}}}, "ann"),
        ({"context": Customer(42)}, "42"),
        ({"context": Customer(UUID(int=1))}, str(UUID(int=1))),
    ],
)
def test_where_the_user_id_may_be(run, agent, hindsight, given, user):
    run.invoke(agent(scripted("Hi."), source=AsyncHindsight(hindsight)), ask("Hello"), **given)
    assert {turn.text for turn in hindsight.scope(user).episodes()} == {"Hello", "Hi."}


def test_a_missing_user_id_is_an_error_even_after_a_turn_that_had_one(run, agent, hindsight):
    model = scripted("Hi.")
    built = agent(model, source=hindsight, saved=True, strict=False)
    run.invoke(built, ask("Hello"), thread(user_id="ann"))
    with pytest.raises(InvalidInputError, match=r"no user_id.*context=\{'user_id'"):
        run.invoke(built, ask("Hello"), thread())
    assert len(model.prompts) == 1


def test_one_scope_refuses_another_user_unless_told_to_ignore_the_id(run, agent, memory):
    with pytest.raises(InvalidInputError, match="belongs to 'alice'"):
        run.invoke(agent(scripted("Hi.")), ask("Hello"), context={"user_id": "bob"})
    ignoring = agent(scripted("Hi."), source=AsyncMemory(memory), user_id_key=None)
    run.invoke(ignoring, ask("Hello"), context={"user_id": "bob"})
    assert {turn.text for turn in memory.episodes()} == {"Hello", "Hi."}


@pytest.mark.parametrize("is_async", [False, True])
def test_one_instance_serves_many_users_at_once(agent, hindsight, is_async):
    users = ["a-b", "a_b", "a-bc", "%", "ann", "bob"]
    for number, user in enumerate(users):
        hindsight.scope(user).remember(f"My locker number is {number}00")

    def reply(prompt):
        return text_of(prompt) if prompt[-1].type == "tool" else calls("track", order=int(prompt[0].text[-1]))

    built = agent(scripted(reply), source=hindsight)
    jobs = [(ask(f"My locker number? {n}"), {"configurable": {"user_id": user}}) for n, user in enumerate(users)]

    async def gather():
        return await asyncio.gather(*(built.ainvoke(*job) for job in jobs))

    with ThreadPoolExecutor(len(jobs)) as pool:
        outputs = asyncio.run(gather()) if is_async else list(pool.map(lambda job: built.invoke(*job), jobs))
    for number, (user, output) in enumerate(zip(users, outputs, strict=True)):
        assert [n for n in range(len(users)) if f"is {n}00" in output["messages"][-1].text] == [number]
        [task] = hindsight.scope(user).episodes(kind="task")
        assert [step.arguments for step in hindsight.scope(user).get(task.id).steps] == [{"order": number}]


def test_the_agent_answers_while_the_store_is_down(run, agent, hindsight, caplog):
    hindsight.close()
    built = agent(scripted(calls("track", order=1), calls("confirm", order=1), "In Leeds."), strict=False, saved=True)
    run.invoke(built, ask("Track it"), thread())
    assert run.invoke(built, Command(resume="yes"), thread())["messages"][-1].text == "In Leeds."
    assert "Hindsight could not recall" in caplog.text
    assert "Hindsight could not record" in caplog.text
    with pytest.raises(StoreError):
        run.invoke(agent(scripted("In Leeds.")), ask("Track it"))


def test_a_store_that_is_back_by_the_end_gets_the_whole_task(run, agent, tasks, monkeypatch):
    def down(*args, **kwargs):
        raise StoreError("The store is down.")

    with monkeypatch.context() as outage:
        outage.setattr(Memory, "task", down)
        model = scripted(calls("track", order=1), lambda _: outage.undo() or calls("track", order=2), "In Leeds.")
        run.invoke(agent(model, strict=False), ask("Track them"))
    assert [[step.arguments["order"] for step in task.steps] for task in tasks()] == [[1, 2]]


def test_a_user_erased_in_mid_turn_stays_erased(run, agent, hindsight, tasks):
    @tool
    def erase_me() -> str:
        """Erase the user."""
        hindsight.forget_user("alice")
        return "erased"

    run.invoke(agent(scripted(calls("erase_me"), "Done."), tools=[erase_me]), ask("Erase me"))
    assert tasks() == []


def test_a_judges_model_stays_out_of_the_stream(run, agent, tasks):
    built = agent(scripted("Done."), judge=lambda state: scripted("success").invoke(state["messages"]).text)
    chunks = run.stream(built, ask("Go"), stream_mode="messages")
    assert ([message.text for message, _ in chunks], tasks()[0].status) == (["Done."], "success")


async def judge_later(state):
    return True


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory": "memory.db"}, "memory must be a Memory"),
        ({"agent_id": "sales"}, "belongs to the agent 'support'"),
        ({"judge": "success"}, "judge must be"),
        ({"judge": judge_later}, "not async"),
        ({"task_type": 3}, "task_type must be"),
        ({"strict": "yes"}, "strict must be"),
        ({"working": {"max_token": 5}}, "Did you mean 'max_tokens'"),
        ({"working": {"max_tokens": -5}}, "max_tokens must be"),
        ({"retriever": ["a document"]}, "retriever must be"),
        ({"layout": "{document}"}, "layout"),
        ({"recall_tokens": -1}, "recall_tokens must be"),
    ],
)
def test_a_wrong_argument_names_what_was_expected(memory, options, message):
    with pytest.raises(InvalidInputError, match=message):
        HindsightMiddleware(**{"memory": memory} | options)


ABSENT = """
import sys
from hindsight_core import MissingExtraError

def fails(statement, extra):
    try:
        exec(statement)
    except MissingExtraError as error:
        return f'pip install ".[{extra}]"' in str(error)

sys.modules["langchain"] = sys.modules["langchain_classic"] = sys.modules["llama_index"] = None
assert fails("import hindsight_langchain", "langchain")
del sys.modules["langchain"]
import hindsight_langchain
assert not {"hindsight_langchain.history", "hindsight_langchain.classic"} & set(sys.modules)
assert fails("from hindsight_langchain import HindsightMemory", "langchain-classic")
"""


def test_a_missing_extra_gives_the_install_command():
    subprocess.run([sys.executable, "-c", ABSENT], check=True)


def test_blocks_stay_when_other_middleware_edits_the_answer(run, memory):
    memory.remember(NOTE)
    model = scripted("Write to sam@example.org")
    middleware = [PIIMiddleware("email", apply_to_output=True), HindsightMiddleware(memory, strict=True)]
    built = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    run.invoke(built, ask(QUESTION), thread())
    run.invoke(built, ask("Thanks"), thread())
    assert [message.text for message in model.prompts[1]] == [model.prompt(0), "Write to [REDACTED_EMAIL]", "Thanks"]


def test_threads_that_open_alike_keep_their_own_blocks_when_a_client_sends_only_words(run, agent, memory):
    model = scripted("Fine.")
    built = agent(model)
    for name in "one", "two":
        memory.remember(f"{NOTE} {name}")
        run.invoke(built, ask(QUESTION), thread(name))
    run.invoke(built, {"messages": [("user", QUESTION), ("ai", "Fine."), ("user", "Thanks")]}, thread("one"))
    assert model.prompts[2][0].text == model.prompt(0) != model.prompt(1)
