import os
from pathlib import Path

import pytest

from hindsight_core import Hindsight, InvalidInputError
from hindsight_core.settings import read_env

FILES = {
    "env_file": "# Café\nMEMORY_RECALL_TOP_K=7\nPOSTGRES_DB=记忆\n",
    "config": '[memory.postgres] # Café\ndb = "记忆"\n[memory.recall]\ntop_k = 7\n',
}


def values(**files):
    return [entry.value for entry in read_env(**files).entries]


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_files_load_however_they_were_saved(write, kind, line_end, encoding):
    assert values(**{kind: write("file", FILES[kind].replace("\n", line_end).encode(encoding))}) == ["记忆", 7]


@pytest.mark.parametrize("kind", FILES)
def test_a_legacy_encoding_matters_only_in_a_value(write, kind):
    assert values(**{kind: write("file", FILES[kind].replace("记忆", "db").encode("cp1252"))}) == ["db", 7]
    with pytest.raises(InvalidInputError, match="Save it as UTF-8"):
        values(**{kind: write("file", FILES[kind].encode("gb18030"))})


@pytest.mark.parametrize("kind", FILES)
def test_files_that_cannot_be_read(write, kind):
    for path, advice in [
        ("absent", "No such file"),
        (".", "directory"),
        ("a\x00b", "not a valid path"),
        (7, "must be a file's path"),
        (write("huge", b"#" * 300_000), "right file"),
        (write("mixed", b"A=1\n" + "B=2".encode("utf-16-le")), "mixes encodings"),
    ]:
        with pytest.raises(InvalidInputError, match=advice):
            values(**{kind: path})


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("export REDIS_PASSWORD = a#b # a comment", "a#b"),
        ('REDIS_PASSWORD=" a b "', " a b "),
        ("REDIS_PASSWORD=pa$$word", "pa$$word"),
        ("REDIS_PASSWORD='${kept}'", "${kept}"),
        ("PART=a\nREDIS_PASSWORD=${PART}${ABSENT:-b}", "ab"),
        ("REDIS_PASSWORD=old\nREDIS_PASSWORD=new", "new"),
        ("not a binding\nOTHER=${ABSENT}\nREDIS_PASSWORD=a", "a"),
    ],
)
def test_dotenv_syntax(write, text, password):
    write(".env", text)
    assert values() == [password]
    assert "REDIS_PASSWORD" not in os.environ


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("A=1\n\nREDIS_HOST: cache", "Line 3.*REDIS_HOST=value"),
        ('REDIS_HOST="cache', "Line 1.*close any quotes"),
        ("REDIS_PASSWORD=${ABSENT}", "line 1.*not set"),
        ('HINDSIGHT_DB="C:\\new\\memory.db"', "single quotes"),
        ("A=aaaa\n" + "A=${A}${A}\n" * 60, "expands to over"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_line_of_ours_is_an_error(write, text, advice):
    write(".env", text)
    with pytest.raises(InvalidInputError, match=advice):
        Hindsight.from_env()


def test_a_virtual_environment_called_dotenv_is_passed_over():
    Path(".env").mkdir()
    assert read_env().files == ()
