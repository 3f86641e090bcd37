"""Ways to store talk, and to see what is left of it."""

import json
import uuid
from pathlib import Path

from hindsight_core.transfer.exporting import export_lines


def talk(memory, said, answer, session=None, **more):
    """An exchange, in a conversation of its own unless one is named. Returns both turns."""
    session = session or uuid.uuid4().hex
    turns = [{"text": said, "speaker": "user"}, {"text": answer, "speaker": "assistant"}]
    return memory.remember_many(turn | {"session_id": session} | more for turn in turns)


def texts(memory):
    return [episode.text for episode in memory.episodes()][::-1]


def all_stored(engine, location):
    """In lower case: the whole export and, on SQLite, every byte of the files."""
    exported = json.dumps([json.loads(line) for line in export_lines(engine, engine.scopes())], ensure_ascii=False)
    files = Path(location).parent.glob(f"{Path(location).name}*") if "://" not in str(location) else ()
    return "".join([exported, *(file.read_bytes().decode("utf-8", "replace") for file in files)]).lower()
