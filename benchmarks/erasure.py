"""What erasing costs on a large SQLite file: the caller's time, and the longest that another process's write takes.

The other process writes without pause throughout. The last row rewrites the file with VACUUM, which is the usual way
to get erased text out of SQLite.
"""

import argparse
import multiprocessing
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

from benchmarks.corpus import Corpus, make_corpus
from hindsight_core import Hindsight

_USERS = 100
_NOTES_AT_ONCE = 500
_SMALL_USER_NOTES = 20
_SETTLE_SECONDS = 0.3


def secret(way: str, trial: int) -> str:
    return f"secret-{way}-{trial}-end"


def build(path: Path, megabytes: int, trials: int, corpus: Corpus) -> None:
    """What will be erased goes in first, so that the file grows around it."""
    with Hindsight(path, embedder=corpus.embedder()) as hindsight:
        for trial in range(trials):
            memory = hindsight.scope(f"user {trial}")
            memory.remember(f"The code is {secret('memory', trial)}", id="secret")
            memory.session("chat").extend([{"role": "user", "content": secret("session", trial)}] * 20)
            notes = [{"text": f"{secret('user', trial)} {text}"} for text in corpus.texts[:_SMALL_USER_NOTES]]
            hindsight.scope(f"user {trial} small").remember_many(notes)
        batch = 0
        while path.stat().st_size < megabytes * 10**6:
            first = batch * _NOTES_AT_ONCE % len(corpus.texts)
            notes = [{"text": text} for text in corpus.texts[first : first + _NOTES_AT_ONCE]]
            hindsight.scope(f"user {batch % _USERS}").remember_many(notes)
            batch += 1


def keep_writing(path: Path, pipe: Connection) -> None:
    """Answers each True with its longest write since the one before, and False with how many it has written."""
    corpus, longest, written = make_corpus(1_000), 0.0, 0
    with Hindsight(path, embedder=corpus.embedder()) as hindsight:
        while True:
            began = time.perf_counter()
            hindsight.scope("writer").remember(corpus.texts[written % 1_000])
            longest, written = max(longest, time.perf_counter() - began), written + 1
            if pipe.poll():
                if not pipe.recv():
                    return pipe.send(written)
                pipe.send(longest)
                longest = 0


def is_in_files(path: Path, text: str) -> bool:
    """For a process of its own, since closing the file would drop the caller's locks."""
    return any(text.encode() in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def rewrite(path: Path) -> None:
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("VACUUM")
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            time.sleep(0.01)


def compare(path: Path, megabytes: int, trials: int) -> list[str]:
    """Prints the table, and returns any faults."""
    corpus, faults, spawn = make_corpus(20_000), [], multiprocessing.get_context("spawn")
    build(path, megabytes, trials, corpus)
    print(f"{path.stat().st_size / 10**6:.0f} MB. Milliseconds: the median of {trials}, and the worst.")
    pipe, theirs = spawn.Pipe()
    writer = spawn.Process(target=keep_writing, args=(path, theirs), daemon=True)
    writer.start()
    theirs.close()

    def longest_write() -> float:
        time.sleep(_SETTLE_SECONDS)
        pipe.send(True)
        return pipe.recv()

    with Hindsight(path, embedder=corpus.embedder()) as hindsight, ProcessPoolExecutor(1, spawn) as reader:

        def measure(name: str, way: str | None, erase: Callable[[int], object]) -> None:
            calls, waits = [], []
            for trial in range(trials):
                if way and not reader.submit(is_in_files, path, secret(way, trial)).result():
                    faults.append(f"{name}: the text was never in the files")
                longest_write()
                began = time.perf_counter()
                erase(trial)
                calls.append(time.perf_counter() - began)
                waits.append(longest_write())
                if way and reader.submit(is_in_files, path, secret(way, trial)).result():
                    faults.append(f"{name}: the text is still in the files")
            figures = [f"{median(times) * 1000:8,.1f} {max(times) * 1000:8,.1f}" for times in (calls, waits)]
            print(f"{name:<16} the call {figures[0]}   the longest write {figures[1]}", flush=True)

        measure("nothing, for 1 s", None, lambda trial: time.sleep(1))
        measure("one memory", "memory", lambda trial: hindsight.scope(f"user {trial}").forget("secret"))
        measure("a small user", "user", lambda trial: hindsight.forget_user(f"user {trial} small"))
        measure("a conversation", "session", lambda trial: hindsight.scope(f"user {trial}").session("chat").clear())
        measure("an unknown user", None, lambda trial: hindsight.forget_user("nobody"))
        with closing(sqlite3.connect(path)) as connection:  # Before VACUUM, which could hide damage.
            faults += [problem for (problem,) in connection.execute("PRAGMA integrity_check") if problem != "ok"]
        measure("VACUUM", None, lambda trial: rewrite(path))
        pipe.send(False)
        written = pipe.recv()
        writer.join()
    with closing(sqlite3.connect(path)) as connection:
        [(stored,)] = connection.execute("SELECT count(*) FROM episodes WHERE user_id = 'writer'")
    return faults + [f"{written - stored} of the other process's writes were lost"] * (stored != written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults = compare(Path(folder) / "memory.db", arguments.megabytes, arguments.trials)
    print(f"{len(faults)} faults", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
