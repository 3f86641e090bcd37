"""A database with one old chat in it. The page's SQL is run too, and the store must work once it is partitioned."""

import re
import uuid
from pathlib import Path

import psycopg
from langchain_postgres import PostgresChatMessageHistory

from hindsight_core import Hindsight
from tests.support.embedders import WordEmbedder

PAGE = Path(__file__).parents[2] / "docs" / "postgres.md"


def prepare(request):
    server = request.getfixturevalue("postgres")
    url, session_id = server.url(server.new_database()), str(uuid.uuid4())
    with psycopg.connect(url) as connection:
        PostgresChatMessageHistory.create_tables(connection, "chat_history")
        PostgresChatMessageHistory("chat_history", session_id, sync_connection=connection).add_user_message(
            "I like tea"
        )
    return {"url": url, "owners": {session_id: "alice"}}


def check(names):
    names["hindsight"].close()
    assert names["done"].messages == 1
    _, reading, partitioning = re.findall(r"^```sql\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with psycopg.connect(names["url"], autocommit=True) as connection:
        connection.execute(partitioning)
        assert connection.execute(reading).fetchone()[0] == "I moved to Hangzhou"
        assert connection.execute("SELECT count(*) FROM pg_partitioned_table").fetchone() == (8,)
    with Hindsight(names["url"], embedder=WordEmbedder()) as hindsight:
        assert hindsight.reembed() == 2
        memory = hindsight.scope("alice", "support")
        memory.add_fact("alice", "drinks", "tea")
        found = memory.recall("tea")
        assert (found.episodes[0].text, found.facts[0].object) == ("I like tea", "tea")
        hindsight.forget_user("alice")
        assert not memory.recall("tea").to_prompt()
