"""Endurance: processes write, recall, correct and forget each kind of memory in one file, and are killed at random.

Some of their lives run into a full disk (a file-size limit) or an embedder outage. Each tells a ledger what it is
about to do and what was acknowledged, and at the end the file is checked against that ledger.
"""

import argparse
import itertools
import logging
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from benchmarks.hash_embedder import HashEmbedder
from benchmarks.soak_actions import TARGETS, USERS, Operation, act
from benchmarks.soak_audit import Ledger, audit
from hindsight_core import Hindsight, StoreError

_REPLACING = {"note": 5, "statement": 2, "pin": 1, "run": 3, "procedure": 2, "fact": 2, "item": 3}
_STEADY = Counter(_REPLACING, recall=3, forget=3, consolidate=1)
_ALL = _STEADY + Counter(message=2, turn=2, ask=2, update=4, expire=1)


@dataclass
class Report:
    acknowledged: Counter[str] = field(default_factory=Counter)
    refused: int = 0
    faults: list[str] = field(default_factory=list)


def live(folder: Path, life: int, trouble: str, ledger: Connection) -> None:
    """One worker, until it is killed. Its ledger is a pipe, which no file-size limit stops."""
    logging.disable()
    choose, actions = random.Random(life), list(_ALL.elements())
    hindsight = Hindsight(folder / "memory.db", embedder=HashEmbedder(is_down=trouble == "outage"))
    written: list[Operation] = []
    for number in itertools.count():
        if trouble == "full" and number == 3:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (choose.randrange(4_096, 2_000_000), resource.RLIM_INFINITY))
        operation = Operation(action := choose.choice(actions), choose.choice(USERS), f"{life}x{number}")
        if action in TARGETS:
            if not (targets := [write for write in written if write.action in TARGETS[action]]):
                continue
            target = choose.choice(targets)
            operation = operation._replace(user=target.user, target=target)
            if action == "forget":
                written.remove(target)
        ledger.send(("tried", operation))
        try:
            act(hindsight, operation)
        except StoreError:
            ledger.send(("refused" if trouble == "full" else "failed", operation))
        else:
            ledger.send(("done", operation))
            written.append(operation)


def soak(folder: Path, kills: int, processes: int, seed: int = 0) -> Report:
    choose, report, ledger = random.Random(seed), Report(), Ledger()
    troubles = itertools.cycle(["none", "outage", "none", "full", "none"])
    lives = iter(range(seed * kills, (seed + 1) * kills))
    # Importing LangChain would take most of each life.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.soak_actions"])

    def start(life: int) -> tuple[BaseProcess, Connection]:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=live, args=(folder, life, next(troubles), theirs), daemon=True)
        with theirs:
            worker.start()
        return worker, ours

    workers = [start(life) for life in itertools.islice(lives, processes)]
    while workers:
        worker, pipe = workers.pop(0)
        with pipe, suppress(EOFError):
            for _ in range(choose.randrange(40, 100)):
                ledger.append(pipe.recv())
            time.sleep(choose.random() / 20)
            worker.kill()
            while True:
                ledger.append(pipe.recv())
        worker.join()
        if worker.exitcode != -signal.SIGKILL:
            report.faults.append(f"a worker ended by itself, with {worker.exitcode}")
        workers += map(start, itertools.islice(lives, 1))
    report.acknowledged.update(operation.action for state, operation in ledger if state == "done")
    report.refused = sum(state == "refused" for state, _ in ledger)
    report.faults += [f"{it.action} {it.id} failed with room on the disk" for state, it in ledger if state == "failed"]
    report.faults += audit(folder / "memory.db", ledger)
    return report


def memory_over_time(folder: Path, rounds: int) -> list[int]:
    """Resident megabytes of one process that keeps replacing, recalling and forgetting the same number of memories."""
    choose, actions, samples = random.Random(0), list(_STEADY.elements()), []
    with Hindsight(folder / "steady.db", embedder=HashEmbedder()) as hindsight:
        for _ in range(rounds):
            for _ in range(2_000):
                action, user, number = choose.choice(actions), choose.choice(USERS), choose.randrange(50)
                written = choose.choice(TARGETS[action]) if action in TARGETS else action
                write = Operation(written, user, f"{written}{number}")
                act(hindsight, write if written == action else Operation(action, user, "", write))
            samples.append(psutil.Process(os.getpid()).memory_info().rss >> 20)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), arguments.kills, arguments.processes, arguments.seed)
        print(
            f"{arguments.kills} kills; acknowledged: {report.acknowledged.total()} {dict(report.acknowledged)}",
            f"refused by a full disk: {report.refused}",
        )
        print(f"{len(report.faults)} faults", *report.faults, sep="\n")
        print("MB after each 2,000 operations:", memory_over_time(Path(folder), 8))
    sys.exit(bool(report.faults))


if __name__ == "__main__":
    main()
