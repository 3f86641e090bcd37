"""Brings the tables of LangChain's `PostgresChatMessageHistory` into memory."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hindsight_core import Memory
from hindsight_core.model.checks import check_flag, check_name, wrong_type
from hindsight_core.model.errors import InvalidInputError, StoreError, needs_extra
from hindsight_core.model.messages import Message, check_message
from hindsight_core.text.reasoning import said_in
from hindsight_core.turns.guard import MemorySource, Scopes
from hindsight_core.turns.policy import as_query
from hindsight_langchain.messages import to_stored

with needs_extra("langchain-postgres", "Importing chat history from Postgres"):
    import psycopg
    from langchain_core.messages import messages_from_dict
    from psycopg import sql
    from psycopg.rows import DictRow, dict_row

__all__ = ["ImportedHistory", "import_chat_history"]


@dataclass(frozen=True, slots=True)
class ImportedHistory:
    """What one run added."""

    sessions: int
    messages: int
    problems: dict[str, str]
    """Why each of these sessions was left out."""


def import_chat_history(
    memory: MemorySource,
    connection: psycopg.Connection[Any],
    table_name: str,
    *,
    user_of: Callable[[str], str | None] | None = None,
    agent_id: str | None = None,
    remember: bool = True,
) -> ImportedHistory:
    """Copy each session of the table to the conversation with its id. Running it again adds only what is new.

    Args:
        connection: The one that `PostgresChatMessageHistory` takes as `sync_connection`. The table is only read.
        user_of: Gives a session id's user, or None to leave the session out. Needed if `memory` is a `Hindsight`.
        remember: Also store what the user and the assistant said as chat turns, for `recall` to find.
    """
    scopes = Scopes(memory, agent_id)
    check_name("table_name", table_name)
    check_flag("remember", remember)
    if not isinstance(connection, psycopg.Connection):
        raise wrong_type("connection", "a psycopg.Connection, from psycopg.connect(url)", connection)
    if (scopes.needs_user or user_of is not None) and not callable(user_of):
        raise wrong_type("user_of", "a function from a session's id to its user's id", user_of)
    added, problems = [], {}
    with closing(_rows(connection, table_name)) as rows:
        for session_id, its_rows in groupby(rows, lambda row: str(row["session_id"])):
            user_id = user_of(session_id) if user_of else None
            if user_of and user_id is None:
                continue
            owner = scopes.memory(user_id)
            try:
                added.append(_import_session(owner, session_id, table_name, list(its_rows), remember))
            except InvalidInputError as error:
                problems[session_id] = str(error)
    return ImportedHistory(sum(map(bool, added)), sum(added), problems)


def _rows(connection: psycopg.Connection[Any], table_name: str) -> Generator[DictRow, None, None]:
    """Streamed, a session at a time. Only langchain-postgres's tables have `created_at`; older ones do not."""
    query = sql.SQL("SELECT * FROM {} ORDER BY session_id, id").format(sql.Identifier(table_name))
    try:
        with connection.transaction(), connection.cursor("hindsight_import", row_factory=dict_row) as cursor:
            yield from cursor.execute(query)
    except psycopg.Error as error:
        raise StoreError(
            f"Cannot read the chat history in {table_name!r}: {error.diag.message_primary or error}. "
            "Pass the connection and the table name that PostgresChatMessageHistory uses."
        ) from error


def _import_session(memory: Memory, session_id: str, table_name: str, rows: list[DictRow], remember: bool) -> int:
    session = memory.session(session_id)
    held = Counter(message.get("id") for message in session.messages())
    messages, turns = [], []
    for row in rows:
        key = f"{table_name}:{session_id}:{row['id']}"
        message = {"id": key} | _message(row)
        held[message["id"]] -= 1
        if held[message["id"]] >= 0:
            continue
        messages.append(message)
        if remember and message["role"] in ("user", "assistant") and (text := as_query(said_in(message))):
            speaker, at = message["role"], row.get("created_at")
            turns.append({"text": text, "id": key, "speaker": speaker, "session_id": session_id, "at": at})
    # The log is written last, since it is the record of what has been imported.
    if turns:
        memory.remember_many(turns)
    if messages:
        session.extend(messages)
    return len(messages)


def _message(row: DictRow) -> Message:
    try:
        [message] = messages_from_dict([row["message"]])
    except (KeyError, TypeError, ValueError):
        raise InvalidInputError(f"Row {row['id']} holds no LangChain message. Mend or delete it.") from None
    return check_message(f"Row {row['id']}", to_stored(message))
