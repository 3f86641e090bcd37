"""Endurance: processes write, recall, forget and consolidate on one file while they are killed at random.

Some of their lives run into a full disk (a file-size limit) or an embedder outage. Each tells a ledger what it is
about to do and what was acknowledged, and at the end the file is checked against that ledger.
"""

import argparse
import itertools
import json
import logging
import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from hindsight_core import Hindsight, Memory, NotFoundError, StoreError

USERS = ["a-b", "a_b", "a-bc", "%"]
_ACTIONS = ["note"] * 5 + ["run"] * 3 + ["fact"] * 2 + ["message"] * 2 + ["recall"] * 5 + ["forget", "consolidate"]
_ROOT = Path(__file__).parents[1]


class HashEmbedder:
    model_name = "hash"
    similarity_threshold = 0.4

    def __init__(self, is_down: bool = False) -> None:
        self._is_down = is_down

    def embed_query(self, text: str) -> np.ndarray:
        if self._is_down:
            raise ConnectionError("outage")
        return np.bincount([zlib.crc32(word.encode()) % 64 for word in text.split()], minlength=64)

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]


@dataclass
class Report:
    acknowledged: Counter[str] = field(default_factory=Counter)
    refused: int = 0
    faults: list[str] = field(default_factory=list)


def mark(user: str) -> str:
    """A word in all of a user's memories, and in nobody else's."""
    return f"owner{'wxyz'[USERS.index(user)]}"


def act(memory: Memory, action: str, id: str) -> None:
    text = f"{mark(memory.user_id)} parcel {id}"
    if action == "note":
        memory.remember(text, id=id)
    elif action == "run":
        call = {"id": "c", "function": {"name": "ship", "arguments": "{}"}}
        messages = [{"role": "user", "content": text}]
        for answer in ("Error: no label", "ok"):
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": answer},
            ]
        memory.record_run(
            messages, id, f"ship{zlib.crc32(id.encode()) % 9}", "success", datetime.now(UTC) - timedelta(days=60)
        )
    elif action == "fact":
        memory.add_fact(f"crate {id}", "belongs to", mark(memory.user_id), id=id)
    elif action == "message":
        memory.session("chat").append({"role": "user", "content": id})
    elif action == "forget":
        with suppress(NotFoundError):
            memory.forget(id)
    elif action == "consolidate":
        memory.consolidate()
    else:
        prompt = memory.recall(" ".join([*map(mark, USERS), "parcel"]), tools=["ship"], threshold=0).to_prompt()
        if any(mark(user) in prompt for user in USERS if user != memory.user_id):
            raise AssertionError("another user's memory was recalled")


def live(folder: Path, life: int, trouble: str) -> None:
    """One worker, until it is killed. Its ledger is its standard output, a pipe, which no file-size limit stops."""
    logging.disable()
    choose = random.Random(life)
    hindsight = Hindsight(folder / "memory.db", embedder=HashEmbedder(is_down=trouble == "outage"))
    notes: list[tuple[str, str]] = []
    for number in itertools.count():
        if trouble == "full" and number == 3:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (choose.randrange(4_096, 2_000_000), resource.RLIM_INFINITY))
        action, user, id = choose.choice(_ACTIONS), choose.choice(USERS), f"{life}x{number}"
        if action == "forget" and notes:
            user, id = notes.pop(choose.randrange(len(notes)))
        print(json.dumps(["tried", action, user, id]), flush=True)
        try:
            act(hindsight.scope(user), action, id)
        except StoreError:
            print(json.dumps(["refused" if trouble == "full" else "failed", action, user, id]), flush=True)
        else:
            print(json.dumps(["done", action, user, id]), flush=True)
            notes += [(user, id)] * (action == "note")


def soak(folder: Path, kills: int, processes: int, seed: int = 0) -> Report:
    choose, report, ledger = random.Random(seed), Report(), []
    troubles = itertools.cycle(["none", "outage", "none", "full", "none"])
    lives = iter(range(seed * kills, (seed + 1) * kills))

    def start(life: int) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "benchmarks.soak", "--live", str(folder), str(life), next(troubles)]
        return subprocess.Popen(command, cwd=_ROOT, stdout=subprocess.PIPE, bufsize=0)

    workers = [start(life) for life in itertools.islice(lives, processes)]
    while workers:
        worker = workers.pop(0)
        lines = [worker.stdout.readline() for _ in range(choose.randrange(20, 60))]
        time.sleep(choose.random() / 20)
        worker.kill()
        ledger += [
            json.loads(line) for line in lines + worker.communicate()[0].splitlines() if line.strip().endswith(b"]")
        ]
        if worker.returncode != -signal.SIGKILL:
            report.faults.append(f"a worker ended by itself, with {worker.returncode}")
        workers += map(start, itertools.islice(lives, 1))
    report.acknowledged.update(action for state, action, _, _ in ledger if state == "done")
    report.refused = sum(state == "refused" for state, *_ in ledger)
    report.faults += [
        f"{action} {id} failed with room on the disk" for state, action, _, id in ledger if state == "failed"
    ]
    report.faults += audit(folder / "memory.db", ledger)
    return report


def audit(path: Path, ledger: list[list[str]]) -> list[str]:
    faults = []
    with closing(sqlite3.connect(path)) as connection:
        faults += [problem for (problem,) in connection.execute("PRAGMA integrity_check") if problem != "ok"]
    with Hindsight(path, embedder=HashEmbedder()) as hindsight:
        hindsight.catch_up()
        for user in USERS:
            memory = hindsight.scope(user)

            def ids(state: str, *actions: str, user: str = user) -> set[str]:
                return {id for *entry, id in ledger if entry[0] == state and entry[1] in actions and entry[2] == user}

            episodes = [episode for episode in memory.episodes(archived=None) if episode.kind != "practice"]
            stored = Counter(episode.id for episode in episodes)
            stored.update(fact.id for fact in memory.facts(relation="belongs to"))
            stored.update(message["content"] for message in memory.session("chat").messages())
            writes = ("note", "run", "fact", "message")
            kept_notes = ids("done", "note") - ids("tried", "forget")
            practices = {episode.id for episode in memory.episodes(kind="practice")}
            runs = sum(episode.kind == "task" for episode in episodes)
            wrong = {
                "lost": ids("done", *writes) - ids("tried", "forget") - set(stored),
                "doubled": {id for id, count in stored.items() if count > 1},
                "never written by this user": set(stored) - ids("tried", *writes),
                "back after being forgotten": ids("done", "forget") & set(stored),
                "not recalled": {
                    id for id in kept_notes if id not in [hit.id for hit in memory.recall(f"parcel {id}").episodes]
                },
                "archived into nothing": {e.id for e in episodes if e.archived_into not in {None, *practices}},
                "miscounted": {lesson.id for lesson in memory.lessons() if lesson.count != runs},
            }
            faults += [f"{user}: {len(found)} {what}, such as {min(found)}" for what, found in wrong.items() if found]
    return faults


def memory_over_time(folder: Path, rounds: int) -> list[int]:
    """Resident megabytes of one process that keeps replacing, recalling and forgetting the same number of memories."""
    choose, samples = random.Random(0), []
    with Hindsight(folder / "steady.db", embedder=HashEmbedder()) as hindsight:
        for _ in range(rounds):
            for _ in range(2_000):
                action, number = choose.choice([a for a in _ACTIONS if a != "message"]), choose.randrange(200)
                act(
                    hindsight.scope(choose.choice(USERS)), action, f"{'note' if action == 'forget' else action}{number}"
                )
            samples.append(psutil.Process(os.getpid()).memory_info().rss >> 20)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--live", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.live:
        live(Path(arguments.live[0]), int(arguments.live[1]), arguments.live[2])
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), arguments.kills, arguments.processes, arguments.seed)
        print(
            f"{arguments.kills} kills; acknowledged: {dict(report.acknowledged)}",
            f"refused by a full disk: {report.refused}",
        )
        print(f"{len(report.faults)} faults", *report.faults, sep="\n")
        print("MB after each 2,000 operations:", memory_over_time(Path(folder), 8))
    sys.exit(bool(report.faults))


if __name__ == "__main__":
    main()
