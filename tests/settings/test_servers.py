from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from hindsight_core import Hindsight, StoreError
from hindsight_core.settings import read_env
from hindsight_core.stores.postgres.address import read_url
from tests.support.postgres_server import PASSWORD


def arguments():
    return read_env().arguments({})


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({"HOST": "db"}, "postgresql://db"),
        (
            {"HOST": "db", "PORT": 6, "DB": "my db", "USER": "a@b", "PASSWORD": "p@/"},
            "postgresql://a%40b:p%40%2F@db:6/my%20db",
        ),
        ({"HOST": "db:7", "PORT": 6}, "postgresql://db:7"),
        ({"HOST": "::1", "PORT": 6}, "postgresql://[::1]:6"),
        ({"HOST": "/run/postgresql", "DB": "d"}, "postgresql://%2Frun%2Fpostgresql/d"),
        ({"HOST": "postgres://u@db/d", "PASSWORD": "p"}, "postgres://u:p@db/d"),
        ({"URL": "postgresql://u:p@s/s@db/d?sslmode=require"}, "postgresql://u:p%40s%2Fs@db/d?sslmode=require"),
        ({"URL": "postgresql://u:p%40s@a:1,b:2/d", "USER": "other"}, "postgresql://u:p%40s@a:1,b:2/d"),
        ({"URL": "postgresql://db:5/d?user=a@b"}, "postgresql://db:5/d?user=a@b"),
    ],
)
def test_postgres_forms(env, variables, url):
    env(**{f"POSTGRES_{name}": value for name, value in variables.items()})
    assert arguments()["location"] == url


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({"HOST": "cache", "PORT": 6380, "DB": 2, "PASSWORD": "p@/"}, "redis://:p%40%2F@cache:6380/2"),
        ({"HOST": "cache", "PORT": "tcp://10.0.0.5:6379"}, "redis://cache:6379"),
        ({"URL": "rediss://default:a/b@c@cache:1/0"}, "rediss://default:a%2Fb%40c@cache:1/0"),
        ({"HOST": "/run/redis.sock"}, "unix:///run/redis.sock"),
        ({"HOST": "/run/redis.sock", "DB": 2}, "unix:///run/redis.sock?db=2"),
    ],
)
def test_redis_forms(env, variables, url):
    env(**{f"REDIS_{name}": value for name, value in variables.items()})
    assert arguments()["working"].redis_url == url


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HOST": "graph", "PASSWORD": "p@/"}, ("bolt://graph", "neo4j", "p@/", None)),
        ({"URI": "neo4j+s://graph", "USERNAME": "u", "DATABASE": "d"}, ("neo4j+s://graph", "u", None, "d")),
        ({"HOST": "u:p@/@graph:1"}, ("bolt://graph:1", "u", "p@/", None)),
    ],
)
def test_neo4j_forms(env, variables, expected):
    env(**{f"NEO4J_{name}": value for name, value in variables.items()})
    facts = arguments()["facts"]
    assert (facts.neo4j_url, facts.neo4j_user, facts.neo4j_password, facts.neo4j_database) == expected


@given(st.text(st.sampled_from("@/:?#%&= '\"\\$aé密40"), min_size=1).filter(str.strip))
def test_any_password_arrives_unchanged(env, password):
    env(POSTGRES_HOST="db", POSTGRES_PASSWORD=password, REDIS_HOST="cache", REDIS_PASSWORD=password)
    assert conninfo_to_dict(read_url(arguments()["location"]).conninfo)["password"] == password
    assert unquote(urlsplit(arguments()["working"].redis_url).password) == password


def test_a_stronger_source_chooses_the_store(env, write):
    env(HINDSIGHT_CONFIG=write("config.toml", '[memory]\ndb = "local.db"'), POSTGRES_HOST="db")
    assert arguments()["location"] == "postgresql://db"


def test_a_secret_may_come_from_a_file(env, write):
    env(POSTGRES_HOST="db", POSTGRES_USER="u", POSTGRES_PASSWORD_FILE=write("secret", "p@ss\r\n"))
    assert arguments()["location"] == "postgresql://u:p%40ss@db"


def test_the_wait_reaches_every_server(env):
    env(POSTGRES_URL="postgresql://db/d?user=a@b", REDIS_HOST="cache", NEO4J_HOST="graph", HINDSIGHT_WAIT_SECONDS=2.5)
    made = arguments()
    assert (read_url(made["location"]).wait, made["working"].redis_wait, made["facts"].neo4j_wait_seconds) == (2.5,) * 3


@pytest.mark.service
def test_a_real_postgres_opens_from_its_parts(env, postgres, embedder):
    env(POSTGRES_HOST="127.0.0.1", POSTGRES_PORT=postgres.port, POSTGRES_DB=postgres.new_database())
    env(POSTGRES_USER="postgres", POSTGRES_PASSWORD=PASSWORD)
    with Hindsight.from_env(embedder=embedder) as hindsight:
        hindsight.scope().remember("I moved to Hangzhou", id="move")
        assert hindsight.scope().recall("Hangzhou").episodes[0].id == "move"
        assert "postgresql://" in repr(hindsight)
    env(POSTGRES_PASSWORD="wrong@word")
    with pytest.raises(StoreError, match="password") as caught:
        Hindsight.from_env(embedder=embedder)
    assert "wrong" not in str(caught.value)
