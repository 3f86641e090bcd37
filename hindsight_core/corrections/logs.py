"""Takes a forgotten memory's words out of the conversations that Hindsight stores. Every message keeps its place."""

import json
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import partial
from typing import Any

from hindsight_core.corrections.sweep import Sweep
from hindsight_core.episodic.echoes import blanked, reworded, without
from hindsight_core.model.messages import Message, content_text
from hindsight_core.text.inert import BLOCK_PREFIX
from hindsight_core.working.log import Reword

FORGOTTEN = "[forgotten]"

_NOT_WORDS = ("role", "id", "name", "tool_call_id", "tool_calls")
_SUMMARISED = ("summary", "first_answer", "masked")


def rewording(sweep: Sweep, ids: Collection[str], sessions: Collection[str]) -> Callable[[str], Reword]:
    """`ids` are the memories that go, and `sessions` the conversations in which they were said.

    A person's words are cut only there or, for a note that names no conversation, wherever they stand to the letter.
    """
    is_from_nowhere, sessions = not sessions, {*sessions, *(cut.before.session_id or "" for cut in sweep.cuts)}
    return lambda id: partial(_reword, sweep, [*ids, *sweep.ids], id in sessions, is_from_nowhere)


def _reword(
    sweep: Sweep,
    ids: Collection[str],
    was_said_here: bool,
    is_from_nowhere: bool,
    messages: list[Message],
    records: list[dict[str, Any]],
) -> tuple[list[Message], list[dict[str, Any]]]:
    echoes, now = sweep.echoes, datetime.now(UTC)
    own = [gist.text for gist in echoes.gists if was_said_here or not gist.is_models]
    gone = [text for cut in sweep.cuts for text in cut.gone]
    texts = own + gone if was_said_here else own
    named = "|".join(map(re.escape, ids))
    listed, stored = re.compile(rf"(?m)^- .*\[id (?:{named})\].*$"), re.compile(rf"\A[\w ]+ with id (?:{named})\.")
    writes = {m.get("tool_call_id") for m in messages if m["role"] == "tool" and stored.search(_text(m))}

    def cut(value: Any, is_gone: Callable[[str], bool]) -> Any:
        def reword(text: str) -> str:
            return without(text, is_gone, []) or FORGOTTEN if echoes.marks_in(text) else text

        return reworded(value, reword)

    def in_message(message: Message, request: str) -> Message:
        words = {key: value for key, value in message.items() if key not in _NOT_WORDS}
        if message["role"] == "assistant":
            is_reply_to_it = was_said_here and any(text in request for text in own)
            words = cut(words, lambda sentence: echoes.repeats(sentence, request, now, is_reply_to_it))
        elif message["role"] == "tool":
            words = reworded(words, lambda text: listed.sub(f"- {FORGOTTEN}", text))
            words = blanked(words, gone, FORGOTTEN) if f"<{BLOCK_PREFIX}" in _text(message) else words
        elif message["role"] == "user":
            # The rest of it stays, since it may be the very request that the agent is working on.
            words = reworded(words, lambda text: echoes.with_requests_blanked(text, FORGOTTEN))
        if was_said_here or is_from_nowhere or message["role"] in ("assistant", "tool"):
            words = blanked(words, texts, FORGOTTEN)
        if calls := message.get("tool_calls"):
            words["tool_calls"] = [_in_call(call, texts, call.get("id") in writes) for call in calls]
        return message | words

    def in_record(record: dict[str, Any]) -> dict[str, Any]:
        words = blanked({key: record[key] for key in _SUMMARISED if key in record}, texts, FORGOTTEN)
        rest: dict[str, Any] = cut(words, lambda sentence: echoes.repeats(sentence, "", now, is_about_user=True))
        return record | rest

    new, request = [], ""
    for message in messages:
        request = _text(message) if message["role"] == "user" else request
        may_hold = _names_one(message, listed, writes) or echoes.marks_in(json.dumps(message, ensure_ascii=False))
        new.append(in_message(message, request) if may_hold or was_said_here else message)
    return new, list(map(in_record, records))


def _names_one(message: Message, listed: re.Pattern[str], writes: Collection[object]) -> bool:
    return bool(listed.search(_text(message))) or any(c.get("id") in writes for c in message.get("tool_calls") or ())


def _in_call(call: dict[str, Any], texts: Collection[str], stored_it: bool) -> dict[str, Any]:
    arguments = call["function"].get("arguments")
    if stored_it:
        arguments = json.dumps({"content": FORGOTTEN}) if isinstance(arguments, str) else {"content": FORGOTTEN}
    else:
        in_json = [json.dumps(text, ensure_ascii=as_ascii)[1:-1] for text in texts for as_ascii in (True, False)]
        arguments = blanked(arguments, in_json if isinstance(arguments, str) else texts, FORGOTTEN)
    is_same = arguments == call["function"].get("arguments")
    return call if is_same else call | {"function": call["function"] | {"arguments": arguments}}


def _text(message: Message) -> str:
    return content_text(message.get("content"))
