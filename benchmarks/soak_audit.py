"""Checks the soak's file against its ledger. What was never acknowledged may be there whole, or not at all."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.hash_embedder import HashEmbedder
from benchmarks.soak_actions import AGENTS, USERS, Operation, deployment, items_in, leaks_to, names_another, seal, shelf
from hindsight_core import Episode, Hindsight

Ledger = list[tuple[str, Operation]]
"""Each operation as "tried", and then as "done", "refused" or "failed" unless its process was killed first."""
Findings = Iterator[tuple[str, set[str]]]

WRITES = ("note", "statement", "pin", "run", "procedure", "fact", "message", "turn", "item")


def audit(path: Path, ledger: Ledger) -> list[str]:
    with closing(sqlite3.connect(path)) as connection:
        faults = [problem for (problem,) in connection.execute("PRAGMA integrity_check") if problem != "ok"]
    with Hindsight(path, embedder=HashEmbedder()) as hindsight:
        hindsight.catch_up()
        for user in USERS:
            wrong = defaultdict[str, set[str]](set)
            for what, ids in _Account(hindsight, user, ledger).findings():
                wrong[what] |= ids
            faults += [f"{user}: {len(ids)} {what}, such as {min(ids)}" for what, ids in wrong.items() if ids]
    spelt = {word.decode() for word in re.findall(rb"seal\d+x\d+z", path.read_bytes())}
    forgotten = {seal(it.write.id) for state, it in ledger if (state, it.action) == ("done", "forget")}
    return faults + [f"{word} was forgotten, and is still in the file" for word in sorted(forgotten & spelt)]


class _Account:
    """One user's operations, beside what is stored of them."""

    def __init__(self, hindsight: Hindsight, user: str, ledger: Ledger) -> None:
        self._hindsight, self._user = hindsight, user
        self._ledger = [(state, operation) for state, operation in ledger if operation.user == user]
        self._memory, self._coder = hindsight.scope(user), hindsight.scope(user, AGENTS["procedure"])
        self._chat = hindsight.scope(user, AGENTS["turn"])
        listed = self._without_broken_turns(self._memory.episodes(archived=None, expired=True))
        self._episodes = {episode.id: episode for episode in listed if episode.kind in ("note", "task")}
        self._items = items_in(hindsight).search(shelf(user), limit=len(ledger) + 1)

    def findings(self) -> Findings:
        for check in self._writes, self._notes, self._profile, self._updates, self._tasks, self._turns, self._shelf:
            yield from check()
        yield "shown another's memory", {self._user} if leaks_to(self._hindsight, self._user) else set()

    def _without_broken_turns(self, episodes: list[Episode]) -> list[Episode]:
        """A turn that the full disk ended may be kept as a task that failed, which is what it was."""
        turns = [(state, it.id) for state, it in self._ledger if it.action in ("turn", "ask")]
        broken = {id for _, id in turns} - {id for state, id in turns if state == "done"}
        return [episode for episode in episodes if not (episode.kind == "task" and episode.session_id in broken)]

    def _ids(self, state: str, *actions: str) -> set[str]:
        return {it.write.id for its_state, it in self._ledger if its_state == state and it.action in actions}

    def _stored(self, *actions: str) -> set[str]:
        return self._ids("tried", *actions) & self._episodes.keys()

    def _writes(self) -> Findings:
        stored = Counter(list(self._episodes))
        stored.update(task.id for task in self._coder.episodes())
        stored.update(fact.id for fact in self._memory.facts(relation="belongs to"))
        stored.update(message["content"] for message in self._memory.session("chat").messages())
        stored.update(str(trace.session_id) for trace in self._chat.traces())
        stored.update(item.key for item in self._items)
        yield "lost", self._ids("done", *WRITES) - self._ids("tried", "forget") - set(stored)
        yield "doubled", {id for id, count in stored.items() if count > 1}
        yield "never written by this user", set(stored) - self._ids("tried", *WRITES)
        yield "back after being forgotten", self._ids("done", "forget") & set(stored)

    def _notes(self) -> Findings:
        memory, notes = self._memory, self._stored("note")
        listed = notes & {episode.id for episode in memory.episodes(kind="note")}
        recalled = {id for id in notes if id in [hit.id for hit in memory.recall(f"parcel {id}", top_k=20).episodes]}
        yield "not recalled", listed - recalled
        yield "without their expiry", {id for id in notes if not self._episodes[id].expires_at}
        yield "expired early", notes - listed - self._ids("tried", "expire")
        yield "shown after expiring", self._ids("done", "expire") & (listed | recalled)
        for id in notes:
            found = memory.episodes(where={"edition": _edition(self._episodes[id].text)}, expired=True)
            yield "not found by their metadata", {id} ^ {episode.id for episode in found}

    def _profile(self) -> Findings:
        entries = Counter((source, entry.text) for entry in self._memory.profile() for source in entry.sources)
        said = Counter((id, self._episodes[id].text) for id in self._stored("statement", "pin"))
        yield "missing from the profile", {id for id, _ in said - entries}
        yield "in the profile, and not said", {id for id, _ in entries - said}

    def _updates(self) -> Findings:
        histories = {
            id: [version.text for version in self._memory.history(id)]
            for id in self._stored("note", "statement", "pin")
        }
        for id, texts in histories.items():
            editions, tried = list(map(_edition, texts)), self._editions("tried", id)
            is_whole = editions == [each for each in tried if each in {id, *editions, *self._editions("done", id)}]
            yield "with a wrong history", set() if is_whole else {id}

    def _editions(self, state: str, id: str) -> list[str]:
        """Of the write and its updates. One process made them all, so they are in order."""
        about = (it for its_state, it in self._ledger if its_state == state and it.write.id == id)
        return [it.id for it in about if it.action == "update" or not it.target]

    def _tasks(self) -> Findings:
        practices = {episode.id for episode in self._memory.episodes(kind="practice")}
        tasks = [episode for episode in self._episodes.values() if episode.kind == "task"]
        yield "archived into nothing", {task.id for task in tasks if task.archived_into not in {None, *practices}}
        yield "miscounted", {lesson.id for lesson in self._memory.lessons() if lesson.count != len(tasks)}
        for task in self._coder.episodes():
            told = [hit.procedure.words for hit in self._coder.recall(deployment(task.id)).episodes if hit.procedure]
            yield "without their procedure", set() if seal(task.id) in "".join(told) else {task.id}

    def _turns(self) -> Findings:
        said = Counter(str(turn.session_id) for turn in self._without_broken_turns(self._chat.episodes()))
        yield "not one question and one answer", {id for id in {*said, *self._ids("done", "turn")} if said[id] != 2}
        traces = *self._chat.traces(), *self._memory.traces()
        yield "traced with another's memory", {trace.id for trace in traces if names_another(self._user, trace.prompt)}

    def _shelf(self) -> Findings:
        texts = {item.key: item.value["text"] for item in self._items}
        for key, text in texts.items():
            tried, done = self._editions("tried", key), self._editions("done", key)
            latest = tried[tried.index(done[-1]) :] if done else tried
            yield "with an earlier value", set() if _edition(text) in latest else {key}
        notes = self._hindsight.scope(self._user, AGENTS["item"]).episodes()
        noted = {(note.metadata["key"], _edition(note.text)) for note in notes}
        yield "apart from their notes", {key for key, _ in noted ^ {(k, _edition(text)) for k, text in texts.items()}}


def _edition(text: str) -> str:
    return text.rpartition("edition")[2]
