import pytest

from hindsight_core import Hindsight, InvalidInputError, Weights
from hindsight_core.settings import arguments_from_toml, read_env

OPENHANDS = """\
[core]
workspace_base = "./project"

[sandbox]
timeout = 120

[llm]
base_url = "{url}/"
api_key = "  made-up "
model = "big"
temperature = 0.7
max_output_tokens = 4096

[llm.condenser]
model = "cheap"
temperature = 0.0

[llm.draft_editor]
model = "another"

[memory]
enable_condenser = true
max_events = 12
keep_first = 1
max_browser_outputs = 3
max_message_chars = 500

[memory.condenser_pipeline]
condensers = ["conversation_window_condenser", "BrowserOutputCondenser", "LLMSummarizingCondenser"]

[memory.condenser.llm_summarizing]
prompt_file = ""
preserve_sections = ["USER_CONTEXT", "OPEN_QUESTIONS"]
"""


def chat(hindsight):
    session = hindsight.scope().session("chat")
    for turn in range(20):
        session.append({"role": "user", "content": f"question {turn}"})
        session.append({"role": "assistant", "content": "long answer " * 100})
    return session.view()


def test_an_openhands_file_takes_effect(write, server, embedder, caplog):
    server.answer = "USER_CONTEXT: asks many questions\nOPEN_QUESTIONS: none"
    with Hindsight.from_toml(write("config.toml", OPENHANDS.format(url=server.url)), embedder=embedder) as hindsight:
        view = chat(hindsight)
    assert len(view) <= 12 and len(view[-1]["content"]) <= 500
    assert any("asks many questions" in message["content"] for message in view)
    asked = server.seen[0]
    assert (asked.body["model"], asked.body["temperature"], asked.body["max_tokens"]) == ("cheap", 0, 4096)
    assert asked.authorization == "Bearer made-up" and "OPEN_QUESTIONS" in str(asked.body["messages"])
    assert "no effect" not in caplog.text


def test_the_condenser_can_be_turned_off(write, embedder):
    path = write("config.toml", "[memory]\nenable_condenser = false\nmax_events = 12")
    with Hindsight.from_toml(path, embedder=embedder) as hindsight:
        assert len(chat(hindsight)) == 40


def test_paths_start_from_the_files_folder(write, server, embedder):
    write("etc/prompt.txt", "Summarise like a pirate.")
    text = OPENHANDS.format(url=server.url).replace('file = ""', 'file = "prompt.txt"')
    path = write("etc/config.toml", text.replace("[memory]", '[memory]\ndb = "here.db"'))
    with Hindsight.from_toml(path, embedder=embedder) as hindsight:
        chat(hindsight)
    assert "like a pirate" in str(server.seen[0].body) and path.with_name("here.db").exists()


def test_tables_none_and_numbers_in_quotes(write):
    text = '[memory]\nmax_events = "none"\nmax_tokens = "900"\nrecall.weights = {relevance=3, recency=2, task_type=1}'
    made = arguments_from_toml(write("config.toml", text), {})
    assert (made["working"].max_events, made["working"].max_tokens) == (None, 900)
    assert made["recall"].weights == Weights(3, 2, 1)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[memory]\nmax_event = 3", "memory.max_event in.*Did you mean 'max_events'"),
        ("[memory]\nMax-Events = 3", "Did you mean 'max_events'"),
        ("[memory]\ntop_k = 3", "Did you mean memory.recall.top_k"),
        ("[memory]\nsimilarity_threshold = 0.3", "Did you mean memory.recall.threshold"),
        ("max_events = 3", "Did you mean memory.max_events"),
        ("[memroy]\nmax_events = 3", "Did you mean 'memory'"),
        ("[LLM]\nmodel = 'm'", "Did you mean 'llm'"),
        ("[lmm]\nmodel = 'm'", "Did you mean 'llm'"),
        ("[llm]\nmodle = 'm'", "Did you mean 'model'"),
        ("[llm.condensor]\nmodel = 'm'", "Did you mean 'condenser'"),
        ("[memory.condenser.llm_summarising]\nprompt_file = ''", "Did you mean 'llm_summarizing'"),
        (
            "[memory.condenser_pipeline]\ncondensers = ['LLMSumarizingCondenser']",
            "condensers in.*LLMSummarizingCondenser",
        ),
        ("[memory.condenser.llm_summarizing]\nprompt_file = 'absent.txt'", "absent.txt"),
        ("[memory]\nmax_events = true", "memory.max_events in.*whole number"),
        ("[memory]\nkeep_first = -1", "memory.keep_first in"),
        ("[[memory]]\nmax_events = 3", "must be a table"),
        ("[memory.postgres]\npassword = 12345", "string in quotes"),
        ("[llm]\nmodel = “m”", "not valid TOML.*line 2"),
        ("a = " + "[" * 5_000, "not valid TOML"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_an_error_with_advice(write, text, advice):
    with pytest.raises(InvalidInputError, match=advice):
        Hindsight.from_toml(write("config.toml", text))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("[llm]\ntop_p = 0.9", "OpenHands' own"),
        ("[memory]\n[recall]\ntop_k = 3", "Hindsight reads memory.recall"),
        ("[project]\nname = 'mine'", "sets nothing"),
    ],
)
def test_what_has_no_effect_is_warned_about(write, text, warning):
    (given,) = read_env(config=write("config.toml", text)).warnings
    assert warning in given
