"""Whatever a file holds, it loads or is refused with our own error, and shows no secret."""

import json
import traceback
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import InvalidInputError
from hindsight_core.settings import read_env
from hindsight_core.settings.catalogue import SETTINGS

SECRET = "hunter22"
PIECES = [
    *"@/:?#%&=,[]{}$~'\"\\ \n\x1b.-0",
    "://",
    "redis",
    "postgresql",
    "none",
    "true",
    "1e999",
    "9" * 30,
    "密",
    "12",
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
scalars = texts | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False)
some_settings = st.sampled_from(SETTINGS)


def load(**files):
    """No model is called, so nothing is contacted."""
    with suppress(InvalidInputError):
        read = read_env(**files)
        assert all(entry.shown.isprintable() or not entry.shown.isascii() for entry in read.entries)
        assert "location" in read.arguments({})


@given(st.binary(max_size=200) | st.text(max_size=100).map(str.encode), st.sampled_from(["env_file", "config"]))
def test_any_bytes(write, content, kind):
    load(**{kind: write("file", content)})


@settings(max_examples=100)
@given(st.dictionaries(some_settings, texts, max_size=3))
def test_any_variables(write, values):
    load(env_file=write("file", "\n".join(f"{setting.variables[0]}={value}" for setting, value in values.items())))


@settings(max_examples=100)
@given(st.dictionaries(some_settings, scalars | st.lists(scalars, max_size=3) | st.just({}), max_size=3))
def test_any_keys(write, values):
    load(config=write("file", "\n".join(f"{setting.key} = {json.dumps(value)}" for setting, value in values.items())))


@pytest.mark.parametrize(
    "line",
    [
        "POSTGRES_HOST=db\nPOSTGRES_PASSWORD={}",
        "POSTGRES_URL=postgresql://u:{}@db/d",
        "HINDSIGHT_DB=postgresql://db/d?password={}",
        "HINDSIGHT_DB=host=db password={}",
        "REDIS_URL=redis://:{}@cache",
        "REDIS_PORT={}",
        "NEO4J_HOST=neo4j:{}@graph",
        "LLM_API_BASE=http://u:{}@127.0.0.1/v1",
        "LLM_API_BASE=http://127.0.0.1/v1\nLLM_API_KEY={}",
        "LLM_API_KEY {}",
        "LLM_APIKEY={}",
        "LLM_API_KEY_FILE={}",
    ],
)
@settings(max_examples=10)
@given(texts)
def test_no_secret_is_shown(write, caplog, line, middle):
    path = write("file", line.format(SECRET + middle.replace("\n", "").replace(" ", "") + SECRET))
    try:
        read = read_env(path)
        made = read.arguments({})
        del made["location"]
        shown = repr([read, read.entries, read.warnings, made])
    except InvalidInputError as error:
        shown = "".join(traceback.format_exception(error))
    assert SECRET not in shown + caplog.text
